PYTHON ?= python3

.PHONY: demo test lint docs

demo: .venv-demo/ready
	.venv-demo/bin/tightsplit demo

test: .venv/ready
	.venv/bin/pytest -q -n auto

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

docs: .venv/ready
	.venv/bin/mkdocs build --strict

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet --editable .
	touch $@

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable ".[dev]"
	touch $@
