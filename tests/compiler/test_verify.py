"""`fifc export --check`, and the header's command that writes a file again."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from compiler.models import mixed, numbers, requests
from compiler.runners import copy_of, exported
from support import run

import fifc
from fifc.compiler.targets import TARGETS

UNBUILT = [target for target in TARGETS if target != "cython"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path):
    """Change one leaf's weight, and give the number of its line."""
    text = path.read_text()
    leaf = re.search(r"\d(?=[^\d\n]*leaf 0\.)", text)
    path.write_text(f"{text[: leaf.start()]}{(int(leaf[0]) + 1) % 10}{text[leaf.end() :]}")
    return text.count("\n", 0, leaf.start()) + 1


def regenerate_command(path):
    return shlex.split(re.search(r"Regenerate +fifc (.*)", path.read_text())[1])


@pytest.mark.parametrize("target", UNBUILT)
def test_check_passes_only_the_untouched_source_of_this_model(here, target):
    requests().save("model.fifc")
    check = ["export", "--target", target, "--check"]
    assert "is missing" in run(*check, status=1).stderr
    assert not (here / "generated").exists()

    main, *_ = requests().export(target).files
    before = contents(here)
    assert main.name in run(*check).stdout
    assert contents(here) == before
    with pytest.raises(fifc.FifcError, match="not this model's"):
        numbers().export(target, check=True)

    main.write_bytes(main.read_bytes().replace(b"\n", b"\r\n"))
    run(*check)
    line = edit(main)
    assert f"{main.name} differs from line {line} on" in run(*check, status=1).stderr


def test_check_sees_an_edited_source_beside_the_right_binary(tmp_path):
    folder = copy_of(numbers(), "cython", tmp_path)
    before = contents(folder)
    assert set(numbers().export("cython", folder, check=True).files) == set(before)
    assert contents(folder) == before
    edit(folder / "scorer.pyx")
    with pytest.raises(fifc.FifcError, match=r"scorer.pyx differs from line \d+ on$"):
        numbers().export("cython", folder, check=True)


def test_check_sees_a_missing_binary_another_models_and_a_rival_module(tmp_path):
    folder = copy_of(numbers(), "cython", tmp_path)
    with pytest.raises(fifc.FifcError, match="has no wheel"):
        numbers().export("cython", folder, check=True, wheel=True)
    (folder / "scorer.py").touch()
    with pytest.raises(fifc.FifcError, match=r"scorer.py could be imported"):
        numbers().export("cython", folder, check=True)
    (folder / "scorer.py").unlink()

    [binary] = folder.glob("*.so")
    shutil.copy(exported(mixed(), "cython") / binary.name, binary)
    with pytest.raises(fifc.FifcError, match="was not built from this model's source"):
        numbers().export("cython", folder, check=True)
    binary.unlink()
    with pytest.raises(fifc.FifcError, match="has no built scorer"):
        numbers().export("cython", folder, check=True)


def test_check_sees_a_binary_that_was_built_from_an_edit_since_undone(tmp_path):
    folder = copy_of(numbers(), "cython", tmp_path)
    source = folder / "scorer.pyx"
    original = source.read_text()
    # The self-check never calls is_anomaly, so only the build's stamp can tell.
    source.write_text(re.sub(r"(def is_anomaly.*?return )", r"\1False and ", original, flags=re.S))
    subprocess.run([sys.executable, folder / "setup.py", "-q", "build_ext", "-i"], check=True)
    source.write_text(original)
    with pytest.raises(fifc.FifcError, match="was not built from this model's source"):
        numbers().export("cython", folder, check=True)


@pytest.mark.parametrize(
    "options",
    [
        ["--target", "python", "--name", "a_name_" + "long" * 14],
        ["--target", "java", "--package", "com.example.scoring"],
        ["--target", "sql", "--dialect", "sqlite", "--table", "all events " * 9],
    ],
    ids=lambda options: options[1],
)
def test_the_headers_command_gives_the_same_file_or_fails(here, options):
    requests().save("other.fifc")
    run("export", *options, "--model", "other.fifc", "--out", "deploy")
    [first] = (here / "deploy").iterdir()
    command = regenerate_command(first)

    numbers().save("model.fifc")
    assert "give --model" in run(*command, status=1).stderr
    assert not (here / "generated").exists()

    run(*command, "--model", "other.fifc")
    assert (here / "generated" / first.name).read_bytes() == first.read_bytes()


def test_the_headers_command_leaves_another_models_scorer_alone(here):
    requests().save("model.fifc")
    run("export", "--target", "sql", "--out", "deploy")
    [other] = numbers().export("sql", "generated").files
    [first], before = (here / "deploy").iterdir(), other.read_bytes()
    assert "give --out" in run(*regenerate_command(first), status=1).stderr
    assert other.read_bytes() == before

    wanted = first.read_bytes()
    first.write_bytes(wanted + b"-- An edit.")
    run(*regenerate_command(first), "--out", "deploy")
    assert first.read_bytes() == wanted
