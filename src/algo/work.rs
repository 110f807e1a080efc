//! Work: one header, ready for a device to try nonces on.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Algo, Digest, Layout, truehash};

/// How many header versions the version-rolling sha256d kernel hashes for each nonce.
pub const ROLLED_VERSIONS: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub algo: Algo,
    /// [`Layout::header_bytes`] long. Whatever stands in the nonce's place is ignored.
    pub header: Vec<u8>,
    /// Empty, or [`ROLLED_VERSIONS`] values that each take the place of the header's version (BIP 310).
    pub versions: Vec<u32>,
    /// TrueHash's table; epoch 0's if there is none.
    pub table: Option<Arc<truehash::Table>>,
}

/// A nonce that a device reported. It is a share only once the CPU has confirmed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Candidate {
    pub nonce: u64,
    /// An index into [`Work::versions`]; 0 if that is empty.
    pub variant: u32,
}

impl Work {
    pub fn new(algo: Algo, header: Vec<u8>) -> Self {
        Self { algo, header, versions: Vec::new(), table: None }
    }

    /// Rolls the lowest bits of `mask`, if the algorithm gains by it and the mask has enough of them.
    pub fn with_version_mask(mut self, mask: u32) -> Self {
        if Self::variants_with_mask(self.algo, mask) > 1 {
            let bits: Vec<u32> = (0..32).map(|bit| 1 << bit).filter(|bit| mask & bit != 0).collect();
            let base = u32::from_le_bytes(self.header.as_chunks().0[0]) & !mask;
            let spread = |index: usize| (0..bits.len()).filter(|i| index >> i & 1 == 1).map(|i| bits[i]).sum::<u32>();
            self.versions = (0..ROLLED_VERSIONS).map(|index| base | spread(index)).collect();
        }
        self
    }

    /// What [`Self::variants`] will be after [`Self::with_version_mask`].
    pub fn variants_with_mask(algo: Algo, mask: u32) -> u32 {
        if algo.rolls_versions() && mask.count_ones() >= ROLLED_VERSIONS.ilog2() { ROLLED_VERSIONS as u32 } else { 1 }
    }

    /// How many hashes one nonce gives.
    pub fn variants(&self) -> u32 {
        self.versions.len().max(1) as u32
    }

    /// The bytes that are hashed for this candidate.
    pub fn solved(&self, candidate: Candidate) -> Vec<u8> {
        let mut solved = Vec::new();
        self.solve_into(candidate, &mut solved);
        solved
    }

    pub fn digest(&self, candidate: Candidate) -> Digest {
        self.algo.hash(&self.solved(candidate), self.table.as_deref())
    }

    /// Every hash of these nonces, in order.
    pub fn digests(&self, nonces: impl Iterator<Item = u64>) -> impl Iterator<Item = (Candidate, Digest)> {
        let (variants, mut solved) = (self.variants(), Vec::new());
        nonces.flat_map(move |nonce| (0..variants).map(move |variant| Candidate { nonce, variant })).map(move |at| {
            self.solve_into(at, &mut solved);
            (at, self.algo.hash(&solved, self.table.as_deref()))
        })
    }

    fn solve_into(&self, Candidate { nonce, variant }: Candidate, solved: &mut Vec<u8>) {
        let layout = self.algo.layout();
        solved.clone_from(&self.header);
        match layout {
            Layout::TrueChain => solved.extend(nonce.to_be_bytes()),
            _ => solved[layout.nonce_bytes()].copy_from_slice(&(nonce as u32).to_le_bytes()),
        }
        if let Some(version) = self.versions.get(variant as usize) {
            solved[..4].copy_from_slice(&version.to_le_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn rolled_versions_differ_and_stay_inside_the_mask() {
        let mask = 0x1a4f_e000;
        let work = Work::new(Algo::Sha256d, vec![0xa5; 80]).with_version_mask(mask);
        assert_eq!(work.versions.iter().collect::<HashSet<_>>().len(), ROLLED_VERSIONS);
        assert!(work.versions.iter().all(|version| version & !mask == 0xa5a5_a5a5 & !mask));
    }

    #[test]
    fn a_narrow_mask_or_another_algorithm_rolls_nothing() {
        assert_eq!(Work::new(Algo::Sha256d, vec![0; 80]).with_version_mask(0x6000).variants(), 1);
        assert_eq!(Work::new(Algo::X11, vec![0; 80]).with_version_mask(0x1fff_e000).variants(), 1);
    }
}
