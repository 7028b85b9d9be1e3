PYTHON ?= python3
BIN := .venv/bin

# The tests start many processes. None should compile the source again, or spin while it is idle.
unexport PYTHONDONTWRITEBYTECODE
test: export OPENBLAS_THREAD_TIMEOUT := 20
test: export OMP_WAIT_POLICY := passive

.PHONY: demo test test-installs lint browser

demo: .venv/installed
	$(BIN)/divlens demo $(ARGS)

test: .venv/installed-for-tests browser lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

test-installs: .venv/installed-for-tests
	$(BIN)/pytest tests/install $(ARGS)

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

browser: .venv/installed-for-tests
	$(BIN)/python scripts/install_browser.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[clip,dev]'
	touch $@ .venv/installed
