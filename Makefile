PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install run dev test test-all soak lint format bench lock

install: $(INSTALLED)

$(BIN)/uv:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(INSTALLED): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints requirements.lock --requirements pyproject.toml --all-extras --editable .
	touch $@

run: install
	$(BIN)/stanchion review examples/documents/*

dev: install
	$(BIN)/stanchion dev examples/refunds/app.py

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not matrix"

test-all: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

soak: install
	$(BIN)/python -m tests.soak

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

bench: install
	@status=0; for name in $(basename $(notdir $(wildcard bench/[!_]*.py))); do \
		echo "== bench.$$name"; $(BIN)/python -m bench.$$name || status=1; \
	done; exit $$status

# Keeps the versions that are already locked. To move them on: make lock UPGRADE=--upgrade
lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --universal --all-extras --python-version 3.11 \
		--custom-compile-command "make lock" --output-file requirements.lock $(UPGRADE)
