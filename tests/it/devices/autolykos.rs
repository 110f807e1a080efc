//! Autolykos2's two kernels: on the stand-in with tiny tables, and on a real card with today's.

use super::scans::scan;
use crate::{harness::Home, vectors};

/// More than two batches, the last of them part full, and across a carry out of the nonce's low half.
#[cfg(target_os = "linux")]
#[test]
fn the_sweep_finds_what_the_plain_kernel_and_the_cpu_find() {
    let rig = crate::standin::StandIn::with_cards(1);
    let (header, target, first) = ("5a".repeat(32), format!("1{}", "0".repeat(63)), (1 << 32) - 300);
    let found = |count, more: &str| {
        let flags = format!("--height {} {more}", hashdeck::algo::autolykos::TINY_HEIGHTS.start + 250);
        scan(&|arguments| rig.hashdeck(arguments), "autolykos2", &header, &target, (first, count), &flags)
    };
    let (plain, by_cpu) = (found(26_001, "--kernel plain"), found(600, "-d cpu"));
    assert!(by_cpu.len() > 20 && plain.starts_with(&by_cpu));
    for kib in [99, 227] {
        assert!(found(26_001, &format!("--kernel sweep --max-shared-kib {kib}")) == plain, "within {kib} KiB");
    }
}

mod card {
    use super::*;

    #[test]
    #[ignore = "needs a card"]
    fn both_kernels_give_exactly_the_known_list() {
        let (home, known) = (Home::new(), &vectors::load("autolykos")["scan"]);
        let number = |value: &serde_json::Value| u64::from_str_radix(value.as_str().unwrap(), 16).unwrap();
        let [header, target] = ["header", "target"].map(|key| known[key].as_str().unwrap());
        let range = (number(&known["first_nonce"]), known["count"].as_u64().unwrap());
        for kernel in ["plain", "sweep"] {
            let flags = format!("--height {} --kernel {kernel}", known["height"]);
            let found =
                scan(&|arguments| home.hashdeck_with_cards(arguments), "autolykos2", header, target, range, &flags);
            assert!(found.into_iter().eq(known["nonces"].as_array().unwrap().iter().map(number)), "{kernel}");
        }
    }
}
