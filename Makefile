PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CONFIGS := $(basename $(notdir $(wildcard configs/*.yaml)))

.PHONY: run test test-slow test-neural lint bench reproduce leaderboard reference install

run: install  ## Run Table 3 and print it
	$(BIN)/llpbench run configs/table3.yaml

test: .venv/dev
	$(BIN)/python -m pytest -n auto

test-slow: .venv/dev  ## The tests of other processes, whole pages of the docs and every reference
	$(BIN)/python -m pytest -n auto -m slow

test-neural: .venv/neural  ## The tests that need the neural extra
	$(BIN)/python -m pytest -n auto -m neural

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/neural  ## All benchmarks, or those in ONLY="mean_map svm"
	$(INSTALL) --no-deps llp-learn==1.6.0
	$(BIN)/python -m benchmarks $(ONLY)

reproduce: .venv/neural  ## Run every shipped config; then write its reports, and check it
	@status=0; for name in $(CONFIGS); do $(BIN)/llpbench run $$name || status=1; done; \
	for name in $(CONFIGS); do \
	  run=results/runs/$$name; echo "== $$name"; \
	  $(BIN)/llpbench report $$run --out $$run/report.tex \
	    && $(BIN)/llpbench report $$run --out $$run/report.html --figures $$run/figures \
	    && $(BIN)/llpbench check $$run || { status=1; echo "$$name did not run or hold" >&2; }; \
	done; exit $$status

leaderboard: install  ## Write its page, from its reference run
	$(BIN)/llpbench report results/reference/leaderboard --table leaderboard --out docs/leaderboard.md --force

reference:  ## Make the runs in results/runs the reference, after a deliberate change
	for name in $(CONFIGS); do \
	  mkdir -p results/reference/$$name; \
	  cp results/runs/$$name/results.csv results/runs/$$name/run.json results/reference/$$name; \
	done

install: .venv/base

.venv/base: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/dev: .venv/base
	$(INSTALL) --editable '.[dev]'
	touch $@

.venv/neural: .venv/dev
	$(INSTALL) --editable '.[neural]'
	touch $@
