//! Each algorithm's kernels, and the constants that the host works out for them.

mod plan;

pub use plan::{Limits, Module, Plan, Step};

use crate::algo::Algo;

/// The kernels for an algorithm on a card; `rolled` asks for those that hash `Work::versions`.
pub fn plan(algo: Algo, rolled: bool, limits: Limits) -> Plan {
    let _ = (rolled, limits);
    match algo {
        Algo::Sha256d => unimplemented!(),
        Algo::Decred => unimplemented!(),
        Algo::DecredBlake256 => unimplemented!(),
        Algo::TrueHash => unimplemented!(),

        Algo::C11 | Algo::X11 | Algo::Quark => unimplemented!(),
    }
}
