#!/usr/bin/env bash
# Installs the nodes that judge our blocks, and the Prometheus that judges our metrics.
set -euo pipefail

missing=()
for package in litecoind prometheus; do
    command -v "$package" >/dev/null || missing+=("$package")
done
if ((${#missing[@]})); then
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "${missing[@]}"
fi

# Without its install scripts bcoin needs no compiler.
bcoin=${HASHDECK_TOOLS:-.tools}/bcoin
if [[ ! -d $bcoin/node_modules/bcoin ]]; then
    mkdir -p "$bcoin"
    npm install --prefix "$bcoin" --ignore-scripts --no-audit --no-fund --loglevel error bcoin@1.0.2
fi
