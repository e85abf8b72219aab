PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-postgres test-frameworks test-training test-browser fuzz lint schemas pins reference reader

demo: $(VENV)/.installed
	$(BIN)/agentcf ask "$$(cat examples/demo.txt)"

# Many tests start a process, which would compile the package again if bytecode were not kept.
# Other plugins are left out, since each worker would rewrite the assertions in their whole packages.
test: $(VENV)/.with-test
	PYTHONDONTWRITEBYTECODE= PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/pytest -q -p xdist -n auto --maxprocesses 4 --dist worksteal

# pg_virtualenv, from Debian's postgresql package, runs a throwaway server on loopback for one command.
test-postgres: $(VENV)/.with-test
	pg_virtualenv -t sh -c 'TEST_POSTGRES_URL="postgresql://$$PGUSER:$$PGPASSWORD@127.0.0.1:$$PGPORT/$$PGDATABASE" $(BIN)/pytest -q tests/store'

# The frameworks get an environment of their own, so that their pins cannot change the main one.
test-frameworks:
	$(MAKE) VENV=.venv-frameworks .venv-frameworks/.with-frameworks
	.venv-frameworks/bin/pytest -q tests/frameworks/test_frameworks.py tests/frameworks/test_replays.py tests/frameworks/test_tracing.py

# A few steps of tuning and GRPO on a tiny random model, in an environment of its own. torch is installed first,
# so that TORCH can name the build that suits the machine.
TORCH ?= torch==2.13.0
test-training:
	$(MAKE) VENV=.venv-training .venv-training/bin/python
	.venv-training/bin/python -m pip install --quiet $(TORCH) pytest
	$(MAKE) VENV=.venv-training .venv-training/.with-train
	.venv-training/bin/pytest -q tests/evolve/training/test_stages.py

# Opens the report in the Chromium that is on the PATH, or that CHROMIUM names.
CHROMIUM ?= chromium
test-browser: $(VENV)/.with-test $(VENV)/.with-browser
	TEST_BROWSER=$(CHROMIUM) $(BIN)/pytest -q tests/report/html/test_browser.py

fuzz: $(VENV)/.with-test
	$(BIN)/python -m tests.fuzz --seconds 600

# Hours on a CPU. Run it again to resume. See docs/architecture.md.
reader: $(VENV)/.with-train
	$(BIN)/python -m reader.check
	$(BIN)/python -m reader.train $(TRAINING)
	$(BIN)/python -m reader.calibrate

reference: $(VENV)/.installed
	$(BIN)/python -m docs.reference.generate

pins: $(VENV)/.with-test
	$(BIN)/python -m tests.support.public_face

schemas: $(VENV)/.installed
	$(BIN)/python tools/generate.py

lint: $(VENV)/.with-test $(VENV)/.with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "agentcf needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
