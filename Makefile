# Every target does its own set-up, in .venv. You need Python 3.11 to 3.14 and Java 17+.
PYTHON ?= python3
DEMO_LAKE ?= demo-lake
BIN := .venv/bin
# Each worker may start a Spark of its own, so memory limits their number.
PARALLEL ?= --numprocesses auto --maxprocesses 4 --dist loadgroup
SAMPLE := sample/crawl-data/CC-MAIN-2024-10/warc.paths.gz
# uv installs no bytecode. Unless Python may save it, every process compiles its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-full test-interop lint bench dist install install-dev prerequisites

demo: install
	$(BIN)/redpajama-spark run --input $(SAMPLE) --lake $(DEMO_LAKE)

test: install-dev
	$(BIN)/pytest $(PARALLEL)

test-slow: install-dev .venv-spark35/installed
	$(BIN)/pytest $(PARALLEL) -m slow

test-full: install-dev .venv-spark35/installed .venv-spark35-dev/installed
	$(BIN)/pytest $(PARALLEL) -m full
	NUMBA_CACHE_DIR="$(CURDIR)/.venv-spark35-dev/kernels" .venv-spark35-dev/bin/pytest $(PARALLEL)

# Reads exports with the trainers' own libraries, which take about 6 GB.
test-interop: install-dev
	test -d .venv-interop || $(PYTHON) -m venv .venv-interop
	$(BIN)/uv pip install --quiet --python .venv-interop \
	  datasets datatrove megatron-core 'tokenizers>=1' zstandard orjson tfrecord
	$(BIN)/pytest -m interop

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

# About 40 minutes, on the real pages in ../shared/data. Rewrites docs/performance.md.
bench: install-dev
	$(BIN)/pip install --quiet lightgbm
	$(BIN)/python -m benchmarks.headline
	$(BIN)/python -m benchmarks.extraction
	$(BIN)/python -m benchmarks.agreement

dist: install-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/pack_env.sh

.venv-spark35/installed: EXTRA := tokenize
.venv-spark35-dev/installed: EXTRA := dev
.venv-spark35/installed .venv-spark35-dev/installed: pyproject.toml $(wildcard scripts/*spark35*) | install-dev
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/make_spark35_env.sh $(@D) $(EXTRA)
	touch $@

install: .venv/local.installed
	@$(BIN)/python scripts/language_model.py
	@$(BIN)/python -m redpajama_spark.class_archive

install-dev: .venv/dev.installed
	@$(BIN)/python scripts/language_model.py
	@$(BIN)/python -m redpajama_spark.class_archive

.venv/local.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --editable '.[local]'
	$(BIN)/python -m redpajama_spark.kernels
	touch $@

# uv is much quicker than pip. It does not read pip.conf: name a mirror in UV_DEFAULT_INDEX.
.venv/dev.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet uv
	UV_SYSTEM_CERTS=1 $(BIN)/uv pip install --quiet --python .venv --editable '.[dev]'
	$(BIN)/python -m redpajama_spark.kernels
	touch $@

$(BIN)/pip: | prerequisites
	$(PYTHON) -m venv .venv

prerequisites:
	@$(PYTHON) -c 'import sys, ensurepip; sys.exit(not (3, 11) <= sys.version_info < (3, 15))' 2>/dev/null || \
	  { echo "Install a Python from 3.11 to 3.14 with its venv module, or name one: make PYTHON=python3.12"; exit 2; }
	@"$${JAVA_HOME:+$$JAVA_HOME/bin/}java" -version 2>&1 | grep -Eq 'version "(1[7-9]|[2-9][0-9])' || \
	  { echo "Install Java 17 or newer (apt install openjdk-17-jre-headless), or set JAVA_HOME."; exit 2; }
