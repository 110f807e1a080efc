#!/usr/bin/env bash
# Runs the miner in the foreground, with a copy of its output in the log that HiveOS shows.
set -euo pipefail

cd "$(dirname "$0")"
# shellcheck source=assets/hiveos/h-manifest.conf
source h-manifest.conf

# HiveOS empties the log in place, so tee appends. It outlives Ctrl+C to keep the miner's last lines.
mkdir -p "$(dirname "$CUSTOM_LOG_BASENAME")"
exec > >(tee --append --ignore-interrupts "$CUSTOM_LOG_BASENAME.log") 2>&1

# xargs honours quotes and, unlike eval, runs nothing.
lines=$(jq --raw-output '._extra_arguments // ""' "$CUSTOM_CONFIG_FILENAME" | tr -d '\r' | xargs -r printf '%s\n')
extra=()
[[ -z $lines ]] || mapfile -t extra <<<"$lines"

exec ./hashdeck --config "$CUSTOM_CONFIG_FILENAME" "${extra[@]}" --api-bind "127.0.0.1:$HASHDECK_API_PORT"
