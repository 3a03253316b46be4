import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

PUBLIC_DATA = Path(os.environ.get("FIFC_DATA", Path(__file__).parents[2] / "shared" / "data"))
NO_PUBLIC_DATA = "the public data is absent; set FIFC_DATA to its folder"


@pytest.fixture(scope="session")
def shared_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip(NO_PUBLIC_DATA)
    return PUBLIC_DATA


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty folder to work in."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


def fail_if_skipped(report):
    """CI installs every tool, so there a skip means that something went untested."""
    strict = os.environ.get("FIFC_NO_SKIPS")
    if strict and report.skipped:
        why = str(report.longrepr)
        if NO_PUBLIC_DATA not in why and "processor" not in why:  # neither can be installed
            report.outcome, report.longrepr = "failed", f"skipped: {why}"
    return report
