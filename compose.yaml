# The server and the CLI, hardened. Run `make image` first; docs/containers.md has the variables.
#
#   export LIVEFIRE_OUTPUT_ROOT=../open-bots/v3/output LIVEFIRE_USER="$(id -u):$(id -g)"
#   docker compose run --rm -T mcp
#   docker compose run --rm -T cli info

x-hardened: &hardened
  image: ${LIVEFIRE_IMAGE:-livefire-mcp}
  pull_policy: never
  user: ${LIVEFIRE_USER:-65532:65532}
  environment:
    LIVEFIRE_LEDGER_DISPLAY_DIR: ${LIVEFIRE_LEDGER_DIR:-}
    LIVEFIRE_RULES: ${LIVEFIRE_RULES:-}
    LIVEFIRE_LOOKUP: ${LIVEFIRE_LOOKUP:-}
    CLAUDE_CODE_SESSION_ID: ${CLAUDE_CODE_SESSION_ID:-}
  stdin_open: true
  init: true
  network_mode: none
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  pids_limit: 256
  mem_limit: 2560m
  memswap_limit: 2560m
  logging: { driver: none }
  labels: [app=livefire-mcp]

x-dataset: &dataset
  type: bind
  source: ${LIVEFIRE_OUTPUT_ROOT:-../open-bots/v3/output}
  target: /data
  read_only: true

x-spill: &spill { type: volume, target: /tmp }

# These keep their paths, so that the variables mean the same inside as outside. Compose has no
# optional mounts, so an empty volume stands in for one that is not named.
x-rules: &rules ${LIVEFIRE_RULES:-empty}:${LIVEFIRE_RULES:-/rules}:ro
x-lookups: &lookups ${LIVEFIRE_LOOKUP_DIR:-empty}:${LIVEFIRE_LOOKUP_DIR:-/lookups}:ro

services:
  mcp:
    <<: *hardened
    volumes:
      - *dataset
      - *spill
      - ${LIVEFIRE_LEDGER_DIR:-ledger}:/ledger
      - ${LIVEFIRE_INDEX_DIR:-index}:/index:ro
      - *rules
      - *lookups

  cli:
    <<: *hardened
    entrypoint: [/usr/local/bin/livefire-data]
    profiles: [cli]
    volumes:
      - *dataset
      - *spill
      - ${LIVEFIRE_LEDGER_DIR:-ledger}:/ledger
      # Writable here, for the `index` command.
      - ${LIVEFIRE_INDEX_DIR:-index}:/index
      - ${LIVEFIRE_OUT_DIR:-.}:/out
      - *rules
      - *lookups

volumes:
  ledger:
  index:
  empty:
