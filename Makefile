# Every target installs what it needs, into a .venv folder of its own. Needs Python 3.11 or later.
PYTHON ?= python3
MINUTES ?= 2
RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)
PIP := -m pip install --quiet --disable-pip-version-check
PINNED := $(PIP) -c requirements/dev.txt
PYTEST := .venv/bin/pytest -q -n 2 --dist worksteal

.PHONY: demo test lint compile test-slow test-stack test-install browser bench notebooks

demo: compile
	.venv/bin/president train --opponents tips --minutes $(MINUTES) --out $(RUN)
	.venv/bin/president arena $(RUN) tips greedy random --matches 1000

test: .venv/dev.done
	@$(MAKE) --no-print-directory -j 2 lint compile
	$(PYTEST) -m "not slow"

lint: .venv/dev.done
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

compile: .venv/train.done
	.venv/bin/president compile

# With bounds checks on, the property tests of the engine also draw four times as many examples.
test-slow: .venv/dev.done
	$(PYTEST) -m slow
	NUMBA_BOUNDSCHECK=1 $(PYTEST) tests/engine tests/rules tests/agents/test_scripted.py \
		tests/inference/test_uniform.py tests/inference/test_past.py

test-stack: .venv-stack/done
	.venv-stack/bin/pytest -q tests/stack/test_frameworks.py tests/stack/test_cluster.py \
		tests/envs tests/encoding/test_golden.py

test-install: .venv/dev.done
	.venv/bin/pytest -q tests/stack/test_installed.py

# Debian's Chromium and Firefox, for the browser tests. Needs root.
browser:
	command -v chromium && command -v firefox-esr || \
		(apt-get update -qq && apt-get install -y -qq chromium firefox-esr fonts-dejavu-core)

bench: .venv-peers/done
	.venv-peers/bin/president bench --peers --rounds 15 --chart docs/speed.png

notebooks: .venv/dev.done
	PATH="$(CURDIR)/.venv/bin:$$PATH" jupyter execute --inplace notebooks/*.ipynb

.venv/train.done: pyproject.toml requirements/dev.txt
	@echo "Installing into .venv. The first time takes a few minutes."
	$(PYTHON) -m venv .venv
	.venv/bin/python $(PINNED) -e ".[train,fast,web]"
	@touch $@

.venv/dev.done: .venv/train.done
	.venv/bin/python $(PINNED) -e ".[dev]"
	@touch $@

.venv-stack/done: pyproject.toml requirements/stack.txt
	$(PYTHON) -m venv .venv-stack
	.venv-stack/bin/python $(PIP) -r requirements/stack.txt -e ".[plot,onnx]"
	@touch $@

.venv-peers/done: pyproject.toml requirements/dev.txt requirements/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python $(PINNED) -r requirements/peers.txt -e ".[train,fast]"
	@touch $@
