//! What a miner says that its pool credits, through the built binary on the CPU.

use std::net::TcpListener;

use hashdeck::protocol::wire;
use serde_json::json;

use crate::{
    harness::{Home, poll},
    miner::Miner,
    mock_pool::{notify, pool},
};

#[test]
fn a_difficulty_that_is_far_too_low_shows_what_the_share_cap_costs_until_it_rises() {
    let (home, listener) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let miner = Miner::start(&mut home.hashdeck(&format!("-a x11 -o {} -u me -d cpu", listener.local_addr().unwrap())));
    let mut pool = pool(&listener, 4);
    let set_difficulty = |difficulty: f64| wire::notification("mining.set_difficulty", json!([difficulty]));
    // Every hash is a share, so each that is accepted is worth one.
    pool.send(&(set_difficulty(1e-12) + &notify(0, 0)));
    while !miner.process.output().contains("at the pool") {
        let submit = pool.next_call("mining.submit");
        // A pool that is always behind with one answer is not sent more.
        if submit.numeric_id().unwrap() % 200 != 3 {
            pool.send(&wire::answer(&submit.id, true.into()));
        }
    }
    let snapshot = miner.snapshot();
    let [credited, reported] = [snapshot.trust.accepted.unwrap().hashrate, snapshot.trust.reported.unwrap()];
    assert!(credited.0 < 250.0 && credited.0 < reported.0 / 2.0, "{snapshot:#?}");
    let output = miner.process.output();
    assert!(output.contains(", local difficulty ") && output.contains(": share cap)"), "{output}");
    assert_eq!(output.matches("% of the hashing earns nothing").count(), 1, "{output}");

    pool.send(&(set_difficulty(1.0) + &notify(1, 0)));
    miner.until(|snapshot| snapshot.trust.accepted.is_some_and(|estimate| estimate.gap > -0.5));
}

#[test]
fn a_share_that_the_pool_calls_stale_is_counted_and_named_in_the_pools_words() {
    const WORDS: &str = "Job not found (=stale)";
    let (home, listener) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let miner = Miner::start(&mut home.hashdeck(&format!("-a x11 -o {} -u me -d cpu", listener.local_addr().unwrap())));
    let mut pool = pool(&listener, 4);
    pool.send(&(wire::notification("mining.set_difficulty", json!([1e-12])) + &notify(0, 0)));
    let [stale, good] = [(); 2].map(|()| pool.next_call("mining.submit").id);
    pool.send(&(wire::refuse(&stale, 21, WORDS) + &wire::answer(&good, true.into())));
    let accepted = miner.process.line_with("accepted: ");
    assert!(!accepted.contains(" 1/1 "), "{}", miner.process.output());
    miner.process.line_with(&format!("stale: a share from CPU: {WORDS}"));
    miner.until(|snapshot| snapshot.link.pools[0].reasons.contains(&(WORDS.into(), 1)));
}

#[test]
fn a_pool_that_keeps_its_difficulty_low_is_asked_for_more_and_then_sent_more() {
    let (home, listener) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let flags = format!("-a sha256d -o {} -u me -d cpu", listener.local_addr().unwrap());
    let miner = Miner::start(&mut home.hashdeck(&flags));
    let mut pool = pool(&listener, 4);
    pool.send(&(wire::notification("mining.set_difficulty", json!([1e-12])) + &notify(0, 0)));
    let mut was_asked = false;
    // The limit doubles only while most of it is used.
    let raised = poll(|| {
        for _ in 0..100 {
            let call = pool.next(|message| message.method.is_some());
            was_asked |= call.method.as_deref() == Some("mining.suggest_difficulty");
            pool.send(&wire::answer(&call.id, true.into()));
        }
        miner.snapshot().link.max_shares_per_second.filter(|limit| *limit >= 800.0)
    });
    assert!(raised.is_some() && was_asked, "{}", miner.process.output());
}
