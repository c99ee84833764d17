#!/usr/bin/env bash
# Runs the three scripted hunters on five seeds and both arms through Inspect, and compares them.
# Usage: experiment.sh DIR [INSPECT_OPTIONS...], with inspect and livefire-data on PATH.
set -euo pipefail

out=${1:?Name the directory for the experiment.}
shift

# Unlike `inspect eval`, this fails if a sample does, and does not repeat what is done.
inspect eval-set livefire_inspect/hunt --model scripted/novice,scripted/capable,scripted/expert \
    -T seeds=1,2,3,4,5 -T arms=mcp,cli -T out="$out" --log-dir "$out/logs" \
    --retry-attempts 1 --max-tasks 1 --max-samples 3 --display plain "$@" >&2

echo "These hunters are scripts. No figure here is a live model's." >&2
for label in model arm; do
    livefire-data compare --ledger-dir "$out/hunts" --by "$label" --answers "$out"/keys/*.json \
        --out "$out/by-$label.json" --out "$out/by-$label.md" --out "$out/by-$label.html"
    echo "The page with the curves is $out/by-$label.html" >&2
done
