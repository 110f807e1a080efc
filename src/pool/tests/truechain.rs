//! TrueChain's dialect, against the messages of its own pool.

use std::sync::Arc;

use serde_json::{Value, json};

use super::stage::*;
use crate::{
    algo::{Algo, Hashrate, Targets, truehash::SEEDS},
    config::{Network, Pool, Secret},
    pool::LinkCommand,
    protocol::{Job, Outcome},
    vectors,
};

const ADDRESS: &str = "0xb85150eb365e7df0941f0cf08235f987ba91506a";
const HEADER: &str = "0x1864e9a0683ba68db5ec5c6cf13bf394e446bbe7823bca360a1fc5240f69f713";
const EPOCH_0: &str = "0x58bc067579760d307143ec1cd416eb3814110d29bf21aba0cd18586e2f038791";
/// The table of [`seeds`].
const UPDATED: &str = "0x11d4e95dbbebdb7a1a29fe9ebdfa02182aa81d3a1eb8819073c1d3b285d17cdd";
/// The id of no table.
const UNKNOWN: &str = "0x7777777777777777777777777777777777777777777777777777777777777777";
const TARGETS: &str = "0x000000200000000000000000000000000000ffffffffffffffffffffffffffff";
const FRUIT_NONCE: u64 = 0xf1c0;

fn seeds(count: usize) -> Value {
    vectors::truehash_seeds()[..count].iter().map(|seed| format!("0x{}", hex::encode(seed))).collect()
}

async fn reply(peer: &mut Peer, method: &str, result: Value) -> Value {
    let request = peer.expect(method).await;
    peer.send(json!({ "id": request["id"], "jsonrpc": "2.0", "method": method, "result": result })).await;
    request
}

async fn notify(peer: &mut Peer, params: Value) {
    peer.send(json!({ "id": 0, "jsonrpc": "2.0", "method": "etrue_notify", "params": params })).await;
}

async fn mining() -> (Stage, Peer, Arc<Job>) {
    let pool = Pool { user: format!("{ADDRESS}.rig1"), pass: Secret::new("x"), ..pool("a") };
    let mut stage = Stage::with(Algo::TrueHash, vec![pool], Network::default());
    let mut peer = stage.accept("a").await;
    let login = reply(&mut peer, "etrue_submitLogin", true.into()).await;
    let expected =
        json!({ "id": 1, "jsonrpc": "2.0", "method": "etrue_submitLogin", "params": [ADDRESS], "worker": "rig1" });
    assert_eq!(login, expected);
    reply(&mut peer, "etrue_getWork", json!([HEADER, EPOCH_0, TARGETS])).await;
    let job = stage.job().await;
    (stage, peer, job)
}

#[tokio::test(start_paused = true)]
async fn the_known_fruit_is_submitted_with_its_nonce_header_and_digest() {
    let (mut stage, mut peer, job) = mining().await;
    assert_eq!(job.targets, Targets::block_and_fruit(1 << 101, u128::MAX >> 16));
    stage.submit(&job, FRUIT_NONCE);
    let submit = reply(&mut peer, "etrue_submitWork", true.into()).await;
    let digest = "0x2717ad7cff8c069d44f522b3c52eed9100006d1eb214c1170fe957975e30afea";
    assert_eq!(
        (&submit["params"], &submit["worker"]),
        (&json!(["0x000000000000f1c0", HEADER, digest]), &json!("rig1"))
    );
    assert!(is_accepted(stage.outcome().await));
    let shares = stage.status().await.pools[0].shares;
    assert_eq!((shares.fruits, shares.blocks), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn mining_goes_on_through_a_change_of_table() {
    let (mut stage, mut peer, old_job) = mining().await;
    let file = vectors::load("truehash");
    let known = file["vectors"].as_array().unwrap().iter().find(|vector| vector["table"] == "updated_a").unwrap();
    let work = json!([format!("0x{}", known["header"].as_str().unwrap()), UPDATED, format!("0x{}", "f".repeat(64))]);
    // A table is built once in a process, and another test may have built this one: so first ask for none.
    notify(&mut peer, json!([HEADER, UNKNOWN, TARGETS])).await;
    assert_has(&stage.no_job().await, "seeds");
    stage.submit(&old_job, FRUIT_NONCE);
    assert_eq!(stage.outcome().await, Outcome::Stale(None));
    let request = peer.expect("etrue_seedhash").await;
    assert_eq!(request["params"], json!([UNKNOWN]));
    notify(&mut peer, work.clone()).await;
    peer.answer(&request, json!([seeds(SEEDS), UPDATED])).await;

    let job = stage.job().await;
    stage.events().await;
    stage.submit(&job, u64::from_str_radix(known["nonce"].as_str().unwrap(), 16).unwrap());
    let submit = reply(&mut peer, "etrue_submitWork", true.into()).await;
    assert_eq!(submit["params"][2], format!("0x{}", known["digest"].as_str().unwrap()));
    stage.outcome().await;

    for work in [json!([HEADER, EPOCH_0, TARGETS]), work] {
        notify(&mut peer, work.clone()).await;
        assert_eq!(hex::encode_prefixed(stage.job().await.epoch.id.seed), work[1]);
    }
    peer.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn wrong_short_or_missing_seeds_give_a_clear_message_and_no_job() {
    let mut garbled = seeds(SEEDS);
    garbled[5] = "0x1234".into();
    let replies = [
        (json!({ "result": [seeds(SEEDS), UNKNOWN] }), "do not make the job's TrueHash table 7777777777777777"),
        (json!({ "result": [seeds(100), UNKNOWN] }), "there are 100 seeds instead of 10240"),
        (json!({ "result": [garbled, UNKNOWN] }), "a seed has 2 bytes instead of 16"),
        (json!({ "result": [null, UNKNOWN] }), "the list of seeds is missing"),
        (
            json!({ "result": null, "error": { "code": 0, "message": "no dataset" } }),
            "no usable seeds for its TrueHash table (no dataset)",
        ),
        (json!({}), "no work in 30 s: waiting for the seeds"),
    ];
    for (mut reply, message) in replies {
        let (mut stage, mut peer, _) = mining().await;
        notify(&mut peer, json!([HEADER, UNKNOWN, TARGETS])).await;
        stage.no_job().await;
        reply["id"] = peer.expect("etrue_seedhash").await["id"].clone();
        peer.send(reply).await;
        assert_has(&stage.no_job().await, message);
        assert_eq!(peer.read().await, None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_half_length_target_is_refused_and_ends_the_job_before_it() {
    let (mut stage, mut peer, job) = mining().await;
    notify(&mut peer, json!([UNKNOWN, EPOCH_0, &TARGETS[..34]])).await;
    assert_has(&stage.no_job().await, "the pool left out the fruit target");
    stage.submit(&job, FRUIT_NONCE);
    assert_eq!(stage.outcome().await, Outcome::Stale(None));
    peer.send(json!({ "id": 0, "method": "etrue_notify", "result": [HEADER, EPOCH_0, TARGETS] })).await;
    assert_eq!(stage.job().await.template, job.template);
}

#[tokio::test(start_paused = true)]
async fn a_bare_false_is_stale_only_after_the_header_has_changed() {
    let (mut stage, mut peer, job) = mining().await;
    stage.submit(&job, FRUIT_NONCE);
    reply(&mut peer, "etrue_submitWork", false.into()).await;
    assert_eq!(stage.outcome().await, Outcome::Rejected("no reason given".into()));
    stage.submit(&job, FRUIT_NONCE);
    let submit = peer.expect("etrue_submitWork").await;
    notify(&mut peer, json!([UNKNOWN, EPOCH_0, TARGETS])).await;
    peer.answer(&submit, false.into()).await;
    assert!(stage.job().await.clean);
    assert_eq!(stage.outcome().await, Outcome::Stale(Some("no reason given".into())));
}

#[tokio::test(start_paused = true)]
async fn the_rate_and_the_version_are_given_only_when_asked_and_name_their_method() {
    let (stage, mut peer, _) = mining().await;
    stage.request(LinkCommand::Hashrate(Hashrate(125e6)));
    peer.assert_silent().await;
    peer.send(json!({ "id": 6, "jsonrpc": "2.0", "method": "etrue_get_hashrate" })).await;
    let expected = json!({ "id": 6, "jsonrpc": "2.0", "method": "etrue_get_hashrate", "result": "125000.00" });
    assert_eq!(peer.read().await.unwrap(), expected);
    peer.send(json!({ "id": 5, "method": "etrue_get_version" })).await;
    assert_eq!(peer.read().await.unwrap()["result"], concat!("hashdeck/", env!("CARGO_PKG_VERSION")));
}
