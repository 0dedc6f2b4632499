# Each target sets up what it needs in .venv, at the versions in constraints.txt.

PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := src/pacenote/starter
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
INSTALL_PROJECT := $(INSTALL) --build-constraint constraints.txt --editable
IN_LAB := lab/lab up >&2 && eval "$$(lab/lab env)" &&

# Without cached bytecode, every command and worker would start several times slower.
unexport PYTHONDONTWRITEBYTECODE

.NOTPARALLEL:
.PHONY: help demo test test-wheel test-cloud test-cloud-all campaign bench bench-wide bench-cloud lint install pins

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-15s %s\n", $$1, $$2}' Makefile

demo: export PACENOTE_HOME := $(CURDIR)/build/home
demo: $(VENV)/.product ## Run the demo task and write build/report.html
	$(BIN)/pacenote --plugin-paths $(DEMO) task start $(DEMO)/task.yaml
	$(BIN)/pacenote task report --out build/report.html

test: $(VENV)/.test ## Run the tests that need no cloud
	$(BIN)/pytest --numprocesses 2 --dist worksteal --ignore tests/cloud

test-wheel: $(VENV)/.test ## Run the demo from a wheel in a clean environment; FROM=git installs by URL
	tests/install/wheel.sh $(BIN)/python $(FROM)

test-cloud: $(VENV)/.test ## Start the lab and run the short form of its tests
	$(IN_LAB) $(BIN)/pytest tests/cloud -m "not full"

test-cloud-all: $(VENV)/.test ## Start the lab and run all of its tests
	$(IN_LAB) $(BIN)/pytest tests/cloud

campaign: $(VENV)/.test ## Start the lab, kill runs on it, and check that cleanup restores it
	$(IN_LAB) $(BIN)/python tests/cloud/campaign.py $(ARGS)

bench: $(VENV)/.test ## Measure speed beside Rally, k6 and Locust; ROWS="http journey" picks rows
	@$(BIN)/python benchmarks/side_by_side.py $(ROWS)

bench-wide: $(VENV)/.test ## Time every command at a usual size and at ten times that
	@$(BIN)/python benchmarks/wide.py $(ROWS)

bench-cloud: $(VENV)/.test ## Start the lab and run one task with Pacenote and with Rally
	@$(IN_LAB) $(BIN)/python benchmarks/cloud.py

lint: $(VENV)/.everything ## Check style, types and the import contracts
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.everything ## Install every extra and tool, so that no test is skipped for one

pins: $(VENV)/.pip ## Bring constraints.txt in line with pyproject.toml; UPGRADE=1 takes new versions
	$(INSTALL) uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group test --group lint --group build \
		--universal --python-version 3.11 --no-annotate --custom-compile-command "make pins" \
		$(if $(UPGRADE),--upgrade) --output-file constraints.txt

$(VENV)/.pip:
	@test -n "$(PYTHON)" || { echo "Python 3.11 or later is needed: make PYTHON=/path/to/it"; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(INSTALL) pip
	@touch $@

$(VENV)/.product: $(VENV)/.pip pyproject.toml constraints.txt
	$(INSTALL_PROJECT) .
	@touch $@

$(VENV)/.test: $(VENV)/.pip pyproject.toml constraints.txt
	$(INSTALL_PROJECT) ".[ec2,ssh]" --group test
	@touch $(VENV)/.product $@

$(VENV)/.everything: $(VENV)/.pip pyproject.toml constraints.txt
	$(INSTALL_PROJECT) ".[ec2,ray,ssh]" --group test --group lint
	@touch $(VENV)/.product $(VENV)/.test $@
