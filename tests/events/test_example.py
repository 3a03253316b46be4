import csv
import os
import runpy
import subprocess
import sys
from pathlib import Path

from support import ROOT, needs

import fifc

EXAMPLES = ROOT / "examples"


def test_the_log_is_what_its_generator_writes(capsys):
    runpy.run_path(EXAMPLES / "make_access_log.py", run_name="__main__")
    assert capsys.readouterr().out == (EXAMPLES / "synthetic_access.log").read_text()


def test_the_exported_scorer_lets_crawlers_pass_and_flags_the_attackers(here):
    needs("sh")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", EXAMPLES / "crawlers.sh"], check=True, env=os.environ | {"PATH": path})
    clients = list(csv.DictReader(Path("clients.csv").read_text().splitlines()))
    crawlers = [row for row in clients if "Bot" in row["typical_user_agent"]]
    assert fifc.train("clients.csv").is_anomaly(crawlers).any()
    is_anomaly = runpy.run_path("generated/scorer.py")["is_anomaly"]
    assert not any(map(is_anomaly, crawlers))
    flagged = {row["client"] for row in clients if is_anomaly(row)}
    assert flagged >= {"203.0.113.201", "203.0.113.202", "203.0.113.203"}


def test_the_manual_shows_the_scripts_commands():
    script = (EXAMPLES / "crawlers.sh").read_text()
    script = script.replace('"$log"', "examples/synthetic_access.log")
    commands = [line for line in script.splitlines() if line.startswith("fifc ")]
    assert "\n".join(commands) in (ROOT / "docs" / "logs.md").read_text()
