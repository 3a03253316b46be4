"""The main job on synthetic data: train, see a false alarm, teach, export, import and score."""

import csv
import importlib
import sys
from collections import Counter
from pathlib import Path

import fifc

with Path(__file__).with_name("synthetic_traffic.csv").open() as file:
    hosts = list(csv.DictReader(file))


def kind(host: dict[str, str]) -> str:
    """This made-up data names each host for what it is. The model never sees the name."""
    return host["host"].split("-")[0]


def show_alerts(title: str) -> None:
    alerts = [host for host, alert in zip(hosts, model.is_anomaly(hosts), strict=True) if alert]
    flagged, total = Counter(map(kind, alerts)), Counter(map(kind, hosts))
    print(title)
    for name in sorted(total):
        print(f"  {name:8} {flagged[name]:3} of {total[name]} flagged")


model = fifc.train(hosts, ignore="host")
show_alerts("With no labels, legitimate backup servers take most of the alerts:")

oddest_first = [hosts[index] for index in model.score(hosts).argsort()[::-1]]
backups = [host for host in oddest_first if kind(host) == "backup"][:3]
model.teach(backups, ["normal"] * 3)
show_alerts("\nAfter three of them are labelled normal:")

print("\nCompiling generated/demo/scorer.pyx ...")
model.export(target="cython", out="generated/demo")
sys.path.insert(0, "generated/demo")
scorer = importlib.import_module("scorer")

for name, row in {
    "a new backup": {"requests": 24, "bytes_out": 105_000, "post_rate": 0.9, "protocol": "ssh"},
    "a new beacon": {"requests": 600, "bytes_out": 700, "post_rate": 0.97, "protocol": "http"},
}.items():
    print(f"{name}: score {scorer.score(row):.3f}, alert: {scorer.is_anomaly(row)}")
    for reason in scorer.explain(row)["reasons"] if scorer.is_anomaly(row) else []:
        print(f"  {reason['column']} is {reason['value']}, usually {reason['usual']}")
