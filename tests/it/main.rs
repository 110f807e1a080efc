//! Tests through the built binary and against other programs. One test binary keeps linking short.

mod ccminer;
mod config;
#[allow(dead_code)]
mod harness;
mod interop;
#[allow(dead_code)]
#[path = "../../src/vectors.rs"]
mod vectors;
