# Each target does its own set-up, in $(VENV), on a machine that has Rust and Python 3.11 or later.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export VIRTUAL_ENV := $(abspath $(VENV))
export PATH := $(BIN):$(PATH)

# Each Rust release brings new warnings, so the lints are those of one release.
LINT_RUST := 1.95.0
LINT_CARGO := $(if $(filter $(LINT_RUST),$(shell rustc --version)),cargo,rustup run --install $(LINT_RUST) cargo)

CRATES := Cargo.toml examples/service/Cargo.toml fuzz/Cargo.toml

.PHONY: demo test lint bench service test-packages test-free-threaded dieharder fuzz package extension

demo: $(VENV)/demo.group package
	$(BIN)/python examples/negative_sampling.py

test: $(VENV)/test.group package extension
	PYO3_PYTHON=$(BIN)/python cargo test --locked --features bridge,serde
	$(BIN)/pytest

lint: $(VENV)/test.group package
	for crate in $(CRATES); do \
		$(LINT_CARGO) fmt --manifest-path $$crate --check && \
		$(LINT_CARGO) clippy --manifest-path $$crate --all-targets --all-features -- -D warnings || exit; \
	done
	$(LINT_CARGO) clippy --all-targets -- -D warnings
	RUSTDOCFLAGS="-D warnings" $(LINT_CARGO) doc --no-deps --features bridge,serde
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml aliastable._core

# With RUNS=3 for medians, and SECTIONS="urn walks" for a part.
bench: $(VENV)/bench.group package extension
	$(BIN)/python benches/run.py --runs $(or $(RUNS),1) $(SECTIONS)

service: package extension
	$(BIN)/python examples/service/main.py

test-packages: $(VENV)/core.group package
	$(BIN)/pytest tests/packages.py

# With PYTHON=python3.14t VENV=.venv-free, or any other free-threaded interpreter.
test-free-threaded: $(VENV)/core.group package
	$(BIN)/python -c "import sys; assert not sys._is_gil_enabled()"
	$(BIN)/pytest tests/test_threads.py tests/test_processes.py tests/test_bit_source.py \
		tests/test_stream.py tests/test_labels.py tests/test_calls.py tests/test_forks.py \
		tests/test_urn_threads.py

dieharder:
	cargo test --release --lib dieharder -- --ignored --nocapture

fuzz:
	mkdir -p fuzz/corpus/from_bytes
	cp tests/data/*.bin fuzz/corpus/from_bytes
	cargo +nightly fuzz run from_bytes -- -max_total_time=120

package: $(VENV)/build.group
	$(BIN)/maturin develop --release --uv --locked

extension: $(VENV)/build.group
	$(BIN)/maturin develop --release --uv --locked --manifest-path examples/service/Cargo.toml

$(VENV)/%.group: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --group $*
	touch $@

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
