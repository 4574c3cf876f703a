PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint lock

# The sample class is the project's own code, so it is trusted where there is no sandbox.
SANDBOX_LEVEL = from grader.sandbox.backends.launch import open_sandbox; s = open_sandbox(False, []); print(s.level); s.close()

demo: .venv/.installed
	$(BIN)/grader run submissions/ $(if $(filter none,$(shell $(BIN)/python -c "$(SANDBOX_LEVEL)")),--trust)

test: .venv/.installed-dev
	$(BIN)/pytest -n auto

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Needs uv. The lock holds versions only, so it works with any package index.
lock:
	uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-annotate \
		--custom-compile-command "make lock" pyproject.toml -o requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	$(BIN)/python -m compileall -q grader
	touch $@

.venv/.installed-dev: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	$(BIN)/python -m compileall -q grader
	touch $@ .venv/.installed
