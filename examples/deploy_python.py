"""Train on synthetic traffic, compile the model, and use the scorer as production would."""

import csv
import sys
from pathlib import Path

import fifc

traffic = Path(__file__).with_name("synthetic_traffic.csv")
target = sys.argv[1] if len(sys.argv) > 1 else "cython"
fifc.train(traffic).export(target, out="generated/traffic")

# From here on, nothing needs fifc.
sys.path.insert(0, "generated/traffic")
import scorer  # noqa: E402

host = {"requests": 80, "bytes_out": 9_000_000, "post_rate": 0.1, "protocol": "https"}
print(f"score {scorer.score(host):.3f}, alert {scorer.is_anomaly(host)}")
for reason in scorer.explain(host)["reasons"]:
    print(f"{reason['column']} is {reason['value']}, usually {reason['usual']}")

with traffic.open(newline="") as file:
    scores = scorer.score_batch(list(csv.DictReader(file)), threads=2)
print(f"{sum(score > scorer.THRESHOLD for score in scores)} alerts in {len(scores)} rows")
