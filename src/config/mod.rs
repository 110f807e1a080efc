//! The config file and the flags, resolved into validated [`Settings`].

mod settings;

pub use settings::*;
