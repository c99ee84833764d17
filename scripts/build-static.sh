#!/usr/bin/env bash
# Links both programs statically into DIR (Linux only).
#
# Only the last step is repeated, with the release profile and the same features as every other
# build, so DuckDB is not compiled again. The programs in target/release are left as they are.
set -euo pipefail

if (($# != 1)); then
    echo "Usage: $0 DIR" >&2
    exit 2
fi
mkdir -p "$1"
destination=$(cd "$1" && pwd)
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Cargo files a build under its arguments, so they name one fixed place rather than DIR.
linked=${CARGO_TARGET_DIR:-target}/static
mkdir -p "$linked"
for program in livefire-mcp livefire-data; do
    cargo rustc --release --locked -p livefire-mcp --bin "$program" -- \
        -C target-feature=+crt-static -C strip=symbols --emit "link=$linked/$program"
    install -m 755 "$linked/$program" "$destination/"
done
