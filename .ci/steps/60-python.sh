#!/usr/bin/env bash
set -euo pipefail

PATH=${HASHDECK_TOOLS:-.tools}/python/bin:$PATH
mapfile -t scripts < <(git ls-files '*.py')

ruff format --check "${scripts[@]}"
ruff check "${scripts[@]}"
mypy --strict "${scripts[@]}"
