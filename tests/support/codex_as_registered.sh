#!/usr/bin/env bash
# Stands between drive_codex.py and Codex, so that the server comes from a registration.
#   REAL_CODEX  the program      REGISTRATION  the config.toml      CODEX_USER  whom to run as
set -euo pipefail

arguments=()
for argument in "$@"; do
    [[ $argument == --ignore-user-config || $argument == -cmcp_servers.* ]] || arguments+=("$argument")
done
cp "$REGISTRATION" "$CODEX_HOME/config.toml"
if [[ ${CODEX_USER-} ]]; then
    chown -R "$CODEX_USER:" "$CODEX_HOME"
    cd /
    exec setpriv --reuid "$CODEX_USER" --regid "$CODEX_USER" --init-groups "$REAL_CODEX" "${arguments[@]}"
fi
exec "$REAL_CODEX" "${arguments[@]}"
