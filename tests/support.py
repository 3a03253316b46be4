"""Helpers that tests of several parts share."""

import csv
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from fifc.cli import main

ROOT = Path(__file__).parents[1]
FIFC = [sys.executable, "-m", "fifc"]


def needs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def run(*arguments, stdin=None, status=0):
    """Run a fifc command in this process, and check its exit status."""
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def write_csv(path, columns):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path
