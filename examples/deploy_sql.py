"""Train on synthetic traffic, export a query, and let SQLite find the alerts."""

import csv
import sqlite3
from pathlib import Path

import fifc

traffic = Path(__file__).with_name("synthetic_traffic.csv")
fifc.train(traffic).export("sql", out="generated/sql", dialect="sqlite", table="traffic")

# From here on, nothing needs fifc.
database = sqlite3.connect(":memory:")
with traffic.open(newline="") as file:
    header, *rows = csv.reader(file)
database.execute(f"CREATE TABLE traffic ({', '.join(header)})")
database.executemany("INSERT INTO traffic VALUES (?, ?, ?, ?, ?)", rows)

query = Path("generated/sql/scorer.sql").read_text(encoding="utf-8")
database.execute(f"CREATE VIEW scored AS {query}")
alerts = "SELECT host, score FROM scored WHERE verdict = 'anomaly' ORDER BY score DESC"
for host, score in database.execute(alerts):
    print(f"{host} {score:.3f}")
