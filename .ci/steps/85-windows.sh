#!/usr/bin/env bash
# Type-checks the program for Windows. Nothing is linked or run.
set -euo pipefail

target=x86_64-pc-windows-msvc

# Where rustup has not installed that standard library, conda-forge has the same build of it.
if [[ ! -d $(rustc --print target-libdir --target "$target") ]]; then
    version=$(rustc --version | cut -d' ' -f2)
    sysroot=$(realpath --canonicalize-missing "${HASHDECK_TOOLS:-.tools}/windows-std-$version")
    if [[ ! -d $sysroot/lib/rustlib/$target ]] &&
        ! micromamba create --quiet --yes --prefix "$sysroot" --channel conda-forge --no-deps "rust-std-$target=$version"; then
        echo "SKIPPED: the check for Windows needs \`rustup target add $target\`" >&2
        exit 0
    fi
    export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS="--sysroot=$sysroot"
fi

# A type check needs no C code, so the build scripts that would call Microsoft's compiler are left out.
without_c=()
for library in $(cargo metadata --locked --format-version 1 --filter-platform "$target" |
    jq --raw-output '.packages[] | select(.dependencies | any(.name == "cc")) | .links // empty'); do
    without_c+=(--config "target.$target.$library.skipped='yes'")
done
cargo clippy --locked --target "$target" --features blake3/pure "${without_c[@]}" -- --deny warnings
