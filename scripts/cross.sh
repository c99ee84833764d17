#!/usr/bin/env bash
# Checks the programs for other platforms, from x86-64 Linux. `make check-macos` and
# `make check-arm64` call it.
set -euo pipefail

usage="Usage: $0 lint-macos | build-arm64 | emulate-arm64 COMMAND..."
# The oldest Rust that we accept and for which conda-forge has macOS's standard library.
rust=1.96.0
toolchain=${XDG_CACHE_HOME:-$HOME/.cache}/livefire-mcp/rust-$rust
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Another compiler must not replace what the usual one has built.
build_dir=${CARGO_TARGET_DIR:-$root/target}/cross
arm64_programs=$build_dir/aarch64-unknown-linux-gnu/release
# With DuckDB compiled in, the programs are linked statically, as a release's are.
[[ ${DUCKDB-} != source ]] || arm64_programs=$build_dir/static-arm64/release

need() {
    command -v "$1" >/dev/null && return
    echo "cross: $1 is missing. $2" >&2
    exit 1
}

use_toolchain() {
    if [[ ! -f $toolchain/installed ]]; then
        need micromamba "It installs Rust $rust from conda-forge."
        rm -rf "$toolchain"
        # The dependencies are a C compiler and its libraries, which this machine already has.
        micromamba create --quiet --yes --no-deps --prefix "$toolchain" \
            --override-channels --channel conda-forge \
            rust{,-src,-std-x86_64-unknown-linux-gnu,-std-aarch64-apple-darwin}="$rust"
        touch "$toolchain/installed"
    fi
    export PATH=$toolchain/bin:$PATH CARGO=$toolchain/bin/cargo CARGO_TARGET_DIR=$build_dir
    cd "$root"
}

# Nothing is linked, so this needs no DuckDB, and `true` serves as C compiler and archiver.
lint_macos() {
    use_toolchain
    CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true DUCKDB_LIB_DIR=$build_dir \
        cargo clippy --release --locked --target aarch64-apple-darwin --no-default-features \
        --workspace --all-targets -- -D warnings
}

build_arm64() {
    # Debian's qemu-user recommends a package that would register it for the whole machine.
    local install="Run: apt-get install --no-install-recommends g++-aarch64-linux-gnu qemu-user qemu-system-arm"
    need aarch64-linux-gnu-g++ "$install"
    need qemu-aarch64 "$install"
    need qemu-system-aarch64 "$install"
    use_toolchain
    export CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu
    export CC_aarch64_unknown_linux_gnu=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    # Not every mirror of conda-forge has this target's standard library, so Cargo compiles it.
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std
    "${PYTHON:-python3}" scripts/quick_cargo.py build --release --locked -p livefire-mcp
    [[ ${DUCKDB-} != source ]] || scripts/build-static.sh "$arm64_programs"
}

# The programs start their workers themselves, so the kernel has to hand arm64 files to the emulator.
# From Linux 6.7 a user namespace has its own table of such handlers, and the machine's is untouched.
emulate_arm64() {
    # A worker gets no variables, so the emulator's settings have to be arguments.
    local emulator=$build_dir/qemu-aarch64
    cat >"$emulator" <<EOF
#!/bin/sh
exec $(command -v qemu-aarch64) -L /usr/aarch64-linux-gnu -cpu neoverse-n1 "\$@"
EOF
    chmod +x "$emulator"
    export LIVEFIRE_TEST_BIN=$arm64_programs
    # These two bytes of an ELF header name the processor.
    local handler=":arm64:M:18:\xb7\x00::$emulator:"
    # shellcheck disable=SC2016 # The inner shell expands these.
    exec unshare --user --map-root-user --mount bash -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc ||
            { echo "cross: emulating arm64 needs Linux 6.7 or later." >&2; exit 1; }
        printf %s "$0" >/proc/sys/fs/binfmt_misc/register
        exec "$@"' "$handler" "$@"
}

case ${1-} in
lint-macos) lint_macos ;;
build-arm64) build_arm64 ;;
emulate-arm64) emulate_arm64 "${@:2}" ;;
*)
    echo "$usage" >&2
    exit 2
    ;;
esac
