#!/usr/bin/env bash
# Sets `khs` and `stats` from the miner's text API. The HiveOS agent sources this file, so it must never `exit`.

hashdeck_ask() (
    # shellcheck source=assets/hiveos/h-manifest.conf
    source "$(dirname "${BASH_SOURCE[0]}")/h-manifest.conf"
    # shellcheck disable=SC2016  # The inner shell expands its own arguments.
    timeout 3 bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$1" && echo "$2" >&3 && tr -d "\0" <&3' - "$HASHDECK_API_PORT" "$1"
)

hashdeck_stats() {
    jq --null-input --compact-output --arg summary "$(hashdeck_ask summary)" --arg threads "$(hashdeck_ask threads)" '
        def records: split("|") | map(select(. != "") | split(";") | map(split("=") | {(.[0]): .[1]}) | add);
        ($threads | records) as $cards
        | $summary | records | .[0]
        | if . == null then null else {
            hs: [$cards[].KHS | tonumber],
            hs_units: "khs",
            temp: [$cards[].TEMP | tonumber],
            fan: [$cards[].FAN | tonumber],
            bus_numbers: [$cards[].BUS | tonumber],
            uptime: (.UPTIME | tonumber),
            ver: .VER,
            ar: [.ACC, .REJ | tonumber],
            algo: .ALGO
        } end'
}

stats=$(hashdeck_stats 2>/dev/null) || stats=null
# shellcheck disable=SC2034  # The agent reads it.
khs=$(jq '.hs // [] | add // 0' <<<"$stats")
