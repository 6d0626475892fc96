PYTHON ?= python3
ENGINES ?= postgres,mariadb
SEED ?= 0
MUTANTS ?= 300
OLDEST ?= .venv/oldest
WORKERS ?= auto
BIN := .venv/bin

.PHONY: demo test test-oldest test-sql lint bench quality mutation

demo: .venv/.base  ## Set up, and train on a real set.
	$(BIN)/auc45 train datasets/car.csv --positive vgood

test: .venv/.dev  ## Each core has a worker already, so NumPy gets no threads of its own.
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n $(WORKERS)

test-oldest:  ## The tests on the oldest version of each dependency that pyproject.toml allows.
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/pip install -q uv
	$(OLDEST)/bin/uv pip compile --python $(OLDEST) --resolution lowest-direct --extra sklearn pyproject.toml >$(OLDEST)/pins.txt
	$(OLDEST)/bin/uv pip install -q --python $(OLDEST) --overrides $(OLDEST)/pins.txt -e '.[dev]'
	OPENBLAS_NUM_THREADS=1 $(OLDEST)/bin/pytest -q -n $(WORKERS)

test-sql: .venv/.dev  ## The SQL cases on real servers. It needs Debian's postgresql and mariadb-server.
	$(BIN)/pytest -q tests/model/test_sql.py tests/model/test_sql_spellings.py tests/model/test_exported_reasons.py \
		--engines $(ENGINES)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench  ## Speed and memory beside the peers. JOBS picks some, as in JOBS="small million".
	$(BIN)/python benchmarks/speed.py $(JOBS)

quality: .venv/.bench  ## AUC and size beside the peers. DATA is the folder that holds suite/.
	$(BIN)/python benchmarks/suite.py $(DATA) auc45 auc45-distilled scorecard 'scorecard max_rules=8' 'scorecard max_rules=30' \
		'auc45 max_rules=5'

mutation: .venv/.dev .venv/.mutation  ## The share of mutants that the tests kill. ONLY is "survivors", or mutants' names.
	$(BIN)/python benchmarks/mutation.py --seed $(SEED) --mutants $(MUTANTS) $(ONLY)

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	$(BIN)/python -m compileall -q auc45cli
	touch $@

.venv/.dev .venv/.bench .venv/.mutation: .venv/.%: .venv/.base
	$(BIN)/pip install -q -e '.[$*]'
	touch $@
