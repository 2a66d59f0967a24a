PYTHON ?= python3
BIN := .venv/bin

# Through the environment, so that any character in a folder's name arrives as typed.
override DATA := $(value DATA)
export DATA

.PHONY: run test check docs bench ui

run: .venv/installed-test
	@$(BIN)/glaucolab run experiment=quick $(if $(DATA),"data.path=$$DATA")
	@echo
	@$(BIN)/glaucolab promote best --unless-held
	@echo
	@echo "See the runs with \`make ui\`, and score images with \`$(BIN)/glaucolab predict FOLDER\`."

test: .venv/installed-test
	$(BIN)/pytest -n auto --maxprocesses 4

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/installed-docs
	rm -rf build/manual
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/manual/.doctrees . build/manual
	@cp build/manual/README.html build/manual/index.html
	@echo "Open build/manual/index.html."

bench: .venv/installed-test
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$$DATA") $(if $(PHOTOGRAPHS),--photographs "$$PHOTOGRAPHS") $(PARTS)

ui: .venv/installed-test
	@$(BIN)/glaucolab ui

$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 14) or sys.exit("glaucolab needs Python 3.11 to 3.13. Name one with PYTHON=python3.12.")'
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. This takes a few minutes, once." >&2
	@$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
