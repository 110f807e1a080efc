#!/usr/bin/env bash
# Turns the flight sheet into a config in ccminer's JSON. HiveOS sources this file, so it must never `exit`.

hashdeck_write_config() (
    # shellcheck source=assets/hiveos/h-manifest.conf
    source "$(dirname "${BASH_SOURCE[0]}")/h-manifest.conf"
    umask 077
    # jq takes the values from the environment, where `ps` does not show the password.
    export CUSTOM_ALGO CUSTOM_URL CUSTOM_TEMPLATE CUSTOM_PASS CUSTOM_USER_CONFIG
    jq --null-input '{
        algo: env.CUSTOM_ALGO,
        user: env.CUSTOM_TEMPLATE,
        pass: env.CUSTOM_PASS,
        pools: [env.CUSTOM_URL // "" | scan("\\S+") | {url: .}],
        _extra_arguments: env.CUSTOM_USER_CONFIG
    } | with_entries(select(.value != null and .value != ""))' >"$CUSTOM_CONFIG_FILENAME"
)

hashdeck_write_config
