//! Switches by key, by schedule and by reload, of all cards and of one.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::rig::{POOL_TIMEOUT, Rig, job, profile, schedule, settings};
use crate::{
    algo::{Algo, Epoch, EpochData, EpochId, EpochInput},
    config::{Settings, Slot},
    device::{Fault, NotReady},
    pool::LinkEvent,
    protocol::Job,
    view::feed::{Command, ProfileChoice},
};

fn switch(name: &str, device: Option<usize>) -> Command {
    Command::Switch { profile: ProfileChoice::Name(name.into()), device }
}

/// An epoch whose input is there once the flag is set.
struct SlowEpoch(AtomicBool);

impl EpochData for SlowEpoch {
    fn input(&self) -> Option<EpochInput> {
        self.0.load(Ordering::Relaxed).then(|| Arc::new([0u8]) as EpochInput)
    }
}

fn slow_epoch() -> (Epoch, Arc<SlowEpoch>) {
    let data = Arc::new(SlowEpoch(AtomicBool::new(false)));
    (Epoch::new(EpochId { number: 7, ..EpochId::default() }, data.clone()), data)
}

#[tokio::test(start_paused = true)]
async fn cards_on_one_profile_share_a_link_which_closes_behind_the_last() {
    let rig = Rig::start(3, settings()).await;
    rig.command(switch("Night", Some(1))).await;
    rig.command(switch("night", Some(2))).await;
    assert_eq!(rig.mined(), ["day", "night", "night"]);
    assert_eq!(rig.world().open_links(), ["day", "night"]);
    let snapshot = rig.snapshot();
    assert_eq!((snapshot.active, snapshot.other_groups.len(), snapshot.other_groups[0].profile), (0, 1, 1));

    rig.command(switch("night", None)).await;
    assert_eq!(rig.world().open_links(), ["night"]);
    assert_eq!((rig.world().links.len(), rig.snapshot().other_groups.len()), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn all_cards_mine_on_until_each_has_passed_its_test_and_stay_if_one_fails_it() {
    let rig = Rig::start(2, settings()).await;
    rig.change(|world| world.cards[1].next_not_ready = Some(NotReady::Compiling)).await;
    rig.command(switch("night", None)).await;
    rig.wait(100).await;
    assert_eq!((rig.mined(), rig.snapshot().switching_to), (vec!["day".to_string(); 2], Some(1)));
    rig.change(|world| world.fault(1, Fault::WrongAnswer(Algo::Decred), true)).await;
    assert_eq!((rig.mined(), rig.snapshot().switching_to), (vec!["day".to_string(); 2], None));
    assert!(rig.snapshot().notice.as_ref().unwrap().contains("GPU 1: it gives wrong"));
}

#[tokio::test(start_paused = true)]
async fn a_switch_does_not_wait_for_a_card_that_builds_or_lacks_memory() {
    let rig = Rig::start(5, settings()).await;
    rig.change(|world| {
        world.cards.iter_mut().for_each(|card| card.next_not_ready = Some(NotReady::Compiling));
        world.cards[0].not_ready = Some(NotReady::Building { percent: 1 });
        world.cards[1].not_ready = Some(NotReady::TooLarge { needs: 2, has: 1 });
        world.cards[2].in_use = true;
        world.cards[3].next_not_ready = Some(NotReady::WaitsForMemory { needs: 2, free: 1 });
    })
    .await;
    rig.command(switch("night", None)).await;
    assert_eq!(rig.snapshot().active, 0);
    rig.change(|world| world.fault(4, Fault::InUse, true)).await;
    assert!(rig.snapshot().devices.iter().all(|device| device.profile == Some(1)));
    assert_eq!(rig.mined(), ["night", "-", "-", "night", "night"]);
}

#[tokio::test(start_paused = true)]
async fn the_old_profile_is_mined_while_the_host_works_out_the_new_epoch() {
    let (rig, (epoch, data)) = (Rig::start(1, settings()).await, slow_epoch());
    rig.change(|world| world.epoch = epoch).await;
    rig.command(switch("night", None)).await;
    rig.wait(60).await;
    assert_eq!(rig.mined(), ["day"]);
    rig.change(|_| data.0.store(true, Ordering::Relaxed)).await;
    assert_eq!(rig.mined(), ["night"]);
}

#[tokio::test(start_paused = true)]
async fn the_old_job_is_mined_while_the_host_works_out_the_new_epoch_unless_it_is_void() {
    for clean in [false, true] {
        let (rig, (epoch, data)) = (Rig::start(1, settings()).await, slow_epoch());
        let mined_epoch = || rig.world().assignment(0).unwrap().job.epoch.id.number;
        let job = Arc::new(Job { epoch, clean, ..job(Algo::Sha256d, 1e-9) });
        rig.change(|world| world.link_says(0, LinkEvent::Job(job))).await;
        assert_eq!(mined_epoch(), if clean { 7 } else { 0 });
        rig.change(|_| data.0.store(true, Ordering::Relaxed)).await;
        assert_eq!(mined_epoch(), 7);
    }
}

#[tokio::test(start_paused = true)]
async fn a_scheduled_profile_fails_over_past_silent_pools() {
    let mut settings = Settings { schedule: schedule(&[(1, Slot::Profile(1))]), ..settings() };
    settings.profiles[1] = profile("night", Algo::Decred, &["silent", "silent", "good"]);
    let rig = Rig::start(1, settings).await;
    rig.change(|world| world.hour = 1).await;
    assert_eq!(rig.mined(), ["day"]);
    rig.wait(2 * POOL_TIMEOUT).await;
    assert_eq!((rig.mined(), rig.world().links.len()), (vec!["night".into()], 2));
}

#[tokio::test(start_paused = true)]
async fn once_every_pool_has_failed_a_switch_is_given_up_and_only_the_schedule_tries_again() {
    let mut settings = Settings { schedule: schedule(&[(1, Slot::Profile(2))]), ..settings() };
    settings.profiles[2] = profile("broken", Algo::X11, &["silent", "dead"]);
    let rig = Rig::start(1, settings).await;
    rig.command(switch("broken", None)).await;
    rig.wait(600).await;
    assert_eq!(rig.logged("staying on \"day\": cannot switch to \"broken\": stratum+tcp://dead:1: no luck"), 1);
    rig.change(|world| world.hour = 1).await;
    rig.wait(POOL_TIMEOUT + 61 + POOL_TIMEOUT).await;
    assert_eq!((rig.mined(), rig.logged("staying on")), (vec!["day".into()], 3));
}

#[tokio::test(start_paused = true)]
async fn a_reload_renews_only_the_sessions_that_it_changes() {
    let rig = Rig::start(2, settings()).await;
    rig.command(switch("night", Some(1))).await;
    rig.world().file.profiles[1].pools[0].user = "another wallet".into();
    rig.command(Command::Reload).await;
    let world = rig.world();
    assert_eq!(world.assignment(0).unwrap().link, 0);
    assert_eq!(world.profile_mined_by(1).unwrap().pools[0].user, "another wallet");
    assert_eq!(world.open_links(), ["day", "night"]);
}

#[tokio::test(start_paused = true)]
async fn each_reload_asks_for_a_restart_until_the_file_is_as_at_the_start() {
    let rig = Rig::start(1, settings()).await;
    for (expected_cards, needs_restart) in [(Some(2), true), (Some(2), true), (None, false)] {
        rig.world().file.expected_cards = expected_cards;
        rig.command(Command::Reload).await;
        assert_eq!(rig.snapshot().reload.needs_restart, needs_restart);
    }
}

#[tokio::test(start_paused = true)]
async fn a_card_that_is_too_small_for_the_new_table_mines_on() {
    let rig = Rig::start(1, settings()).await;
    let id = EpochId { table_bytes: 1 << 40, ..EpochId::default() };
    rig.change(|world| world.epoch = Epoch::new(id, Arc::new(SlowEpoch(AtomicBool::new(true))))).await;
    rig.command(switch("night", None)).await;
    assert_eq!(rig.mined(), ["day"]);
    assert!(rig.snapshot().notice.as_ref().unwrap().ends_with("is too large for the card"));
}
