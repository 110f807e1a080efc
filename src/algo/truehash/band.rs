//! One matrix, held by its diagonals. Only twenty have any ones, so a product is twenty shifted and
//! masked copies of the state.

use std::array;

use super::table::{ROWS, taps};

pub const WORDS: usize = ROWS / 64;

/// 2,048 bits, the least significant word first.
pub type State = [u64; WORDS];

/// How many diagonals a row's ones can lie below the main one, and above it.
const BELOW: usize = 12;
const ABOVE: usize = 7;

pub struct Band {
    /// Bit `x` of diagonal `d` is the matrix's entry in row `x` and column `x + d - BELOW`.
    diagonals: [State; BELOW + 1 + ABOVE],
}

impl Band {
    pub fn new(codes: &[u8]) -> Self {
        let mut diagonals = [[0; WORDS]; BELOW + 1 + ABOVE];
        for (row, &code) in codes.iter().enumerate() {
            taps(row, code).for_each(|column| diagonals[column + BELOW - row][row / 64] |= 1 << (row % 64));
        }
        Self { diagonals }
    }

    /// The product over GF(2).
    pub fn times(&self, state: &State) -> State {
        // Shifted up by BELOW, the state lines up with every diagonal by a shift down.
        let word = |i: usize| state.get(i).copied().unwrap_or(0);
        let raised: [u64; WORDS + 1] = array::from_fn(|i| word(i) << BELOW | word(i.wrapping_sub(1)) >> (64 - BELOW));
        let mut product = [0; WORDS];
        for (d, diagonal) in self.diagonals.iter().enumerate() {
            for i in 0..WORDS {
                product[i] ^= diagonal[i] & shift_down(raised[i], raised[i + 1], d);
            }
        }
        product
    }
}

/// The low word of a pair that is shifted down by 0 to 63 bits.
pub fn shift_down(low: u64, high: u64, bits: usize) -> u64 {
    low >> bits | high << 1 << (63 - bits)
}
