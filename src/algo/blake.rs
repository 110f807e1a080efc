//! BLAKE-256 and BLAKE-512, as in the SHA-3 final: one design at two word sizes.

use std::ops::BitXor;

/// BLAKE-256 with 14 rounds, Decred's first proof of work and still its block id.
pub fn blake256(message: &[u8]) -> [u8; 32] {
    bytemuck::cast(hash::<u32>(message).map(u32::to_be))
}

pub fn blake512(message: &[u8]) -> [u8; 64] {
    bytemuck::cast(hash::<u64>(message).map(u64::to_be))
}

/// The order in which each round reads the message.
pub const SIGMA: [[usize; 16]; 10] = [
    [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15],
    [14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3],
    [11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4],
    [7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8],
    [9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13],
    [2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9],
    [12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11],
    [13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10],
    [6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5],
    [10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0],
];

/// What the two sizes differ in.
pub trait Word: bytemuck::Pod + BitXor<Output = Self> {
    const IV: [Self; 8];
    /// The first digits of pi.
    const CONSTANTS: [Self; 16];
    const ROUNDS: usize;
    const ROTATIONS: [u32; 4];
    fn add(self, other: Self) -> Self;
    fn rotate(self, bits: u32) -> Self;
    fn big_endian(self) -> Self;
    /// A bit count as its low and high words.
    fn counter(bits: u64) -> [Self; 2];
}

impl Word for u32 {
    const IV: [Self; 8] =
        [0x6a09_e667, 0xbb67_ae85, 0x3c6e_f372, 0xa54f_f53a, 0x510e_527f, 0x9b05_688c, 0x1f83_d9ab, 0x5be0_cd19];
    const CONSTANTS: [Self; 16] = [
        0x243f_6a88,
        0x85a3_08d3,
        0x1319_8a2e,
        0x0370_7344,
        0xa409_3822,
        0x299f_31d0,
        0x082e_fa98,
        0xec4e_6c89,
        0x4528_21e6,
        0x38d0_1377,
        0xbe54_66cf,
        0x34e9_0c6c,
        0xc0ac_29b7,
        0xc97c_50dd,
        0x3f84_d5b5,
        0xb547_0917,
    ];
    const ROUNDS: usize = 14;
    const ROTATIONS: [u32; 4] = [16, 12, 8, 7];
    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
    fn rotate(self, bits: u32) -> Self {
        self.rotate_right(bits)
    }
    fn big_endian(self) -> Self {
        self.to_be()
    }
    fn counter(bits: u64) -> [Self; 2] {
        [bits as u32, (bits >> 32) as u32]
    }
}

impl Word for u64 {
    const IV: [Self; 8] = [
        0x6a09_e667_f3bc_c908,
        0xbb67_ae85_84ca_a73b,
        0x3c6e_f372_fe94_f82b,
        0xa54f_f53a_5f1d_36f1,
        0x510e_527f_ade6_82d1,
        0x9b05_688c_2b3e_6c1f,
        0x1f83_d9ab_fb41_bd6b,
        0x5be0_cd19_137e_2179,
    ];
    const CONSTANTS: [Self; 16] = [
        0x243f_6a88_85a3_08d3,
        0x1319_8a2e_0370_7344,
        0xa409_3822_299f_31d0,
        0x082e_fa98_ec4e_6c89,
        0x4528_21e6_38d0_1377,
        0xbe54_66cf_34e9_0c6c,
        0xc0ac_29b7_c97c_50dd,
        0x3f84_d5b5_b547_0917,
        0x9216_d5d9_8979_fb1b,
        0xd131_0ba6_98df_b5ac,
        0x2ffd_72db_d01a_dfb7,
        0xb8e1_afed_6a26_7e96,
        0xba7c_9045_f12c_7f99,
        0x24a1_9947_b391_6cf7,
        0x0801_f2e2_858e_fc16,
        0x6369_20d8_7157_4e69,
    ];
    const ROUNDS: usize = 16;
    const ROTATIONS: [u32; 4] = [32, 25, 16, 11];
    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
    fn rotate(self, bits: u32) -> Self {
        self.rotate_right(bits)
    }
    fn big_endian(self) -> Self {
        self.to_be()
    }
    fn counter(bits: u64) -> [Self; 2] {
        [bits, 0]
    }
}

fn hash<W: Word>(message: &[u8]) -> [W; 8] {
    let (block_bytes, length_bytes) = (16 * size_of::<W>(), 2 * size_of::<W>());
    let bits = 8 * message.len() as u64;
    let blocks = (message.len() + 1 + length_bytes).div_ceil(block_bytes);
    (0..blocks).fold(W::IV, |state, index| {
        let start = index * block_bytes;
        let part = &message[start.min(message.len())..(start + block_bytes).min(message.len())];
        let mut block = [W::zeroed(); 16];
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut block);
        bytes[..part.len()].copy_from_slice(part);
        if index == message.len() / block_bytes {
            bytes[part.len()] = 0x80;
        }
        if index == blocks - 1 {
            bytes[block_bytes - length_bytes - 1] |= 1;
            bytes[block_bytes - 8..].copy_from_slice(&bits.to_be_bytes());
        }
        // The counter leaves padding out, and is zero for a block of nothing else.
        let counted = if part.is_empty() { 0 } else { 8 * (start + part.len()) as u64 };
        compress(state, &block.map(W::big_endian), counted)
    })
}

/// Absorbs one block; `counted` is the number of message bits up to its end.
pub fn compress<W: Word>(state: [W; 8], block: &[W; 16], counted: u64) -> [W; 8] {
    let mut v = start(state, counted);
    for order in SIGMA.iter().cycle().take(W::ROUNDS) {
        let input = |i: usize| block[order[i]] ^ W::CONSTANTS[order[i ^ 1]];
        mix(&mut v, [0, 4, 8, 12], [input(0), input(1)]);
        mix(&mut v, [1, 5, 9, 13], [input(2), input(3)]);
        mix(&mut v, [2, 6, 10, 14], [input(4), input(5)]);
        mix(&mut v, [3, 7, 11, 15], [input(6), input(7)]);
        mix(&mut v, [0, 5, 10, 15], [input(8), input(9)]);
        mix(&mut v, [1, 6, 11, 12], [input(10), input(11)]);
        mix(&mut v, [2, 7, 8, 13], [input(12), input(13)]);
        mix(&mut v, [3, 4, 9, 14], [input(14), input(15)]);
    }
    std::array::from_fn(|i| state[i] ^ v[i] ^ v[i + 8])
}

/// The working state ahead of a block's rounds.
pub fn start<W: Word>(state: [W; 8], counted: u64) -> [W; 16] {
    let counter = W::counter(counted);
    std::array::from_fn(|i| match i {
        0..8 => state[i],
        8..12 => W::CONSTANTS[i - 8],
        _ => W::CONSTANTS[i - 8] ^ counter[(i - 12) / 2],
    })
}

/// The G function, on four positions of the state.
#[inline(always)]
pub fn mix<W: Word>(v: &mut [W; 16], [a, b, c, d]: [usize; 4], inputs: [W; 2]) {
    for (half, input) in inputs.into_iter().enumerate() {
        v[a] = v[a].add(v[b]).add(input);
        v[d] = (v[d] ^ v[a]).rotate(W::ROTATIONS[2 * half]);
        v[c] = v[c].add(v[d]);
        v[b] = (v[b] ^ v[c]).rotate(W::ROTATIONS[2 * half + 1]);
    }
}

#[cfg(test)]
mod tests {
    use blake_hash::Digest;

    use super::*;
    use crate::vectors;

    #[test]
    fn both_sizes_give_the_known_answers() {
        let primitives = &vectors::load("primitives")["primitives"];
        for case in primitives["blake256"].as_array().unwrap() {
            assert_eq!(hex::encode(blake256(&vectors::bytes(&case["input"]))), case["digest"]);
        }
        for case in primitives["blake512"].as_array().unwrap() {
            assert_eq!(hex::encode(blake512(&vectors::bytes(&case["input"]))), case["digest"]);
        }
    }

    #[test]
    fn every_length_pads_as_in_another_implementation() {
        for length in 0..300 {
            let message: Vec<u8> = (0..length).map(|i| (i * 7) as u8).collect();
            assert_eq!(blake256(&message)[..], blake_hash::Blake256::digest(&message)[..], "{length}");
            assert_eq!(blake512(&message)[..], blake_hash::Blake512::digest(&message)[..], "{length}");
        }
    }
}
