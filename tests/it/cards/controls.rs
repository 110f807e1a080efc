//! The power limit, clocks and fan, on the stand-in NVML. No test here may ever see a real card.

use hashdeck::view::{feed::Command, snapshot::DeviceState::*};

use super::state_file;
use crate::{
    config::{accepted, assert_has},
    harness::{Home, poll},
    miner::Miner,
    standin::StandIn,
};

const NAMES: [&str; 7] = ["power_limit", "fan0", "fan1", "core_clock", "memory_clock", "core_offset", "memory_offset"];
const ALL_FLAGS: &str =
    "--power-limit 180 --fan 70 --core-clock 1500 --memory-clock 5000 --core-offset -100 --memory-offset 900";
const SET: [i32; 7] = [180_000, 70, 70, 1500, 5000, -100, 900];
/// As its owner had tuned the card. Zero is automatic or unlocked.
const EARLIER: [i32; 7] = [287_500, 0, 0, 0, 0, 50, 0];

fn tuned_rig(cards: usize) -> StandIn {
    let rig = StandIn::with_cards(cards);
    for card in 0..cards {
        NAMES.iter().zip(EARLIER).for_each(|(name, value)| _ = rig.set(&format!("{card}.{name}"), value));
    }
    rig
}

fn values(rig: &StandIn, card: usize) -> [i32; 7] {
    NAMES.map(|name| rig.notes(&format!("{card}.{name}"))[0].parse().unwrap())
}

#[track_caller]
fn until_values(rig: &StandIn, card: usize, wanted: [i32; 7]) {
    assert!(poll(|| (values(rig, card) == wanted).then_some(())).is_some(), "{:?}", values(rig, card));
}

fn mine(rig: &StandIn, flags: &str) -> Miner {
    Miner::start(&mut rig.hashdeck(&format!("--practice -a decred {flags}")))
}

#[test]
fn nothing_is_set_unless_it_was_asked_for() {
    let rig = tuned_rig(1);
    let mut miner = mine(&rig, "");
    miner.until_states(&[Mining]);
    miner.process.signal("TERM");
    miner.process.wait();
    assert!(rig.notes("0.changes").is_empty() && !state_file(&rig, "card-settings").exists());
}

#[test]
fn values_hold_while_a_card_mines_and_the_earlier_ones_return_on_a_pause_and_at_the_end() {
    let rig = tuned_rig(2);
    let mut miner = mine(&rig, &format!("-d 1 {ALL_FLAGS}"));
    assert_eq!(miner.until_states(&[Mining]).devices[0].controls.len(), 6);
    assert_eq!(values(&rig, 1), SET);
    miner.command(Command::Pause { device: None });
    until_values(&rig, 1, EARLIER);
    miner.command(Command::Resume { device: None });
    until_values(&rig, 1, SET);
    miner.process.signal("TERM");
    miner.process.wait();
    assert_eq!((values(&rig, 1), rig.notes("0.changes")), (EARLIER, Vec::new()));
}

#[test]
fn after_a_kill_the_next_start_puts_the_earlier_values_back_and_a_running_miner_is_left_alone() {
    let rig = tuned_rig(1);
    rig.set("0.fan0", 45).set("0.fan1", 60);
    let (earlier, killed) = (values(&rig, 0), mine(&rig, ALL_FLAGS));
    killed.until_states(&[Mining]);
    let second = mine(&rig, "--power-limit 200");
    assert!(second.until_states(&[Refused]).devices[0].reason.contains("another hashdeck"));
    drop((second, killed));
    assert_eq!(values(&rig, 0), SET);

    let _next = mine(&rig, "-d cpu");
    until_values(&rig, 0, earlier);
}

#[test]
fn a_refusal_names_its_remedy_changes_nothing_and_keeps_the_card_from_mining() {
    let rig = tuned_rig(3);
    rig.set("unprivileged", 1).set("2.unsupported", "memory_clock");
    let miner = mine(&rig, "--power-limit 180,400,180 --memory-clock ,,5000");
    let reason = |device: usize| miner.snapshot().devices[device].reason.clone();
    miner.until_states(&[Refused; 3]);
    assert_eq!(reason(0), "cannot set power limit 180 W: run hashdeck as root, or leave the setting out");
    assert_eq!(reason(1), "cannot set power limit 400 W: this card takes 100 to 350 W; change power_limit");

    rig.set("unprivileged", 0);
    miner.command(Command::Retry { device: None });
    miner.until_a_share_from(0);
    let snapshot = miner.until_states(&[Mining, Refused, Refused]);
    assert!(reason(2).contains("memory clock 5000 MHz: this card does not allow that"), "{}", reason(2));
    assert_eq!((snapshot.devices[1].confirmed, snapshot.devices[2].confirmed), (0, 0));
    assert_eq!((rig.notes("1.changes"), values(&rig, 2)), (Vec::new(), EARLIER));
}

#[test]
fn lists_follow_the_order_of_the_devices_and_ccminers_do_not_carry_over() {
    let flags = "check --practice -d 2,0,1 --plimit 150W --gpu-clock 1200,0,1400 --mem-clock +500,5000 --fan 60%";
    let rows = [
        "cards 2: power limit 150 W\ncards 2: core clock 1200 MHz\ncards 1: core clock 1400 MHz",
        "cards 2: memory offset +500 MHz\ncards 0: memory clock 5000 MHz\ncards all: fan 60%",
    ];
    assert_has(&accepted(&mut Home::new().hashdeck(flags)), &rows);
}
