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


def test_the_script_lets_crawlers_pass_and_flags_the_attackers(here):
    needs("sh")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", EXAMPLES / "crawlers.sh"], check=True, env=os.environ | {"PATH": path})
    log = (EXAMPLES / "synthetic_access.log").read_bytes()
    # Without site-packages, the script can import nothing but the scorer and the standard library.
    command = [sys.executable, "-S", EXAMPLES / "follow_log.py"]
    followed = subprocess.run(
        command, input=log + b"cut off", env={"PYTHONPATH": "generated"}, capture_output=True
    )
    flagged = {line.split()[2].rstrip(":") for line in followed.stdout.decode().splitlines()}
    assert b"Unreadable" in followed.stderr

    rows = fifc.load("model.fifc").annotate(EXAMPLES / "synthetic_access.log")
    assert flagged == set(rows.filter(verdict="anomaly")["client"])
    assert flagged >= {"203.0.113.201", "203.0.113.202", "203.0.113.203"}
    crawlers = set(rows.filter(typical_user_agent="ExampleBot/2.1")["client"])
    assert len(crawlers) == 6 and not crawlers & flagged


def test_the_manual_shows_the_scripts_commands():
    script = (EXAMPLES / "crawlers.sh").read_text()
    script = script.replace('"$log"', "examples/synthetic_access.log")
    commands = [line for line in script.splitlines() if line.startswith("fifc ")]
    assert "\n".join(commands) in (ROOT / "docs" / "logs.md").read_text()
