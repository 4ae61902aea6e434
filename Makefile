# Each target sets up what it needs in .venv, at the versions of requirements.lock.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.lock

.PHONY: demo test lint lock

demo: .venv/.train
	$(BIN)/python examples/demo.py demo

test: .venv/.dev
	$(BIN)/pytest

# mypy and import-linter read folders, not pyproject.toml's mapping, so they get the package as a tree of links.
lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/tree && mkdir -p build/tree/pagemill
	cp -Rs $(CURDIR)/pipeline/* $(addprefix $(CURDIR)/,flows operators sql training) build/tree/pagemill
	MYPYPATH=build/tree $(BIN)/mypy --package pagemill
	PYTHONPATH=build/tree $(BIN)/lint-imports --no-cache

lock: .venv/.dev
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml requirements.lock | $(BIN)/pip
	$(INSTALL) --editable '.[$*]'
	touch $@

.PRECIOUS: .venv/.%
