# Paths stay relative, so that the checkout's own may hold spaces.
PYTHON ?= python3
VENV ?= .venv
RUN := $(VENV)/bin/python
NPM := PYTHON="$(CURDIR)/$(RUN)" npm --prefix vscode-extension
EXAMPLE := examples/search

.PHONY: demo test test-editor test-floors test-windows lint vsix editor screenshots bench soak fuzz

demo: $(VENV)/.installed
	@$(RUN) -m proflens annotate --root $(EXAMPLE) $(EXAMPLE)/src/search.cpp
	@$(RUN) -m proflens annotate --root examples/blur examples/blur/blur.cpp

test: $(VENV)/.dev
	$(RUN) -m pytest -n auto --dist loadfile $(ARGS)

test-editor: vsix
	$(NPM) test

test-floors: $(VENV)/.dev
	bash .ci/floors $(RUN) $(ARGS)

test-windows: $(VENV)/.dev
	bash .ci/wine $(RUN) $(ARGS)

lint: $(VENV)/.dev vscode-extension/node_modules
	$(RUN) -m ruff check .
	$(RUN) -m ruff format --check .
	$(RUN) -m mypy
	$(RUN) -c "from importlinter.cli import lint_imports_command as lint; lint()"
	$(NPM) run check

vsix: $(VENV)/.dev vscode-extension/node_modules
	$(NPM) run package

# A folder of its own for extensions leaves the user's untouched.
editor: vsix
	code --extensions-dir dist/extensions --install-extension dist/proflens.vsix --force
	code --extensions-dir dist/extensions --user-data-dir dist/user-data \
		$(EXAMPLE) $(EXAMPLE)/src/search.cpp

screenshots: vsix
	$(NPM) run screenshots

bench: $(VENV)/.dev
	$(RUN) -m benchmarks $(ARGS)

soak: $(VENV)/.dev
	PROFLENS_SOAK_ROUNDS=300 $(RUN) -m pytest -s tests/proflens/lsp/test_soak.py

fuzz: $(VENV)/.dev
	$(RUN) -m pip install --quiet atheris
	$(RUN) -m tests.fuzz $(ARGS)

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'proflens needs Python 3.11 or newer: make PYTHON=python3.11')"
	$(PYTHON) -m venv $(VENV)
	$(RUN) -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(RUN) -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@

vscode-extension/node_modules: vscode-extension/package-lock.json
	$(NPM) ci --no-audit --no-fund
	@touch $@
