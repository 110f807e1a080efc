#!/usr/bin/env bash
# The README's test command, and then the tests against other people's programs.
set -euo pipefail

cargo test
cargo test --test it interop -- --ignored
