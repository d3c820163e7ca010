PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo quick test lint bench studies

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

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
