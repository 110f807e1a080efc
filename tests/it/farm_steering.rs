//! `hashdeck serve` under hotkeys, reloads and the schedule, and what it says of its rigs, through the built binary.

use std::net::TcpListener;

use hashdeck::{
    algo::Algo,
    protocol::wire::{self, item},
    view::{feed::Command, format::Luck, snapshot::Standing},
};
use serde_json::{Value, json};

use crate::{
    farm::{Farm, rigs},
    harness::{Home, free_port},
    mock_pool::{Peer, notify, pool},
    vectors,
};

fn listener() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

fn profile(name: &str, algo: &str, port: u16) -> String {
    format!("[[profiles]]\nname = '{name}'\nalgo = '{algo}'\npools = [{{ url = '127.0.0.1:{port}', user = 'me' }}]\n")
}

fn port(listener: &TcpListener) -> u16 {
    listener.local_addr().unwrap().port()
}

fn start(config: &str) -> Farm {
    let home = Home::new();
    home.write("config.toml", config);
    Farm::start_in(home, "")
}

/// Plays a pool that gives the job with this number, in which every hash is a share, and a block if `bits` say so.
fn easy_pool(listener: &TcpListener, number: u32, bits: &str) -> Peer {
    let mut pool = pool(listener, 4);
    pool.send(&wire::notification("mining.set_difficulty", json!([1e-12])));
    pool.send(&notify(number, 0).replace("1b0404cb", bits));
    pool
}

/// Waits for the upstream's job with this number, and returns the params of a share on it.
fn share_on(rig: &mut Peer, number: u32) -> Value {
    let job =
        rig.next(|message| item(&message.params, 3).as_str().is_some_and(|end| end.ends_with(&wire::digits(number))));
    json!(["a", job.params[0], "0000", job.params[7], "00000000"])
}

#[test]
fn a_switch_keeps_the_rigs_and_sends_each_share_to_the_pool_that_gave_its_job() {
    let listeners = [listener(), listener()];
    let profiles = [("a", port(&listeners[0])), ("b", port(&listeners[1])), ("down", free_port())];
    let farm = start(&profiles.map(|(name, port)| profile(name, "x11", port)).concat());
    let mut first = easy_pool(&listeners[0], 1, "1b0404cb");
    farm.server.until(|snapshot| snapshot.job.is_some());
    let mut rig = farm.connect();
    assert_eq!(rig.log_in("a"), true);
    let old_share = share_on(&mut rig, 1);

    farm.server.command(Command::switch_all(2));
    farm.server.process.line_with("staying on \"a\": cannot switch to \"down\"");
    farm.server.command(Command::switch_all(1));
    farm.server.until(|snapshot| (snapshot.active, snapshot.switching_to) == (0, Some(1)));
    let mut second = easy_pool(&listeners[1], 2, "1b0404cb");
    let new_share = share_on(&mut rig, 2);
    for (share, pool) in [(old_share, &mut first), (new_share, &mut second)] {
        assert_eq!(rig.call("mining.submit", share), true);
        let id = pool.next_call("mining.submit").id;
        pool.send(&wire::answer(&id, true.into()));
    }
    let snapshot = farm.server.until(|snapshot| snapshot.shares.accepted == 2);
    let accepted: Vec<_> = snapshot.profiles.iter().map(|profile| profile.shares.accepted).collect();
    assert_eq!((snapshot.active, accepted), (1, vec![1, 1, 0]));
}

#[test]
fn a_switch_of_algorithm_sends_the_rigs_away_and_serves_those_of_the_new_one() {
    let farm = Farm::start("--practice -a x11");
    let old = farm.rig(Algo::X11, "old");
    old.until_a_share_from(0);
    farm.server.command(Command::switch_all(crate::miner::practice_profile(Algo::Sha256d)));
    old.process.line_with("it serves sha256d just now, not x11");
    let new = farm.rig(Algo::Sha256d, "new");
    assert_eq!(new.until_a_share_from(0).shares.rejected + old.snapshot().shares.rejected, 0);
}

#[test]
fn a_reload_brings_a_new_pool_and_the_schedules_wishes_and_a_bad_file_changes_nothing() {
    let listeners = [listener(), listener()];
    let farm = start(&profile("a", "x11", port(&listeners[0])));
    let _first = easy_pool(&listeners[0], 1, "1b0404cb");
    farm.server.until(|snapshot| snapshot.job.is_some());
    let mut rig = farm.connect();
    assert_eq!(rig.log_in("a"), true);
    let reload = |config: &str| {
        let before = farm.server.snapshot().reload.attempts;
        farm.home.write("config.toml", config);
        farm.server.command(Command::Reload);
        farm.server.until(|snapshot| snapshot.reload.attempts > before)
    };
    assert!(reload("nonsense").notice.unwrap().starts_with("not reloaded"));

    let moved = profile("a", "x11", port(&listeners[1]));
    farm.home.write("config.toml", &moved);
    farm.server.until(|snapshot| snapshot.reload.file_changed);
    assert!(!reload(&moved).reload.failed);
    let _second = easy_pool(&listeners[1], 2, "1b0404cb");
    share_on(&mut rig, 2);

    let reordered = reload(&(profile("b", "x11", port(&listeners[0])) + &moved));
    assert_eq!((reordered.active, reordered.switching_to), (1, None));

    let all_day = |action: &str| {
        let entry = |from, to| format!("[[schedule]]\nfrom = '{from}'\nto = '{to}'\n{action}\n");
        [moved.clone(), profile("b", "x11", port(&listeners[0])), entry("00:00", "12:00"), entry("12:00", "00:00")]
            .concat()
    };
    reload(&all_day("profile = 'b'"));
    let _third = easy_pool(&listeners[0], 3, "1b0404cb");
    share_on(&mut rig, 3);
    assert!(reload(&all_day("pause = true")).farm.unwrap().paused_by_schedule);
    assert_eq!(rig.farewell(), "the server is paused");
}

#[test]
fn a_rig_that_dies_has_an_offline_row_a_warning_and_a_metric() {
    let farm = Farm::start("--practice -a sha256d");
    let mut peers = ["attic", "garage", "twin", "twin"].map(|name| (name, farm.connect()));
    peers.iter_mut().for_each(|(name, peer)| assert_eq!(peer.log_in(name), true));
    let [_attic, garage, _twins @ ..] = peers;
    drop(garage);
    let snapshot =
        farm.server.until(|snapshot| rigs(snapshot).first().is_some_and(|rig| rig.standing == Standing::Offline));
    assert_eq!((rigs(&snapshot)[0].name.as_str(), rigs(&snapshot).len()), ("garage", 4));
    assert!(farm.server.process.line_with(" is offline: ").contains("Rig garage at 127.0.0.1"));
    let metrics = farm.server.request("GET /metrics", "");
    for line in [
        r#"miner_farm_rigs{standing="offline"} 1"#,
        r#"miner_farm_rig_up{rig="garage",address="127.0.0.1"} 0"#,
        r#"miner_farm_rig_up{rig="attic",address="127.0.0.1"} 1"#,
        r#"miner_farm_rig_shares_total{rig="attic",address="127.0.0.1",result="accepted"} 0"#,
    ] {
        assert!(metrics.contains(line), "no {line} in {metrics}");
    }
    assert_eq!(metrics.matches(r#"miner_farm_rig_up{rig="twin",address="127.0.0.1:"#).count(), 2);
}

#[test]
fn a_block_that_is_lost_on_its_way_to_the_pool_is_logged_and_counted() {
    let listener = listener();
    let farm = start(&profile("a", "x11", port(&listener)));
    let mut pool = easy_pool(&listener, 1, "2100ffff");
    farm.server.until(|snapshot| snapshot.job.is_some());
    let mut rig = farm.connect();
    assert_eq!(rig.log_in("a"), true);
    let block = share_on(&mut rig, 1);
    assert_eq!(rig.call("mining.submit", block), true);
    pool.next_call("mining.submit");
    drop(pool);
    farm.server.process.line_with("counts as lost: its connection was closed");
    farm.server.until(|snapshot| (snapshot.shares.lost, snapshot.shares.lost_blocks) == (1, 1));
}

#[test]
fn a_share_that_the_pool_calls_stale_is_logged_with_its_rig_and_the_pools_words() {
    let listener = listener();
    let farm = start(&profile("a", "x11", port(&listener)));
    let mut pool = easy_pool(&listener, 1, "1b0404cb");
    farm.server.until(|snapshot| snapshot.job.is_some());
    let mut rig = farm.connect();
    assert_eq!(rig.log_in("a"), true);
    let share = share_on(&mut rig, 1);
    assert_eq!(rig.call("mining.submit", share), true);
    let id = pool.next_call("mining.submit").id;
    pool.send(&wire::refuse(&id, 21, "Job not found"));
    farm.server.process.line_with("a share of rig a stale: Job not found");
}

#[test]
fn the_rate_at_the_pool_agrees_with_its_gap_and_its_verdict() {
    let listener = listener();
    let farm = start(&profile("a", "x11", port(&listener)));
    let mut pool = easy_pool(&listener, 1, "1b0404cb");
    let _rig = farm.rig(Algo::X11, "garage");
    let (accepted, claimed) = loop {
        for _ in 0..20 {
            let id = pool.next_call("mining.submit").id;
            pool.send(&wire::answer(&id, true.into()));
        }
        let trust = farm.server.snapshot().trust;
        if let Some(rates) = trust.accepted.zip(trust.reported) {
            break rates;
        }
    };
    assert!((accepted.hashrate.0 / claimed.0 - 1.0 - accepted.gap).abs() < 1e-6, "{accepted:?} of {claimed:?}");
    assert_ne!(Luck::of(&accepted), Luck::Above);
}

#[test]
fn a_farm_that_outgrows_dcrpools_request_limit_is_told_to_point_its_rigs_at_the_pool() {
    let listener = listener();
    let farm = start(&profile("a", "decred", port(&listener)));
    let mut pool = pool(&listener, 4);
    let header = vectors::bytes(&vectors::load("stratum")["getwork"][1]["result"]["data"]);
    let [version, parent, rest, bits, time] =
        [0..4, 4..36, 36..180, 116..120, 136..140].map(|at| hex::encode(&header[at]));
    pool.send(&wire::notification("mining.set_difficulty", json!([1e-12])));
    pool.send(&wire::notification("mining.notify", json!(["1", parent, rest, "", [], version, bits, time, true])));
    let _rig = farm.rig(Algo::Decred, "garage");
    // It takes every other share, so that the link stays.
    for is_taken in [false, true].into_iter().cycle() {
        let call = pool.next(|message| message.method.is_some());
        assert_ne!(call.method.as_deref(), Some("mining.suggest_difficulty"));
        pool.send(&if is_taken {
            wire::answer(&call.id, true.into())
        } else {
            wire::refuse(&call.id, 20, "client request limit reached")
        });
        if farm.server.process.output().contains("The farm finds") {
            break;
        }
    }
    let warning = farm.server.process.line_with("The farm finds");
    assert!(warning.ends_with("point the rigs at the pool directly") && !warning.contains("asking"), "{warning}");
}
