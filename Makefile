# Each target sets up .venv as it needs. To use another environment as it is: make test PY=python3
PYTHON ?= python3
VENV ?= .venv
PY ?= $(VENV)/bin/python
INSTALL ?= $(PY) -m pip install -q --no-compile
RESULTS ?= bench/results

# Nothing is byte-compiled at install, so what the tests import must be cached for their subprocesses.
unexport PYTHONDONTWRITEBYTECODE

ifeq ($(PY),$(VENV)/bin/python)
RUNTIME := $(VENV)/runtime.stamp
TOOLS := $(VENV)/tools.stamp
endif

GPU_EXTRA = $(shell $(PYTHON) .ci/driver_extra.py)
# A GPU's large tests must stay in one worker. Otherwise neighbours do, since they share kernels.
DISTRIBUTION = $(if $(GPU_EXTRA),loadgroup,worksteal)

.PHONY: demo test lint sanitize bench tables

demo: $(RUNTIME)
	$(PY) examples/demo.py

# The workers fill the cores, and the idle threads of OpenBLAS would spin in each.
test: export OPENBLAS_NUM_THREADS = 1
test: $(TOOLS)
	$(PY) -m pytest -q -n auto --maxprocesses 14 --dist $(DISTRIBUTION) -p no:benchmark $(TESTS)

lint: $(TOOLS)
	$(PY) -m ruff check . .ci
	$(PY) -m ruff format --check . .ci
	$(PY) -m mypy

sanitize: $(TOOLS)
	for tool in memcheck racecheck initcheck synccheck; do \
		compute-sanitizer --tool $$tool --error-exitcode 1 --report-api-errors no \
			$(PY) -m tests.hazards.memory_safety || exit 1; \
	done

bench: $(TOOLS)
	$(PY) -m pytest -q bench --results=$(RESULTS) --benchmark-quiet
	$(PY) -m bench.runs.examples --output $(RESULTS)/programs.json
	$(PY) -m bench.runs.libraries --output $(RESULTS)/libraries.json
	$(PY) -m bench.runs.fields --output $(RESULTS)/fields.json
	$(PY) -m bench.runs.host_matmul $(RESULTS)

tables: $(TOOLS)
	$(PY) -m bench.tables

$(VENV)/runtime.stamp: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) -e '.$(addprefix [,$(addsuffix ],$(GPU_EXTRA)))'
	touch $@

$(VENV)/tools.stamp: $(VENV)/runtime.stamp
	$(INSTALL) -e '.[test,$(or $(GPU_EXTRA),emulator)]'
	touch $@
