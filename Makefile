# Each target works alone in a fresh clone: it creates .venv and installs what it needs there.

VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LAYERS := api support dialects frontends passes targets runtime interpreter tools
NATIVE := $(wildcard runtime/native/*.[ch] runtime/native/python/*.[ch])

PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	&& echo $$python && break; done)
EXTRAS ?= $(shell $(BIN)/python -c 'import ctypes; ctypes.CDLL("libcuda.so.1")' 2>/dev/null \
	&& echo '[cuda]')
# The tests start hundreds of commands, each of which would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

SEEDS ?= 0:500
SECONDS_EACH ?= 120

.PHONY: run test fuzz fuzz-programs fuzz-parsers sanitize lint docs bench install clean FORCE
.NOTPARALLEL:

run: install
	$(BIN)/gpu-run examples/rainfall.hywar @examples/rainfall.csv

test: install $(VENV)/test.group
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 $(ARGS)

fuzz: fuzz-programs fuzz-parsers

# A crash or a hang costs one worker, which is replaced.
fuzz-programs: install $(VENV)/test.group $(VENV)/fuzz.group
	$(BIN)/pytest --numprocesses auto --max-worker-restart 100 --timeout 600 \
		--timeout-method thread --thorough -m seeds --seeds $(SEEDS) $(ARGS)

fuzz-parsers: install $(VENV)/test.group $(VENV)/fuzz.group
	$(BIN)/python -m tests.fuzzing --seconds $(SECONDS_EACH) $(TARGETS)

# Once gpu-build has run under the sanitizer, any CUDA program that starts there later hangs.
sanitize: install $(VENV)/test.group
	for tool in memcheck racecheck synccheck initcheck; do \
		GPUOPT_EXACT_MEMORY=1 compute-sanitizer --tool $$tool --error-exitcode 1 \
		$(BIN)/pytest --thorough -m cuda -k example --ignore tests/standalone $(ARGS) || exit; \
	done

lint: install $(VENV)/lint.group
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p gpuopt
	$(BIN)/mypy examples/plugin/gpuopt_einsum
	$(BIN)/lint-imports --no-cache

docs: install
	$(BIN)/python -m gpuopt.tools.reference

bench: install $(VENV)/bench.group
	$(BIN)/python benchmarks/run.py $(ARGS)

install: $(VENV)/installed

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/created:
	$(if $(PYTHON),,$(error Python 3.11 or later is needed; name it with PYTHON=/path/to/python))
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) 'pip>=25.1' 'setuptools>=77'
	@touch $@

$(VENV)/%.group: pyproject.toml $(VENV)/created
	$(INSTALL) --group $*
	@touch $@

# A strict editable install links each file into one tree, which mypy and import-linter can follow.
# Edits show at once, but a new file needs a new link, and C needs compiling.
$(VENV)/installed: pyproject.toml $(NATIVE) $(VENV)/inventory
	$(INSTALL) --no-build-isolation --config-settings editable_mode=strict --editable '.$(EXTRAS)'
	@touch $@

# Rewritten only when its content changes, so that its age tells when that was.
$(VENV)/inventory: $(VENV)/created FORCE
	@{ echo '$(EXTRAS)'; find $(LAYERS) -type f ! -name '.*' ! -name '*.pyc' ! -name '*.so' | sort; } > $@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
