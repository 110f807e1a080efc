//! Stand-in cards that hang, fault, lie and overheat while the built binary mines on the practice pool.

use std::collections::HashMap;

use hashdeck::{
    algo::Algo,
    view::{feed::Command, snapshot::DeviceState::*},
};

use crate::{
    harness::poll,
    miner::{Miner, practice_profile},
    standin::StandIn,
};

fn mining(cards: usize, flags: &str) -> (StandIn, Miner) {
    let rig = StandIn::with_cards(cards);
    let miner = Miner::start(&mut rig.hashdeck(&format!("--practice -a decred {flags}")));
    miner.until_states(&vec![Mining; cards]);
    (rig, miner)
}

fn has_ended(process: &str) -> bool {
    poll(|| (!std::path::Path::new("/proc").join(process).exists()).then_some(())).is_some()
}

#[test]
fn a_hung_card_shows_zero_while_the_other_mines_and_quitting_still_works() {
    let (rig, mut miner) = mining(2, "");
    rig.set("0.fault", "hang");
    let snapshot = miner.until_states(&[Hung, Mining]);
    assert_eq!(snapshot.devices[0].hashrate.ten_seconds.unwrap().0, 0.0);
    miner.until_a_share_from(1);
    // By now it is restarted, and hangs again.
    miner.until_states(&[Mining, Mining]);
    miner.process.signal("TERM");
    assert_eq!(miner.process.wait().code(), Some(0));
    assert!(has_ended(&rig.notes("0.processes")[0]));
}

#[test]
fn a_sticky_fault_is_cured_by_a_new_process_and_the_totals_stay() {
    let (rig, miner) = mining(1, "");
    let before = miner.until_a_share_from(0).shares.accepted;
    rig.set("0.fault", "illegal address");
    assert!(miner.until_states(&[Restarting]).devices[0].reason.contains("CUDA_ERROR_ILLEGAL_ADDRESS"));
    rig.set("0.fault", "");
    miner.until_states(&[Mining]);
    let after = miner.until_a_share_from(0);
    assert!(after.shares.accepted > before && after.devices[0].faults > 0 && rig.notes("0.processes").len() > 1);
    assert_eq!(after.link.pools[0].disconnects, 0);
}

#[test]
fn a_card_that_keeps_faulting_is_set_aside_and_the_last_one_ends_the_miner() {
    let (rig, mut miner) = mining(2, "");
    rig.set("0.fault", "illegal address");
    assert_eq!(miner.until_states(&[Failed, Mining]).devices[0].faults, 4);
    miner.until_a_share_from(1);
    rig.set("1.fault", "illegal address");
    assert_eq!(miner.process.wait().code(), Some(5));
}

#[test]
fn wrong_results_are_never_submitted_and_set_their_card_aside() {
    let (rig, miner) = mining(2, "");
    rig.set("1.fault", "wrong");
    let snapshot = miner.until_states(&[Mining, Failed]);
    assert!(snapshot.devices[1].reason.contains("overclock") && snapshot.devices[1].verify_failures >= 100);
    assert_eq!((snapshot.shares.rejected, snapshot.devices[0].verify_failures), (0, 0));
}

#[test]
fn a_card_that_misses_results_is_flagged_and_then_set_aside() {
    let (rig, miner) = mining(2, "");
    rig.set("0.fault", "miss");
    miner.until(|snapshot| snapshot.devices[0].warning.is_some() && snapshot.devices[0].state == Mining);
    assert!(miner.until_states(&[Failed, Mining]).devices[0].reason.contains("fewer results"));
}

#[test]
fn a_card_that_fails_its_self_test_never_mines() {
    let rig = StandIn::with_cards(2);
    let miner = Miner::start(&mut rig.set("0.fault", "always wrong").hashdeck("--practice -a sha256d"));
    let card = &miner.until_states(&[Failed, Mining]).devices[0];
    assert_eq!((card.confirmed, card.verify_failures), (0, 0));
}

#[test]
fn a_hot_card_pauses_alone_until_it_has_cooled() {
    let (rig, miner) = mining(2, "");
    rig.set("1.celsius", 85);
    miner.until_states(&[Mining, TooHot]);
    rig.set("1.celsius", 76);
    miner.command(Command::Resume { device: None });
    let snapshot = miner.until(|snapshot| snapshot.devices[1].sensors.celsius == Some(76));
    assert_eq!((snapshot.devices[1].state, &*snapshot.devices[1].reason), (TooHot, "core at 76 °C; resumes at 75 °C"));
    rig.set("1.celsius", 75).set("0.memory_celsius", 104);
    miner.until_states(&[TooHot, Mining]);
}

#[test]
fn with_a_limit_set_a_card_stops_when_its_sensor_is_lost() {
    let (rig, miner) = mining(2, "--max-temp 80");
    rig.set("0.celsius", -1);
    miner.until_states(&[NoSensor, Mining]);
    assert!(has_ended(&rig.notes("0.processes")[0]));
}

#[test]
fn without_nvml_cards_mine_unless_a_limit_is_set_and_the_cpu_always() {
    let rig = StandIn::with_cards(1);
    rig.set("nvml_error", 9);
    for (flags, state) in [("--max-temp 80", NoSensor), ("--max-temp 80 -d cpu", Mining), ("", Mining)] {
        assert!(rig.notes("0.processes").is_empty());
        Miner::start(&mut rig.hashdeck(&format!("--practice -a sha256d {flags}"))).until_states(&[state]);
    }
}

#[test]
fn a_pause_ends_the_cards_process_and_so_frees_its_memory() {
    let (rig, miner) = mining(2, "");
    miner.command(Command::Pause { device: Some(0) });
    miner.until_states(&[Paused, Mining]);
    assert!(has_ended(&rig.notes("0.processes")[0]));
    miner.command(Command::Resume { device: Some(0) });
    miner.until_states(&[Mining, Mining]);
    miner.until_a_share_from(0);
}

#[test]
fn a_card_mines_on_while_the_next_algorithm_compiles() {
    let (rig, miner) = mining(1, "");
    rig.set("0.fault", "slow compiler");
    let [decred, sha256d] = [Algo::Decred, Algo::Sha256d].map(practice_profile);
    miner.command(Command::switch_all(sha256d));
    miner.until_states(&[Compiling]);
    let meanwhile = miner.until_a_share_from(0);
    assert_eq!((meanwhile.active, meanwhile.switching_to), (decred, Some(sha256d)));
    rig.set("0.fault", "");
    miner.until(|snapshot| snapshot.active == sha256d && snapshot.profiles[sha256d].shares.accepted > 0);
}

#[test]
fn a_long_compile_in_the_cards_own_process_is_no_hang() {
    let sha256d = practice_profile(Algo::Sha256d);
    // No cache keeps what a second process compiles; and in exclusive mode, that cannot even open the card.
    let stalled = ["", "taken"].map(|fault| {
        let (rig, miner) = mining(1, "");
        let process = rig.notes("0.processes").remove(0);
        rig.set("0.compiles", "").set("0.stalled_compiler", &process).set("0.fault", fault);
        miner.command(Command::switch_all(sha256d));
        poll(|| rig.notes("0.compiles").contains(&process).then_some(())).unwrap();
        (miner.snapshot().uptime_seconds, rig, miner)
    });
    for (since, rig, miner) in stalled {
        let meanwhile = miner.until(|snapshot| snapshot.uptime_seconds > since + 13.0);
        assert_eq!((meanwhile.devices[0].faults, &meanwhile.notice), (0, &None), "{}", miner.process.output());
        rig.set("0.stalled_compiler", 0);
        miner.until(|snapshot| snapshot.active == sha256d && snapshot.devices[0].faults == 0);
    }
}

#[test]
fn identical_cards_wait_for_one_of_them_to_compile() {
    let rig = StandIn::with_cards(3);
    let set_faults = |fault| (0..3).for_each(|card| _ = rig.set(&format!("{card}.fault"), fault));
    set_faults("slow compiler");
    let miner = Miner::start(&mut rig.hashdeck("--practice -a decred"));
    miner.until_states(&[Compiling; 3]);
    let compiling = || (0..3).filter(|card| !rig.notes(&format!("{card}.compiles")).is_empty()).count();
    assert_eq!(poll(|| Some(compiling()).filter(|cards| *cards > 0)), Some(1));
    set_faults("");
    miner.until_states(&[Mining; 3]);
}

#[test]
fn mining_stays_where_it_was_if_the_next_algorithm_does_not_load() {
    let (rig, miner) = mining(1, "");
    rig.set("0.fault", "bad compiler");
    let [decred, sha256d] = [Algo::Decred, Algo::Sha256d].map(practice_profile);
    miner.command(Command::switch_all(sha256d));
    let snapshot = miner.until(|snapshot| snapshot.notice.is_some());
    rig.set("0.fault", "");
    assert!(snapshot.notice.unwrap().contains("CUDA_ERROR_INVALID_PTX"));
    miner.until_states(&[Mining]);
    assert_eq!(miner.until_a_share_from(0).active, decred);
}

#[test]
fn eight_unequal_cards_never_search_a_header_twice() {
    let rig = StandIn::with_cards(8);
    for card in 0..8u64 {
        rig.set(&format!("{card}.pretend"), (1 + card * card) * 200_000_000);
    }
    let miner = Miner::start(&mut rig.hashdeck("--practice -a decred"));
    poll(|| (0..8).all(|card| rig.notes(&format!("{card}.ranges")).len() > 150).then_some(())).unwrap();
    drop(miner);

    let mut by_header: HashMap<u64, Vec<(u64, u64)>> = HashMap::new();
    for line in (0..8).flat_map(|card| rig.notes(&format!("{card}.ranges"))) {
        let numbers: Vec<u64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        by_header.entry(numbers[0]).or_default().push((numbers[1], numbers[1] + numbers[2]));
    }
    let mut whole = 0;
    for ranges in by_header.values_mut() {
        ranges.sort_unstable();
        assert!(ranges.windows(2).all(|pair| pair[0].1 <= pair[1].0) && ranges.last().unwrap().1 <= 1 << 32);
        whole += u32::from(ranges.iter().map(|(first, end)| end - first).sum::<u64>() == 1 << 32);
    }
    assert!(whole >= 3, "the nonce wrapped only {whole} times");
}

#[test]
fn quitting_works_while_the_driver_hangs_at_its_start() {
    let rig = StandIn::with_cards(1);
    let mut miner = Miner::start(&mut rig.set("init_seconds", 3600).hashdeck("--practice -a sha256d"));
    miner.process.signal("TERM");
    assert_eq!(miner.process.wait().code(), Some(0));
}

#[test]
fn a_card_that_another_program_holds_for_ten_seconds_comes_back() {
    let rig = StandIn::with_cards(1);
    let miner = Miner::start(&mut rig.set("0.fault", "taken").hashdeck("--practice -a sha256d"));
    miner.until_states(&[WaitsForMemory]);
    miner.until(|snapshot| snapshot.uptime_seconds > 10.0);
    rig.set("0.fault", "");
    miner.until_a_share_from(0);
}
