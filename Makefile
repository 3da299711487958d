# Every target installs what it needs. Pass options in ARGS: make run ARGS="--port 8000"

PYTHON ?= python3
# The distribution's Python, if it is new enough: it is built with optimizations that halve the time of many others.
UV_PYTHON ?= $(shell /usr/bin/python3 -c 'import sys; sys.version_info >= (3, 11) and print(sys.executable)' 2>/dev/null)
NEW_VENV = $(UV) venv --quiet --clear $(if $(UV_PYTHON),--python $(UV_PYTHON))
BIN := .venv/bin
INSTALLED := .venv/.installed
UV := $(if $(shell uv --version 2>/dev/null),uv,.tools/bin/uv)
NEEDS_UV := $(filter .tools/%,$(UV))

.PHONY: help install run cluster test lint bench chaos check-bus check-clients check-deploy generate lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

install: $(INSTALLED) ## Install the locked packages and Carnet into .venv

run: $(INSTALLED) ## Run Carnet in one process, on a private PostgreSQL
	@exec $(BIN)/carnet serve $(ARGS)

cluster: $(INSTALLED) ## Run one process for each service, on a private nats-server
	@exec $(BIN)/carnet cluster $(ARGS)

test: $(INSTALLED) ## Run the tests
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 3 $(ARGS)

lint: $(INSTALLED) ## Check style, types and the imports between services
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED) .tools/peers/.installed .tools/litellm/.installed ## Run the benchmarks, or those named in ARGS
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(INSTALLED) ## Strike two replicas of each service with 300 faults, and check that nothing was lost or leaked
	$(BIN)/python -m chaos $(ARGS)

check-bus: $(INSTALLED) ## Run the bus's tests on a current nats-server, with each form of acknowledgement
	$(BIN)/python -m checks.bus $(ARGS)

check-clients: $(INSTALLED) ## Run real coding agents and a real model server through the proxy
	$(BIN)/pytest -v checks/clients $(ARGS)

check-deploy: $(INSTALLED) ## Check a wheel, a git URL, the image's steps, Compose, the chart and the alerts
	$(BIN)/pytest -v deploy/checks $(ARGS)

generate: $(INSTALLED) ## Write the reference pages and the NATS users from the code
	$(BIN)/python -m scripts

lock: | $(NEEDS_UV) ## Write requirements.lock from pyproject.toml; ARGS=--upgrade moves to newer releases
	$(UV) pip compile --quiet --universal --generate-hashes --all-extras --python-version 3.11 \
		--custom-compile-command "make lock" --output-file requirements.lock $(ARGS) pyproject.toml

# Bytecode is compiled here, since a start takes three times as long where Python may not write it.
$(INSTALLED): pyproject.toml requirements.lock | $(NEEDS_UV)
	test -x $(BIN)/python || $(NEW_VENV) .venv
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode --require-hashes --requirement requirements.lock
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --editable .
	$(BIN)/python -m compileall -q libs services
	@touch $@

.tools/peers/.installed: benchmarks/peers/requirements.txt
.tools/litellm/.installed: benchmarks/gateways/requirements.txt
.tools/peers/.installed .tools/litellm/.installed: | $(NEEDS_UV)
	$(NEW_VENV) $(@D)
	$(UV) pip install --quiet --python $(@D) --compile-bytecode --requirement $^
	@touch $@

.tools/bin/uv:
	@$(PYTHON) -m pip --version >/dev/null 2>&1 || { echo "Install uv, or pip for $(PYTHON) (Debian: python3-pip)." >&2; exit 1; }
	$(PYTHON) -m pip install --quiet --upgrade --target .tools uv
