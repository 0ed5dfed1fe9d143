VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
IS_RIGHT := -c 'import sys; sys.exit(not sys.version.startswith("$(VERSION)."))'

.PHONY: demo test dev

demo: .venv/.base
	$(BIN)/qtn demo

# The tests spend their time compiling, so they skip XLA's optimisations. tests/test_optimised.py turns them on.
test: dev
	JAX_DISABLE_MOST_OPTIMIZATIONS=1 $(BIN)/pytest -n 2 --dist worksteal

dev: .venv/.dev

# An environment of another Python is made again.
.venv/.python-$(VERSION):
	@$(BIN)/python $(IS_RIGHT) 2>/dev/null || { \
	  $(PYTHON) $(IS_RIGHT) 2>/dev/null || { \
	    echo "qtn needs Python $(VERSION): install it (uv python install $(VERSION)), or run make PYTHON=/path/to/it" >&2; \
	    exit 1; }; \
	  $(PYTHON) -m venv --clear .venv; }
	@touch $@

.venv/.base: pyproject.toml | .venv/.python-$(VERSION)
	$(BIN)/python -m pip install -e .
	@touch $@

.venv/.dev: pyproject.toml | .venv/.python-$(VERSION)
	$(BIN)/python -m pip install -e ".[dev,emulator,nexus,spacy,embeddings]"
	@touch $@ .venv/.base
