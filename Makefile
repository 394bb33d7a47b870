PYTHON ?= python3
VENV ?= .venv
SEQUENCES ?= 1000
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint test-clients test-windows bench fuzz

demo: $(VENV)/installed
	$(BIN)/python docs/example/demo.py .demo

test: $(VENV)/installed
	$(BIN)/python -m pytest -q -n auto

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-clients: $(VENV)/installed
	$(BIN)/python -m pytest -q -rs -o addopts= tests/real_clients

test-windows: $(VENV)/installed
	tests/windows/setup.sh
	$(BIN)/python -m pytest -q tests/windows/test_parity.py
	tests/windows/python.sh -m pytest -q -rs $(ARGS)

bench: $(VENV)/installed
	$(BIN)/python tests/bench/run.py $(ARGS)

fuzz: $(VENV)/installed
	$(BIN)/python tests/fuzz.py $(ARGS)
	LOOM_TEST_SEQUENCES=$(SEQUENCES) $(BIN)/python -m pytest -q tests/pipeline -k any_commands

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
