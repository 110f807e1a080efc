//! Ravencoin's and Firo's `pprpcsb`, and Ethereum Classic's `eth_getWork`, on real blocks.

use super::*;
use crate::algo::{Digest, dag::Params};

const SEED_444: &str = "0xc1d4286fb91397ce0b50153ac966bd69390e685f0b972f1ecd66fa8d793fad12";

fn real_block(height: u64) -> Value {
    vectors::load("dag")["blocks"].as_array().unwrap().iter().find(|block| block["height"] == height).unwrap().clone()
}

/// The block's own share, whose hash is known without its cache.
fn winner(job: &Arc<Job>, block: &Value) -> Share {
    let [bytes, mix] = ["final", "mix"].map(|key| vectors::bytes(&block[key]).try_into().unwrap());
    let solved = [job.template.header(&[]), vectors::bytes(&block["nonce"])].concat();
    let digest = Digest { mix: Some(mix), ..Digest::new(job.algo, bytes) };
    Share { job: job.clone(), extranonce: Vec::new(), solved, digest, finder: 0, weight: 1.0 }
}

async fn answering(ask: &'static str, work: Value, verdict: Value) -> MockNode {
    MockNode::start(move |call| Reply::Result(if call.method == ask { &work } else { &verdict }.clone())).await
}

fn template_of(block: &Value) -> Value {
    json!({
        "pprpcheader": block["header_hash"], "pprpcepoch": 600, "height": block["height"], "target": block["target"],
        "previousblockhash": "11".repeat(32), "transactions": [],
    })
}

#[tokio::test]
async fn a_block_goes_to_ravencoin_and_to_firo_as_each_wants_it() {
    let block = real_block(4_500_000);
    for (algo, payout, verdict, answer) in [
        (Algo::KawPow, None, json!(true), Answer::Accepted),
        (Algo::KawPow, None, json!("inconclusive"), Answer::Stale(Some("inconclusive".into()))),
        (Algo::FiroPow, Some("aFiroAddress"), Value::Null, Answer::Accepted),
        (Algo::FiroPow, Some("aFiroAddress"), json!("high-hash"), Answer::Rejected("high-hash".into())),
    ] {
        let mut template = template_of(&block);
        let height = 600 * Params::of(algo).unwrap().blocks_per_epoch;
        template["height"] = height.into();
        let node = answering("getblocktemplate", template, verdict).await;
        let mut solo = Solo::new(algo, &node);
        solo.pool.payout = payout.map(String::from);
        let mut mining = solo.mine();
        let job = mining.job().await;
        assert_eq!((job.epoch.id.number, job.height), (600, Some(height)));
        assert_eq!(node.calls("getblocktemplate")[0].params[1], json!(payout));
        assert!(winner(&job, &block).solves_block());
        assert_eq!(mining.submit(winner(&job, &block)).await, answer);
        assert_eq!(node.calls("pprpcsb")[0].params, json!([block["header_hash"], block["mix"], block["nonce"]]));
    }
}

#[tokio::test]
async fn a_ravencoin_node_without_a_mining_address_is_told_what_it_lacks() {
    let mut template = template_of(&real_block(4_500_000));
    template["pprpcheader"].take();
    let node = answering("getblocktemplate", template, Value::Null).await;
    Solo::new(Algo::KawPow, &node).mine().fails(Retry::Slowly, "-miningaddress").await;
}

#[tokio::test]
async fn ethereum_classic_gets_its_block() {
    let block = real_block(13_344_137);
    let [header, nonce, mix] = ["header_hash", "nonce", "mix"].map(|key| format!("0x{}", block[key].as_str().unwrap()));
    let work = json!([header, SEED_444, format!("0x000000000001{}", "0".repeat(52)), "0xcb9d89"]);
    let node = answering("eth_getWork", work, true.into()).await;
    let solo = Solo::new(Algo::Etchash, &node);
    let mut mining = solo.mine();
    let job = mining.job().await;
    assert_eq!((job.epoch.id.number, job.height), (222, Some(13_344_137)));
    assert_eq!(mining.submit(winner(&job, &block)).await, Answer::Accepted);
    assert_eq!(node.calls("eth_submitWork")[0].params, json!([nonce, header, mix]));
}

/// At block 13,350,000 ethash would have taken the next seed.
#[tokio::test]
async fn ethash_on_an_etchash_node_is_named_before_any_block_is_lost() {
    let node = answering("eth_getWork", json!([SEED_444, SEED_444, "0x01", "0xcbb470"]), Value::Null).await;
    Solo::new(Algo::Ethash, &node).mine().fails(Retry::Slowly, "try -a etchash").await;
}

#[tokio::test]
async fn the_wrong_relative_of_kawpow_is_named_before_any_block_is_lost() {
    for (algo, height, advice) in
        [(Algo::KawPow, 20_000, "try -a evrprogpow"), (Algo::FiroPow, 7_600, "try -a kawpow or")]
    {
        let mut template = template_of(&real_block(4_500_000));
        (template["height"], template["pprpcepoch"]) = (height.into(), 1.into());
        let node = answering("getblocktemplate", template, Value::Null).await;
        Solo::new(algo, &node).mine().fails(Retry::Slowly, advice).await;
    }
}

#[tokio::test]
async fn only_two_to_the_256_is_a_target_of_more_than_64_digits() {
    let work = |target: String| json!([SEED_444, SEED_444, target]);
    let node = answering("eth_getWork", work(format!("0x1{}", "0".repeat(64))), Value::Null).await;
    assert_eq!(Solo::new(Algo::Etchash, &node).mine().job().await.block, Some(crate::algo::Target::MAX));
    let node = answering("eth_getWork", work("1".repeat(128)), Value::Null).await;
    Solo::new(Algo::Etchash, &node).mine().fails(Retry::Slowly, "longer than 64").await;
}
