PYTHON ?= python3
BIN := .venv/bin
WHEELS := 2.51 2.50 2.41 2.39
RUNS := build/compatibility
# Folders that hold bin/tritonserver, for the releases that cannot be fetched.
INSTALLATIONS ?=

.PHONY: conformance test lint compatibility

conformance: .venv/ready
	$(BIN)/pytest conformance/

# Triton mostly sleeps while it loads and unloads, so more workers than cores pay off there.
# With too many, it can abort in a load. Its lane comes first, so that CI can use the idle time.
# The COST family runs on one of the reference's lanes, and HTTP skips what happens inside a stub.
test: .venv/ready
	$(BIN)/pytest -q -n 4 conformance/ --pb-target triton:2.51
	$(BIN)/pytest -q -n 2
	$(BIN)/pytest -q -n 2 conformance/ -m "not cost" --pb-target reference:grpc
	$(BIN)/pytest -q -n 2 conformance/ -m "not (cost or life or async or tens)" --pb-target reference:http
	$(BIN)/pytest -q -n 2 conformance/ --pb-device simulated -k "gpu/ or (simulated and not llm/)"

lint: .venv/ready
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One after the other, since 2.41 and 2.39 cannot run at once. A run that fails shows as such.
compatibility: .venv/ready
	rm -rf $(RUNS)
	-n=10; for target in reference $(addprefix triton:,$(INSTALLATIONS) $(WHEELS)); do \
	  n=$$((n + 1)); $(BIN)/pytest -q -n 4 conformance/ --pb-target $$target --pb-report $(RUNS)/run-$$n; \
	done
	$(BIN)/pbconform report $(RUNS)/run-* -o $(RUNS)
	cp $(RUNS)/summary.md reports/compatibility.md

# Stubs write no bytecode, so without compileall each new interpreter would compile the harness.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q harness
	touch $@
