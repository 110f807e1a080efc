#!/usr/bin/env bash
# Installs foundation-stratum, the pool that judges our shares. It compiles its own hashes, which takes a minute or two.
set -euo pipefail

foundation=${HASHDECK_TOOLS:-.tools}/foundation
if [[ -f $foundation/node_modules/foundation-multi-hashing/build/Release/multihashing.node ]]; then
    exit 0
fi

libraries=(libsodium-dev libboost-dev libboost-system-dev)
if ! dpkg --status "${libraries[@]}" &>/dev/null; then
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "${libraries[@]}"
fi

# With the headers beside the installed Node.js, node-gyp downloads none.
node_prefix=$(node --print 'path.resolve(process.execPath, "../..")')
mkdir -p "$foundation"
CXXFLAGS=-std=c++17 npm_config_nodedir=$node_prefix \
    npm install --prefix "$foundation" --no-audit --no-fund --loglevel error foundation-stratum@0.0.42
