PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test lint wheel-check floors-check platform-check

run: .venv/.installed
	$(BIN)/rillmap run

test: .venv/.installed-dev
	$(BIN)/pytest -n auto --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-check:
	$(PYTHON) .ci/wheel_check.py

floors-check:
	$(PYTHON) .ci/wheel_check.py --floors

platform-check: .venv/.installed-dev
	$(BIN)/python .ci/platform_check.py

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --prefer-binary -e .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(BIN)/python -m pip install --quiet --prefer-binary -e ".[dev]"
	touch $@
