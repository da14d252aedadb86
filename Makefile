# Each target sets up .venv by itself. Where uv is absent, it is installed into .uv first.
UV := $(shell command -v uv || echo .uv/bin/uv)
# pyenv's own Pythons come before any download.
PYTHON := $(lastword $(wildcard $(or $(PYENV_ROOT),$(HOME)/.pyenv)/versions/3.12.*/bin/python3))
WITH_PYTHON := $(if $(PYTHON),--python $(PYTHON))
SYNC := $(UV) sync --quiet $(WITH_PYTHON)

.PHONY: demo test test-slow lint docs pages notebooks audit benchmarks first-hour lowest environment

demo: $(UV)
	$(SYNC) --no-dev --inexact
	.venv/bin/howsure demo

environment: $(UV)
	$(SYNC) --all-extras

test: environment
	.venv/bin/pytest -q -n auto

# The further checks of each model against NUTS and ArviZ. Run them when a model changes.
test-slow: environment
	.venv/bin/pytest -q -n auto -m slow

lint: environment
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy src
	.venv/bin/lint-imports

docs: environment
	.venv/bin/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . docs/_build/html

# Runs the examples in the docs, and stores their outputs and pictures.
pages: environment
	.venv/bin/python tests/refresh_docs.py $(ARGS)

# Runs the notebooks and stores their outputs. `make test` runs them without storing.
notebooks: environment
	.venv/bin/python tests/run_notebooks.py

audit: environment
	cd tests && ../.venv/bin/python -m studies $(ARGS)

benchmarks: environment
	cd tests && ../.venv/bin/python -m benchmarks $(ARGS)

first-hour: $(UV)
	$(UV) run --no-project $(WITH_PYTHON) python tests/first_hour.py $(UV)

# The versions are pinned first, so that the test tools cannot raise one. ARGS may name tests.
lowest: $(UV)
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && export VIRTUAL_ENV="$$folder" && \
	$(UV) venv --quiet $(WITH_PYTHON) "$$folder" && \
	$(UV) pip compile --quiet --resolution lowest-direct --all-extras pyproject.toml > "$$folder/pins" && \
	$(UV) pip install --quiet --constraints "$$folder/pins" --group dev ".[text,torch]" && \
	"$$folder/bin/pytest" -q -n auto -W default $(ARGS)

.uv/bin/uv:
	$(or $(PYTHON),PYENV_VERSION= python3) -m venv .uv
	.uv/bin/pip install --quiet --disable-pip-version-check uv
