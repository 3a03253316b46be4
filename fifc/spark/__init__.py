"""Train on a Spark DataFrame without collecting it, and score one on the executors."""

from fifc.errors import FifcError

try:
    from fifc.spark.scoring import score
    from fifc.spark.training import train
except ImportError as error:
    raise FifcError("fifc.spark needs PySpark; install fifc with its extra [spark]") from error

__all__ = ["score", "train"]
