name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt && rustup default 1.95.0
      # Without this cache, each run compiles DuckDB for the static programs: about 94 CPU-minutes.
      - uses: Swatinem/rust-cache@v2
        with:
          cache-on-failure: true
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Run every check that needs no outside data
        run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" LIVEFIRE_CORPUS=none .ci/run
      - name: Hand the build back for caching
        if: always()
        run: sudo chown -R "$USER" . "$HOME/.cargo"
