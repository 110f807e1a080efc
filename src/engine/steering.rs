//! Changes of course: keys, the schedule and reloads.
//!
//! A switch is made before the old session is left. The new link must give a job and every device must pass
//! the new algorithm's self-test; otherwise mining stays where it was.

use std::time::{Duration, Instant};

use tracing::{info, warn};

use super::{Engine, session::Session};
use crate::{
    config::{Profile, Settings, Slot},
    feed::Command,
    pool::Request,
    snapshot::PoolState,
};

/// How long the new link gets to give a job: a little more than one pool gets.
const JOB_PATIENCE: Duration = Duration::from_secs(35);
/// How long a session that was left stays open for the shares of the launches in flight.
const LINGER: Duration = Duration::from_millis(300);
const SCHEDULE_RETRY: Duration = Duration::from_secs(60);
const NOTICE_TIME: Duration = Duration::from_secs(20);

pub struct Switch {
    pub session: Session,
    began: Instant,
    scheduled: bool,
}

pub fn present_slot(settings: &Settings) -> Slot {
    settings.schedule.at(jiff::ZonedDateTime::now().datetime())
}

pub fn profile_of(slot: Slot, settings: &Settings) -> usize {
    match slot {
        Slot::Profile(index) => index,
        Slot::Free | Slot::Pause => settings.start,
    }
}

impl Engine {
    pub(super) fn obey(&mut self, command: Command) {
        match command {
            Command::Switch { profile } => match self.settings.profiles.get(profile).cloned() {
                Some(profile) => {
                    (self.scheduled_off, self.retry_slot) = (false, None);
                    self.begin_switch(profile, false);
                }
                None => self.notify(format!("there is no profile {}", profile.saturating_add(1))),
            },
            Command::NextPool => self.active.request(Request::NextPool),
            Command::Pause { device } => self.set_paused(device, true),
            Command::Resume { device } => {
                self.scheduled_off = false;
                self.set_paused(device, false);
            }
            Command::Reload => self.reload(),
            Command::Quit => self.outcome = Some(Ok(())),
        }
        self.change_course();
    }

    pub(super) fn change_course(&mut self) {
        self.give_orders();
        self.try_to_complete_switch();
        self.hurry();
    }

    fn set_paused(&mut self, device: Option<usize>, paused: bool) {
        for (index, station) in self.stations.iter_mut().enumerate() {
            if device.is_none_or(|device| device == index) && std::mem::replace(&mut station.paused, paused) != paused {
                info!("{}: {}", station.info.label(), if paused { "paused" } else { "resumed" });
            }
        }
    }

    pub(super) fn announce(&self) {
        let Profile { name, algo, .. } = &self.active.profile;
        let rule = match algo {
            crate::algo::Algo::Decred => ", by today's BLAKE3 rule",
            _ => "",
        };
        info!("mining {algo}{rule} with profile \"{name}\"");
    }

    /// Whatever has come due: the schedule, a switch's deadline, the closing of old links.
    pub(super) fn keep_appointments(&mut self, now: Instant) {
        let slot = present_slot(&self.settings);
        if std::mem::replace(&mut self.slot, slot) != slot {
            // A choice by key holds until here.
            self.set_paused(None, false);
            self.follow_schedule();
        } else if self.retry_slot.take_if(|at| now >= *at).is_some() {
            self.follow_schedule();
        }
        if self.switch.as_ref().is_some_and(|switch| switch.session.job.is_err() && now > switch.began + JOB_PATIENCE) {
            self.abandon_switch(&format!("its pool gave no work within {} s", JOB_PATIENCE.as_secs()));
        }
        for (session, _) in self.retired.iter_mut().filter(|(_, close_at)| now >= *close_at) {
            session.close();
        }
        self.notice.take_if(|(_, since)| now > *since + NOTICE_TIME);
    }

    fn follow_schedule(&mut self) {
        (self.scheduled_off, self.retry_slot) = (self.slot == Slot::Pause, None);
        if self.scheduled_off {
            info!("the schedule pauses mining");
        } else {
            let profile = self.settings.profiles[profile_of(self.slot, &self.settings)].clone();
            info!("the schedule asks for profile \"{}\"", profile.name);
            self.begin_switch(profile, true);
        }
        self.change_course();
    }

    fn begin_switch(&mut self, profile: Profile, scheduled: bool) {
        let is_for = |session: &Session| session.profile == profile && session.network == self.settings.network;
        let stays = is_for(&self.active);
        if self.switch.as_ref().is_some_and(|switch| is_for(&switch.session)) {
            return;
        }
        self.cancel_switch();
        if !stays {
            let session = Session::open(self.sessions_opened, profile, &self.settings.network, self.event_sink.clone());
            self.sessions_opened += 1;
            self.switch = Some(Switch { session, began: Instant::now(), scheduled });
        }
    }

    pub(super) fn try_to_complete_switch(&mut self) {
        let Some(Switch { session, .. }) = &self.switch else { return };
        let (algo, pools) = (session.profile.algo, &session.status.pools);
        if session.job.is_err() {
            if let Some(pool) = pools.first().filter(|_| pools.iter().all(|pool| pool.state == PoolState::Down)) {
                self.abandon_switch(&format!("{}: {}", pool.url, pool.detail));
            }
            return;
        }
        let ready = self.stations.iter().all(|station| station.is_ready_for(algo, self.scheduled_off));
        let Some(Switch { session, began, .. }) = self.switch.take_if(|_| ready) else { return };
        let left = std::mem::replace(&mut self.active, session);
        if left.profile.algo != algo {
            self.stations.iter_mut().for_each(|station| station.forget_rates());
        }
        self.retired.push((left, Instant::now() + LINGER));
        self.notice = None;
        self.give_orders();
        info!("switched to profile \"{}\" ({algo}) in {} ms", self.active.profile.name, began.elapsed().as_millis());
        self.hurry();
    }

    pub(super) fn abandon_switch(&mut self, why: &str) {
        let Some(Switch { session, scheduled, .. }) = &self.switch else { return };
        self.retry_slot = scheduled.then(|| Instant::now() + SCHEDULE_RETRY);
        let (from, to) = (&self.active.profile.name, &session.profile.name);
        self.notify(format!("staying on \"{from}\": cannot switch to \"{to}\": {why}"));
        self.cancel_switch();
        self.give_orders();
    }

    pub(super) fn cancel_switch(&mut self) {
        if let Some(Switch { mut session, .. }) = self.switch.take() {
            session.close();
            self.retired.push((session, Instant::now()));
        }
    }

    fn reload(&mut self) {
        let new = match (self.reload)() {
            Ok(new) if new.practice.is_some() || self.settings.practice.is_some() => {
                return self.notify("not reloaded: restart hashdeck to enter or leave practice".into());
            }
            Ok(new) => new,
            Err(error) => return self.notify(format!("not reloaded, so the running settings stay: {error:#}")),
        };
        let old = std::mem::replace(&mut self.settings, new);
        let new = &self.settings;
        info!("reloaded the settings");
        let wanted = &self.switch.as_ref().map_or(&self.active, |switch| &switch.session).profile.name;
        let kept = new.profiles.iter().find(|profile| profile.name == *wanted).cloned();
        new.log.warnings.iter().filter(|warning| !old.log.warnings.contains(warning)).for_each(|new| warn!("{new}"));
        let fixed = |settings: &Settings| {
            let Settings { devices, api, log, time_limit, .. } = settings.clone();
            (devices, api, log.verbosity, log.file, time_limit)
        };
        let needs_restart = fixed(&old) != fixed(new);
        let slot = present_slot(new);
        let slot_changed = std::mem::replace(&mut self.slot, slot) != slot;
        match kept {
            Some(profile) if !slot_changed => self.begin_switch(profile, false),
            _ => self.follow_schedule(),
        }
        if needs_restart {
            self.notify("reloaded, but changes to the devices, APIs, log and time limit need a restart".into());
        }
    }

    fn notify(&mut self, notice: String) {
        warn!("{notice}");
        self.notice = Some((notice, Instant::now()));
        self.hurry();
    }
}
