//! `hashdeck serve` and the practice pool, through the built binary.

use std::net::TcpListener;

use hashdeck::{
    algo::{Algo, Hashrate},
    protocol::{stratum::audit, wire},
    view::{feed::Command, snapshot::Standing},
};
use serde_json::json;
use tokio::runtime::Runtime;

use crate::{
    farm::{Farm, PASSWORD, rigs},
    harness::{Home, poll, run},
    miner::Miner,
    mock_node::{MockNode, willing},
    mock_pool::{notify, pool},
    vectors,
};

#[test]
fn a_rig_proves_its_rate_and_passes_an_audit_in_every_dialect() {
    for algo in [
        Algo::Sha256d,
        Algo::X16rt,
        Algo::Decred,
        Algo::DecredBlake256,
        Algo::TrueHash,
        Algo::Quantus,
        Algo::Autolykos2,
    ] {
        let farm = Farm::start(&format!("--practice -a {algo}"));
        let _rig = farm.rig(algo, "garage");
        let rig = farm.until_rigs(1, |rig| rig.audits_passed + rig.audits_failed > 0 && rig.proven.is_some()).remove(0);
        assert_eq!((rig.standing, rig.audits_failed, rig.shares.rejected), (Standing::Good, 0, 0), "{algo}: {rig:?}");
        assert!(rig.claimed.is_some() && rig.name.starts_with("garage"));
        assert!(!farm.server.process.output().contains(PASSWORD));
    }
}

#[test]
fn a_rigs_block_reaches_the_node() {
    let mut template = vectors::load("stratum")["getblocktemplate"][0]["template"].take();
    template["bits"] = "1f00ffff".into();
    let runtime = Runtime::new().unwrap();
    let node = runtime.block_on(MockNode::start(move |call| willing(call, &template)));
    let farm = Farm::start(&format!("-a sha256d -o http://{} -u me -p secret --payout 51", node.address));
    let _rig = farm.rig(Algo::Sha256d, "garage");
    farm.server.process.line_with("BLOCK FOUND by rig garage");

    let block: bitcoin::Block =
        bitcoin::consensus::deserialize(&vectors::bytes(&node.calls("submitblock")[0].params[0])).unwrap();
    assert!(block.check_merkle_root() && block.header.validate_pow(block.header.target()).is_ok());
}

#[test]
fn a_burst_of_stale_answers_does_not_cost_the_farm_its_only_pool() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let farm = Farm::start(&format!("-a x11 -o {} -u me", listener.local_addr().unwrap()));
    let mut pool = pool(&listener, 4);
    pool.send(&(wire::notification("mining.set_difficulty", json!([1e-12])) + &notify(1, 0)));
    let _rig = farm.rig(Algo::X11, "garage");
    for share in 0..110 {
        let id = pool.next_call("mining.submit").id;
        pool.send(&if share < 100 { wire::answer(&id, true.into()) } else { wire::refuse(&id, 21, "stale") });
    }
    pool.send(&notify(2, 0));
    loop {
        let submit = pool.next_call("mining.submit");
        if submit.params[1] == wire::digits(2) {
            break;
        }
        pool.send(&wire::answer(&submit.id, true.into()));
    }
}

#[test]
fn a_rig_that_fails_an_audit_heads_the_list_and_is_kept_out() {
    let farm = Farm::start("--practice -a sha256d");
    let (mut good, mut bad) = (farm.connect(), farm.connect());
    assert_eq!([good.log_in("good"), bad.log_in("bad")], [true, true]);
    bad.next_call(audit::HELLO);
    bad.send(&audit::hashrate(Hashrate(1e6)));
    let question = bad.next_call(audit::AUDIT);
    bad.send(&audit::metahash(question.numeric_id().unwrap(), &[0; 32]));
    assert!(bad.farewell().as_str().unwrap().starts_with("this rig is quarantined for 10 min"));

    assert!(farm.connect().log_in("bad").as_str().unwrap().starts_with("this rig failed an audit"));
    let snapshot = farm.server.until(|snapshot| rigs(snapshot).iter().any(|rig| rig.audits_failed == 1));
    assert!(matches!(rigs(&snapshot), [first, _] if first.standing == Standing::Quarantined));
}

#[cfg(target_os = "linux")]
#[test]
fn a_card_passes_an_audit_with_its_mining_kernel() {
    let (farm, cards) = (Farm::start("--practice -a sha256d"), crate::standin::StandIn::with_cards(1));
    let _rig = Miner::start(&mut cards.hashdeck(&farm.rig_flags(Algo::Sha256d, "garage")));
    assert_eq!(farm.until_rigs(1, |rig| rig.audits_passed + rig.audits_failed > 0)[0].audits_failed, 0);
}

#[test]
fn peers_that_break_the_limits_are_told_why_and_others_are_served() {
    let farm = Farm::start("--practice -a sha256d");
    let (silent, ping) = (farm.connect(), wire::call(1, "mining.ping", json!([])));
    let cases = [
        ("x".repeat(100_000), "a line is longer than 4096 bytes"),
        ("\n".repeat(100_000), "a line is longer than 4096 bytes"),
        ("GET / HTTP/1.1\r\n".into(), "the line is not a JSON object; this port speaks Stratum"),
        (ping.repeat(2000), "too many requests: the limit is 20 a second, good shares aside"),
    ];
    for (sent, reason) in cases {
        let mut peer = farm.connect();
        peer.send(&sent);
        assert_eq!(farm.connect().log_in("good"), true);
        assert_eq!(peer.farewell(), reason);
    }
    assert_eq!(farm.connect().call("mining.authorize", json!(["a", "guess"])), "wrong rig password");
    assert_eq!(silent.farewell(), "no login within 10 s");
}

#[test]
fn a_pause_sends_rigs_away_until_it_ends_and_a_stop_is_clean() {
    let mut farm = Farm::start("--practice -a sha256d");
    let mut rig = farm.connect();
    assert_eq!(rig.log_in("a"), true);
    farm.server.command(Command::Pause { device: None });
    assert_eq!([rig.farewell(), farm.connect().log_in("a")], ["the server is paused"; 2]);
    farm.server.until(|snapshot| snapshot.paused);
    farm.server.command(Command::Resume { device: None });
    farm.server.until(|snapshot| !snapshot.paused);
    assert_eq!(farm.connect().log_in("a"), true);
    farm.server.process.signal("TERM");
    assert!(farm.server.process.wait().success());
}

#[test]
fn a_rig_that_stops_reading_is_dropped_while_another_gets_every_job() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let farm = Farm::start(&format!("-a x11 -o {} -u me", listener.local_addr().unwrap()));
    let mut pool = pool(&listener, 4);
    pool.send(&notify(0, 0));
    let (mut deaf, mut reading) = (farm.connect(), farm.connect());
    assert_eq!([deaf.log_in("deaf"), reading.log_in("reading")], [true, true]);
    let mut numbers = 1..;
    // Jobs large enough to fill the sockets' buffers soon.
    let dropped = poll(|| {
        let number = numbers.next()?;
        pool.send(&notify(number, 50_000));
        reading.next(|message| wire::item(&message.params, 3) == &wire::digits(number));
        farm.server.process.output().contains("left: it stopped reading").then_some(())
    });
    assert!(dropped.is_some());
    farm.until_rigs(2, |rig| (rig.standing == Standing::Offline) == (rig.name == "deaf"));
}

#[test]
fn rigs_are_sent_away_while_the_upstream_stays_down_and_served_once_it_is_back() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let farm = Farm::start(&format!("-a x11 -o {} -u me", listener.local_addr().unwrap()));
    let mut first = pool(&listener, 4);
    first.send(&notify(0, 0));
    let mut rig = farm.connect();
    assert_eq!(rig.log_in("a"), true);
    drop(first);
    assert_eq!([rig.farewell(), farm.connect().log_in("a")], ["the server's upstream is down"; 2]);

    // Attempts that the server has given up on may be waiting to be accepted.
    listener.set_nonblocking(true).unwrap();
    while listener.accept().is_ok() {}
    let mut second = pool(&listener, 4);
    second.send(&notify(1, 0));
    farm.server.until(|snapshot| snapshot.job.is_some());
    assert_eq!(farm.connect().log_in("a"), true);
}

#[test]
fn a_pool_that_cannot_be_split_gives_way_to_the_next() {
    let (home, listeners) = (Home::new(), [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
    let pools = listeners.each_ref().map(|at| format!("{{ url = '{}', user = 'me' }}", at.local_addr().unwrap()));
    home.write("config.toml", format!("[[profiles]]\nname = 'a'\nalgo = 'x11'\npools = [{}]", pools.join(", ")));
    let farm = Farm::start_in(home, "");
    let _pools = [(0, 1), (1, 4)].map(|(index, extranonce_bytes)| {
        let mut pool = pool(&listeners[index], extranonce_bytes);
        pool.send(&notify(0, 0));
        pool
    });
    farm.server.process.line_with("This pool cannot be shared among rigs");
    farm.server.until(|snapshot| snapshot.job.is_some());
    assert_eq!(farm.connect().log_in("a"), true);
}

#[test]
fn an_upstream_that_cannot_be_split_is_refused_with_the_reason() {
    let (home, listener) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let refusal = |algo: &str| {
        let upstream = format!("-a {algo} -o {} -u me", listener.local_addr().unwrap());
        let ended = run(&mut home.hashdeck(&format!("serve --listen 127.0.0.1:0 -b 0 --http 0 {upstream}")));
        assert!(ended.status == Some(1) && ended.stderr.contains("point the rigs at it directly"), "{ended:?}");
        ended.stderr
    };
    assert!(refusal("truehash").contains("has no extranonce") && refusal("decred-blake256").contains("yiimp"));
    std::thread::scope(|scope| {
        let refused = scope.spawn(|| refusal("x11"));
        let mut pool = pool(&listener, 1);
        pool.send(&notify(0, 0));
        assert!(refused.join().unwrap().contains("it leaves 1 of the 2 or more bytes"));
    });
}

#[test]
fn a_port_in_use_is_refused_with_the_remedy() {
    let (home, taken) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let ended =
        run(&mut home.hashdeck(&format!("serve --practice --listen {} -b 0 --http 0", taken.local_addr().unwrap())));
    assert!(ended.status == Some(1) && ended.stderr.contains("choose another address with --listen"), "{ended:?}");
}
