//! `hashdeck hash`, and the headers and seed files that `scan` reads too.

use std::{
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, anyhow, ensure};

use crate::{
    algo::{
        Algo,
        truehash::{SEEDS, Seed, Table},
    },
    exit::Fatal,
};

/// A seed file in UTF-16 with `0x` and CRLF takes 740 kB.
const MAX_SEED_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    hash: Choice,
    /// The header with its nonce; for truehash 32 bytes, then the 8-byte nonce as on the wire
    #[arg(value_name = "HEX")]
    header: String,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Choice {
    /// The algorithm
    #[arg(short, long)]
    pub algo: Algo,
    /// For truehash after epoch 0: the table's 10,240 seeds, one in hex a line
    #[arg(long, value_name = "FILE")]
    seeds: Option<PathBuf>,
}

pub fn run(Args { hash, header }: Args) -> Result<(), Fatal> {
    let solved = hex_bytes(&header, hash.algo.layout().solved_bytes(), &format!("a {} header", hash.algo))?;
    super::print(&format!("{}\n", hash.algo.hash(&solved, hash.table()?.as_deref())))
}

impl Choice {
    pub fn table(&self) -> anyhow::Result<Option<Arc<Table>>> {
        let Some(path) = &self.seeds else { return Ok(None) };
        ensure!(self.algo == Algo::TrueHash, "--seeds is only for truehash");
        let seeds = read_seeds(path).with_context(|| path.display().to_string())?;
        Ok(Some(Arc::new(Table::from_seeds(&seeds))))
    }
}

/// Exactly `length` bytes of hex, in either letter case, with or without `0x` and white space.
pub fn hex_bytes(typed: &str, length: usize, what: &str) -> anyhow::Result<Vec<u8>> {
    let digits = typed.split_whitespace().collect::<String>().to_ascii_lowercase();
    let digits = digits.strip_prefix("0x").unwrap_or(&digits);
    if let Some(stray) = digits.chars().find(|digit| !digit.is_ascii_hexdigit()) {
        anyhow::bail!("{what} must be hex, but this holds {stray:?}");
    }
    ensure!(digits.len() == 2 * length, "{what} has {} hex digits, but this has {}", 2 * length, digits.len());
    Ok(hex::decode(digits)?)
}

fn read_seeds(path: &Path) -> anyhow::Result<Box<[Seed; SEEDS]>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_SEED_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_SEED_FILE_BYTES, "a seed file has 1 MiB at most");
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let seed = |(index, line): (usize, &str)| {
        let bytes = hex_bytes(line, size_of::<Seed>(), "a seed").with_context(|| format!("line {}", index + 1))?;
        Ok(Seed::try_from(&bytes[..])?)
    };
    let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    let seeds = lines.map(seed).collect::<anyhow::Result<Vec<_>>>()?;
    seeds.try_into().map_err(|seeds: Vec<_>| anyhow!("a table takes {SEEDS} seeds, but this has {}", seeds.len()))
}
