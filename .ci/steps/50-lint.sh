#!/usr/bin/env bash
set -euo pipefail

cargo fmt --check
cargo clippy --locked --all-targets -- -D warnings
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck --external-sources
