//! Ergo's dialect, played through a link.

use serde_json::{Value, json};

use super::stage::*;
use crate::{algo::Algo, config::Network, pool::LinkEvent, protocol::Outcome, vectors};

const BLOCK_NONCE: u64 = 0x421f_5cc7_dee7_c0b6;

/// Message number `index` of the exchange round mainnet block 1,821,899.
fn recorded(index: usize) -> Value {
    vectors::load("autolykos")["stratum"][index][1].take()
}

fn notify_with(index: usize, value: Value) -> Value {
    let mut params = recorded(5)["params"].take();
    params[index] = value;
    params
}

async fn logged_in() -> (Stage, Peer) {
    let mut stage = Stage::with(Algo::Autolykos2, vec![pool("a")], Network::default());
    let mut peer = stage.accept("a").await;
    peer.grant("mining.subscribe", recorded(1)["result"].take()).await;
    peer.grant("mining.authorize", true.into()).await;
    peer.send(recorded(4)).await;
    (stage, peer)
}

#[tokio::test(start_paused = true)]
async fn a_real_block_is_submitted_as_in_the_example() {
    let (mut stage, mut peer) = logged_in().await;
    peer.send(recorded(5)).await;
    let job = stage.job().await;
    let digest = share(&job, BLOCK_NONCE).digest;
    assert!(digest.to_string().starts_with("0000000000008067ae9f") && job.targets.met_by(&digest));
    // The pool's target is 0xffff * 2^208, and a hit must be below it.
    assert_eq!(target(&job).to_string(), format!("00000000fffe{}", "f".repeat(52)));

    stage.submit(&job, BLOCK_NONCE);
    let mut expected = recorded(6)["params"].take();
    expected[0] = "worker".into();
    assert_eq!(peer.grant("mining.submit", true.into()).await, expected);
    assert!(is_accepted(stage.outcome().await));
}

#[tokio::test(start_paused = true)]
async fn a_share_is_cut_by_the_extranonce_that_it_was_mined_under() {
    let (mut stage, mut peer) = logged_in().await;
    peer.send(recorded(5)).await;
    let old = stage.job().await;
    peer.call("mining.set_extranonce", json!(["abcdef", 5])).await;
    let mut params = notify_with(0, "next".into());
    params[8] = false.into();
    peer.call("mining.notify", params).await;
    assert_eq!(stage.job().await.nonces, 0xab_cdef << 40..0xab_cdf0 << 40);

    stage.submit(&old, BLOCK_NONCE);
    assert_eq!(peer.expect("mining.submit").await["params"][2], "5cc7dee7c0b6");
}

#[tokio::test(start_paused = true)]
async fn a_harder_target_for_the_same_job_holds_back_the_shares_that_miss_it() {
    let (mut stage, mut peer) = logged_in().await;
    peer.send(recorded(5)).await;
    let job = stage.job().await;
    peer.call("mining.notify", notify_with(6, "1000".into())).await;
    assert!(stage.job().await.has_same_headers(&job));
    stage.submit(&job, BLOCK_NONCE);
    assert_eq!(stage.outcome().await, Outcome::Stale(None));
}

#[tokio::test(start_paused = true)]
async fn a_bad_target_or_height_is_named_and_not_mined() {
    let too_wide = "115792089237316195423570985008687907853269984665640564039457584007913129639936";
    let not_decimal =
        ["", "-5", "1e60", "0xff", "1_000", too_wide].map(|text| (6, json!(text), "not a decimal number"));
    let others = [
        (6, json!("0"), "the target is zero"),
        (6, json!(1e60), "the target is missing or not a string"),
        (1, json!(4_294_967_296u64 + 1_821_899), "the height 4296789195 is absurd"),
        (1, json!(-1), "the height is missing or not a whole number"),
        (2, json!("abcd"), "the message has 2 bytes instead of 32"),
    ];
    for (index, value, words) in not_decimal.into_iter().chain(others) {
        let (mut stage, mut peer) = logged_in().await;
        peer.call("mining.notify", notify_with(index, value)).await;
        let events = stage.events().await;
        assert!(!events.iter().any(|event| matches!(event, LinkEvent::Job(_))), "{events:?}");
        assert_has(&stage.log(), words);
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_has_forgotten_the_subscription_is_connected_to_again() {
    let (mut stage, mut peer) = logged_in().await;
    peer.send(recorded(5)).await;
    let job = stage.job().await;
    stage.submit(&job, BLOCK_NONCE);
    let submit = peer.expect("mining.submit").await;
    peer.refuse(&submit, "didn't subscribe").await;
    stage.accept("a").await.expect("mining.subscribe").await;
}
