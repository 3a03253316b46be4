"""Train on a Spark DataFrame of synthetic traffic, and score it on the executors."""

from pathlib import Path

from pyspark.sql import SparkSession

import fifc.spark

spark = SparkSession.builder.getOrCreate()
path = Path(__file__).with_name("synthetic_traffic.csv")
traffic = spark.read.csv(str(path), header=True, inferSchema=True)

model = fifc.spark.train(traffic)
scored = fifc.spark.score(model, traffic)
scored.where("verdict = 'anomaly'").orderBy("score", ascending=False).show(5)
