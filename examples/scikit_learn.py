"""Take over a fitted IsolationForest on synthetic data, teach it, and export it."""

from pathlib import Path

import pandas as pd
from sklearn.ensemble import IsolationForest

import fifc

hosts = pd.read_csv(Path(__file__).with_name("synthetic_traffic.csv"))
rows = hosts[["requests", "bytes_out", "post_rate"]]
forest = IsolationForest(contamination=0.02, random_state=0).fit(rows)

model = fifc.from_sklearn(forest, rows)
gap = abs(model.score(rows) + forest.score_samples(rows)).max()
print(f"Largest difference from scikit-learn's scores: {gap:.6f}")

backups = rows[hosts["host"].str.startswith("backup")]
print(f"Backup servers flagged at first: {model.is_anomaly(backups).sum()}")
model.teach(backups.iloc[model.score(backups).argsort()[-3:]], ["normal"] * 3)
print(f"After three are labelled normal: {model.is_anomaly(backups).sum()}")

model.export(target="python", out="generated/imported")
print("Wrote generated/imported/scorer.py")
