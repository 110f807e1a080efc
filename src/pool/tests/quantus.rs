//! Quantus's dialect, against a captured login to Kryptex and what other pools are reported to do.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::stage::*;
use crate::{
    algo::{Algo, Candidate, Work},
    config::{Network, Pool, Secret},
    pool::LinkCommand,
    protocol::{Job, Outcome, Share},
    vectors,
};

const SESSION: &str = "063f5e47-3235-4b15-bb00-31eb1911c580";
const JOB_ID: &str = "86334eee_18253611008";
const MINING_HASH: &str = "d8227906b63edc2a5b8b0600bd8c181b01651aec3a6d834ac2be76226a4bf859";

fn captured_job() -> Value {
    let target = format!("00000000{}", "3c".repeat(60));
    json!({
        "difficulty": 18_253_611_008_u64, "extranonce": "3a37e843", "job_id": JOB_ID,
        "mining_hash": MINING_HASH, "target": target,
    })
}

/// The captured job with other values for some fields, of which null removes one.
fn job_with(changes: Value) -> Value {
    let mut job = captured_job();
    let fields = job.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    job
}

/// A job that every hash meets.
fn easy_job(id: &str) -> Value {
    job_with(json!({ "job_id": id, "target": "ff".repeat(64) }))
}

async fn connect() -> (Stage, Peer, Value) {
    let pool = Pool { user: "qzAddress/rig".into(), pass: Secret::new("x"), ..pool("a") };
    let mut stage = Stage::with(Algo::Quantus, vec![pool], Network::default());
    let mut peer = stage.accept("a").await;
    let login = peer.expect("login").await;
    (stage, peer, login)
}

async fn logged_in(job: Value) -> (Stage, Peer) {
    let (stage, mut peer, login) = connect().await;
    peer.answer(&login, json!({ "extensions": ["keepalive"], "id": SESSION, "status": "OK", "job": job })).await;
    (stage, peer)
}

async fn notify(peer: &mut Peer, job: Value) {
    peer.send(json!({ "jsonrpc": "2.0", "method": "job", "params": { "clean_jobs": true, "job": job } })).await;
}

fn nonce_of(job: &Arc<Job>) -> String {
    hex::encode(&share(job, 0).solved[32..])
}

#[tokio::test(start_paused = true)]
async fn the_captured_exchange_gets_its_share_accepted() {
    let (mut stage, mut peer, login) = connect().await;
    let agent = concat!("hashdeck/", env!("CARGO_PKG_VERSION"));
    let params = json!({ "login": "qzAddress/rig", "pass": "x", "agent": agent });
    assert_eq!(login, json!({ "id": 1, "method": "login", "params": params }));
    let result = json!({ "extensions": ["keepalive"], "id": SESSION, "status": "OK", "job": captured_job() });
    peer.send(json!({ "id": 1, "error": null, "result": result })).await;
    let job = stage.job().await;
    assert_eq!(Algo::Quantus.difficulty_of(target(&job)).round(), 18_253_611_008.0);

    let (work, winner) = Work::known(Algo::Quantus);
    let found = Share { solved: work.solved(winner), digest: work.digest(winner), ..share(&job, 0) };
    stage.request(LinkCommand::Submit(found));
    let known = &vectors::load("quantus")["real"][2];
    let params = json!({ "id": SESSION, "job_id": JOB_ID, "nonce": known["nonce"], "result": known["pow_hash"] });
    assert_eq!(peer.read().await, Some(json!({ "id": 2, "method": "submit", "params": params })));
    peer.send(json!({ "id": 2, "error": null, "result": { "status": "OK" } })).await;
    assert!(is_accepted(stage.outcome().await));
}

#[tokio::test(start_paused = true)]
async fn a_mined_share_holds_up_when_the_pool_hashes_it_itself() {
    for prefix in ["", "3a37e843", &"ab".repeat(16)] {
        let job = job_with(json!({ "extranonce": prefix, "target": null, "difficulty": 16 }));
        let (mut stage, mut peer) = logged_in(job).await;
        let job = stage.job().await;
        let shares = (0..).map(|nonce| share_of(&job, &[9; 8], Candidate { nonce, version: 0 }));
        stage.request(LinkCommand::Submit(shares.into_iter().find(|share| job.targets.met_by(&share.digest)).unwrap()));

        let params = peer.grant("submit", json!({ "status": "OK" })).await;
        let nonce = params["nonce"].as_str().unwrap();
        let hash = qp_poseidon_core::hash_squeeze_twice(&hex::decode(format!("{MINING_HASH}{nonce}")).unwrap());
        assert!(nonce.len() == 128 && nonce.starts_with(prefix) && hash[0] < 16, "{params}");
        assert_eq!(params["result"], hex::encode(hash));
        assert!(is_accepted(stage.outcome().await));
    }
}

#[tokio::test(start_paused = true)]
async fn each_pools_answer_to_a_share_is_understood() {
    let error = |text: &str| json!({ "result": null, "error": { "code": -1, "message": text } });
    let rejected = |text: &str| Some(Outcome::Rejected(text.into()));
    let stale = |text: &str| Some(Outcome::Stale(Some(text.into())));
    let (mut stage, mut peer) = logged_in(easy_job("1")).await;
    let job = stage.job().await;
    let answers = [
        (json!({ "result": { "status": "OK" } }), None),
        (json!({ "result": { "status": "OK-STALE" }, "error": null }), stale("OK-STALE")),
        (error("Stale share"), stale("Stale share")),
        (error("Invalid job id"), stale("Invalid job id")),
        (json!({ "result": true }), None),
        (error("Invalid nonce"), rejected("Invalid nonce")),
        (error("Duplicate share"), rejected("Duplicate share")),
        (json!({ "result": { "status": "NO" } }), rejected("NO")),
    ];
    for (nonce, (mut answer, expected)) in (0..).zip(answers) {
        stage.submit(&job, nonce);
        answer["id"] = peer.expect("submit").await["id"].take();
        peer.send(answer.clone()).await;
        assert_eq!(Some(stage.outcome().await).filter(|outcome| !is_accepted(outcome.clone())), expected, "{answer}");
    }
}

#[tokio::test(start_paused = true)]
async fn jobs_are_taken_in_every_known_shape() {
    // A pool with no work yet, whose answer has no `error` at all.
    let (mut stage, mut peer, login) = connect().await;
    peer.send(json!({ "id": login["id"], "result": { "id": SESSION, "status": "OK", "job": null } })).await;
    notify(&mut peer, captured_job()).await;
    let captured = stage.job().await;
    assert!(nonce_of(&captured).starts_with("3a37e843"));

    let same = [
        json!({ "algo": "qpow-poseidon2", "seq": 7 }),
        json!({ "target": null }),
        json!({ "target": null, "difficulty": "18253611008" }),
        json!({ "difficulty": 5 }),
        json!({ "mining_hash": MINING_HASH.to_uppercase() }),
    ];
    for changes in same {
        // Here the job is not wrapped in `job`.
        peer.call("job", job_with(changes.clone())).await;
        let job = stage.job().await;
        assert!(job.has_same_headers(&captured) && job.targets == captured.targets && job.clean, "{changes}");
    }
    notify(&mut peer, job_with(json!({ "extranonce": null }))).await;
    assert!(nonce_of(&stage.job().await).starts_with("00000000"));
}

#[tokio::test(start_paused = true)]
async fn a_job_that_overtakes_the_logins_answer_is_kept() {
    let (mut stage, mut peer, login) = connect().await;
    notify(&mut peer, captured_job()).await;
    peer.answer(&login, true.into()).await;
    assert_eq!(stage.job().await.id, JOB_ID);
}

#[tokio::test(start_paused = true)]
async fn a_new_job_voids_the_last_unless_the_pool_says_otherwise() {
    let (mut stage, mut peer) = logged_in(easy_job("1")).await;
    let first = stage.job().await;
    peer.call("job", json!({ "clean_jobs": false, "job": easy_job("2") })).await;
    stage.job().await;
    stage.submit(&first, 1);
    assert_eq!(peer.grant("submit", true.into()).await["job_id"], "1");
    assert!(is_accepted(stage.outcome().await));

    notify(&mut peer, easy_job("3")).await;
    stage.job().await;
    stage.submit(&first, 2);
    assert_eq!(stage.outcome().await, Outcome::Stale(None));
    peer.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn a_bad_job_is_named_and_ends_the_one_before() {
    let (mut stage, mut peer) = logged_in(captured_job()).await;
    let bad_jobs = [
        (json!({ "target": "00".repeat(64) }), "the target is zero"),
        (json!({ "target": "3c".repeat(32) }), "the target has 32 bytes instead of 64"),
        (json!({ "target": "zz".repeat(64) }), "the target is not hex"),
        (json!({ "target": null, "difficulty": 0 }), "the difficulty is missing or not a positive number"),
        (json!({ "target": null, "difficulty": -3 }), "the difficulty is missing or not a positive number"),
        (json!({ "target": null, "difficulty": "9".repeat(100) }), "so near it that no hash will meet it"),
        (json!({ "extranonce": "ab".repeat(17) }), "fixes 17 bytes of the nonce, and hashdeck can leave a pool 16"),
        (json!({ "mining_hash": null }), "the mining hash is missing"),
    ];
    for (changes, complaint) in bad_jobs {
        stage.job().await;
        notify(&mut peer, job_with(changes)).await;
        assert_has(&stage.no_job().await, complaint);
        notify(&mut peer, captured_job()).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_for_another_hash_is_left() {
    let (stage, mut peer) = logged_in(job_with(json!({ "algo": "poseidon2b" }))).await;
    assert_eq!(peer.read().await, None);
    assert_has(&stage.log(), "its jobs are for \"poseidon2b\", not for quantus; check the port");
}

#[tokio::test(start_paused = true)]
async fn a_refused_login_gives_the_pools_reason() {
    let (stage, mut peer, login) = connect().await;
    peer.send(json!({ "id": login["id"], "error": { "code": -1, "message": "Invalid address" } })).await;
    assert_eq!(peer.read().await, None);
    assert_has(&stage.log(), "it refused the login (Invalid address)");
}

#[tokio::test(start_paused = true)]
async fn a_keep_alive_follows_a_minute_of_silence_and_needs_no_answer() {
    let (mut stage, mut peer) = logged_in(easy_job("1")).await;
    let job = stage.job().await;
    sleep(30).await;
    stage.submit(&job, 1);
    peer.grant("submit", true.into()).await;
    for id in ["2", "3"] {
        let since = Instant::now();
        assert_eq!(peer.expect("keepalived").await["params"], json!({ "id": SESSION }));
        assert_eq!(since.elapsed().as_secs(), 60);
        notify(&mut peer, easy_job(id)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn no_keep_alive_goes_to_a_pool_that_offers_none() {
    let (_stage, mut peer, login) = connect().await;
    peer.answer(&login, json!({ "id": SESSION, "status": "OK", "job": captured_job() })).await;
    sleep(100).await;
    peer.assert_silent().await;
}
