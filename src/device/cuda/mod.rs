//! NVIDIA cards through the CUDA driver. This is the only module with `unsafe` code.
#![allow(unsafe_code)]

mod abi;
mod card;
mod driver;
mod list;
mod naps;

pub use abi::HIT_CAPACITY;
pub use card::Card;
pub use list::{list_cards, too_old};
