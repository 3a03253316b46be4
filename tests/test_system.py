"""fifc keeps to the rules of the system that it runs on: owners, locks, signals and processors."""

import errno
import fcntl
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from support import FIFC, needs, run, write_csv

import fifc
from fifc import FifcError

NOISE = np.random.default_rng(0).normal(size=100).round(3)
ALICE, BOB, TEAM = 61_001, 61_002, 61_000


@pytest.fixture
def model(here):
    (model := fifc.train({"x": NOISE}, trees=3)).save("model.fifc")
    return model


def save_as(user, path):
    code = f"""if True:
        import os, fifc, filelock
        model = fifc.load("model.fifc")
        model.save("model.fifc")
        os.setgroups([{TEAM}]), os.setgid({user}), os.setuid({user}), os.umask(0o077)
        model.save({str(path)!r})"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_saving_shuts_nobody_out(model):
    if os.geteuid():
        pytest.skip("only root can act as other users")
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 0, TEAM)
        Path(folder).chmod(0o770)
        save_as(ALICE, path := Path(folder, "shared.fifc"))
        os.chown(path, ALICE, TEAM)
        path.chmod(0o660)
        model.save(path)
        assert (path.stat().st_uid, path.stat().st_gid) == (ALICE, TEAM)
        for user in (BOB, ALICE):
            save_as(user, path)
            assert (path.stat().st_gid, path.stat().st_mode & 0o777) == (TEAM, 0o660)


@pytest.mark.timeout(20)
def test_a_file_system_without_locks_gives_an_error(model, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(FifcError, match="No locks available"):
        model.save("model.fifc")


def test_a_terminated_command_leaves_no_copy_of_its_input(model, here):
    (temporary := here / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen([*FIFC, "score", "-"], stdin=subprocess.PIPE, env=environment) as command:
        while not list(temporary.glob("fifc-*")) and command.poll() is None:
            time.sleep(0.05)
        time.sleep(0.1)
        command.terminate()
        assert command.wait() == 128 + signal.SIGTERM
    assert not list(temporary.iterdir())


def test_a_name_that_the_terminal_cannot_show_is_spelled_out(here):
    write_csv("data.csv", {"速度": NOISE})
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    shown = subprocess.check_output([*FIFC, "train", "data.csv", "--trees", "3"], env=environment)
    assert rb"\u901f\u5ea6" in shown


def test_a_processor_without_avx2_is_told_the_cure(here):
    needs("qemu-x86_64")
    write_csv("data.csv", {"x": NOISE})
    command = ["qemu-x86_64", "-cpu", "Nehalem", *FIFC, "score", "data.csv"]
    environment = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 1
    assert "pip install 'polars[rtcompat]'" in done.stderr.splitlines()[-1]


def test_one_message_names_every_column_and_gives_a_command_that_works(here):
    columns = {
        "load": [*NOISE[1:], "ERR"],
        "it's a rate": [*(f"{each} kg" for each in range(9)), *NOISE[9:]],
        "depth": ["-x-", *NOISE[1:]],
        "fine": NOISE,
    }
    write_csv("my data.csv", columns)
    message = run("train", "my data.csv", "--trees", 3, status=1).stderr
    assert all(f"in column {name!r}" in message for name in list(columns)[:3])
    program, *arguments = shlex.split(message.splitlines()[-1])
    assert program == "fifc"
    run(*arguments)
    assert fifc.load("model.fifc").features == ["load", "depth", "fine"]
