# The livefire-mcp image: two programs, their libraries and their licences on an empty base.
# scripts/build-image.sh chooses the route. By hand:
#
#   docker build -f Containerfile -t livefire-mcp .
#
# `--build-arg DUCKDB=source` compiles DuckDB too, and gives static programs.
# `--target prebuilt` takes dist/rootfs (see deploy/image/make-rootfs.sh), and needs no registry.
ARG RUST_IMAGE=docker.io/library/rust:1.95-bookworm

FROM scratch AS settings
# build-image.sh adds the version and the revision. As ARGs, Podman's cache would keep old ones.
LABEL org.opencontainers.image.title="livefire-mcp" \
      org.opencontainers.image.description="A read-only SQL MCP server for replayable threat hunts" \
      org.opencontainers.image.licenses="Apache-2.0" \
      io.modelcontextprotocol.server.name="io.github.OWNER/REPO"
ENV PATH=/usr/local/bin \
    LIVEFIRE_OUTPUT_ROOT=/data \
    LIVEFIRE_LEDGER_DIR=/ledger \
    LIVEFIRE_INDEX_DIR=/index
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/livefire-mcp"]

# Docker's classic builder runs every stage up to its target. So this one comes before those that
# need a registry, and names dist/rootfs by a pattern, which is allowed to match nothing.
FROM settings AS prebuilt
COPY deploy/image/rootfs/ dist/rootf[s] /
WORKDIR /out

# The workspace with its code blanked. It changes only with the manifests, so that the layer that
# holds the compiled dependencies outlives every edit to our own code.
FROM ${RUST_IMAGE} AS manifests
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY .cargo .cargo
COPY crates crates
RUN find crates -type f ! -name Cargo.toml ! -name lib.rs ! -name main.rs ! -name build.rs ! -path '*/src/bin/*' -delete \
 && find crates -type d -empty -delete \
 && echo 'fn main() {}' | tee $(find crates -name '*.rs')

FROM ${RUST_IMAGE} AS compiled
ARG DUCKDB=prebuilt
RUN python3 -m pip --version || { apt-get update && apt-get install -y --no-install-recommends python3-pip; }
WORKDIR /src
COPY --from=manifests /src .
COPY scripts/quick_cargo.py scripts/
RUN python3 scripts/quick_cargo.py build --release --locked -p livefire-mcp
COPY . .
RUN find crates -name '*.rs' -exec touch {} + \
 && if [ "$DUCKDB" = source ]; then scripts/build-static.sh /binaries; \
    else python3 scripts/quick_cargo.py build --release --locked -p livefire-mcp && ln -s /src/target/release /binaries; fi \
 && deploy/image/make-rootfs.sh /binaries /rootfs

FROM settings
COPY --from=compiled /rootfs/ /
WORKDIR /out
