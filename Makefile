PYTHON ?= python3
BIN := .venv/bin

.PHONY: conformance test lint

conformance: .venv/ready
	$(BIN)/pytest conformance/

# Triton mostly sleeps while it loads and unloads, so more workers than cores pay off there.
test: .venv/ready
	$(BIN)/pytest -q -n 2
	$(BIN)/pytest -q -n 6 conformance/ --pb-target triton:2.51

lint: .venv/ready
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
