//! The heat guard and the user's commands while the driver misbehaves, through the built binary on stand-in cards.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use hashdeck::view::{feed::Command, snapshot::DeviceState::*};

use crate::{
    harness::{Running, poll, run},
    miner::Miner,
    standin::StandIn,
    steering::pool,
};

/// Makes every read of this control file block, as NVML does on a card that has hung.
fn block(rig: &StandIn, name: &str) {
    assert!(std::process::Command::new("mkfifo").arg(rig.home.0.path().join(name)).status().unwrap().success());
}

#[test]
fn a_card_on_which_nvml_blocks_stops_and_the_other_keeps_its_heat_guard() {
    nvml_blocks_on_one_of_two_cards("");
}

#[test]
fn with_a_limit_set_a_card_on_which_nvml_blocks_does_not_stop_the_other() {
    nvml_blocks_on_one_of_two_cards("--max-temp 80");
}

fn nvml_blocks_on_one_of_two_cards(flags: &str) {
    let rig = StandIn::with_cards(2);
    let miner = Miner::start(&mut rig.hashdeck(&format!("--practice -a decred {flags}")));
    miner.until(|snapshot| snapshot.devices.iter().all(|device| device.sensors.celsius.is_some()));
    block(&rig, "0.celsius");
    miner.until_states(&[NoSensor, Mining]);
    miner.process.line_with("GPU 0 (PCI 0000:0a:00.0): no sensor");
    rig.set("1.celsius", 105);
    miner.until_states(&[NoSensor, TooHot]);
}

#[test]
fn a_quiet_log_says_why_a_card_without_a_sensor_never_starts() {
    let rig = StandIn::with_cards(1);
    let miner = Miner::start(&mut rig.set("0.celsius", -1).hashdeck("--practice -a sha256d -q --max-temp 70"));
    miner.process.line_with("GPU 0 (PCI 0000:0a:00.0): no sensor: a temperature limit is set");
}

#[test]
fn a_reload_and_a_pause_while_the_driver_starts_take_effect() {
    let rig = StandIn::with_cards(1);
    let (_pool, address) = pool(&rig.home);
    let config = |user| format!("[[profiles]]\nalgo = 'sha256d'\npools = [{{ url = '{address}', user = '{user}' }}]");
    rig.home.write("config.toml", config("old"));
    block(&rig, "init_seconds");
    let miner = Miner::start(&mut rig.hashdeck(""));

    rig.home.write("config.toml", config("new"));
    miner.process.signal("HUP");
    miner.process.line_with("reloaded the settings");
    miner.command(Command::switch_all(0));
    miner.command(Command::Pause { device: None });
    poll(|| miner.snapshot().paused.then_some(())).unwrap();
    rig.home.write("init_seconds", "0");

    let snapshot = miner.until(|snapshot| snapshot.job.is_some());
    assert_eq!((snapshot.devices[0].state, &*snapshot.link.pools[0].user), (Paused, "new"));
    assert!(rig.notes("0.processes").is_empty() && snapshot.reload.attempts == 1);
}

#[test]
fn bench_waits_while_a_card_is_too_hot() {
    for (arguments, celsius) in
        [("bench -a decred --seconds 0.5", 110), ("--benchmark -a decred --time-limit 1 --max-temp 70", 72)]
    {
        let rig = StandIn::with_cards(1);
        let errors = std::fs::File::create(rig.home.0.path().join("errors")).unwrap();
        let mut bench = Running::start(
            rig.set("0.pretend", 1_000_000_000).set("0.celsius", celsius).hashdeck(arguments).stderr(errors),
        );
        poll(|| rig.notes("errors").iter().any(|line| line.contains("): too hot")).then_some(())).unwrap();
        assert!(rig.notes("0.ranges").is_empty());
        rig.set("0.celsius", 55);
        assert_eq!(bench.wait().code(), Some(0));
    }
}

#[test]
fn bench_with_a_limit_refuses_a_card_without_a_sensor() {
    let rig = StandIn::with_cards(1);
    let ended = run(&mut rig.set("0.celsius", -1).hashdeck("bench -a decred --max-temp 70"));
    assert!(ended.status == Some(5) && ended.stderr.contains("there is no reading"), "{ended:?}");
}

#[test]
fn cards_that_are_absent_or_expected_show_as_missing_while_the_others_mine() {
    let rig = StandIn::with_cards(2);
    let miner = Miner::start(&mut rig.hashdeck("--practice -a decred -d 0,7f:00,1 --expect-cards 4"));
    let snapshot = miner.until_states(&[Mining, Mining, Missing, Missing]);
    assert_eq!(snapshot.devices[2].info.card.as_ref().unwrap().pci_address(), "0000:7f:00.0");
    miner.process.line_with("GPU 2 (PCI 0000:7f:00.0): missing");
    miner.process.line_with("GPU 3: missing");
    assert_eq!(run(&mut rig.hashdeck("--practice -b 0 --http 0 -d 7f:00")).status, Some(4));
}

#[test]
fn bench_keeps_to_the_configs_limit_for_a_card() {
    let rig = StandIn::with_cards(1);
    rig.home.write("config.toml", "[[cards]]\nuse = 0\nmax_temp = 60");
    rig.set("0.celsius", 80);
    for command in ["bench -a decred", "--benchmark -a decred"] {
        let mut bench = Running::unwatched(rig.hashdeck(command).stdout(Stdio::null()).stderr(Stdio::piped()));
        let said = BufReader::new(bench.child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        assert!(said.contains("80 °C"), "{said}");
    }
}

#[test]
fn a_card_whose_settings_nvml_never_changes_says_so() {
    let rig = StandIn::with_cards(1);
    block(&rig, "0.power_limit");
    let miner = Miner::start(&mut rig.hashdeck("--practice -a decred --power-limit 200"));
    miner.process.line_with("NVML does not answer when its settings are changed");
}
