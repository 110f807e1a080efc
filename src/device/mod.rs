//! The things that hash.

pub mod kernels;
