PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
DEMO_SIZE ?= --seeds 3 --steps 2M --evaluations 4
DEMO_OUT ?= runs/demo
PEERS ?= build/peers
SITE_PACKAGES := -c 'import site; print(site.getsitepackages()[0])'

.PHONY: demo docs test lint compile notebooks peers controls results

demo: .venv/installed
	$(BIN)/teachbench sweep --profiles mostly-unfeasible --teachers random ascent $(DEMO_SIZE) --out $(DEMO_OUT)
	$(BIN)/teachbench report $(DEMO_OUT)

docs: .venv/installed-docs
	rm -rf site build/docs
	$(BIN)/sphinx-build --conf-dir docs/site --quiet --fail-on-warning . build/docs/html
	mv build/docs/html site
	cp site/README.html site/index.html
	@echo "Open site/index.html."

# With cold caches, mypy and Numba take about as long as each other.
test: .venv/installed-dev
	$(MAKE) --no-print-directory --jobs 2 lint compile
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

compile: .venv/installed-dev
	$(BIN)/python -m compileall -q teachbench
	$(BIN)/python tests/compile_kernels.py

notebooks: .venv/installed-dev
	$(BIN)/pytest -m notebook

# The import comes first, so that a broken install fails where the tests would skip.
peers: $(PEERS)/installed
	$(PEERS)/bin/python -c 'import jaxued.level_sampler, syllabus.curricula, rliable.metrics'
	$(PEERS)/bin/python -m pytest tests/teachers/peers tests/analysis/test_aggregates.py \
		tests/wrappers/test_batched.py

controls: .venv/installed-dev
	$(BIN)/python scripts/published controls

results: .venv/installed-dev
	$(BIN)/python scripts/published all

$(BIN)/pip:
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) is missing: see docs/install.md"; exit 1; }
	@$(PYTHON) scripts/check_platform.py
	$(PYTHON) -m venv .venv

# Python compiles the few modules that a run imports far sooner than pip compiles them all.
.venv/installed: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable .
	touch $@

.venv/installed-docs: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[docs]"
	touch $@ .venv/installed

.venv/installed-dev: pyproject.toml setup.py constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@ .venv/installed .venv/installed-docs

# The peers get an environment of their own, which borrows PyTorch and the rest from .venv.
$(PEERS)/installed: tests/teachers/peers/requirements.txt | .venv/installed-dev
	$(BIN)/python -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --no-compile --no-deps --requirement $<
	$(BIN)/python $(SITE_PACKAGES) > "$$($(PEERS)/bin/python $(SITE_PACKAGES))/teachbench.pth"
	touch $@
