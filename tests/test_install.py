"""fifc works outside the checkout, which would hide a file that the package leaves out."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, needs, write_csv

PIP = [sys.executable, "-m", "pip", "-q"]
ALONE = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]


def from_wheel(project):
    subprocess.run([*PIP, "wheel", *ALONE, "-w", "dist", "."], cwd=project, check=True)
    return next(project.glob("dist/*.whl"))


def from_git(project):
    needs("git")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in ("init -q", "add .", "commit -q --no-verify --no-gpg-sign -m Test"):
        subprocess.run([*git, *step.split()], cwd=project, check=True)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize(("package", "target"), [(from_wheel, "cython"), (from_git, "python")])
def test_an_installed_fifc_trains_and_exports(here, package, target):
    project, site = here / "project", here / "site"
    for folder in ("fifc", "templates"):
        shutil.copytree(ROOT / folder, project / folder, ignore=shutil.ignore_patterns("*.pyc"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, project)
    install = ["install", *ALONE, "--no-compile", "--target", site, package(project)]
    subprocess.run([*PIP, *install], check=True)

    # -S leaves out the hooks of an editable install; the dependencies are then given by path.
    packages = [str(site), *(each for each in sys.path if each.endswith("-packages"))]
    installed = os.environ | {"PYTHONPATH": os.pathsep.join(packages)}
    write_csv("data.csv", {"size": np.random.default_rng(0).normal(size=200)})
    for command in ("train data.csv --trees 3", f"export --target {target}"):
        subprocess.run(
            [sys.executable, "-S", site / "bin/fifc", *command.split()], env=installed, check=True
        )
    check = "import scorer; assert scorer.score({'size': 9}) > scorer.score({'size': 0})"
    subprocess.run([sys.executable, "-S", "-c", check], cwd="generated", check=True)
