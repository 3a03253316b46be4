"""Draw synthetic_traffic.csv: made-up hosts, with a few backup servers and a few intruders."""

import csv
from pathlib import Path

import numpy as np

rng = np.random.default_rng(7)
# kind: hosts, typical requests, typical bytes out, POST rate, how widely they vary
KINDS = {
    "desktop": (1930, 120, 9_000, 0.10, 0.35),
    "backup": (60, 25, 110_000, 0.92, 0.22),
    "scanner": (4, 900, 1_500, 0.01, 0.3),
    "upload": (3, 700, 60_000, 0.55, 0.2),
    "beacon": (3, 520, 900, 0.95, 0.2),
}


def host(kind: str) -> list[object]:
    _, requests, bytes_out, post_rate, spread = KINDS[kind]
    protocols = {"desktop": [0.8, 0.19, 0.01], "backup": [0.6, 0, 0.4]}.get(kind, [0.3, 0.7, 0])
    return [
        round(requests * rng.lognormal(0, spread)),
        round(bytes_out * rng.lognormal(0, spread)),
        round(float(np.clip(rng.normal(post_rate, spread / 7), 0, 1)), 2),
        rng.choice(["https", "http", "ssh"], p=protocols),
    ]


kinds = rng.permutation([kind for kind, (hosts, *_) in KINDS.items() for _ in range(hosts)])
with Path(__file__).with_name("synthetic_traffic.csv").open("w", newline="") as file:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(["host", "requests", "bytes_out", "post_rate", "protocol"])
    for number, kind in enumerate(kinds, 1):
        table.writerow([f"{kind}-{number:04}", *host(kind)])
