PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
ON_PATH := To put mdml on PATH: export PATH="$(abspath $(BIN)):$$PATH"

.PHONY: run install cluster test test-long lint docs test-cluster bench

run: $(VENV)/installed
	$(BIN)/mdml run
	@echo '$(ON_PATH)'

install: $(VENV)/installed
	@echo '$(ON_PATH)'

cluster: $(VENV)/installed
	$(INSTALL) '.[cluster,postgres]'

test: lint docs
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

test-long: $(VENV)/installed-dev
	$(BIN)/pytest -m long --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed-docs
	$(BIN)/zensical build --strict
	@echo 'Open site/index.html'

# Starts Slurm and PostgreSQL on loopback, mounts a small disk, and undoes all that.
# See docs/validation.md#faults-and-clusters for what it needs.
test-cluster: $(VENV)/installed-dev cluster
	$(BIN)/pytest -m cluster mdml_assets_tests/cluster

bench: $(VENV)/installed-dev
	$(BIN)/python benchmarks/interfaces.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mdml needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	$(BIN)/python -m compileall -q mdml_assets  # as pip does for any installation but an editable one
	$(BIN)/python -m mdml_assets.simulation.lammps
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(INSTALL) '.[dev,cluster]'
	touch $@

$(VENV)/installed-docs: $(VENV)/installed
	$(INSTALL) '.[docs]'
	touch $@
