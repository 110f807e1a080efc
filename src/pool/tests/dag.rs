//! The three dialects of the algorithms that read a DAG, against their servers' own messages and habits.

use std::sync::Arc;

use serde_json::{Value, json};

use super::stage::*;
use crate::{
    algo::{Algo, Digest, Target},
    config::{DialectChoice, Network, Pool, Secret},
    pool::LinkCommand,
    protocol::{Job, Outcome, Share},
    vectors,
};

// From an exchange with foundation-stratum.
const RAVEN_HEADER: &str = "32caaabc08c46fdbcf532a713382a791c90cc2da732ef9be0cf04ed4a2e30938";
const RAVEN_MIX: &str = "bd2a7fb1668d0d8570b7b6f77a102e3905046d6efe5b0cea568984aa27dcd7ac";
const RAVEN_TARGET: &str = "05efeb1f00000000000000000000000000000000000000000000000000000000";

// Of Ethereum Classic's block 13,344,137.
const HEADER: &str = "27eaf677273c9147cd27b99c34b3783243255864a54b169af238750c39b3c167";
const SEED: &str = "c1d4286fb91397ce0b50153ac966bd69390e685f0b972f1ecd66fa8d793fad12";
const MIX: &str = "6dd0879bfe248c4ac73160a3d2554ce12431d2033b5f4464559368d855795df7";
const FINAL: &str = "000000000000ca4bd2875398d73ab24e8467d5986bfe85ec7fca1b860a540d14";
const NONCE: u64 = 0x9827_862e_22a9_2ff1;
/// As open-etc-pool writes it, without its leading zero bytes.
const SHORT_TARGET: &str = "0x0112e0be826d694b2e62d01511f12a6061fbaec8bc02357593e70e52ba";

fn stage(algo: Algo, dialect: Option<DialectChoice>) -> Stage {
    let pool = Pool { user: "ADDRESS.rig".into(), pass: Secret::new("x"), dialect, ..pool("a") };
    Stage::with(algo, vec![pool], Network::default())
}

fn prefixed(hex: &str) -> String {
    format!("0x{hex}")
}

fn seed_at(algo: &str, height: u64) -> Value {
    let file = vectors::load("dag");
    let is_wanted = |case: &&Value| case["algorithm"] == algo && case["height"] == height;
    file["sizes"].as_array().unwrap().iter().find(is_wanted).unwrap()["seed_hash"].clone()
}

/// Submits the real block's share, whose hash is known without its cache.
fn submit_the_block(stage: &Stage, job: &Arc<Job>) {
    let [bytes, mix] = [FINAL, MIX].map(|text| hex::decode_to_array(text).unwrap());
    let solved = [job.template.header(&[]), NONCE.to_be_bytes().into()].concat();
    let digest = Digest { mix: Some(mix), ..Digest::new(job.algo, bytes) };
    let share = Share { job: job.clone(), extranonce: Vec::new(), solved, digest, finder: 0, weight: 1.0 };
    stage.request(LinkCommand::Submit(share));
}

fn kawpow_job(id: &str, seed: &Value, height: Value) -> Value {
    json!([id, RAVEN_HEADER, seed, RAVEN_TARGET, false, height, "1b0404cb"])
}

async fn kawpow_pool(algo: Algo, prefix: &str) -> (Stage, Peer) {
    let mut stage = stage(algo, None);
    let mut peer = stage.accept("a").await;
    peer.grant("mining.subscribe", json!([null, prefix])).await;
    assert_eq!(peer.grant("mining.authorize", true.into()).await, json!(["ADDRESS.rig", "x"]));
    (stage, peer)
}

#[tokio::test(start_paused = true)]
async fn a_kawpow_share_is_what_foundation_stratum_accepted() {
    let (mut stage, mut peer) = kawpow_pool(Algo::KawPow, "66a3").await;
    peer.call("mining.notify", kawpow_job("2", &"00".repeat(32).into(), 511.into())).await;
    let job = stage.job().await;
    assert_eq!((job.nonces.clone(), job.block), (0x66a3 << 48..0x66a4 << 48, Target::from_bits(0x1b04_04cb)));
    stage.submit(&job, 0x66a3_0000_0000_0032);
    let expected = json!(["ADDRESS.rig", "2", "0x66a3000000000032", prefixed(RAVEN_HEADER), prefixed(RAVEN_MIX)]);
    assert_eq!(peer.grant("mining.submit", true.into()).await, expected);
    assert!(is_accepted(stage.outcome().await));
}

/// Miningcore sends a job straight after the subscription, and NiceHash lengthens the prefix.
#[tokio::test(start_paused = true)]
async fn an_early_job_is_kept_and_a_new_prefix_holds_from_the_next() {
    let mut stage = stage(Algo::FiroPow, None);
    let mut peer = stage.accept("a").await;
    peer.grant("mining.subscribe", json!([["mining.notify", "1"], "0xabc"])).await;
    peer.call("mining.set_target", json!(["ff".repeat(32)])).await;
    peer.call("mining.notify", kawpow_job("1", &seed_at("firopow", 1_440_000), 1_440_000.into())).await;
    peer.grant("mining.authorize", true.into()).await;
    let job = stage.job().await;
    assert_eq!((job.nonces.clone(), target(&job).to_string()), (0xabc << 52..0xabd << 52, RAVEN_TARGET.into()));
    assert_eq!((job.epoch.id.number, job.work(&[]).setup.program), (650, 1_440_000));

    peer.call("mining.set_extranonce", json!(["11223344"])).await;
    stage.assert_quiet().await;
    peer.call("mining.notify", kawpow_job("2", &"00".repeat(32).into(), 5.into())).await;
    let job = stage.job().await;
    assert_eq!((job.nonces.clone(), job.epoch.id.number), (0x1122_3344 << 32..0x1122_3345 << 32, 0));
}

#[tokio::test(start_paused = true)]
async fn a_job_with_an_unknown_seed_or_an_absurd_height_is_ignored_with_the_cause() {
    let zeros = Value::from("00".repeat(32));
    for (seed, height, cause) in [
        ("07".repeat(32).into(), json!(1), "the seed hash 0707070707070707... is of no epoch"),
        (zeros.clone(), json!(4_000_000_000_u64), "height 4000000000 is too great"),
        (zeros.clone(), json!(-1), "the height is missing or not a number"),
    ] {
        let (mut stage, mut peer) = kawpow_pool(Algo::KawPow, "").await;
        peer.call("mining.notify", kawpow_job("1", &seed, height)).await;
        peer.call("mining.notify", kawpow_job("2", &zeros, 1.into())).await;
        assert_eq!(stage.job().await.id, "2");
        assert_has(&stage.log(), &format!("ignored a job in which {cause}"));
    }
}

async fn ethereum_stratum_pool(algo: Algo, prefix: &str) -> (Stage, Peer) {
    let mut stage = stage(algo, None);
    let mut peer = stage.accept("a").await;
    let result = json!([["mining.notify", "ae68", "EthereumStratum/1.0.0"], prefix]);
    assert_eq!(peer.grant("mining.subscribe", result).await[1], "EthereumStratum/1.0.0");
    peer.grant("mining.authorize", true.into()).await;
    (stage, peer)
}

#[tokio::test(start_paused = true)]
async fn an_ethereum_stratum_share_has_only_the_digits_after_the_prefix() {
    for (prefix, rest) in [("9827", "862e22a92ff1"), ("982", "7862e22a92ff1"), ("", "9827862e22a92ff1")] {
        let (mut stage, mut peer) = ethereum_stratum_pool(Algo::Etchash, prefix).await;
        peer.set_difficulty(0.5).await;
        peer.call("mining.notify", json!(["bf04", SEED, HEADER, true])).await;
        let job = stage.job().await;
        assert_eq!((target(&job), job.epoch.id.number), (at_difficulty(0.5), 222));
        assert!(job.nonces.contains(&NONCE.into()));
        submit_the_block(&stage, &job);
        assert_eq!(peer.grant("mining.submit", true.into()).await, json!(["ADDRESS.rig", "bf04", rest]));
        assert!(is_accepted(stage.outcome().await));
    }
}

#[tokio::test(start_paused = true)]
async fn a_mix_up_of_ethash_and_etchash_is_named() {
    let (mut stage, mut peer) = ethereum_stratum_pool(Algo::Etchash, "98").await;
    peer.call("mining.notify", json!(["1", seed_at("ethash", 30_000), HEADER, true])).await;
    peer.call("mining.notify", json!(["2", SEED, HEADER, true])).await;
    stage.job().await;
    assert_has(&stage.log(), "the seed hash is one that etchash skips; try -a ethash");

    let (mut stage, mut peer) = ethereum_stratum_pool(Algo::Ethash, "98").await;
    peer.call("mining.notify", json!(["1", SEED, HEADER, true])).await;
    let job = stage.job().await;
    submit_the_block(&stage, &job);
    let submit = peer.expect("mining.submit").await;
    peer.refuse(&submit, "low difficulty share").await;
    assert!(matches!(stage.outcome().await, Outcome::Rejected(_)));
    assert_has(&stage.log(), "may need -a etchash");
}

fn work(header: &str) -> Value {
    json!([prefixed(header), prefixed(SEED), SHORT_TARGET])
}

/// Takes an eth-proxy connection as far as its first job.
async fn eth_proxy_job(stage: &mut Stage) -> (Peer, Arc<Job>) {
    let mut peer = stage.accept("a").await;
    let login = peer.expect("eth_submitLogin").await;
    assert_eq!((&login["params"], &login["worker"]), (&json!(["ADDRESS", "x"]), &json!("rig")));
    peer.answer(&login, true.into()).await;
    peer.grant("eth_getWork", work(HEADER)).await;
    (peer, stage.job().await)
}

#[tokio::test(start_paused = true)]
async fn eth_proxy_is_tried_after_an_error_a_hang_up_silence_or_another_stratum() {
    for habit in ["error", "hang up", "silence", "plain stratum"] {
        let mut stage = stage(Algo::Etchash, None);
        let mut first = Some(stage.accept("a").await);
        let peer = first.as_mut().unwrap();
        let subscribe = peer.expect("mining.subscribe").await;
        match habit {
            "error" => peer.refuse(&subscribe, "Method not found").await,
            "hang up" => first = None,
            "plain stratum" => peer.answer(&subscribe, json!([null, "aabb", 4])).await,
            _ => {}
        }
        let (_, job) = eth_proxy_job(&mut stage).await;
        assert_eq!(target(&job).to_string(), format!("{:0>64}", &SHORT_TARGET[2..]), "{habit}");
        drop(first);
    }
}

#[tokio::test(start_paused = true)]
async fn work_pushed_under_a_shares_id_is_a_job_and_settles_nothing() {
    let mut stage = stage(Algo::Etchash, Some(DialectChoice::EthProxy));
    let (mut peer, job) = eth_proxy_job(&mut stage).await;
    submit_the_block(&stage, &job);
    let submit = peer.expect("eth_submitWork").await;
    assert_eq!(submit["params"], json!(["0x9827862e22a92ff1", prefixed(HEADER), prefixed(MIX)]));

    peer.answer(&submit, work(RAVEN_HEADER)).await;
    let next = stage.job().await;
    // A bare `false` means stale for an earlier header, and a refusal for the latest.
    peer.answer(&submit, false.into()).await;
    assert_eq!(stage.outcome().await, Outcome::Stale(Some("no reason given".into())));
    submit_the_block(&stage, &next);
    peer.grant("eth_submitWork", false.into()).await;
    assert!(matches!(stage.outcome().await, Outcome::Rejected(_)));
    // Pools take shares on earlier headers for a while.
    submit_the_block(&stage, &job);
    peer.grant("eth_submitWork", true.into()).await;
    assert!(is_accepted(stage.outcome().await));
}

#[tokio::test(start_paused = true)]
async fn zanos_node_is_asked_until_it_has_work_and_its_jobs_need_a_height() {
    let mut stage = stage(Algo::ProgPowZ, None);
    let mut peer = stage.accept("a").await;
    peer.grant("eth_submitLogin", true.into()).await;
    peer.grant("eth_getWork", json!([])).await;
    let seed = seed_at("progpowz", 4_020_000);
    peer.grant("eth_getWork", json!([HEADER, seed, SHORT_TARGET])).await;
    peer.send(json!({ "jsonrpc": "2.0", "result": [HEADER, seed, SHORT_TARGET, "0x00000000003d5720"] })).await;
    let job = stage.job().await;
    assert_eq!((job.height, job.epoch.id.number), (Some(4_020_000), 134));
    assert_has(&stage.log(), "ignored a job in which the height is missing");
}
