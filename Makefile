PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
SUPERSET := build/superset
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo quick test lint bench studies dashboard

demo: $(INSTALLED)
	$(BIN)/evalframe metrics --task regression
	$(BIN)/evalframe split data/fraud_wide.csv --method kfold --id id --stratify is_fraud \
		--out out/folds.parquet
	$(BIN)/evalframe evaluate data/tickets.parquet --by language --out out/tickets \
		$(foreach class,billing bug account other,--class-score $(class)=p_$(class))
	$(BIN)/evalframe evaluate data/delivery.parquet --by city,vehicle --out out/delivery
	$(BIN)/evalframe run data/nightly/job.toml --date 2025-03-24 --through 2025-03-30
	$(BIN)/evalframe export data/nightly/store --to out/nightly.duckdb
	$(BIN)/evalframe evaluate data/fraud.parquet --by region --by region,device --id id \
		--baseline champion --out out/fraud
	$(BIN)/evalframe slices data/fraud.parquet --id id --cluster customer --out out/fraud
	$(BIN)/evalframe report out/fraud --out out/fraud.html

quick: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadscope -m "not slow"

test: $(INSTALLED)
	$(BIN)/pytest -n 2 --dist loadscope

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Compiled first, as pip would have: the benchmark times whole processes.
bench: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python -m compileall -q pipeline
	$(BIN)/python tests/benchmarks/run.py $(ONLY)

studies: $(INSTALLED)
	set -e; for study in tests/studies/[a-z]*.py; do $(BIN)/python $$study; done

dashboard: $(INSTALLED) $(SUPERSET)/.ready
	SUPERSET_ENVIRONMENT=$(SUPERSET) $(BIN)/pytest tests/export/in_superset.py

# Superset's requirements conflict with ours, so it has an environment of its own. The test serves
# a copy of this empty home, with a random key.
$(SUPERSET)/.ready: export SUPERSET_HOME := $(CURDIR)/$(SUPERSET)/home
$(SUPERSET)/.ready: export SUPERSET_SECRET_KEY := nothing-is-encrypted-yet
$(SUPERSET)/.ready:
	$(PYTHON) -m venv $(SUPERSET)
	$(SUPERSET)/bin/python -m pip install --quiet apache-superset==6.1.0 \
		cachetools "flask-caching<2.4" psycopg2-binary rich
	$(SUPERSET)/bin/superset db upgrade
	$(SUPERSET)/bin/superset fab create-admin --username admin --password admin \
		--firstname Test --lastname Admin --email admin@localhost
	$(SUPERSET)/bin/superset init
	touch $@

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
