"""The docs' commands run, their links lead somewhere, and they name every command and option."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support import ROOT

import fifc
from fifc import limits
from fifc.cli import COMMANDS, main
from fifc.compiler.export import source
from fifc.model.overview import origin_with_overview

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "examples" / "README.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.fixture
def clone(here):
    (here / "examples").symlink_to(ROOT / "examples")


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env=os.environ | {"PATH": path},
        input="",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readme_runs(clone):
    # Its first block is the set-up, which is what runs these tests.
    setup, *commands = blocks("README.md", "sh")
    assert "make test" in setup
    assert shell("\n".join(commands)).endswith("True\n")


def test_the_tutorial_runs_and_shows_what_it_says(clone):
    shown = [shell(block) for block in blocks("docs/tutorial.md", "sh")]
    for line in blocks("docs/tutorial.md", "text")[0].splitlines():
        assert line.removesuffix(" ...") in shown[0]
    assert "backup" not in shown[3]


def test_the_library_example_runs(clone):
    exec(blocks("docs/reference.md", "python")[0], {})
    assert len(fifc.load("traffic.fifc").labels) == 1


def test_the_demo_clears_the_minority_and_keeps_the_intruders(clone):
    before, after = shell("python examples/demo.py").split("labelled normal")
    flagged = [dict(re.findall(r"(\w+) +(\d+) of", part)) for part in (before, after)]
    assert int(flagged[0]["backup"]) >= 10
    assert flagged[1]["backup"] == "0"
    assert [flagged[1][kind] for kind in ("beacon", "scanner", "upload")] == ["3", "4", "3"]
    assert re.findall(r"alert: (\w+)", after) == ["False", "True"]


def test_the_example_source_is_what_its_model_exports():
    folder = ROOT / "generated" / "example"
    model = fifc.load(folder / "model.fifc")
    for name, text in source(
        model._state.program, origin_with_overview(model._state), "cython"
    ).items():
        assert (folder / name).read_bytes() == text.encode(), "run `make example`"
    listing = " ".join((folder / "scorer.pyx").read_text().split())
    for line in blocks("README.md", "cython")[0].splitlines():
        assert " ".join(line.split()).removesuffix("...") in listing


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_option_is_in_the_reference(name):
    reference = (ROOT / "docs" / "reference.md").read_text()
    command = main.get_command(click.Context(main), name)
    assert f"`fifc {name}" in reference
    assert f"fifc {name}" in command.help.partition("Example")[2]
    for option in command.params:
        if isinstance(option, click.Option):
            assert re.search(rf"`{option.opts[-1]}[ `]", reference), option.opts


def test_every_limit_is_stated():
    page = (ROOT / "docs" / "reference.md").read_text()
    for name, limit in vars(limits).items():
        if name.isupper():
            assert re.search(rf"(?<![\d,]){limit:,}(?!,?\d)", page), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    for path in re.findall(r"`((?:fifc|templates|tests|benchmarks|examples)/[\w./-]*)`", text):
        assert (ROOT / path).exists(), path


def test_help_does_not_wait_for_numpy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "fifc", "--help"], capture_output=True, text=True
    )
    assert "train" in imports.stdout
    assert "numpy" not in imports.stderr
