//! The things that hash: NVIDIA cards and the CPU, behind one [`Scanner`].

mod cpu;
pub mod cuda;
pub mod kernels;
mod pipe;
mod pipeline;
pub mod remote;
mod scanner;
mod select;
pub mod selftest;

pub use pipeline::Pipeline;
pub use scanner::{Device, Fault, Launch, Options, Scanned, Scanner, Shape};
pub use select::select;
