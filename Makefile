# Everything is built with the release profile and one feature set, so each crate is compiled once.
export CARGO ?= cargo
PYTHON ?= python3
VENV ?= .venv
# `prebuilt` links DuckDB's makers' own build, and `source` compiles it.
export DUCKDB ?= prebuilt
QUICK_CARGO = $(PYTHON) scripts/quick_cargo.py
CARGO_FLAGS := --release --locked
# One more than the cores, as some tests mostly wait.
TEST_PROCESSES = $(shell $(PYTHON) -c 'import os; print(min(os.cpu_count() + 1, 8))')
SHELL_SCRIPTS := $(wildcard scripts/*.sh .ci/* deploy/*/*.sh tests/*/*.sh)
PYTEST = $(VENV)/bin/python -m pytest $(PYTEST_FLAGS)
CARGO_DENY_VERSION := 0.19.0
CARGO_DENY := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/livefire-mcp/cargo-deny-$(CARGO_DENY_VERSION)

# docker or podman, whichever answers first; otherwise native. Found once, when first needed.
RUNTIME ?= $(eval RUNTIME := $(shell for engine in $(or $(ENGINE),docker podman); do \
	$$engine info >/dev/null 2>&1 && echo $$engine && exit; done; echo native))$(RUNTIME)
unexport RUNTIME

.PHONY: help demo experiment check smoke build image lint test check-corpus check-deploy bench dist fuzz runtime
.PHONY: check-guest check-licences check-macos check-arm64
.NOTPARALLEL:

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

demo: runtime ## Build the image and run a scripted hunt, to a verified ledger and a report
	@$(PYTHON) scripts/demo_hunt.py --runtime $(RUNTIME)

experiment: build runtime $(VENV)/experiment ## Compare three scripted hunters through Inspect, in out/scripted
	@PATH="$(abspath $(VENV))/bin:$(abspath $(or $(CARGO_TARGET_DIR),target))/release:$$PATH" \
		scripts/experiment.sh out/scripted -T runtime=$(RUNTIME) -T image=$(or $(IMAGE),livefire-mcp)

check: lint test ## Lint, and pass the tests

smoke: export OPEN_BOTS_OUTPUT ?=
smoke: ## Check your own dataset: OPEN_BOTS_OUTPUT=DIR [RUNTIME=native|docker|podman]
	@test -n "$$OPEN_BOTS_OUTPUT" || { echo "Name the dataset: make smoke OPEN_BOTS_OUTPUT=DIR" >&2; exit 2; }
	@$(MAKE) --no-print-directory runtime RUNTIME=$(RUNTIME)
	@$(PYTHON) scripts/smoke.py --runtime $(RUNTIME) -- "$$OPEN_BOTS_OUTPUT"

build: ## Build both programs into target/release
	$(QUICK_CARGO) build $(CARGO_FLAGS) -p livefire-mcp

image: ## Build the image, tagged livefire-mcp
	scripts/build-image.sh

lint: $(VENV)/dev ## rustfmt, clippy, ruff, mypy and shellcheck
	$(CARGO) fmt --all --check
	$(CARGO) fmt --manifest-path fuzz/Cargo.toml --check
	$(CARGO) fmt --manifest-path bench/rsigma/Cargo.toml --check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	@if command -v shellcheck >/dev/null; then shellcheck -x $(SHELL_SCRIPTS); \
	else echo "SKIPPED: shellcheck is not installed" >&2; test -z "$$LIVEFIRE_TEST_NO_SKIPS"; fi
	$(QUICK_CARGO) clippy $(CARGO_FLAGS) --workspace --all-targets -- -D warnings

test: build $(VENV)/dev ## The Rust tests, and the tests that drive both programs
	$(QUICK_CARGO) test $(CARGO_FLAGS) --workspace
	$(PYTEST) --numprocesses=$(TEST_PROCESSES) --dist=loadfile tests/native

check-corpus: build $(VENV)/dev ## The tests on real logs: LIVEFIRE_CORPUS=DIR
	$(PYTEST) --numprocesses=2 --dist=loadfile tests/corpus

check-deploy: build $(VENV)/deploy $(VENV)/experiment ## The tests with containers, real clients, Inspect, sshd and Kubernetes
	$(VENV)/bin/mypy experiments
	$(PYTEST) tests/deploy

check-guest: build $(VENV)/deploy ## The labs and rootless engines, in an emulated Debian guest (slow)
	$(PYTEST) tests/guest

check-licences: $(CARGO_DENY)/bin/cargo-deny ## Hold every crate's licence to deny.toml
	$< --locked check licenses

check-macos: ## Type-check and lint for macOS, from Linux
	scripts/cross.sh lint-macos

# These replay the hunts in tests/golden, which were recorded on x86-64.
GOLDEN_HUNT_TESTS := $(addprefix tests/native/, \
	test_append.py::test_the_golden_appended_dataset_opens_whole \
	test_budget.py::test_a_stored_hunt_keeps_its_terms \
	test_bundle.py::test_the_first_format_of_bundles_reviews_and_redacted_datasets_still_opens \
	test_repeatable_answers.py::test_a_recorded_hunt_still_repeats)
check-arm64: build $(VENV)/dev ## Build for arm64 Linux, and test that under an emulator
	scripts/cross.sh build-arm64
	scripts/cross.sh emulate-arm64 $(PYTEST) --numprocesses=2 tests/arm64 $(GOLDEN_HUNT_TESTS)

bench: build $(VENV)/bench ## Speed beside the two peers: [BENCH_FLAGS="--dataset DIR --corpus DIR"]
	$(VENV)/bin/python bench/run.py $(BENCH_FLAGS)

dist: ## This platform's archive, checksums and SBOM, in dist
	scripts/dist.sh

FUZZ_SECONDS ?= 600
fuzz: ## Run each fuzz target for FUZZ_SECONDS (needs cargo-fuzz and a nightly toolchain)
	for target in $$(cargo fuzz list); do \
		mkdir -p fuzz/corpus/$$target && cargo +nightly fuzz run -s none $$target \
		fuzz/corpus/$$target fuzz/seeds/$$target -- -max_total_time=$(FUZZ_SECONDS) || exit; done

runtime:
	@if [ $(RUNTIME) = native ]; then \
		$(if $(filter file,$(origin RUNTIME)),echo "No container engine answers: using the native programs.";) \
		$(MAKE) --no-print-directory build; \
	else ENGINE=$(RUNTIME) $(MAKE) --no-print-directory image; fi

$(CARGO_DENY)/bin/cargo-deny:
	micromamba create --quiet --yes --prefix $(CARGO_DENY) --override-channels --channel conda-forge \
		cargo-deny=$(CARGO_DENY_VERSION)

$(VENV)/dev: requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The tests need Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(VENV)/deploy $(VENV)/bench $(VENV)/experiment: $(VENV)/%: requirements-%.txt $(VENV)/dev
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
