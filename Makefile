PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint docs check-wheel install

demo: install
	$(BIN)/cotgraph demo

# A process for each core, on one thread: tiny models gain nothing from a second. Many tests start
# Python again, so byte-code is kept even where the environment says not to.
test: install
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest \
		--numprocesses=auto --maxprocesses=8 --dist=loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npx --yes @biomejs/biome@2.6.11 ci --error-on-warnings .

docs: install
	$(BIN)/python docs/write_reference.py

# Installs the wheel, with no extras, outside the checkout, and runs the demo from there.
check-wheel: install
	@set -e; place=$$(mktemp -d); trap 'rm -rf "$$place"' EXIT; \
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir "$$place" .; \
	$(PYTHON) -m venv "$$place/venv"; \
	"$$place/venv/bin/pip" install --quiet --constraint constraints.txt torch "$$place"/*.whl; \
	cd "$$place"; venv/bin/cotgraph demo; test -s runs/demo/report.html; \
	HF_HUB_OFFLINE=1 venv/bin/cotgraph analyze runs/demo --limit 2 --out runs/offline; \
	venv/bin/cotgraph finetune any.jsonl --model any --out any 2>&1 | grep 'finetune. extra'

install: $(INSTALLED)

# torch goes first, so that no other package's open range chooses its build.
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt torch
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
