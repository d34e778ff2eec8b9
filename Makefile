PYTHON ?= python3
BIN := .venv/bin
DEVELOPMENT := --editable ".[all]" --requirement requirements-dev.txt

.PHONY: demo test test-lowest lint pins
# Only the modules that are imported get compiled, once, in place of all of them at install.
unexport PYTHONDONTWRITEBYTECODE

demo: .venv/base-installed
	@$(BIN)/lookalike demo
	@echo "(For the lookalike command, first run: . $(BIN)/activate)"

# One PyTorch thread in each process, since threads that wait for a busy core spin.
test: .venv/dev-installed
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

# Quick tests that reach every dependency, with each at the lowest version that pyproject.toml allows.
QUICK_TESTS := tests/cli tests/core tests/datasets tests/formats tests/importing tests/pictures tests/reports \
	tests/models/test_pretrained.py tests/models/test_weights.py tests/batch/test_parquet.py tests/batch/test_cluster.py tests/gallery/test_keeping.py \
	tests/duplicates/test_matching.py tests/inspection/test_commands.py tests/finding/test_command.py \
	tests/evaluation/test_command.py tests/server/test_api.py tests/files/test_writing.py tests/train/test_commands.py \
	tests/python/test_estimators.py tests/collection/test_decisions.py
test-lowest: .venv-lowest/installed
	OMP_NUM_THREADS=1 LOOKALIKE_CACHE=$(CURDIR)/.venv-lowest/cache .venv-lowest/bin/pytest $(QUICK_TESTS)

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

# Of the development tools, only those that the quick tests import: others would ask for newer versions.
.venv-lowest/installed: pyproject.toml
	$(PYTHON) -m venv --clear .venv-lowest
	sed -n '/^dependencies/,/^all =/p' pyproject.toml | grep -oE '[^" ]+>=[^"]+' | sed 's/>=/==/' > .venv-lowest/lowest.txt
	.venv-lowest/bin/pip install --quiet --no-compile --editable ".[all]" --requirement .venv-lowest/lowest.txt \
		pytest hypothesis psutil requests globox faster-coco-eval
	@touch $@
