//! Difficulties that are late, changing, odd, too low or too high.

use serde_json::json;
use tokio::time::Instant;

use super::stage::*;
use crate::{
    algo::{Algo, Target},
    config::{Network, Pool},
    pool::{LinkCommand, LinkEvent},
    protocol::Outcome,
};

#[tokio::test(start_paused = true)]
async fn a_job_before_any_difficulty_takes_one_and_then_the_first_that_comes() {
    let mut stage = Stage::new(&["a"]);
    for _connection in 0..2 {
        let mut peer = stage.accept("a").await;
        peer.log_in().await;
        peer.notify("1", true).await;
        let assumed = stage.job().await;
        assert_eq!(target(&assumed), Target::DIFFICULTY_1);
        peer.set_difficulty(0.25).await;
        let told = stage.job().await;
        assert_eq!((target(&told), told.clean, &told.template), (at_difficulty(0.25), false, &assumed.template));
    }
}

#[tokio::test(start_paused = true)]
async fn a_share_must_meet_both_its_jobs_difficulty_and_the_newest() {
    let (mut stage, harder) = (Stage::new(&["a"]), 1e-9);
    let (mut peer, easy_job) = stage.mining("a").await;
    peer.set_difficulty(harder).await;
    assert_eq!(target(&*stage.job().await), at_difficulty(harder));

    let nonce = |meets| (0..).find(|&nonce| (share(&easy_job, nonce).digest.difficulty() >= harder) == meets).unwrap();
    stage.submit(&easy_job, nonce(false));
    assert_eq!(stage.outcome().await, Outcome::Stale(None));
    stage.submit(&easy_job, nonce(true));
    peer.grant("mining.submit", true.into()).await;
    assert!(is_accepted(stage.outcome().await));

    peer.notify("2", false).await;
    stage.job().await;
    peer.set_difficulty(1e-12).await;
    stage.assert_quiet().await;
    peer.notify("3", false).await;
    assert_eq!(target(&*stage.job().await), Target::MAX);
}

#[tokio::test(start_paused = true)]
async fn a_hashdeck_server_gets_the_shares_of_its_earlier_difficulty_too() {
    let (mut stage, harder) = (Stage::new(&["a"]), 1e6);
    let (mut peer, easy_job) = stage.mining("a").await;
    peer.call("hashdeck.hello", json!([1])).await;
    peer.set_difficulty(harder).await;
    assert_eq!(target(&*stage.job().await), at_difficulty(harder));
    stage.submit(&easy_job, 0);
    peer.grant("mining.submit", true.into()).await;
    assert!(is_accepted(stage.outcome().await));
}

#[tokio::test(start_paused = true)]
async fn fractions_are_kept_and_impossible_difficulties_are_ignored_with_a_warning() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, _) = stage.mining("a").await;
    peer.set_difficulty(0.016).await;
    assert_eq!(target(&*stage.job().await), at_difficulty(0.016));
    for wrong in [json!([0.000]), json!([-4]), json!(["NaN"]), json!(["inf"]), json!([null]), json!([])] {
        peer.call("mining.set_difficulty", wrong).await;
    }
    peer.notify("2", true).await;
    assert_eq!(target(&*stage.job().await), at_difficulty(0.016));
    assert_eq!(stage.log().matches("ignored a difficulty that is not a positive number").count(), 6);
}

#[tokio::test(start_paused = true)]
async fn the_multiplier_scales_a_difficulty_and_not_a_target() {
    let mut stage =
        Stage::with(Algo::Quark, vec![Pool { difficulty_multiplier: 0.5, ..pool("a") }], Network::default());
    let (mut peer, _) = stage.mining("a").await;
    peer.set_difficulty(8.0).await;
    assert_eq!(target(&*stage.job().await), at_difficulty(4.0));
    peer.call("mining.set_target", json!(["0".repeat(64)])).await;
    peer.call("mining.set_target", json!([at_difficulty(64.0).to_string()])).await;
    assert_eq!(target(&*stage.job().await), at_difficulty(64.0));
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_complains_of_the_rate_gets_shares_slower_and_blocks_first() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    let mut solvable = notify("block", false);
    solvable[6] = "2100ffff".into();
    peer.call("mining.notify", solvable).await;
    let block_job = stage.job().await;
    assert_eq!(stage.status().await.max_shares_per_second, None);
    for nonce in 0..20 {
        stage.submit(&job, nonce);
    }
    for _ in 0..20 {
        let submit = peer.expect("mining.submit").await;
        peer.refuse(&submit, "Other/Unknown: request limit exceeded").await;
    }
    assert_eq!(stage.events().await.len(), 20, "a burst of complaints is no reason to fail over");
    assert_eq!(stage.status().await.max_shares_per_second, Some(4.0));

    (20..30).for_each(|nonce| stage.submit(&job, nonce));
    stage.submit(&block_job, 0);
    let (start, mut jobs) = (Instant::now(), Vec::new());
    for _ in 0..11 {
        jobs.push(peer.grant("mining.submit", true.into()).await[1].clone());
    }
    assert_eq!(jobs[1], "block");
    assert_eq!(start.elapsed().as_secs(), 2);
}

#[tokio::test(start_paused = true)]
async fn the_limit_doubles_after_each_minute_without_a_complaint_until_it_is_lifted() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    let steps = [(true, 6, 4.0), (true, 50, 2.0), (true, 59, 1.0), (false, 2, 2.0), (true, 0, 1.0), (false, 61, 2.0)];
    for (complains, seconds, limit) in steps {
        if complains {
            stage.submit(&job, 0);
            let submit = peer.expect("mining.submit").await;
            peer.refuse(&submit, "Too many requests").await;
            stage.outcome().await;
        }
        sleep(seconds).await;
        assert_eq!(stage.status().await.max_shares_per_second, Some(limit));
    }
    for limit in [Some(4.0), Some(8.0), Some(16.0), Some(32.0), None] {
        peer.notify(&format!("{limit:?}"), false).await;
        stage.job().await;
        sleep(60).await;
        assert_eq!(stage.status().await.max_shares_per_second, limit);
    }
    let start = Instant::now();
    (0..10).for_each(|nonce| stage.submit(&job, nonce));
    for _ in 0..10 {
        peer.grant("mining.submit", true.into()).await;
    }
    assert!(start.elapsed().is_zero());
    ["now limited to 2 a second", "rises to 32 a second", "rises to 50 a second"]
        .iter()
        .for_each(|part| assert_has(&stage.log(), part));
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_shares_is_bounded_and_each_one_still_gets_its_verdict() {
    let mut stage = Stage::new(&["a"]);
    let (peer, job) = stage.mining("a").await;
    (0..5000).for_each(|nonce| stage.submit(&job, nonce));
    let crowded_out = stage.events().await;
    assert_eq!(crowded_out.len(), 5000 - 2048);
    drop(peer);
    let verdicts = crowded_out.into_iter().chain(stage.events().await).filter_map(|event| match event {
        LinkEvent::Verdict(verdict) => Some(Algo::Sha256d.header_format().nonce(&verdict.share.solved)),
        _ => None,
    });
    let mut nonces: Vec<_> = verdicts.collect();
    nonces.sort_unstable();
    assert!(nonces.into_iter().eq(0..5000));
}

#[tokio::test(start_paused = true)]
async fn a_higher_difficulty_is_asked_for_now_and_then_but_never_of_dcrpool() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, _) = stage.mining("a").await;
    (0..5).for_each(|_| stage.request(LinkCommand::SuggestTarget(at_difficulty(63.5))));
    assert_eq!(peer.expect("mining.suggest_difficulty").await["params"], json!([64]));
    peer.assert_silent().await;

    let mut stage = Stage::with(Algo::Decred, vec![pool("a")], Network::default());
    let mut peer = stage.accept("a").await;
    peer.log_in().await;
    sleep(1).await;
    stage.request(LinkCommand::SuggestTarget(at_difficulty(64.0)));
    peer.assert_silent().await;
}

#[tokio::test(start_paused = true)]
async fn hours_without_a_share_are_no_failure() {
    let mut stage = Stage::new(&["a", "b"]);
    let (mut peer, _) = stage.mining("a").await;
    for minute in 0..180 {
        sleep(60).await;
        peer.notify(&minute.to_string(), false).await;
        stage.job().await;
    }
    assert_eq!(stage.attempts().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn ten_refusals_in_a_row_name_the_likely_causes_and_fail_over() {
    let mut stage = Stage::new(&["a", "b"]);
    let (mut peer, job) = stage.mining("a").await;
    for nonce in 0..20 {
        stage.submit(&job, nonce);
        let submit = peer.expect("mining.submit").await;
        match nonce {
            9 => peer.answer(&submit, true.into()).await,
            _ => peer.refuse(&submit, "low difficulty share").await,
        }
        stage.outcome().await;
    }
    let reason = stage.no_job().await;
    for part in ["10 shares in a row", "low difficulty share", "sha256d", "difficulty_multiplier"] {
        assert_has(&reason, part);
    }
    stage.mining("b").await;
    let refuser = &stage.status().await.pools[0];
    assert_eq!((refuser.shares.accepted, &refuser.reasons), (1, &vec![("low difficulty share".into(), 19)]));
}

#[tokio::test(start_paused = true)]
async fn shares_overtaken_by_a_higher_difficulty_do_not_count_against_the_pool() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    (0..20).for_each(|nonce| stage.submit(&job, nonce));
    sleep(1).await;
    peer.set_difficulty(1e6).await;
    stage.job().await;
    for _ in 0..20 {
        let submit = peer.expect("mining.submit").await;
        peer.refuse(&submit, "low difficulty share").await;
        assert_eq!(stage.outcome().await, Outcome::Rejected("low difficulty share".into()));
    }
    stage.assert_quiet().await;
}
