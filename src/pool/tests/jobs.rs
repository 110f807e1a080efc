//! Jobs that repeat, stop, or void one another, and the extranonces and version masks that go with them.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::stage::*;
use crate::{
    algo::{Algo, Candidate},
    config::{Network, Pool},
    pool::LinkCommand,
    protocol::Outcome,
};

#[tokio::test(start_paused = true)]
async fn a_job_sent_again_is_the_same_family_of_headers_and_its_shares_stay_good() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, first) = stage.mining("a").await;
    peer.notify("1", true).await;
    let again = stage.job().await;
    assert!(again.template == first.template && again.serial > first.serial);
    stage.submit(&first, 0);
    peer.grant("mining.submit", true.into()).await;
    assert!(is_accepted(stage.outcome().await));

    let mut renamed = notify("1", false);
    renamed[0] = "other".into();
    peer.call("mining.notify", renamed).await;
    assert_eq!(stage.job().await.template, first.template);
}

#[tokio::test(start_paused = true)]
async fn a_new_extranonce_holds_from_the_next_job_even_under_a_known_id() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, first) = stage.mining("a").await;
    peer.notify("2", false).await;
    let second = stage.job().await;
    peer.call("mining.set_extranonce", json!(["0102", 6])).await;
    stage.assert_quiet().await;
    peer.notify("2", false).await;
    let renewed = stage.job().await;
    assert!(renewed.serial > second.serial && renewed.template != second.template);

    stage.submit(&second, 0);
    assert_eq!(stage.outcome().await, Outcome::Stale(None), "the pool would hash it with the new extranonce");
    for (job, extranonce2) in [(first, "00000000"), (renewed, "000000000000")] {
        stage.submit(&job, 0);
        assert_eq!(peer.expect("mining.submit").await["params"][2], extranonce2);
    }
}

#[tokio::test(start_paused = true)]
async fn the_size_of_extranonce2_is_honoured_exactly_up_to_32() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, _) = stage.mining("a").await;
    for size in [0, 1, 3, 7, 32] {
        peer.call("mining.set_extranonce", json!(["", size])).await;
        peer.notify("1", true).await;
        let job = stage.job().await;
        stage.submit(&job, 0);
        assert_eq!(peer.grant("mining.submit", true.into()).await[2], "00".repeat(size));
        stage.outcome().await;
    }
    peer.call("mining.set_extranonce", json!(["", 33])).await;
    assert_has(&stage.no_job().await, "longer than 32 bytes");
    stage.accept("a").await.grant("mining.subscribe", json!([[], "00", 1u64 << 60])).await;
    assert_has(&stage.no_job().await, "longer than 32 bytes");
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_stops_sending_jobs_is_reconnected_whatever_else_it_sends() {
    let network = Network { job_timeout: Duration::from_secs(100), ..Network::default() };
    let mut stage = Stage::with(Algo::X11, vec![pool("a"), pool("b")], network);
    let ((mut peer, _), start) = (stage.mining("a").await, Instant::now());
    for step in 1..10 {
        sleep(10).await;
        peer.send(json!({ "id": 1, "method": "mining.ping" })).await;
        peer.set_difficulty(step.into()).await;
        stage.job().await;
    }
    assert_has(&stage.no_job().await, "no new job in 100 s");
    assert_eq!(start.elapsed().as_secs(), 100);
    stage.mining("a").await;
}

#[tokio::test(start_paused = true)]
async fn a_clean_job_or_a_new_previous_block_voids_older_work_which_is_never_sent() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, first) = stage.mining("a").await;
    peer.notify("2", true).await;
    let second = stage.job().await;
    stage.submit(&first, 0);
    assert_eq!(stage.outcome().await, Outcome::Stale(None));

    let mut next_block = notify("3", false);
    next_block[1] = "22".repeat(32).into();
    peer.call("mining.notify", next_block).await;
    assert!(stage.job().await.clean);
    stage.submit(&second, 0);
    assert_eq!(stage.outcome().await, Outcome::Stale(None));
    peer.assert_silent().await;
    assert_eq!(stage.status().await.pools[0].shares.stale, 2);
}

#[tokio::test(start_paused = true)]
async fn the_jobs_time_is_submitted_untouched_however_odd() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, _) = stage.mining("a").await;
    for time in ["00000000", "ffffffff"] {
        let mut params = notify("1", true);
        params[7] = time.into();
        peer.call("mining.notify", params).await;
        let job = stage.job().await;
        sleep(100).await;
        stage.submit(&job, 0);
        assert_eq!(peer.grant("mining.submit", true.into()).await[3], time);
        stage.outcome().await;
    }
}

#[tokio::test(start_paused = true)]
async fn versions_roll_within_the_mask_of_the_moment() {
    let mut stage = Stage::with(Algo::Sha256d, vec![Pool { version_rolling: true, ..pool("a") }], Network::default());
    let mut peer = stage.accept("a").await;
    let configure = peer.expect("mining.configure").await;
    assert_eq!(configure["params"][1]["version-rolling.mask"], "1fffe000");
    peer.give_work().await;
    assert_eq!(stage.job().await.version_mask, 0);
    peer.answer(&configure, json!({ "version-rolling": true, "version-rolling.mask": "ffffffff" })).await;
    let job = stage.job().await;
    assert_eq!(job.version_mask, 0x1fff_e000, "no more than was asked for");

    let rolled = share_of(&job, &[0; 4], Candidate { nonce: 0, version: 5 });
    stage.request(LinkCommand::Submit(rolled.clone()));
    assert_eq!(peer.grant("mining.submit", true.into()).await[5], "0000a000");
    stage.outcome().await;
    peer.call("mining.set_version_mask", json!(["ff0000"])).await;
    assert_eq!(stage.job().await.version_mask, 0x00ff_0000);
    for _ in 0..20 {
        stage.request(LinkCommand::Submit(rolled.clone()));
        assert_eq!(stage.outcome().await, Outcome::Stale(None));
    }
    assert_eq!(stage.status().await.pools[0].disconnects, 0, "what was never sent was not refused");
}

#[tokio::test(start_paused = true)]
async fn only_sha256d_asks_to_roll_versions_or_takes_a_mask() {
    let mut stage = Stage::with(Algo::X11, vec![Pool { version_rolling: true, ..pool("a") }], Network::default());
    let (mut peer, job) = stage.mining("a").await;
    peer.call("mining.set_version_mask", json!(["1fffe000"])).await;
    stage.assert_quiet().await;
    stage.submit(&job, 0);
    assert_eq!(peer.expect("mining.submit").await["params"].as_array().unwrap().len(), 5);
}
