//! The table of algorithms. Each is a row here, a kernel plan and some vectors.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::{Digest, blake, chains, truehash};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Algo {
    Sha256d,
    Decred,
    DecredBlake256,
    C11,
    X11,
    Quark,
    #[serde(rename = "truehash")]
    TrueHash,
}

/// The shape of a header, which also decides the protocols that carry it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// 80 bytes; the extranonce is in the coinbase.
    Bitcoin,
    /// 180 bytes; the extranonce is in the header.
    Decred,
    /// A 32-byte hash, which the 64-bit nonce follows.
    TrueChain,
}

struct Row {
    name: &'static str,
    aliases: &'static [&'static str],
    layout: Layout,
    hash: fn(&[u8], Option<&truehash::Table>) -> [u8; 32],
}

impl Algo {
    pub const ALL: [Self; 7] =
        [Self::Sha256d, Self::Decred, Self::DecredBlake256, Self::C11, Self::X11, Self::Quark, Self::TrueHash];

    fn row(self) -> Row {
        let row = |name, aliases, layout, hash| Row { name, aliases, layout, hash };
        match self {
            Self::Sha256d => row("sha256d", &["sha256", "bitcoin"], Layout::Bitcoin, |header, _| sha256d(header)),
            Self::Decred => row("decred", &["blake3_decred"], Layout::Decred, |header, _| blake3::hash(header).into()),
            Self::DecredBlake256 => {
                row("decred-blake256", &["blake256r14"], Layout::Decred, |header, _| blake::blake256(header))
            }
            Self::C11 => row("c11", &["flax"], Layout::Bitcoin, |header, _| chains::c11(header)),
            Self::X11 => row("x11", &[], Layout::Bitcoin, |header, _| chains::x11(header)),
            Self::Quark => row("quark", &[], Layout::Bitcoin, |header, _| chains::quark(header)),
            Self::TrueHash => row("truehash", &[], Layout::TrueChain, |header, table| {
                truehash::hash(header, table.unwrap_or_else(|| truehash::Table::epoch0()))
            }),
        }
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn layout(self) -> Layout {
        self.row().layout
    }

    /// Whether several header versions share enough of the hashing to make BIP 310 worth asking for.
    pub fn rolls_versions(self) -> bool {
        self == Self::Sha256d
    }

    /// Hashes a solved header of [`Layout::solved_bytes`] bytes. Only TrueHash reads `table`, and takes
    /// epoch 0's without one.
    pub fn hash(self, solved: &[u8], table: Option<&truehash::Table>) -> Digest {
        Digest { layout: self.layout(), bytes: (self.row().hash)(solved, table) }
    }
}

impl Layout {
    /// The size of a header as pools send it and `Work` holds it.
    pub fn header_bytes(self) -> usize {
        match self {
            Self::Bitcoin => 80,
            Self::Decred => 180,
            Self::TrueChain => 32,
        }
    }

    /// The size of a header with its nonce in place.
    pub fn solved_bytes(self) -> usize {
        self.header_bytes().max(self.nonce_bytes().end)
    }

    /// Where the nonce is in a solved header: little-endian, but big-endian for TrueChain.
    pub fn nonce_bytes(self) -> std::ops::Range<usize> {
        match self {
            Self::Bitcoin => 76..80,
            Self::Decred => 140..144,
            Self::TrueChain => 32..40,
        }
    }

    /// How many nonces one header has.
    pub fn nonces(self) -> u128 {
        1 << (8 * self.nonce_bytes().len())
    }

    /// The nonce of a solved header.
    pub fn nonce(self, solved: &[u8]) -> u64 {
        let (bytes, push) = (solved[self.nonce_bytes()].iter(), |nonce, &byte| nonce << 8 | u64::from(byte));
        if self == Self::TrueChain { bytes.fold(0, push) } else { bytes.rev().fold(0, push) }
    }

    /// How many targets a hash is held against.
    pub fn draws(self) -> usize {
        if self == Self::TrueChain { 2 } else { 1 }
    }
}

/// SHA-256 twice: Bitcoin's proof of work, and the merkle hash of every 80-byte chain.
pub fn sha256d(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(Sha256::digest(bytes)).into()
}

impl fmt::Display for Algo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct UnknownAlgo(String);

impl fmt::Display for UnknownAlgo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Algo::ALL.map(Algo::name);
        let hint = text::did_you_mean(&self.0, names);
        write!(f, "unknown algorithm \"{}\"{hint}; choose one of {}", self.0, names.join(", "))
    }
}

impl FromStr for Algo {
    type Err = UnknownAlgo;

    fn from_str(typed: &str) -> Result<Self, UnknownAlgo> {
        let name = typed.trim().to_ascii_lowercase();
        let named = |algo: &Self| algo.name() == name || algo.row().aliases.contains(&name.as_str());
        Self::ALL.into_iter().find(named).ok_or_else(|| UnknownAlgo(text::clean(typed)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{algo::Target, vectors};

    #[test]
    fn random_headers_hash_to_their_known_answers() {
        for (name, cases) in vectors::load("pow")["algorithms"].as_object().unwrap() {
            let algo: Algo = vectors::algo_name(name).parse().unwrap();
            for case in cases.as_array().unwrap() {
                let header = vectors::bytes(&case["header"]);
                assert_eq!(algo.hash(&header, None).to_string(), case["pow_hash"], "{name}");
                assert_eq!(algo.layout().nonce(&header), case["nonce"]);
            }
        }
    }

    #[test]
    fn real_blocks_hash_as_explorers_show_and_meet_their_bits() {
        let file = vectors::load("blocks");
        for block in ["blocks", "testnet_blocks"].iter().flat_map(|list| file[list].as_array().unwrap()) {
            let algo: Algo = vectors::algo_name(block["algorithm"].as_str().unwrap()).parse().unwrap();
            let digest = algo.hash(&vectors::bytes(&block["header"]), None);
            let target = Target::from_bits(u32::from_str_radix(block["nbits"].as_str().unwrap(), 16).unwrap()).unwrap();
            assert_eq!(digest.to_string(), block["pow_hash"], "{}", block["source"]);
            assert_eq!(target.to_string(), block["target"]);
            assert!(digest.score(0) <= target);
        }
    }

    #[test]
    fn names_ignore_case_and_have_aliases() {
        for algo in Algo::ALL {
            assert_eq!(algo.name().to_uppercase().parse(), Ok(algo));
            assert_eq!(serde_json::to_value(algo).unwrap(), algo.name());
        }
        assert_eq!("Flax".parse(), Ok(Algo::C11));
        assert_eq!("blake3_decred".parse(), Ok(Algo::Decred));
        assert!("sha256t".parse::<Algo>().unwrap_err().to_string().contains("did you mean \"sha256d\""));
    }
}
