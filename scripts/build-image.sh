#!/usr/bin/env bash
set -euo pipefail

usage() {
    cat <<'USAGE'
Usage: scripts/build-image.sh [--source | --binaries DIR]

Builds the image. On Linux with Cargo it is made from the local build, so that nothing is compiled
twice and no registry is needed. Elsewhere it is compiled in a container.

  --source        Compile in a container, even where Cargo is installed
  --binaries DIR  Take both programs, statically linked for Linux, from DIR

  DUCKDB          prebuilt (default): link DuckDB's makers' build. source: compile it, and link statically
  ENGINE          docker or podman (default: the first that answers)
  IMAGE           The tag (default: livefire-mcp)
  RUST_IMAGE      Another base for --source
  RELEASE_REPO    OWNER/REPO, for the label by which the MCP registry knows the image's owner
USAGE
}

fail() {
    echo "build-image: $*" >&2
    exit 1
}

find_engine() {
    local engine
    for engine in ${ENGINE:-docker podman}; do
        if "$engine" info >/dev/null 2>&1; then
            echo "$engine"
            return
        fi
    done
    fail "no container engine answers (tried: ${ENGINE:-docker podman}). Install or start Docker or Podman."
}

can_build_here() {
    # The compiler answers with an absolute path only for a library that it has.
    [[ $(uname -s) == Linux ]] && hash cargo python3 cc 2>/dev/null &&
        [[ $DUCKDB != source || $(cc -print-file-name=libc.a) == /* && $(cc -print-file-name=libstdc++.a) == /* ]]
}

build_in_container() {
    echo "Compiling in a container." >&2
    "${build[@]}" --file Containerfile --build-arg "DUCKDB=$DUCKDB" ${RUST_IMAGE:+--build-arg "RUST_IMAGE=$RUST_IMAGE"} .
}

build_from_binaries() {
    local context=$work/context
    mkdir -p "$context/deploy/image/rootfs"
    cp Containerfile "$context"
    deploy/image/make-rootfs.sh "$1" "$context/dist/rootfs"
    # Shown only on failure: otherwise it is all steps and deprecation notices.
    "${build[@]}" --file "$context/Containerfile" --target prebuilt "$context" >"$work/log" 2>&1 ||
        fail "$engine could not build the image: $(cat "$work/log")"
}

export DUCKDB=${DUCKDB:-prebuilt}
route=local
case "$#:${1-}" in
    0:) can_build_here || route=source ;;
    1:--source) route=source ;;
    2:--binaries) route=binaries binaries=$(cd "$2" && pwd) ;;
    1:-h | 1:--help) usage && exit ;;
    *) usage >&2 && exit 2 ;;
esac

cd "$(dirname "${BASH_SOURCE[0]}")/.."
engine=$(find_engine)
image=${IMAGE:-livefire-mcp}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# A Docker client without buildx refuses BuildKit, and the classic builder will do.
if [[ ${DOCKER_BUILDKIT-} == 1 ]] && ! "$engine" buildx version >/dev/null 2>&1; then
    unset DOCKER_BUILDKIT
fi
build=("$engine" build --tag "$image"
    --label "org.opencontainers.image.version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)"
    --label "org.opencontainers.image.revision=$(git rev-parse HEAD 2>/dev/null || echo unknown)")
[[ -z ${RELEASE_REPO-} ]] || build+=(--label "io.modelcontextprotocol.server.name=io.github.$RELEASE_REPO")

case $route in
    source) build_in_container ;;
    binaries) build_from_binaries "$binaries" ;;
    local)
        binaries=${CARGO_TARGET_DIR:-target}/release
        python3 scripts/quick_cargo.py build --release --locked -p livefire-mcp
        if [[ $DUCKDB == source ]]; then
            binaries=$work/binaries
            scripts/build-static.sh "$binaries"
        fi
        build_from_binaries "$binaries"
        ;;
esac

version=$("$engine" run --rm --pull never --network none --ulimit nofile=1024 --ulimit nproc=4096 "$image" --version) ||
    fail "the image was built, but its program does not start. Is it built for Linux, on this architecture?"
echo "Built the image $image ($version) with $engine." >&2
