//! Troubles that pass, and must not be taken for lasting ones.

use std::{sync::Arc, time::Duration};

use serde_json::json;
use tokio::time::Instant;

use super::stage::*;
use crate::{
    algo::{Algo, BIP320_MASK},
    config::{Network, Pool},
    pool::LinkEvent,
    protocol::{Job, Outcome},
};

/// Submits a share, which the pool refuses with these words or else accepts.
async fn trade(stage: &mut Stage, peer: &mut Peer, job: &Arc<Job>, refusal: Option<&str>) -> Outcome {
    stage.submit(job, 0);
    let submit = peer.expect("mining.submit").await;
    match refusal {
        Some(words) => peer.refuse(&submit, words).await,
        None => peer.answer(&submit, true.into()).await,
    }
    stage.outcome().await
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_drops_idle_probes_is_returned_to_after_a_minute_of_work() {
    let mut stage = Stage::new(&["a", "b"]);
    drop(stage.accept("a").await);
    let (_fallback, start) = (stage.mining("b").await, Instant::now());
    for _ in 0..2 {
        let mut probe = stage.accept("a").await;
        probe.give_work().await;
        sleep(25).await;
    }
    let _preferred = stage.mining("a").await;
    assert!((60..=62).contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
    assert_eq!(stage.status().await.current, 0);
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_stale_answers_is_mined_through_but_half_a_minute_of_them_is_not() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    for refusal in [None, Some("stale"), None] {
        for _ in 0..100 {
            trade(&mut stage, &mut peer, &job, refusal).await;
        }
        sleep(3).await;
        stage.assert_quiet().await;
    }
    for _ in 0..40 {
        assert_eq!(trade(&mut stage, &mut peer, &job, Some("stale")).await, Outcome::Stale(Some("stale".into())));
        sleep(1).await;
    }
    assert_has(&stage.no_job().await, "10 shares in a row");
    assert_eq!(stage.attempts().len(), 2, "with nowhere else to go, it is back within that second");
}

#[tokio::test(start_paused = true)]
async fn short_sessions_that_earn_are_followed_by_a_prompt_reconnect_to_the_same_pool() {
    for hosts in [&["a"][..], &["a", "b"]] {
        let (mut stage, start) = (Stage::new(hosts), Instant::now());
        for session in 0..20 {
            let (mut peer, job) = stage.mining("a").await;
            if session < 10 {
                trade(&mut stage, &mut peer, &job, None).await;
            }
            sleep(8).await;
        }
        assert!(start.elapsed() < Duration::from_secs(170), "{:?}", start.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_refuses_every_share_costs_three_of_them_every_few_minutes() {
    let mut stage = Stage::new(&["a", "b"]);
    let mut fallback = None;
    for (refusals, seconds) in [(10, 0..1), (3, 156..181), (3, 156..181)] {
        let start = Instant::now();
        let (mut peer, job) = stage.mining("a").await;
        assert!(seconds.contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
        sleep(2).await;
        for _ in 0..refusals {
            trade(&mut stage, &mut peer, &job, Some("low difficulty share")).await;
        }
        fallback = Some(stage.mining("b").await);
    }
    drop(fallback);
}

#[tokio::test(start_paused = true)]
async fn version_rolling_comes_back_on_the_live_connection_after_a_tunnel_closed_two() {
    let mut stage = Stage::with(Algo::Sha256d, vec![Pool { version_rolling: true, ..pool("a") }], Network::default());
    for _ in 0..2 {
        stage.accept("a").await;
    }
    let ((mut peer, job), start) = (stage.mining("a").await, Instant::now());
    assert_eq!(job.version_mask, 0);
    peer.grant("mining.configure", json!({ "version-rolling": true, "version-rolling.mask": "1fffe000" })).await;
    assert_eq!((stage.job().await.version_mask, start.elapsed().as_secs()), (BIP320_MASK, 29));
    drop(peer);
    stage.accept("a").await.expect("mining.configure").await;
}

#[tokio::test(start_paused = true)]
async fn a_pool_that_really_hangs_up_on_a_request_is_asked_ever_more_rarely_and_never_left_for_it() {
    let pools = vec![Pool { extranonce_subscribe: true, ..pool("a") }, pool("b")];
    let mut stage = Stage::with(Algo::X11, pools, Network { job_timeout: Duration::MAX, ..Network::default() });
    for minutes in [0, 0, 0, 5, 60] {
        let ((mut peer, _), start) = (stage.mining("a").await, Instant::now());
        peer.expect("mining.extranonce.subscribe").await;
        assert_eq!((start.elapsed().as_secs() + 1) / 60, minutes);
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_a_closed_connection_spoke_against_is_tried_again() {
    let mut stage = Stage::with(Algo::Decred, vec![pool("a")], Network::default());
    for start in ["hashdeck/", "decred-gominer/", "hashdeck/"] {
        let subscribe = stage.accept("a").await.expect("mining.subscribe").await;
        assert!(subscribe["params"][0].as_str().unwrap().starts_with(start), "{subscribe}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tunnel_that_closes_or_a_busy_pool_is_no_refused_login() {
    for refusal in [None, Some("too many connections from your address"), Some("rate limit exceeded")] {
        let (mut stage, start) = (Stage::with(Algo::TrueHash, vec![pool("a")], Network::default()), Instant::now());
        let mut peer = stage.accept("a").await;
        let login = peer.read().await.unwrap();
        if let Some(words) = refusal {
            peer.refuse(&login, words).await;
        }
        drop(peer);
        stage.accept("a").await;
        assert!(start.elapsed().as_secs() <= 1, "{refusal:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_limit_rises_while_a_pool_promptly_takes_all_that_comes_and_falls_when_it_lags() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, job) = stage.mining("a").await;
    let mut limit = 50.0;
    for _ in 0..9 {
        for _ in 0..limit as u32 {
            trade(&mut stage, &mut peer, &job, None).await;
        }
        tokio::time::sleep(Duration::from_millis(850)).await;
        limit = stage.status().await.max_shares_per_second.unwrap_or(50.0);
    }
    assert_eq!(limit, 800.0);
    stage.submit(&job, 0);
    sleep(1).await;
    assert_eq!(stage.status().await.max_shares_per_second, Some(400.0));
    sleep(10).await;
    assert_eq!(stage.status().await.max_shares_per_second, None);
}

#[tokio::test(start_paused = true)]
async fn a_block_that_a_pool_accepts_late_is_counted_once() {
    let mut stage = Stage::new(&["a"]);
    let (mut peer, _) = stage.mining("a").await;
    let mut solvable = notify("block", false);
    solvable[6] = "2100ffff".into();
    peer.call("mining.notify", solvable).await;
    let job = stage.job().await;
    stage.submit(&job, 0);
    let submit = peer.expect("mining.submit").await;
    assert!(matches!(stage.outcome().await, Outcome::Lost(_)));
    assert_eq!(stage.status().await.pools[0].shares.lost_blocks, 1);
    assert_has(&stage.log(), &format!("block {} counts as lost: no answer", share(&job, 0).digest));

    for _ in 0..2 {
        peer.answer(&submit, true.into()).await;
    }
    assert!(matches!(stage.events().await[..], [LinkEvent::LateBlock { lost_share: Some(_), .. }]));
    let shares = stage.status().await.pools[0].shares;
    assert_eq!((shares.accepted, shares.blocks, shares.lost, shares.lost_blocks), (1, 1, 0, 0));
}
