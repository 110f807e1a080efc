//! A GPU proof-of-work miner with a terminal dashboard. `docs/architecture.md` is the tour.

pub mod algo;
pub mod api;
mod background;
pub mod cli;
pub mod config;
pub mod device;
pub mod engine;
pub mod exit;
pub mod feed;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod http_client;
pub mod log;
pub mod miner;
pub mod pool;
pub mod process;
pub mod sensors;
pub mod serve;
pub mod snapshot;
pub mod text;
pub mod ui;
pub mod units;
pub mod words;

#[cfg(test)]
mod vectors;
