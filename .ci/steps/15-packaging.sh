#!/usr/bin/env bash
# jq runs the HiveOS scripts, and systemd-analyze checks the unit.
set -euo pipefail

if ! command -v jq >/dev/null || ! command -v systemd-analyze >/dev/null; then
    apt-get update
    apt-get install --yes --no-install-recommends jq systemd
fi
