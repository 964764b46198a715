PYTHON ?= python3
WORKERS ?= 2
BIN := .venv/bin
SOURCE := $(wildcard kgraph_platform flink_jobs dagster_project)
# The pins hold for every Python from 3.11 and every platform, and name no index.
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
TOO_OLD := kgraph needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12

ifeq ($(origin PYTHON) $(wildcard $(BIN)/python),command line $(BIN)/python)
ifneq ($(shell $(PYTHON) --version),$(shell $(BIN)/python --version))
$(error .venv has $(shell $(BIN)/python --version). Delete it to use $(PYTHON))
endif
endif

.PHONY: demo test quick lint bench faults soak fuzz compatibility deployed jaeger pins wheels

demo: .venv/.base ## Run the real pipeline on a made-up shop.
	@$(BIN)/kgraph demo

test: .venv/.all ## Every test. One that lacks a server or tool is skipped, and says what to install.
	$(BIN)/pytest -n $(WORKERS)

quick: .venv/.all ## The tests that start no server and install nothing.
	$(BIN)/pytest -n $(WORKERS) -q -m "not slow"

lint: .venv/.all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict $(SOURCE)
	$(BIN)/lint-imports
	$(BIN)/deptry . --extend-exclude tests --optional-dependencies-dev-groups dev,fuzz
	$(BIN)/deptry .
	$(BIN)/kgraph registry generate --check

bench: .venv/.all ## All benchmarks, or some: make bench ONLY="ingest core"
	$(BIN)/python -m tests.benchmarks $(ONLY)

faults: .venv/.all ## Every fault on the local stack, or some: make faults ONLY="kill-kafka upgrade" SEED=2
	$(BIN)/python -m tests.faults.campaign $(ONLY) $(SEED:%=--seed %) $(MINUTES:%=--minutes %)

soak: .venv/.all ## Half an hour of pod churn on both profiles, or: make soak MINUTES=120
	$(BIN)/python -m tests.faults.soak $(SEED:%=--seed %) $(MINUTES:%=--minutes %)

deployed: .venv/.all ## The Compose stack and the chart as local processes, left to themselves and through failures.
	$(BIN)/pytest tests/deploy/whole_run.py

jaeger: .venv/.all ## Pull from a real Jaeger, which Go takes about ten minutes to build the first time.
	tests/support/build_jaeger.sh
	$(BIN)/pytest tests/pull/real_jaeger.py

fuzz: .venv/.all ## Fuzz every reader, or some: make fuzz ONLY="jaeger sql" SECONDS=60 SEED=2
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt atheris
	$(BIN)/python -m tests.fuzz $(ONLY) $(SECONDS:%=--seconds %) $(SEED:%=--seed %)

compatibility: .venv/.all ## Add fixtures for new format versions, and record new public names.
	$(BIN)/python -m tests.compatibility $(ONLY) $(if $(ANEW),--anew)

pins: | $(BIN)/uv ## Rewrite the pins after a change of dependencies, or move them all on: make pins UPGRADE=1
	$(PIN) $(if $(UPGRADE),--upgrade) --all-extras -o constraints.txt pyproject.toml
	$(PIN) $(if $(UPGRADE),--upgrade) -o tests/instrumentation/requirements.txt tests/instrumentation/requirements.in

wheels: .venv/.all ## Download the base install as wheels alone, for each Python and platform.
	$(BIN)/pytest tests/installation/download_wheels.py

# The pins may contradict a changed pyproject.toml, so `make pins` installs nothing else.
$(BIN)/uv: | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt uv

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "$(TOO_OLD)")'
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	@touch $@

.venv/.all: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[all,dev]"
	@touch $@ .venv/.base
