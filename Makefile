PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
NODE_TOOLS := node_modules/.installed
APT := $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get -qq
# Installs a program from Debian, unless it is already on PATH.
need = command -v $(1) >/dev/null || { $(APT) update && $(APT) install -y --no-install-recommends $(1) >/dev/null; }

.PHONY: install test-tools run dev test test-all soak lint format bench reference lock

install: $(INSTALLED)

$(BIN)/uv:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

$(INSTALLED): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints requirements.lock --requirements pyproject.toml --all-extras --editable .
	touch $@

$(NODE_TOOLS): package.json
	@$(call need,npm)
	npm install --silent
	touch $@

# The tests themselves install Temporal, PostgreSQL, bubblewrap and the MCP servers.
test-tools: install $(NODE_TOOLS)
	@command -v chromium >/dev/null && ! command -v apt-get >/dev/null || $(call need,chromium-headless-shell)
	@$(call need,curl)
	@$(call need,jq)
	@$(call need,openssl)
	@PATH=$$PATH:/usr/sbin; $(call need,pgbouncer)
	@# The tests start Stanchion hundreds of times, also where Python is told to write no bytecode.
	@$(BIN)/python -m compileall -q stanchion

run: install
	$(BIN)/stanchion review examples/documents/* --ask "What notice ends the support service? Do the dates agree?"

dev: install
	$(BIN)/stanchion dev examples/refunds/app.py

# Four on two cores, since many tests wait for a timer or a takeover.
test: test-tools
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder -m "not matrix"

test-all: test-tools
	$(BIN)/pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder

soak: install
	$(BIN)/python -m tests.soak
	$(BIN)/python -m bench.overload

lint: install $(NODE_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

format: install $(NODE_TOOLS)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .
	npm run --silent format

bench: test-tools
	@status=0; for name in $(basename $(notdir $(wildcard bench/[!_]*.py))); do \
		echo "== bench.$$name"; $(BIN)/python -m bench.$$name || status=1; \
	done; exit $$status

reference: install
	$(BIN)/python -m scripts.reference

# Keeps the versions that are already locked. To move them on: make lock UPGRADE=--upgrade
lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --universal --all-extras --python-version 3.11 \
		--custom-compile-command "make lock" --output-file requirements.lock $(UPGRADE)
