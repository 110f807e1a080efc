//! Profiles for single cards, their settings, yielding, the hook and money, through the built binary on stand-in cards.

mod controls;
mod recipes;

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, process::Command as Process};

use hashdeck::view::{feed::Command, snapshot::DeviceState::*};

use crate::{
    harness::{Running, poll},
    miner::Miner,
    standin::StandIn,
    steering::pool,
};

/// A harmless process with this name, which ends when it is dropped.
fn program(rig: &StandIn, name: &str) -> Running {
    let path = rig.home.0.path().join(name);
    let _ = std::os::unix::fs::symlink("/bin/sh", &path);
    Running::unwatched(Process::new(path).args(["-c", "read line"]).stdin(std::process::Stdio::piped()))
}

fn script(rig: &StandIn, name: &str, body: &str) {
    fs::set_permissions(rig.home.write(name, format!("#!/bin/sh\n{body}\n")), PermissionsExt::from_mode(0o755))
        .unwrap();
}

fn state_file(rig: &StandIn, name: &str) -> PathBuf {
    rig.home.0.path().join("hashdeck").join(name)
}

fn until_ended(process: &str) {
    poll(|| (!std::path::Path::new("/proc").join(process).exists()).then_some(())).unwrap();
}

#[test]
fn a_command_switches_one_card_by_the_profiles_name_and_the_apis_keep_the_algorithms_apart() {
    let rig = StandIn::with_cards(2);
    let miner = Miner::start(&mut rig.hashdeck("--practice -a decred"));
    miner.until_states(&[Mining, Mining]);
    let switch = |body| miner.request("POST /api/v1/command", body);
    assert!(switch(r#"{"command":"switch","profile":"nothing","device":1}"#).contains("no profile has that name"));
    assert_eq!(switch(r#"{"command":"switch","profile":"SHA256d","device":1}"#), "");
    let snapshot = miner.until(|snapshot| {
        let has_rates = snapshot.rates_by_algo().values().flatten().count() == 2;
        has_rates && snapshot.groups().all(|group| snapshot.profiles[group.profile].shares.accepted > 0)
    });
    assert_eq!(snapshot.profile().unwrap().name, "decred");
    assert_eq!((snapshot.hashrate, snapshot.shares.rejected), (snapshot.devices[0].hashrate, 0));
    let metrics = miner.request("GET /metrics", "");
    assert!(metrics.contains(r#"miner_device_profile{device="1",profile="sha256d",algo="sha256d"} 1"#), "{metrics}");
    assert_eq!(metrics.matches("\nminer_profile_hashrate_hashes_per_second{").count(), 2);
}

#[test]
fn a_card_yields_while_another_program_keeps_it_busy_but_not_to_itself() {
    let rig = StandIn::with_cards(2);
    let miner = Miner::start(&mut rig.hashdeck("--practice -a decred --yield-when-busy"));
    miner.until_states(&[Mining, Mining]);
    let game = program(&rig, "busy-game");
    rig.set("0.busy_pid", &rig.notes("0.processes")[0]).set("1.busy_pid", game.child.id());
    assert!(miner.until_states(&[Mining, Yielding]).devices[1].reason.contains("busy-game"));
    until_ended(&rig.notes("1.processes")[0]);
    rig.set("1.busy_pid", 0);
    miner.until_states(&[Mining, Mining]);
    assert_eq!(rig.notes("0.processes").len(), 1);
}

#[test]
fn a_card_that_was_set_aside_is_reported_and_mines_again_after_a_retry() {
    let rig = StandIn::with_cards(2);
    script(&rig, "notify", r#"echo "$1|$HASHDECK_EVENT|$HASHDECK_DEVICE|$HASHDECK_STATE|$HASHDECK_ALGO" >> events"#);
    rig.home.write("config.toml", "[hook]\nrun = ['./notify', '$(a; b) *']");
    let mut miner = Miner::start(&mut rig.set("0.fault", "always wrong").hashdeck("--practice -a decred"));
    miner.until_states(&[Failed, Mining]);
    poll(|| rig.notes("events").pop()).unwrap();
    assert_eq!(rig.notes("events"), ["$(a; b) *|card_failed|GPU 0|failed|decred"]);

    rig.set("0.fault", "");
    miner.command(Command::Retry { device: Some(0) });
    miner.until_a_share_from(0);

    // The failure that ends the miner still reaches the hook.
    rig.set("0.fault", "wrong").set("1.fault", "wrong");
    assert_eq!(miner.process.wait().code(), Some(5));
    poll(|| (rig.notes("events").len() == 3).then_some(())).unwrap();
}

#[test]
fn a_hook_that_hangs_is_ended_with_what_it_started_and_mining_goes_on() {
    let rig = StandIn::with_cards(2);
    script(&rig, "notify", "sleep 600 &\necho $! > sleeper\nwait");
    rig.home.write("config.toml", "[hook]\nrun = 'notify'\ntimeout = 3");
    let miner = Miner::start(&mut rig.set("0.celsius", 99).hashdeck("--practice -a decred"));
    miner.until_a_share_from(1);
    miner.process.line_with("failed on too_hot: it took more than 3 s");
    // Nothing may be there to collect it, so it can stay a zombie.
    let status = format!("/proc/{}/status", rig.notes("sleeper")[0]);
    poll(|| fs::read_to_string(&status).map_or(true, |status| status.contains("zombie")).then_some(())).unwrap();
}

#[test]
fn money_reaches_the_log_file_and_the_history_and_outlasts_a_restart() {
    let rig = StandIn::with_cards(1);
    let (_pool, address) = pool(&rig.home);
    let profile =
        format!("name = '=1+1'\nalgo = 'sha256d'\nearns = '5 per MH/s'\npools = [{{ url = '{address}', user = 'a' }}]");
    rig.home.write("config.toml", format!("[money]\nprice = 0.5\ncurrency = 'EUR'\n[[profiles]]\n{profile}"));
    let mut miner = Miner::start(&mut rig.hashdeck("--log-file log"));
    miner.until_a_share_from(0);
    let device = miner.until_a_rate_from(0).devices.remove(0);
    // The stand-in draws 150 W.
    let per_day = device.per_day.unwrap();
    assert_eq!((per_day.kwh, per_day.cost), (Some(3.6), Some(1.8)));
    assert!((per_day.income.unwrap() - device.hashrate.ten_seconds.unwrap().0 * 5e-6).abs() < 1e-9);
    assert!(miner.request("GET /metrics", "").contains("miner_device_cost_per_day{device=\"0\"} 1.8"));
    let line = poll(|| rig.notes("log").into_iter().find(|line| line.contains("] STATUS Money: "))).unwrap();
    assert!(line.contains("a day 3.60 kWh, cost 1.80 EUR, income "), "{line}");
    assert!(rig.notes("log").iter().any(|line| line.contains("] INFO accepted: ")));

    let two_days = |miner: &Miner| {
        let money = miner.until(|_| true).money.unwrap();
        money.today.kwh.unwrap_or(0.0) + money.yesterday.kwh.unwrap_or(0.0)
    };
    let before = two_days(&miner);
    miner.process.signal("TERM");
    miner.process.wait();
    let history = fs::read_to_string(state_file(&rig, "history.csv")).unwrap();
    assert!(history.starts_with("\u{feff}date,hour,profile,") && history.contains(",'=1+1,sha256d,"), "{history}");

    // The card is too hot to mine now, so whatever is shown was saved.
    let miner = Miner::start(&mut rig.set("0.celsius", 99).hashdeck("--max-temp 80"));
    poll(|| (two_days(&miner) >= before - 1e-7).then_some(())).unwrap();
    assert!(before > 1e-4);
}
