PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
LOWEST := .venv-lowest

.PHONY: demo docs test test-lowest lint typecheck

demo: $(INSTALLED)
	$(BIN)/msft demo

docs: $(INSTALLED)
	$(BIN)/mkdocs build --strict

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist loadfile

test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/pytest -q -n 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo

typecheck: $(INSTALLED)
	$(BIN)/mypy

$(INSTALLED): setup.cfg pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev,reward]"
	touch $@

# Each "name>=version" of setup.cfg becomes the constraint "name==version".
$(LOWEST)/.installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	sed -nE 's/^ +([a-z0-9-]+)(\[.*\])?>=([0-9.]+).*/\1==\3/p' setup.cfg > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet -c $(LOWEST)/constraints.txt -e ".[dev]"
	touch $@
