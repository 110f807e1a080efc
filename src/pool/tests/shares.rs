//! Each share gets one verdict, whatever becomes of its answer or its connection.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::stage::*;
use crate::{
    algo::HeaderFormat,
    pool::{LinkCommand, LinkEvent},
    protocol::Outcome,
};

#[tokio::test(start_paused = true)]
async fn answers_are_matched_by_id_in_any_order_and_count_once() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    (0..2).for_each(|nonce| stage.submit(&job, nonce));
    let (first, second) = (peer.expect("mining.submit").await, peer.expect("mining.submit").await);
    sleep(2).await;
    peer.refuse(&second, "duplicate share").await;
    peer.send(json!({ "id": first["id"].to_string(), "result": true })).await;
    peer.answer(&second, true.into()).await;
    let verdicts = stage.events().await.into_iter().map(|event| match event {
        LinkEvent::Verdict(verdict) => (HeaderFormat::Bitcoin.nonce(&verdict.share.solved), verdict.outcome),
        other => panic!("{other:?}"),
    });
    let accepted = Outcome::Accepted { latency: Duration::from_secs(2) };
    assert_eq!(verdicts.collect::<Vec<_>>(), [(1, Outcome::Rejected("duplicate share".into())), (0, accepted)]);
}

#[tokio::test(start_paused = true)]
async fn a_share_is_lost_after_thirty_seconds_and_three_in_a_row_end_the_connection() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    for nonce in 0..6 {
        stage.submit(&job, nonce);
        let (submit, sent) = (peer.expect("mining.submit").await, Instant::now());
        if nonce == 2 {
            peer.answer(&submit, true.into()).await;
            assert!(is_accepted(stage.outcome().await));
            continue;
        }
        assert_eq!(stage.outcome().await, Outcome::Lost("no answer in 30 s".into()));
        assert_eq!(sent.elapsed().as_secs(), 30);
        if nonce == 0 {
            peer.answer(&submit, true.into()).await;
            stage.assert_quiet().await;
        }
    }
    assert_has(&stage.no_job().await, "3 shares in a row unanswered");
    stage.mining("a").await;
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_never_answers_shares_is_not_healthy_however_long_it_stays_up() {
    let mut stage = Stage::new(&["a", "b"]);
    for _ in 0..2 {
        let (_peer, job) = stage.mining("a").await;
        sleep(100).await;
        (0..3).for_each(|nonce| stage.submit(&job, nonce));
        sleep(29).await;
        for _ in 0..3 {
            stage.outcome().await;
        }
    }
    stage.mining("b").await;
}

#[tokio::test(start_paused = true)]
async fn the_shares_of_a_dropped_connection_are_lost_and_go_nowhere_else() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    stage.submit(&job, 0);
    peer.expect("mining.submit").await;
    drop(peer);
    let lost = Outcome::Lost("its connection was closed".into());
    assert_eq!(stage.outcome().await, lost);
    stage.submit(&job, 1);
    assert_eq!(stage.outcome().await, lost);

    let (mut peer, same_again) = stage.mining("a").await;
    assert_eq!((&same_again.id, &same_again.template), (&job.id, &job.template));
    stage.submit(&job, 2);
    assert_eq!(stage.outcome().await, lost);
    peer.assert_silent().await;
    assert_eq!(stage.status().await.pools[0].shares.lost, 3);
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_stops_reading_still_gives_jobs_until_the_write_deadline() {
    let mut stage = Stage::new(&["a"]);
    let ((mut peer, job), start) = (stage.mining("a").await, Instant::now());
    (0..500).for_each(|nonce| stage.submit(&job, nonce));
    sleep(5).await;
    peer.notify("2", false).await;
    assert_eq!(stage.job().await.id, "2");
    for _ in 0..500 {
        assert!(matches!(stage.outcome().await, Outcome::Lost(_)));
    }
    assert_has(&stage.no_job().await, "it has read nothing for 15 s");
    assert_eq!(start.elapsed().as_secs(), 15);
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_calls_without_reading_cannot_fill_our_memory() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, _) = stage.mining("a").await;
    let ping = format!("{}\n", json!({ "id": "i".repeat(100_000), "method": "mining.ping" }));
    let mut taken = 0;
    while peer.write(&ping).await {
        taken += 1;
        assert!(taken < 20);
    }
    assert_has(&stage.no_job().await, "it has read nothing");
}

#[tokio::test(start_paused = true)]
async fn shares_overtaken_on_their_way_do_not_count_against_the_pool() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    (0..20).for_each(|nonce| stage.submit(&job, nonce));
    sleep(1).await;
    peer.notify("2", true).await;
    stage.job().await;
    for _ in 0..20 {
        let submit = peer.expect("mining.submit").await;
        peer.refuse(&submit, "job not found").await;
        assert_eq!(stage.outcome().await, Outcome::Stale(Some("job not found".into())));
    }
    stage.assert_quiet().await;
}

#[tokio::test(start_paused = true)]
async fn a_lapsed_login_is_renewed_on_a_new_connection() {
    for words in ["unauthorized worker", "Not subscribed"] {
        let mut stage = Stage::new(&["a", "b"]);
        let (mut peer, job) = stage.mining("a").await;
        stage.submit(&job, 0);
        let submit = peer.expect("mining.submit").await;
        peer.refuse(&submit, words).await;
        assert_eq!(stage.outcome().await, Outcome::Rejected(words.into()));
        assert_eq!(peer.read().await, None);
        stage.mining("a").await;
    }
}

#[tokio::test(start_paused = true)]
async fn closing_sends_the_shares_in_hand_and_waits_a_second_for_their_answers() {
    let mut stage = Stage::new(&["a"]);
    let ((mut peer, job), start) = (stage.mining("a").await, Instant::now());
    (0..2).for_each(|nonce| stage.submit(&job, nonce));
    stage.request(LinkCommand::Close);
    peer.grant("mining.submit", true.into()).await;
    assert!(is_accepted(stage.outcome().await));
    assert!(matches!(stage.outcome().await, Outcome::Lost(_)));
    assert!(stage.event().await.is_none());
    assert_eq!(start.elapsed().as_secs(), 1);
    assert_eq!(stage.status().await.pools[0].shares.lost, 1);
}

#[tokio::test(start_paused = true)]
async fn dropping_the_link_still_sends_its_shares_and_then_hangs_up() {
    let mut stage = Stage::new(&["a"]);
    let ((mut peer, job), start) = (stage.mining("a").await, Instant::now());
    stage.submit(&job, 0);
    drop(stage);
    peer.grant("mining.submit", true.into()).await;
    assert_eq!(peer.read().await, None);
    assert_eq!(start.elapsed().as_secs(), 0);
}
