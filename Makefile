PYTHON ?= python3
BIN := .venv/bin
DEVELOPMENT := --editable ".[all]" --requirement requirements-dev.txt

.PHONY: demo test lint pins
# Only the modules that are imported get compiled, once, in place of all of them at install.
unexport PYTHONDONTWRITEBYTECODE

demo: .venv/base-installed
	@$(BIN)/lookalike demo
	@echo "(For the lookalike command, first run: . $(BIN)/activate)"

# One PyTorch thread in each process, since threads that wait for a busy core spin.
test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Pin the newest versions that fit. A build's own suffix, such as +cpu, exists on one index only, so it is cut off.
pins:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-compile $(DEVELOPMENT)
	echo "# The versions that development and CI use. Written by: make pins" > constraints-dev.txt
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip --exclude setuptools | sed 's/+.*//' >> constraints-dev.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/dev-installed: pyproject.toml requirements-dev.txt constraints-dev.txt | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile $(DEVELOPMENT) --constraint constraints-dev.txt
	@touch $@
