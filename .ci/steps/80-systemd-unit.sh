#!/usr/bin/env bash
# Has systemd check the unit. It wants the program to exist, so `true` stands in for it.
set -euo pipefail

folder=$(mktemp --directory)
trap 'rm -rf "$folder"' EXIT
sed 's|/usr/local/bin/hashdeck|/bin/true|' assets/hashdeck.service >"$folder/hashdeck.service"
# An unknown key or a bad value is only a warning to systemd, so any word about the unit is a failure.
report=$(systemd-analyze verify "$folder/hashdeck.service" 2>&1) || { echo "$report"; exit 1; }
if grep hashdeck.service <<<"$report"; then exit 1; fi
