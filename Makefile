PYTHON ?= python3
BIN := .venv/bin
# The folder of public data that the benchmarks read; docs/benchmarks.md describes it.
DATA ?= ../shared/data
BENCHMARKS ?= speed instructions scorers library files detectors quality learning review drift events targets spark

.PHONY: install demo test lint bench example

install: .venv/installed-report

demo: .venv/installed-report
	$(BIN)/python examples/demo.py

test: .venv/installed-test
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/installed-test .venv/installed-spark .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

bench: .venv/installed-bench .venv/installed-spark
	for name in $(BENCHMARKS); do $(BIN)/python benchmarks/$$name.py --data $(DATA) || exit; done

# After a change to the templates.
example: .venv/installed-report
	$(BIN)/python examples/export_example.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
