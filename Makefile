PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
QUICK := tests/ir tests/rewrite tests/ui/test_session.py tests/test_public_surface.py tests/analysis/test_why.py \
	tests/formats/test_saving.py $(patsubst %,tests/render/test_%.py,graph_diagrams numbers step_diagrams text) \
	$(patsubst %,tests/passes/test_%.py,catalogue folding fusion layout_and_cleanup lowering recognition)

.PHONY: lab test quick lint docs schemas

lab: $(INSTALLED)
	$(BIN)/rewrite-explorer lab $(if $(MODEL),"$(MODEL)") $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

quick: $(INSTALLED)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --quiet $(QUICK) $(ARGS)

lint: $(INSTALLED) node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.javascript.lint

docs: $(INSTALLED)
	$(BIN)/python -m tests.catalogue_page

schemas: $(INSTALLED)
	$(BIN)/python -m tests.schema_table

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[tflite,dev]"
	touch $@

node_modules/installed: package.json
	npm install --no-audit --no-fund
	touch $@
