#!/usr/bin/env bash
# Builds the Linux release archive, the HiveOS custom-miner archive and their checksums.
#
# Usage: scripts/package.sh [OUTPUT_FOLDER [BINARY]]
# The folder is dist/ unless given. Without BINARY, a release build is made first.
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
output=$(realpath --canonicalize-missing "${1:-$root/dist}")
stage=$(mktemp --directory)
trap 'rm -rf "$stage"' EXIT
umask 022

if (($# >= 2)); then
    binary=$(realpath "$2")
else
    cargo install --locked --path "$root" --root "$stage/build"
    binary=$stage/build/bin/hashdeck
fi
version=$("$binary" --version)
version=${version#hashdeck }

# Packs a staged folder so that the same files always give the same bytes.
pack() {
    tar --create --directory "$stage" --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX \
        --mtime="@${SOURCE_DATE_EPOCH:-946684800}" "$1" | gzip --no-name >"$output/$2"
}

stage_linux() {
    local folder=$stage/$1
    mkdir -p "$folder"/{assets,completions}
    cp "$binary" "$folder/hashdeck"
    cp -r "$root"/{*.md,LICENSE-*,config.example.toml,docs} "$folder"
    # The kernels and tables are inside the binary, and HiveOS has its own archive.
    find "$root/assets" -mindepth 1 -maxdepth 1 ! -name ptx ! -name hiveos ! -name 'truehash*' \
        -exec cp -r --target-directory="$folder/assets" {} +
    "$binary" completions bash >"$folder/completions/hashdeck.bash"
    "$binary" completions zsh >"$folder/completions/_hashdeck"
    "$binary" completions fish >"$folder/completions/hashdeck.fish"
    "$binary" man "$folder/man"
}

stage_hiveos() {
    local folder=$stage/hashdeck
    mkdir "$folder"
    cp "$root"/LICENSE-* "$folder"
    install "$binary" "$folder/hashdeck"
    install "$root"/assets/hiveos/*.sh "$folder"
    sed "s/@VERSION@/$version/" "$root/assets/hiveos/h-manifest.conf" >"$folder/h-manifest.conf"
}

linux=hashdeck-$version-$(uname --machine)-linux
# HiveOS takes what follows the last hyphen for the version, and all before it for the miner's name.
hiveos=hashdeck-${version//-/_}

mkdir -p "$output"
stage_linux "$linux"
stage_hiveos
pack "$linux" "$linux.tar.gz"
pack hashdeck "$hiveos.tar.gz"
cd "$output"
sha256sum "$linux.tar.gz" "$hiveos.tar.gz" | tee SHA256SUMS
