PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test notebooks controls results

demo: .venv/installed
	$(BIN)/teachbench sweep --profiles baseline --teachers random alp-gmm --seeds 3 --steps 6M --out runs/demo
	$(BIN)/teachbench report runs/demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

notebooks: .venv/installed-dev
	$(BIN)/pytest -m notebook

controls: .venv/installed
	$(BIN)/python scripts/published controls

results: .venv/installed
	$(BIN)/python scripts/published all

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed
