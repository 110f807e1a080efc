#!/usr/bin/env bash
# The checked-in PTX is what the sources give, and it assembles for every generation of card.
set -euo pipefail

tools=${HASHDECK_TOOLS:-.tools}

python3 scripts/ptx.py --check

# One command a line.
assemblies() {
    local ptx oldest card assembler
    for ptx in assets/ptx/*.ptx; do
        oldest=$(sed --quiet 's/^\.target sm_//p' "$ptx")
        for card in 61 75 80 86 89 90 100 120; do
            ((card >= oldest)) || continue
            [[ $ptx != *_pascal.ptx || $card == 61 ]] || continue
            assembler=$tools/ptxas-13/bin/ptxas
            ((card >= 75)) || assembler=$tools/ptxas-12/nvidia/cuda_nvcc/bin/ptxas
            printf '%q --warning-as-error --gpu-name sm_%d --output-file /dev/null %q\n' "$assembler" "$card" "$ptx"
        done
    done
}

assemblies | xargs --verbose --max-lines=1 --max-procs="$(nproc)" env
