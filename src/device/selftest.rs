//! The test that a device passes before it mines an algorithm: find a real block's nonce, and agree with
//! the CPU on every nonce round it.

use std::sync::Arc;

use super::{Fault, Launch, Pipeline};
use crate::algo::{Algo, Audit, Candidate, Filter, Work};

/// Hashes compared before mining: a few milliseconds of the slowest chain on one core.
pub const QUICK: u32 = 333;
/// Hashes compared by `hashdeck selftest`.
pub const THOROUGH: u32 = 5001;

/// Checks about `hashes` hashes of each kernel that the algorithm has. The pipeline must be empty.
pub fn run<Tag: Default>(pipeline: &mut Pipeline<Tag>, algo: Algo, hashes: u32) -> Result<(), Fault> {
    let (plain, nonce) = known_work(algo);
    let winner = Candidate { nonce, variant: 0 };
    let digest = plain.digest(winner);
    let mut works = vec![plain.clone(), plain.with_version_mask(BIP320_MASK)];
    works.dedup();

    for work in works {
        let count = hashes.div_ceil(work.variants());
        let audit = Audit { work, first: nonce - u64::from(count / 2), count };
        // The winner's own top word: a filter that it passes by equality, and nothing near it does.
        let best = (0..algo.layout().draws()).map(|draw| digest.score(draw).top_word()).min().unwrap_or(0);
        let (work, filter) = (Arc::new(audit.work.clone()), Filter([best; 2]));
        pipeline.push(Launch { work, first: audit.first, count, filter }, Tag::default())?;
        let found = pipeline.pop()?.is_some_and(|(.., scanned)| scanned.candidates == [winner]);
        if !(found && digest.to_string() == known_answer(algo).1 && pipeline.metahash(&audit)? == audit.expected()) {
            return Err(Fault::WrongAnswer(algo));
        }
    }
    Ok(())
}

/// The version bits that Bitcoin leaves to miners.
pub const BIP320_MASK: u32 = 0x1fff_e000;

/// A real header, and the nonce that solves it.
pub fn known_work(algo: Algo) -> (Work, u64) {
    let solved = hex::decode(known_answer(algo).0).expect("the known answers are hex");
    (Work::new(algo, solved[..algo.layout().header_bytes()].to_vec()), algo.layout().nonce(&solved))
}

/// A solved header and its hash. `tests/vectors/` names their sources.
fn known_answer(algo: Algo) -> (&'static str, &'static str) {
    match algo {
        // Bitcoin block 0.
        Algo::Sha256d => (
            "0100000000000000000000000000000000000000000000000000000000000000000000003ba3edfd7a7b12b27ac72c3e\
             67768f617fc81bc3888a51323a9fb8aa4b1e5e4a29ab5f49ffff001d1dac2b7c",
            "000000000019d6689c085ae165831e934ff763ae46a2a6c172b3f1b60a8ce26f",
        ),
        // Decred block 1,000,000.
        Algo::Decred => (
            "0a0000000914d28a027a4e7dba7ff665319a5209e9422efbb73a6b5fc33f08c702e330d6f57af4012e77a7f06883dec8\
             eccb94d4fdd26e9100f0d414752e59a6bc1c98d4c2eac3ee2557a12c614b64bdba7c75e7cc001061fa57407d7205ef85\
             eb57a00a010051a37db7f93f05000000189f0000e40d131a0881f3a20500000040420f00338f000029289968e20e2443\
             cf02fd1f3f0100ae0000000000000000000000000000000000000000000000000a000000",
            "0000000000000e534fd06e7a272ff5991ae09a43eadff3817caf136dfd5bf7e9",
        ),
        // Decred block 432,100.
        Algo::DecredBlake256 => (
            "070000009c3c0efea268c124d46d7daeae2d9667e78daa0523a1972500000000000000000bc8a255edde9901ecc4cdb9\
             3e4e573cb38ae91e84495ecddc0c93c019351d5d7731998be0a78e955f6fb98d2f35479905c3279f6257beab42a51d55\
             6cef55b9010087ba86bb2e5204000100b1a00000e20f27181e4afc5b03000000e4970600de0a0000d2b46d5ef63e4a6d\
             d6ab3b0000000000a200ca77000000000000000000000000000000000000000007000000",
            "000000000000000023455b4328635d8e014dbeea99c6140aa715836cc7e55981",
        ),
        // Chaincoin block 0.
        Algo::C11 => (
            "010000000000000000000000000000000000000000000000000000000000000000000000887c5c20f3075215e164877a\
             6de732695a13c0f8ec0fcf6296fa942487f96efa0ce9da52ffff0f1e43cc217d",
            "00000f639db5734b2b861ef8dbccc33aebd7de44d13de000a12d093bcc866c64",
        ),
        // Dash block 1,028,160.
        Algo::X11 => (
            "00000020b652661d4cc8a262f9561a313b8cb15fcb4f69e6f88e908b3e0000000000000048a11a95e5a224637dc3639b\
             f6c20c0ee0ca16b66a5dba5a9823ad9515a772c07625765cb8f34119a74e94e1",
            "000000000000002099caaf1a877911d99a5980ede9b981280eecb291afedf87b",
        ),
        // PIVX block 10,000.
        Algo::Quark => (
            "03000000026f590552ff2df660e2e8c2eaabdb90016ab27a8c14bc81acec3f0200000000f0b0f603027b489d4bb0c8c1\
             17054a471a2a40c62fd375b701d5bb8a8ae127bdfbb5b65686b4061c3700e300",
            "00000000003ce77135d15257a57f7508b8c5021372de2eae554f3142b60944cc",
        ),
        // A fruit on the table of epoch 0, as the TrueChain node hashes it.
        Algo::TrueHash => (
            "1864e9a0683ba68db5ec5c6cf13bf394e446bbe7823bca360a1fc5240f69f713000000000000f1c0",
            "2717ad7cff8c069d44f522b3c52eed9100006d1eb214c1170fe957975e30afea",
        ),
    }
}
