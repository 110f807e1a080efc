//! Targets, and how a hash is held against them.
//!
//! A hash enters one *draw* for each target of its algorithm. Most have one. TrueHash has two: the
//! first half of the digest may win a block (draw 0) and the second a fruit (draw 1).

use std::fmt;

use ruint::aliases::{U256, U512};
use serde::{Deserialize, Serialize};

use super::Layout;

/// The most draws that any algorithm has.
pub const DRAWS: usize = 2;

/// The highest score that wins a draw, or a hash's score itself. Smaller is harder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target(U256);

impl Target {
    /// Every hash meets it.
    pub const MAX: Self = Self(U256::MAX);
    /// Difficulty 1: `0xffff * 2^208`.
    pub const DIFFICULTY_1: Self = Self(U256::from_limbs([0, 0, 0, 0xffff_0000]));

    pub fn from_be_bytes(bytes: [u8; 32]) -> Self {
        Self(U256::from_be_bytes(bytes))
    }

    pub fn from_le_bytes(bytes: [u8; 32]) -> Self {
        Self(U256::from_le_bytes(bytes))
    }

    pub fn to_be_bytes(self) -> [u8; 32] {
        self.0.to_be_bytes()
    }

    /// From a header's compact `nBits`. None where that is negative, zero or wider than 256 bits.
    pub fn from_bits(bits: u32) -> Option<Self> {
        let (exponent, mantissa) = ((bits >> 24) as usize, U256::from(bits & 0x007f_ffff));
        let value = match exponent.checked_sub(3) {
            Some(bytes) => mantissa.checked_shl(8 * bytes)?,
            None => mantissa >> (8 * (3 - exponent)),
        };
        (bits & 0x0080_0000 == 0 && !value.is_zero()).then_some(Self(value))
    }

    /// `floor(DIFFICULTY_1 / difficulty)`, capped at [`Self::MAX`]. None unless the difficulty is positive and finite.
    pub fn from_difficulty(difficulty: f64) -> Option<Self> {
        if !(difficulty > 0.0 && difficulty.is_finite()) {
            return None;
        }
        // In this range the scaled difficulty is a whole number, so the division is exact; outside
        // it the target is MAX or zero anyway.
        const SCALE: i32 = 128;
        let scaled = difficulty.clamp(2f64.powi(-33), 2f64.powi(225)) * 2f64.powi(SCALE);
        let quotient = (U512::from(Self::DIFFICULTY_1.0) << SCALE as usize) / U512::try_from(scaled).ok()?;
        Some(Self(quotient.saturating_to()))
    }

    /// The target that a hash meets with this chance.
    pub fn from_probability(probability: f64) -> Self {
        Self(U256::saturating_from(probability.max(0.0) * 2f64.powi(256)))
    }

    /// One of TrueChain's 128-bit targets.
    pub fn from_half(half: u128) -> Self {
        Self(U256::from(half) << 128 | U256::from(u128::MAX))
    }

    /// The 128 most significant bits: the inverse of [`Self::from_half`].
    pub fn half(self) -> u128 {
        (self.0 >> 128_usize).to()
    }

    pub fn top_word(self) -> u32 {
        (self.0 >> 224_usize).to()
    }

    pub fn difficulty(self) -> f64 {
        Self::DIFFICULTY_1.probability() / self.probability()
    }

    /// The chance that one hash meets it.
    pub fn probability(self) -> f64 {
        (f64::from(self.0) + 1.0) / 2f64.powi(256)
    }
}

/// 64 hex digits, most significant first.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.to_be_bytes()))
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A target for each draw; none where that draw is not wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Targets(pub [Option<Target>; DRAWS]);

impl Targets {
    pub fn single(target: Target) -> Self {
        Self([Some(target), None])
    }

    /// TrueChain's pair, in which zero means "not wanted".
    pub fn block_and_fruit(block: u128, fruit: u128) -> Self {
        Self([block, fruit].map(|half| (half != 0).then(|| Target::from_half(half))))
    }

    /// From 32 bytes, most significant first. For TrueChain they are the block half, then the fruit half.
    pub fn from_be_bytes(layout: Layout, bytes: [u8; 32]) -> Self {
        let whole = Target::from_be_bytes(bytes);
        match layout {
            Layout::TrueChain => Self::block_and_fruit(whole.half(), whole.0.wrapping_to()),
            Layout::Bitcoin | Layout::Decred => Self::single(whole),
        }
    }

    /// Whether the hash wins this draw. Equality wins.
    pub fn won(&self, digest: &Digest, draw: usize) -> bool {
        self.0[draw].is_some_and(|target| digest.score(draw) <= target)
    }

    pub fn met_by(&self, digest: &Digest) -> bool {
        (0..DRAWS).any(|draw| self.won(digest, draw))
    }

    /// The chance that one hash wins at least one draw.
    pub fn probability(&self) -> f64 {
        self.0.iter().flatten().fold(0.0, |any, target| any + target.probability() * (1.0 - any))
    }

    /// The same draws, none of them easier than `easiest`.
    pub fn at_most(self, easiest: Target) -> Self {
        Self(self.0.map(|target| target.map(|target| target.min(easiest))))
    }

    /// Targets that a hash meets when it meets either these or `other`.
    pub fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|draw| self.0[draw].max(other.0[draw])))
    }

    /// The tightest filter that lets every winner through.
    pub fn filter(&self) -> Filter {
        Filter(self.0.map(|target| target.map_or(0, Target::top_word)))
    }
}

/// What a device tests: for each draw, the highest top word that passes. The CPU settles the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter(pub [u32; DRAWS]);

impl Filter {
    pub fn passes(self, digest: &Digest) -> bool {
        (0..digest.layout.draws()).any(|draw| digest.score(draw).top_word() <= self.0[draw])
    }

    /// The chance that one hash passes.
    pub fn probability(self, layout: Layout) -> f64 {
        let chances = self.0[..layout.draws()].iter().map(|&word| (f64::from(word) + 1.0) / 2f64.powi(32));
        chances.fold(0.0, |any, chance| any + chance * (1.0 - any))
    }
}

/// A proof-of-work hash, in memory order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest {
    pub layout: Layout,
    pub bytes: [u8; 32],
}

impl Digest {
    /// The number that is held against a draw's target: the hardest target that this hash meets.
    pub fn score(&self, draw: usize) -> Target {
        match self.layout {
            Layout::Bitcoin | Layout::Decred => Target::from_le_bytes(self.bytes),
            Layout::TrueChain => Target::from_half(u128::from_be_bytes(self.bytes.as_chunks().0[draw])),
        }
    }

    /// The difficulty of its best draw.
    pub fn difficulty(&self) -> f64 {
        (0..self.layout.draws()).map(|draw| self.score(draw).difficulty()).fold(0.0, f64::max)
    }
}

/// As block explorers show it.
impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.layout {
            Layout::Bitcoin | Layout::Decred => self.score(0).fmt(f),
            Layout::TrueChain => f.pad(&hex::encode(self.bytes)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::vectors;

    fn target(value: &serde_json::Value) -> Target {
        Target::from_be_bytes(vectors::bytes(value).try_into().unwrap())
    }

    #[test]
    fn difficulties_give_the_known_targets() {
        for case in vectors::load("stratum")["difficulty_to_target"]["cases"].as_array().unwrap() {
            let ours = Target::from_difficulty(case["difficulty"].as_f64().unwrap()).unwrap();
            assert!((ours.probability() / target(&case["target"]).probability() - 1.0).abs() < 1e-12, "{case}");
        }
        assert_eq!(Target::from_difficulty(1.0), Some(Target::DIFFICULTY_1));
        assert_eq!(Target::from_difficulty(f64::MIN_POSITIVE), Some(Target::MAX));
        assert_eq!(Target::from_difficulty(f64::MAX), Some(Target(U256::ZERO)));
        assert_eq!([0.0, -1.0, f64::NAN, f64::INFINITY].map(Target::from_difficulty), [None; 4]);
    }

    #[test]
    fn compact_bits_give_the_known_targets() {
        for case in vectors::load("stratum")["bits_to_target"]["cases"].as_array().unwrap() {
            let bits = u32::from_str_radix(case["bits"].as_str().unwrap(), 16).unwrap();
            assert_eq!(Target::from_bits(bits), Some(target(&case["target"])));
        }
        let (negative, zero, rounds_to_zero, too_wide) = (0x1d80_ffff, 0x1d00_0000, 0x0100_ffff, 0x2200_ffff);
        assert_eq!([negative, zero, rounds_to_zero, too_wide].map(Target::from_bits), [None; 4]);
    }

    #[test]
    fn a_zero_half_means_that_the_draw_is_not_wanted() {
        let zeros = Digest { layout: Layout::TrueChain, bytes: [0; 32] };
        let fruit_only = Targets::block_and_fruit(0, 5);
        assert_eq!([0, 1].map(|draw| fruit_only.won(&zeros, draw)), [false, true]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_hash_meets_its_own_score_and_nothing_harder(bytes: [u8; 32]) {
            let digest = Digest { layout: Layout::Bitcoin, bytes };
            let score = digest.score(0);
            prop_assert!(Targets::single(score).met_by(&digest));
            prop_assert!(!Targets::single(Target(score.0 - U256::ONE)).met_by(&digest));
        }

        #[test]
        fn the_filter_lets_every_winner_through(bytes: [u8; 32], target: [u8; 32], two_draws: bool) {
            let layout = if two_draws { Layout::TrueChain } else { Layout::Decred };
            let (digest, targets) = (Digest { layout, bytes }, Targets::from_be_bytes(layout, target));
            prop_assert!(!targets.met_by(&digest) || targets.filter().passes(&digest));
            prop_assert!(targets.filter().probability(layout) >= targets.probability() * (1.0 - 1e-12));
        }

        #[test]
        fn difficulty_survives_the_round_trip(exponent in -31.0..150.0f64) {
            let difficulty = exponent.exp2();
            let target = Target::from_difficulty(difficulty).unwrap();
            prop_assert!((target.difficulty() / difficulty - 1.0).abs() < 1e-12);
            prop_assert!((Target::from_probability(target.probability()).difficulty() / difficulty - 1.0).abs() < 1e-12);
        }
    }
}
