#!/usr/bin/env bash
# Runs the image's livefire-data with nothing mounted, to ask it for a launch command.
# Usage: ask-image.sh docker|podman IMAGE ARGUMENTS...
set -euo pipefail

# Podman's default ulimits can exceed what the host allows.
exec "$1" run --rm --pull never --network none --ulimit nofile=1024 --ulimit nproc=4096 \
    --user "$(id -u):$(id -g)" --entrypoint livefire-data "${@:2}"
