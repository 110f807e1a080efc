//! Each algorithm's kernels, and the constants that the host works out for them.

mod chains;
mod decred;
mod plan;
mod sha256d;
mod truehash;

pub use plan::{Limits, Module, Plan, Step};

use crate::algo::Algo;

/// The kernels for an algorithm on a card; `rolled` asks for those that hash `Work::versions`.
pub fn plan(algo: Algo, rolled: bool, limits: Limits) -> Plan {
    match algo {
        Algo::Sha256d => sha256d::plan(rolled, limits),
        Algo::Decred => decred::blake3_plan(limits),
        Algo::DecredBlake256 => decred::blake256_plan(limits),
        Algo::TrueHash => truehash::plan(limits),
        Algo::C11 => chains::c11(limits),
        Algo::X11 => chains::x11(limits),
        Algo::Quark => chains::quark(limits),
    }
}
