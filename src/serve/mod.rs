//! The Stratum server behind `hashdeck serve` and the practice pool. `docs/farm.md` is its manual.
//!
//! One task takes jobs from an upstream [`Link`](crate::pool::Link) and posts them on a `Board`. Each rig has
//! a task of its own, whose `Session` reads the board, judges shares and sends the best of them upstream. No
//! task ever waits for a rig other than its own.

mod audits;
mod board;
mod checker;
mod claims;
mod farm;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod limits;
mod listener;
mod practice;
mod report;
mod rig;
mod roster;
mod seen;
mod server;
mod session;
mod split;
mod tally;
mod vardiff;

pub use farm::run;
pub use practice::practice;
