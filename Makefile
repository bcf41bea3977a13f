PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test notebooks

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

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed
