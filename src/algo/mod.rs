//! The algorithms as the CPU sees them: headers, hashes and targets. Nothing here shares code with
//! the kernels, so one mistake cannot pass on both sides.

pub mod blake;
pub mod chains;
mod metahash;
mod table;
mod target;
pub mod truehash;
mod work;

pub use metahash::{Audit, Metahash};
pub use table::{Algo, Layout, UnknownAlgo, sha256d};
pub use target::{DRAWS, Digest, Filter, Target, Targets};
pub use work::{Candidate, ROLLED_VERSIONS, Work};
