PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint benchmark studies

demo: .venv/installed
	$(BIN)/pacman-hitl demo --out demo

test: .venv/installed
	$(BIN)/pytest -q -n 2 --dist loadfile

# mypy does not follow setuptools' folder mapping, so it reads links laid out as the installed package.
lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	tree=$$(mktemp -d) && trap 'rm -r "$$tree"' EXIT && mkdir "$$tree/gym_pacman_hitl" && \
	for part in gym_pacman_hitl/* agents layouts verification; do \
		ln -s "$(CURDIR)/$$part" "$$tree/gym_pacman_hitl/"; done && \
	cd "$$tree" && "$(CURDIR)/$(BIN)/mypy" --config-file "$(CURDIR)/pyproject.toml" \
		--cache-dir "$(CURDIR)/.mypy_cache" -p gym_pacman_hitl

benchmark: .venv/installed .venv-peers/installed
	$(BIN)/python benchmarks/speed.py --peers .venv-peers/bin/python $(ARGS)

studies: .venv/installed
	$(BIN)/python benchmarks/studies.py $(ARGS)

# The peers pin versions of their own, so they get an environment of their own.
.venv-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) torch
	$(PIP) -e ".[dev,sb3,minari,pettingzoo,ray]"
	touch $@
