//! CubeHash 16/32, 512 bits, with 160 opening and 160 closing rounds.

use std::{array::from_fn, sync::LazyLock};

const ROUNDS_PER_BLOCK: usize = 16;
const BLOCK_BYTES: usize = 32;
const OUTER_ROUNDS: usize = 10 * ROUNDS_PER_BLOCK;

#[derive(Clone, Copy, Default)]
struct State {
    a: [u32; 16],
    b: [u32; 16],
}

/// The parameters, stirred.
static IV: LazyLock<State> = LazyLock::new(|| {
    let mut state = State::default();
    state.a[..3].copy_from_slice(&[64, BLOCK_BYTES as u32, ROUNDS_PER_BLOCK as u32]);
    state.stir(OUTER_ROUNDS)
});

pub fn hash(input: &[u8; 64]) -> [u8; 64] {
    let [first, second]: [[u32; 8]; 2] = bytemuck::cast(*input);
    let padding = [0x80, 0, 0, 0, 0, 0, 0, 0];
    let mut state = [first.map(u32::from_le), second.map(u32::from_le), padding].iter().fold(*IV, State::absorb);
    state.b[15] ^= 1;
    bytemuck::cast(state.stir(OUTER_ROUNDS).a.map(u32::to_le))
}

impl State {
    fn absorb(mut self, block: &[u32; 8]) -> Self {
        self.a.iter_mut().zip(block).for_each(|(word, input)| *word ^= input);
        self.stir(ROUNDS_PER_BLOCK)
    }

    fn stir(self, rounds: usize) -> Self {
        (0..rounds).fold(self, |state, _| state.half_round(7, 8, 2).half_round(11, 4, 1))
    }

    /// Adds, rotates and xors; words of each half trade places with those `swap` indices away.
    #[inline(always)]
    fn half_round(self, rotation: u32, swap_a: usize, swap_b: usize) -> Self {
        let sum: [u32; 16] = from_fn(|i| self.b[i].wrapping_add(self.a[i]));
        Self { a: from_fn(|i| self.a[i ^ swap_a].rotate_left(rotation) ^ sum[i]), b: from_fn(|i| sum[i ^ swap_b]) }
    }
}
