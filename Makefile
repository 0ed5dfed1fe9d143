PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test dev

demo: .venv/.base
	$(BIN)/qtn demo

# The tests spend their time compiling, so they skip XLA's optimisations.
test: dev
	JAX_DISABLE_MOST_OPTIMIZATIONS=1 $(BIN)/pytest -n 2

dev: .venv/.dev

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "qtn needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e ".[dev,emulator,nexus,spacy,embeddings]"
	@touch $@ .venv/.base
