//! Ergo's REST API.

use super::*;

const BLOCK_NONCE: u64 = 0x421f_5cc7_dee7_c0b6;
const SOLUTION: &str = "/mining/solution";

/// The candidate of mainnet block 1,821,899.
fn candidate() -> String {
    vectors::load("autolykos")["solo"]["candidate"].as_str().unwrap().into()
}

fn ok(body: &str) -> Reply {
    Reply::Http(200, body.to_owned().into())
}

fn error(detail: &str) -> Reply {
    Reply::Http(500, json!({ "error": 500, "reason": "internal.error", "detail": detail }).to_string().into())
}

fn block_of(job: &Arc<Job>) -> Share {
    crate::support::stage::share(job, BLOCK_NONCE)
}

/// A node whose candidate can be changed, and which gives one answer to every solution.
async fn node(candidate: Reply, answer: Reply) -> (MockNode, watch::Sender<Reply>) {
    let (change, candidate) = watch::channel(candidate);
    let script = move |call: &Call| if call.method == SOLUTION { answer.clone() } else { candidate.borrow().clone() };
    (MockNode::start(script).await, change)
}

#[tokio::test]
async fn a_real_block_meets_the_exact_target_and_gets_the_nodes_verdict() {
    let invalid = "Invalid block mined: no";
    for (reply, verdict) in [
        (ok(""), Answer::Accepted),
        (error("Block already solved"), Answer::Stale(Some("Block already solved".into()))),
        (error(invalid), Answer::Rejected(invalid.into())),
    ] {
        let (node, _) = node(ok(&candidate()), reply).await;
        let solo = Solo::new(Algo::Autolykos2, &node);
        let mut mining = solo.mine();
        let job = mining.job().await;
        assert_eq!(job.block.unwrap().to_string(), "000000000003c9011b8c43f89e4fbb0b22a275257bb4a57fb166b7fa0e2de3c2");
        assert!(block_of(&job).solves_block());
        assert_eq!(mining.submit(block_of(&job)).await, verdict);
        assert_eq!(node.calls(SOLUTION)[0].params, json!({ "n": "421f5cc7dee7c0b6" }));
    }
}

#[tokio::test]
async fn a_new_message_keeps_the_old_job_open_and_a_new_height_gets_none_of_its_solutions() {
    let (node, change) = node(ok(&candidate()), ok("")).await;
    let solo = Solo::new(Algo::Autolykos2, &node);
    let mut mining = solo.mine();
    let first = mining.job().await;
    change.send_replace(ok(&candidate().replace("7a9c", "0000")));
    assert!(!mining.job().await.clean);
    change.send_replace(ok(&candidate().replace("1821899", "1821900")));
    assert!(mining.job().await.clean);
    assert_eq!((mining.submit(block_of(&first)).await, node.calls(SOLUTION).len()), (Answer::Stale(None), 0));
}

#[tokio::test]
async fn a_node_that_is_not_ready_is_asked_again() {
    for (reply, words) in [(error("Miner has not started yet"), "has not started"), (ok("{}"), "no candidate")] {
        let (node, change) = node(reply, ok("")).await;
        let solo = Solo::new(Algo::Autolykos2, &node);
        let mut mining = solo.mine();
        assert!(mining.idle().await.contains(words));
        change.send_replace(ok(&candidate()));
        assert_eq!(mining.job().await.height, Some(1_821_899));
    }
}

#[tokio::test]
async fn the_proxys_extranonce_is_kept_to_and_its_shares_are_no_blocks() {
    let proxied = candidate().replace("\"h\"", r#""extraNonce1": "421f", "extraNonce2Size": 6, "height""#);
    let (node, _) = node(ok(&proxied), ok("{}")).await;
    let solo = Solo::new(Algo::Autolykos2, &node);
    let mut mining = solo.mine();
    let job = mining.job().await;
    assert_eq!((job.nonces.clone(), job.block), (0x421f << 48..0x4220 << 48, None));
    assert_eq!(mining.submit(block_of(&job)).await, Answer::Accepted);
}

#[tokio::test]
async fn bad_answers_are_named() {
    let with =
        |target: &str, height: &str| ok(&format!(r#"{{"msg": "{}", "b": {target}, "h": {height}}}"#, "ab".repeat(32)));
    for (reply, words) in [
        (with("0", "1"), "the target is zero"),
        (with("1.5e60", "1"), "the target is not a decimal number"),
        (with("9", "99999999"), "the height 99999999 is absurd"),
        (ok("<html>"), "not that of an Ergo node"),
        (Reply::Http(404, "".into()), "ergo.node.mining = true"),
    ] {
        let (node, _) = node(reply, ok("")).await;
        Solo::new(Algo::Autolykos2, &node).mine().fails(Retry::Slowly, words).await;
    }
}
