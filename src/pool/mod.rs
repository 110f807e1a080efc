//! Where jobs come from and shares go: pools and nodes, behind one [`Link`].

mod job;
mod link;

pub use job::{CoinbaseTemplate, Job, Outcome, Share, Template, Verdict};
pub use link::{Event, Link, Request};
