PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q recognizer
	@$(BIN)/python -c 'import pynini' 2>/dev/null || echo "note: pip has no pynini for this system, so grammars cannot be compiled. For the whole product: conda env create -f environment.yml"
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: .venv/installed
	$(BIN)/recognizer decode --grammar grammars/coffee.gram --format json data/samples/coffee.flac

# Two workers, once the kernels that both would compile are in numba's cache.
test: .venv/installed-dev
	$(BIN)/recognizer decode --grammar grammars/coffee.gram data/samples/coffee.flac
	$(BIN)/pytest --quiet --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
