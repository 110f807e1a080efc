//! The counts of hashes, shares and time. Each share is counted once, with its verdict.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use tracing::{debug, info};

use super::{Engine, EventKind, session::SessionId};
use crate::{
    protocol::{Outcome, Share, Verdict},
    view::{format, snapshot::ShareCounts},
    worker::VerifiedLaunch,
};

/// The most shares that get a log line between two ticks. A pool with a very low difficulty takes thousands a second.
const MOST_LINES: u32 = 50;

/// The totals of the whole run.
#[derive(Default)]
pub struct Stats {
    /// By name, so that they outlive a reload.
    pub profiles: HashMap<String, ProfileStats>,
    pub shares: ShareCounts,
    pub shares_found: u64,
    /// The time in which the first device had no job.
    pub waiting: Duration,
    lines_since_tick: u32,
}

#[derive(Clone, Copy, Default)]
pub struct ProfileStats {
    pub shares: ShareCounts,
    pub best_share: Option<f64>,
    /// The time in which some device was on it.
    pub active: Duration,
}

impl Engine {
    /// Counts a launch for the session whose job it was, and sends its shares there.
    pub(super) fn count_launch(&mut self, index: usize, mut launch: VerifiedLaunch) {
        let (id, device) = (launch.link, &mut self.devices[index]);
        if let Some(session) = self.sessions.get_mut(id) {
            if let Ok(received) = &session.job {
                // If the pool raised its difficulty during the launch, what meets only the old one is a near miss.
                let wanted = received.job.wanted();
                launch.shares.retain(|share| wanted.met_by(&share.digest) || share.solves_block());
                launch.expected_shares = launch.expected_shares.min(launch.hashes as f64 * wanted.probability());

                if received.job.serial == launch.job_serial && device.job_serial != Some(launch.job_serial) {
                    device.job_serial = Some(launch.job_serial);
                    let wait = launch.began.saturating_duration_since(received.at);
                    debug!("{}: began the new job after {:.1} ms", device.info.label(), wait.as_secs_f64() * 1e3);
                }
            }
            session.count_launch(&launch);
            let earnings = self.settings.money.earnings.get(&session.profile.name).copied();
            self.accounts.add_hashes(&session.profile, launch.hashes as f64, earnings);
        }
        self.stats.shares_found += launch.shares.len() as u64;
        for share in launch.shares {
            if !self.sessions.get_mut(id).is_some_and(|session| session.submit(&share)) {
                self.count_verdict(id, &Verdict { share, outcome: Outcome::Lost("its connection was closed".into()) });
            }
        }
    }

    pub(super) fn count_verdict(&mut self, id: SessionId, verdict: &Verdict) {
        let share = &verdict.share;
        let blocks_before = self.stats.shares.blocks;
        self.count_everywhere(id, Some(share.finder), |counts| verdict.count_in(counts));
        if let Some(session) = self.sessions.get_mut(id) {
            let best = &mut self.stats.profiles.entry(session.profile.name.clone()).or_default().best_share;
            *best = Some(share.digest.difficulty().max(best.unwrap_or(0.0)));
            session.credit.add_verdict(matches!(verdict.outcome, Outcome::Accepted { .. }));
        }

        self.stats.lines_since_tick += 1;
        if self.stats.lines_since_tick <= MOST_LINES {
            self.log_verdict(verdict);
        }
        let ShareCounts { accepted, rejected, blocks, .. } = self.stats.shares;
        if blocks > blocks_before {
            self.announce_block(id, Some(share.finder), &share.block_id());
        }
        if self.settings.share_limit.is_some_and(|limit| accepted + rejected >= limit) {
            self.outcome.get_or_insert(Ok(()));
        }
    }

    /// Counts a block that a node accepted after its share was counted as lost, or after a restart.
    pub(super) fn count_late_block(&mut self, id: SessionId, block: &str, lost_share: Option<Share>) {
        let finder = lost_share.as_ref().map(|share| share.finder);
        self.count_everywhere(id, finder, |counts| counts.count_late_block(finder.is_some()));
        match self.sessions.get_mut(id) {
            Some(session) if finder.is_some() => session.credit.accept_unpaid(),
            _ => self.stats.shares_found += u64::from(finder.is_none()),
        }
        self.announce_block(id, finder, block);
    }

    /// Changes the share counts of the run, of a device, and of a session's profile and its hour.
    fn count_everywhere(&mut self, id: SessionId, device: Option<usize>, count: impl Fn(&mut ShareCounts)) {
        count(&mut self.stats.shares);
        if let Some(device) = device {
            count(&mut self.devices[device].shares);
        }
        if let Some(session) = self.sessions.get_mut(id) {
            count(&mut self.stats.profiles.entry(session.profile.name.clone()).or_default().shares);
            count(&mut self.accounts.row(&session.profile).shares);
        }
    }

    fn announce_block(&mut self, id: SessionId, finder: Option<usize>, block: &str) {
        let device = finder.map_or("an earlier run".into(), |index| self.devices[index].info.label());
        let message = format!("BLOCK FOUND by {device}: {block}");
        info!("{message}");
        if self.settings.practice.is_none() {
            self.report(EventKind::BlockFound, id, message, &[("DEVICE", &device), ("BLOCK", block)]);
        }
        self.publish_soon();
    }

    fn log_verdict(&self, Verdict { share, outcome }: &Verdict) {
        let accepted = self.stats.shares.accepted;
        let device = self.devices[share.finder].info.label();
        match outcome {
            Outcome::Accepted { latency } => info!(
                "accepted: {accepted}/{} ({}, diff {}) from {device} in {} ms",
                accepted + self.stats.shares.unpaid(),
                share.job.algo,
                format::number(share.digest.difficulty()),
                latency.as_millis()
            ),
            // The link has logged the pool's reason.
            Outcome::Rejected(_) => {}
            Outcome::Stale(Some(words)) => info!("stale: a share from {device}: {words}"),
            Outcome::Stale(None) => info!("stale: a share from {device} came after its job was void"),
            Outcome::Lost(why) => info!("lost: a share from {device}: {why}"),
        }
    }

    /// Counts the time since the tick before.
    pub(super) fn count_time(&mut self, elapsed: Duration) {
        self.stats.lines_since_tick = 0;
        let mined: BTreeSet<SessionId> = self.devices.iter().map(|device| device.session).collect();
        for id in mined {
            self.stats.profiles.entry(self.sessions[id].profile.name.clone()).or_default().active += elapsed;
        }
        if self.sessions[self.devices[0].session].job.is_err() {
            self.stats.waiting += elapsed;
        }
    }
}
