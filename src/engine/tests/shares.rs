//! Shares on their way to the links, the share cap, and what is counted.

use std::sync::Arc;

use super::rig::{Rig, job, settings};
use crate::{
    algo::Algo,
    pool::LinkEvent,
    protocol::Outcome,
    view::{feed::Command, feed::ProfileChoice, format, snapshot::LinkStatus},
    worker,
};

#[tokio::test(start_paused = true)]
async fn each_group_has_its_own_shares_and_rates() {
    let rig = Rig::start(3, settings()).await;
    rig.command(Command::Switch { profile: ProfileChoice::Index(1), device: Some(1) }).await;
    for _ in 0..20 {
        for (card, speed, shares) in [(0, 1e9, 1), (1, 5e9, 5), (2, 2e9, 2)] {
            rig.world().launch(card, speed, shares);
        }
        rig.wait(1).await;
    }
    let snapshot = rig.snapshot();
    let gigahashes =
        [snapshot.hashrate, snapshot.other_groups[0].hashrate].map(|rates| rates.ten_seconds.unwrap().0 / 1e9);
    assert_eq!(gigahashes.map(f64::round), [3.0, 5.0]);
    assert_eq!([0, 1].map(|link| rig.world().links[link].shares), [60, 100]);
    assert_eq!([0, 1].map(|profile| snapshot.profiles[profile].shares.accepted), [60, 100]);
}

#[tokio::test(start_paused = true)]
async fn the_share_cap_follows_the_links_limit_as_far_as_the_cpu_can_check() {
    let rig = Rig::start(2, settings()).await;
    rig.change(|world| world.link_says(0, LinkEvent::Job(Arc::new(job(Algo::Sha256d, 0.5))))).await;
    // The faster card brings three quarters of the shares.
    let checkable = worker::max_shares_per_second(Algo::Sha256d) / 0.75;
    for (limit, allowed, asked_for) in
        [(None, 50.0, 50.0), (Some(4.0), 4.0, 4.0), (Some(200.0), 200.0, 50.0), (Some(1e6), checkable, 50.0)]
    {
        let status = LinkStatus { max_shares_per_second: limit, ..LinkStatus::default() };
        rig.change(|world| {
            world.launch(0, 3e9, 0);
            world.launch(1, 1e9, 0);
            world.link_says(0, LinkEvent::Status(status));
        })
        .await;
        let world = rig.world();
        let [local, suggested] =
            [world.assignment(0).unwrap().targets.probability(), world.links[0].suggested.unwrap().probability()];
        assert_eq!([local, suggested].map(|chance| (chance * 4e9).round()), [allowed.round(), asked_for]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_shares_is_counted_in_full_and_logged_in_part() {
    let rig = Rig::start(1, settings()).await;
    rig.change(|world| _ = world.launch(0, 1e9, 1000)).await;
    assert_eq!(rig.snapshot().shares.accepted, 1000);
    assert!((1..=100).contains(&rig.logged("accepted: ")));
}

#[tokio::test(start_paused = true)]
async fn the_shares_in_hand_are_sent_and_counted_at_the_end() {
    let rig = Rig::start(1, settings()).await;
    rig.world().launch(0, 1e9, 3);
    rig.command(Command::Quit).await;
    assert_eq!((rig.snapshot().shares.accepted, rig.engine.is_finished()), (3, true));
}

#[tokio::test(start_paused = true)]
async fn stale_shares_are_a_named_loss_and_not_bad_luck() {
    let rig = Rig::start(1, settings()).await;
    let stale = Outcome::Stale(Some("Job not found".into()));
    for second in 0..15 {
        let answer = if second % 5 < 2 { stale.clone() } else { Outcome::Accepted { latency: Default::default() } };
        rig.world().answer = answer;
        rig.change(|world| _ = world.launch(0, 1e9, 1)).await;
    }
    assert_eq!(format::verdict(&rig.snapshot().trust.accepted.unwrap()), "-40% ± 77%: 40% unpaid");
    assert_eq!((rig.logged("accepted: 9/15"), rig.logged(": Job not found")), (1, 6));
}

#[tokio::test(start_paused = true)]
async fn a_block_that_is_accepted_late_or_after_a_restart_counts_once() {
    let rig = Rig::start(1, settings()).await;
    rig.world().answer = Outcome::Lost("no answer".into());
    let share = rig.world().launch(0, 1e9, 1);
    rig.wait(33).await;
    for (lost_share, found) in [(Some(share), 1), (None, 2)] {
        rig.change(|world| world.link_says(0, LinkEvent::LateBlock { block: "00ab".into(), lost_share })).await;
        let (snapshot, shares) = (rig.snapshot(), rig.snapshot().shares);
        assert_eq!([shares.lost, shares.accepted, shares.blocks, snapshot.shares_found], [0, found, found, found]);
        assert_eq!((snapshot.profiles[0].shares, snapshot.devices[0].shares.blocks), (shares, 1));
        assert_eq!(rig.logged("BLOCK FOUND") as u64, found);
    }
}
