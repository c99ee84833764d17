#!/usr/bin/env bash
# Stands where drive_codex.py expects Codex, and runs codex-hunt.sh with only the scripted model
# taken from the driver.   DATASET  what to hunt in      USERS_CODEX_HOME  the user's own settings
set -euo pipefail

model=()
for argument in "$@"; do
    [[ $argument != -cmodel_provider* ]] || model+=("$argument")
done
CODEX_HOME=$USERS_CODEX_HOME "${BASH_SOURCE[0]%/*}/../../scripts/codex-hunt.sh" "$DATASET" -- "${model[@]}" \
    >"$USERS_CODEX_HOME/../stdout" 2> >(tee "$USERS_CODEX_HOME/../stderr" >&2)
# The driver reads each call's outcome from the transcripts.
cp -R "$LIVEFIRE_HUNT_DIR/codex/sessions" "$CODEX_HOME/"
