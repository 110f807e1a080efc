//! The plan for `kernels/truehash.cuh`.

use std::array;

use super::plan::{Limits, Plan, Step, module};
use crate::algo::{
    Work,
    truehash::{MATRICES, ROWS, Table},
};

const THREADS: u32 = 512;
const WORDS: usize = ROWS / 32;

/// For each of the masks of the kernel's `product_word`, in pairs: bit `c` is the mask's bit in a row with code `c`.
const MASKS_BY_CODE: [[u32; 2]; 6] = [
    [0xb1d2_d478, 0x6e2f_571e],
    [0xdc7b_efbd, 0x99d9_b5c7],
    [0x63a4_a8f0, 0x77de_7bef],
    [0x8c25_0a03, 0x4592_0501],
    [0xbbb6_2b0f, 0xa249_8200],
    [0x8a92_a0c0, 0xeadb_aa3f],
];

/// The kernel's `Masks`.
type Masks = [[[[u32; 2]; MATRICES]; MASKS_BY_CODE.len()]; WORDS];

pub fn plan(limits: Limits) -> Plan {
    let (module, entry) = if limits.is_pascal() {
        (module!("truehash_pascal"), "truehash_pascal")
    } else {
        (module!("truehash"), "truehash")
    };
    let step = Step { module, entry, threads: THREADS, shared_bytes: size_of::<Masks>() as u32 };
    Plan { steps: vec![step], scratch_per_nonce: 0, scratch_per_thread: 0, job, table: Some(masks) }
}

/// The kernel's `TrueHashJob`.
fn job(work: &Work) -> Vec<u32> {
    work.header.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn masks(work: &Work) -> Vec<u8> {
    let table = work.table.as_ref().unwrap_or_else(|| Table::epoch0());
    let mut masks: Masks = bytemuck::Zeroable::zeroed();
    for (word, pairs) in masks.iter_mut().enumerate() {
        for matrix in 0..MATRICES {
            let codes: [u8; 32] = array::from_fn(|bit| plain_code(table.codes(matrix), WORDS * bit + word));
            let mask = |by_code: u32| codes.iter().rfold(0, |mask, code| mask << 1 | by_code >> code & 1);
            pairs.iter_mut().zip(MASKS_BY_CODE).for_each(|(pair, by_code)| pair[matrix] = by_code.map(mask));
        }
    }
    bytemuck::bytes_of(&masks).to_vec()
}

/// A row whose columns all fall outside the matrix takes the main diagonal instead. The kernel has no
/// such rule, so that row gets a code of which only the main diagonal is inside.
fn plain_code(codes: &[u8], row: usize) -> u8 {
    /// The diagonals -12, -8, -4 and 0.
    const ENDS_ON_DIAGONAL: u8 = 24;
    /// The diagonals 0, 1, 2 and 3.
    const STARTS_ON_DIAGONAL: u8 = 6;
    let code = codes[row];
    let (centre, stride) = (row as i32 + i32::from(code & 7) - 4, i32::from(code >> 3) + 1);
    if centre + stride < 0 {
        ENDS_ON_DIAGONAL
    } else if centre - 2 * stride >= ROWS as i32 {
        STARTS_ON_DIAGONAL
    } else {
        code
    }
}
