//! Tests against programs that others wrote. `docs/testing.md` says how to install them.

mod nodes;
mod prometheus;
