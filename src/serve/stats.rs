//! The farm's figures, and the snapshot that views get of them.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use tracing::{info, warn};

use super::{
    estimator,
    roster::{self, Roster},
    upstream::{MADE_UP_JOBS, Upstream},
};
use crate::{
    algo::{Hashrate, Target},
    config::{Profile, Settings},
    protocol::{Outcome, Share, Verdict, stratum::server::ServedJob},
    view::{
        format,
        meter::Meter,
        snapshot::{
            EpochStatus, Farm, JobStatus, ProfileStatus, Rates, RigStatus, ShareCounts, Snapshot, Standing, Trust,
        },
    },
};

const NOTICE_LIFE: Duration = Duration::from_secs(35);
/// How many of the rigs that go offline together are named in the log.
const MAX_OFFLINE_LINES: usize = 10;

pub struct FarmStats {
    roster: Arc<Mutex<Roster>>,
    address: SocketAddr,
    /// By name, so that they outlive a reload.
    profiles: HashMap<String, ProfileStats>,
    /// The shares that went upstream. In practice nothing is upstream, and the shares that count are the rigs'.
    shares: ShareCounts,
    /// The hashes that the rigs' shares prove, since the latest change of algorithm.
    meter: Meter,
    has_shares: bool,
    last_snapshot: Instant,
    /// The time spent without a job.
    waiting: Duration,
    notice: Option<(Instant, String)>,
    started: Instant,
}

#[derive(Clone, Copy, Default)]
struct ProfileStats {
    shares: ShareCounts,
    best_share: Option<f64>,
    active: Duration,
}

impl FarmStats {
    pub fn new(address: SocketAddr, roster: Arc<Mutex<Roster>>, now: Instant) -> Self {
        let mut stats = Self {
            roster,
            address,
            profiles: HashMap::new(),
            shares: ShareCounts::default(),
            meter: Meter::default(),
            has_shares: false,
            last_snapshot: now,
            waiting: Duration::ZERO,
            notice: None,
            started: now,
        };
        stats.restart_rates(now);
        stats
    }

    /// Forgets the rates, for a change of algorithm.
    pub fn restart_rates(&mut self, now: Instant) {
        self.roster.lock().unwrap().proven_hashes = 0.0;
        (self.meter, self.has_shares) = (Meter::default(), false);
        self.meter.record(now, 0.0);
    }

    /// Counts a verdict. The link has logged what went wrong, if anything did, and this adds the rig.
    pub fn on_verdict(&mut self, profile: &str, verdict: &Verdict) {
        self.count(profile, |counts| verdict.count_in(counts));
        let Verdict { share, outcome } = verdict;
        match outcome {
            Outcome::Accepted { .. } => {
                let best = &mut self.profiles.entry(profile.into()).or_default().best_share;
                *best = Some(share.digest.difficulty().max(best.unwrap_or(0.0)));
                if share.solves_block() {
                    info!("BLOCK FOUND by {}: {}", self.finder(share), share.block_id());
                }
            }
            Outcome::Rejected(reason) => info!("The upstream rejected a share of {}: {reason}", self.finder(share)),
            Outcome::Stale(Some(words)) => {
                info!("The upstream called a share of {} stale: {words}", self.finder(share))
            }
            Outcome::Stale(None) | Outcome::Lost(_) => {}
        }
    }

    /// Counts a block that was accepted after its share was counted as lost, or after a restart.
    pub fn on_late_block(&mut self, profile: &str, block: &str, lost_share: Option<&Share>) {
        self.count(profile, |counts| counts.count_late_block(lost_share.is_some()));
        info!("BLOCK FOUND by {}: {block}", lost_share.map_or("an earlier run".into(), |share| self.finder(share)));
    }

    /// Tells the user something for a while.
    pub fn notify(&mut self, notice: String) {
        warn!("{notice}");
        self.notice = Some((Instant::now(), notice));
    }

    pub fn clear_notice(&mut self) {
        self.notice = None;
    }

    /// What the rigs' shares prove of the last ten seconds.
    pub fn rate(&self) -> Option<Hashrate> {
        self.rates().ten_seconds
    }

    /// Takes a snapshot. `job` is the one being served, unless the upstream is down.
    pub fn snapshot(
        &mut self,
        settings: &Settings,
        upstream: &Upstream,
        job: Option<&ServedJob>,
        now: Instant,
    ) -> Snapshot {
        let mut roster = self.roster.lock().unwrap();
        let (mut rigs, rig_shares, newly_offline) =
            (roster.rigs(now), roster.take_new_shares(), roster.take_newly_offline(now));
        let proven_hashes = std::mem::take(&mut roster.proven_hashes);
        drop(roster);
        warn_of_offline(&newly_offline);
        rigs.sort_unstable_by(|a, b| {
            worst_first(a).total_cmp(&worst_first(b)).then_with(|| (&a.name, &a.address).cmp(&(&b.name, &b.address)))
        });
        let (served, practice) = (&upstream.profile.name, settings.practice.is_some());
        self.pass_time(served, proven_hashes, job.is_some(), now);
        if practice {
            self.count(served, |counts| roster::add(counts, &rig_shares));
        }

        let hashrate = self.rates();
        let upstream_rate = if practice { None } else { hashrate.one_minute.or(hashrate.ten_seconds) };
        let notice = self.notice.as_ref().filter(|(at, _)| now - *at < NOTICE_LIFE);
        Snapshot {
            practice,
            config_file: settings.file.as_ref().map(|file| crate::text::clean(&file.display().to_string())),
            profiles: settings.profiles.iter().map(|profile| self.profile_status(profile)).collect(),
            active: settings.profiles.iter().position(|profile| profile.name == *served).unwrap_or(0),
            notice: notice.map(|(_, notice)| notice.clone()),
            link: upstream.status.clone(),
            job: job.map(|job| job_status(job, upstream_rate, now)),
            waiting_seconds: self.waiting.as_secs_f64(),
            hashrate,
            trust: trust(&rigs, upstream),
            shares: self.shares,
            farm: Some(Farm { listen: self.address.to_string(), paused_by_schedule: false, rigs }),
            ..Snapshot::new(now - self.started)
        }
    }

    fn count(&mut self, profile: &str, count: impl Fn(&mut ShareCounts)) {
        count(&mut self.shares);
        count(&mut self.profiles.entry(profile.into()).or_default().shares);
    }

    /// The rig that found a share, in words.
    fn finder(&self, share: &Share) -> String {
        let mut roster = self.roster.lock().unwrap();
        roster.status(share.finder as u64).map_or("a rig that has left".into(), |status| format!("rig {}", status.name))
    }

    fn pass_time(&mut self, profile: &str, proven_hashes: f64, has_job: bool, now: Instant) {
        let elapsed = now - std::mem::replace(&mut self.last_snapshot, now);
        self.profiles.entry(profile.into()).or_default().active += elapsed;
        if !has_job {
            self.waiting += elapsed;
        }
        self.has_shares |= proven_hashes > 0.0;
        self.meter.record(now, proven_hashes);
    }

    /// The farm's rates, which are unknown until the first share.
    fn rates(&self) -> Rates {
        if self.has_shares { self.meter.rates() } else { Rates::default() }
    }

    fn profile_status(&self, Profile { name, algo, pools }: &Profile) -> ProfileStatus {
        let ProfileStats { shares, best_share, active } = self.profiles.get(name).copied().unwrap_or_default();
        let pool = pools.first().map_or(MADE_UP_JOBS.into(), |pool| pool.url.to_string());
        ProfileStatus {
            name: name.clone(),
            algo: *algo,
            pool,
            shares,
            best_share,
            active_seconds: active.as_secs_f64(),
        }
    }
}

fn warn_of_offline(rigs: &[RigStatus]) {
    for RigStatus { name, address, reason, .. } in rigs.iter().take(MAX_OFFLINE_LINES) {
        warn!("Rig {name} at {address} is offline: {reason}");
    }
    if let Some(others @ 1..) = rigs.len().checked_sub(MAX_OFFLINE_LINES) {
        warn!("{} went offline too", format::plural(others as u64, "more rig"));
    }
}

fn trust(rigs: &[RigStatus], upstream: &Upstream) -> Trust {
    let mining = || rigs.iter().filter(|rig| rig.standing != Standing::Quarantined);
    let total = estimator::total(mining().map(|rig| (rig.claimed, rig.proven)));
    Trust {
        reported: mining().filter_map(|rig| rig.claimed).reduce(|total, claim| Hashrate(total.0 + claim.0)),
        verified: total.map(|(proven, _)| proven),
        accepted: total.and_then(|(proven, claimed)| upstream.credit.estimate(&proven, claimed)),
    }
}

/// The key that sorts rigs: by standing, and within one by the part of its work that a rig fails to deliver beyond what luck explains.
fn worst_first(rig: &RigStatus) -> f64 {
    let ShareCounts { accepted, rejected, stale, .. } = rig.shares;
    let refused = (rejected + stale) as f64 / (accepted + rejected + stale).max(1) as f64;
    let unproven = rig.proven.map_or(0.0, |proven| (-proven.gap - proven.band).max(0.0));
    f64::from(rig.standing as u8) - (refused + unproven) / 3.0
}

fn job_status(ServedJob { upstream: job, since, .. }: &ServedJob, rate: Option<Hashrate>, now: Instant) -> JobStatus {
    let chance = job.targets.probability();
    JobStatus {
        epoch: EpochStatus::new(job.algo, &job.epoch, job.height),
        id: job.name.clone(),
        age_seconds: (now - *since).as_secs_f64(),
        height: job.height,
        order: job.order().map(|order| order.to_string()),
        difficulty: job.algo.difficulty_of(Target::from_probability(chance)),
        network_difficulty: job.block.map(|target| job.algo.difficulty_of(target)),
        seconds_per_share: rate.filter(|rate| rate.0 > 0.0).map(|rate| (rate.0 * chance).recip()),
        version_rolling: job.version_mask != 0,
        ..JobStatus::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::snapshot::Estimate;

    #[test]
    fn rigs_are_ranked_by_standing_and_then_by_what_they_fail_to_deliver() {
        let rig = |standing, rejected, gap| RigStatus {
            standing,
            shares: ShareCounts { accepted: 10, rejected, ..ShareCounts::default() },
            proven: Some(Estimate { hashrate: Hashrate(1.0), gap, band: 0.1, ..Estimate::default() }),
            ..RigStatus::default()
        };
        let rigs = [
            rig(Standing::Quarantined, 0, 0.0),
            rig(Standing::Offline, 0, 0.0),
            rig(Standing::Flagged, 0, 0.0),
            rig(Standing::Silent, 0, 0.0),
            rig(Standing::Good, 9999, -1.0),
            rig(Standing::Good, 0, -0.3),
            rig(Standing::Good, 1, 0.0),
            rig(Standing::Good, 0, -0.09),
        ];
        assert!(rigs.iter().map(worst_first).is_sorted_by(|a, b| a < b));
    }
}
