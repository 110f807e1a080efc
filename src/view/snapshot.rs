//! Everything that a view can show, at one moment. This is also the JSON of the HTTP API.
//!
//! Unknown is `None`, never zero. Text is already cleaned, and no field holds a password.
//! A field that format 1 gained after its first release has a default, so that older snapshots still open.

use serde::{Deserialize, Serialize};

pub use super::{
    device_state::DeviceState,
    group::{Group, GroupView},
    money::{Amounts, MoneyStatus},
};
use crate::{
    algo::{Algo, Epoch, Hashrate, Outlook},
    config::{Controls, Settings, Slot},
};

/// Goes up when a field is removed or changes its meaning.
pub const FORMAT: u32 = 1;

/// A miner or server at one moment.
///
/// `active`, `switching_to`, `link`, `job`, `hashrate` and `trust` describe the first device's [`Group`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub format: u32,
    /// hashdeck's version.
    pub version: String,
    pub host: String,
    pub time: jiff::Timestamp,
    pub uptime_seconds: f64,
    /// The shares go to the practice pool and earn nothing.
    pub practice: bool,
    /// The config file, for telling the user where to add a profile.
    pub config_file: Option<String>,
    #[serde(default)]
    pub reload: ReloadStatus,
    pub profiles: Vec<ProfileStatus>,
    /// An index into `profiles`.
    pub active: usize,
    /// The profile that is being made ready while the active one mines on.
    pub switching_to: Option<usize>,
    /// What the schedule does next.
    pub next_change: Option<ScheduledChange>,
    /// None from a server.
    pub money: Option<MoneyStatus>,
    /// The user paused all devices. A server also sets it in a pause of its schedule.
    pub paused: bool,
    /// The latest thing that the user must know, such as why a switch failed. It expires.
    pub notice: Option<String>,
    /// The active profile's pools.
    pub link: LinkStatus,
    pub job: Option<JobStatus>,
    /// Seconds spent without a job.
    pub waiting_seconds: f64,
    pub devices: Vec<DeviceStatus>,
    /// The sum over the active profile's devices, or over a farm's rigs.
    pub hashrate: Rates,
    pub trust: Trust,
    /// The groups of the devices that are on other profiles than the first device.
    #[serde(default)]
    pub other_groups: Vec<Group>,
    /// Over all profiles.
    pub shares: ShareCounts,
    /// Shares that the CPU confirmed. Those that `shares` lacks are waiting for an answer.
    pub shares_found: u64,
    /// The NVIDIA driver's version.
    pub driver: Option<String>,
    /// Only from `hashdeck serve`.
    pub farm: Option<Farm>,
}

impl Snapshot {
    /// An empty snapshot of this process, taken now.
    pub fn new(uptime: std::time::Duration) -> Self {
        Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            host: crate::text::clean(&gethostname::gethostname().to_string_lossy()),
            time: jiff::Timestamp::now(),
            uptime_seconds: uptime.as_secs_f64(),
            ..Self::default()
        }
    }

    pub fn profile(&self) -> Option<&ProfileStatus> {
        self.profiles.get(self.active)
    }
}

/// The next change that the schedule makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScheduledChange {
    pub at: jiff::Timestamp,
    /// The index of the profile that is mined from then on. None is a pause.
    pub profile: Option<usize>,
}

impl ScheduledChange {
    /// The first one after `time`, if the schedule makes any.
    pub fn after(time: &jiff::ZonedDateTime, settings: &Settings) -> Option<Self> {
        let (at, slot) = settings.schedule.next_change(time.datetime())?;
        let profile = match slot {
            Slot::Free => Some(settings.start),
            Slot::Profile(index) => Some(index),
            Slot::Pause => None,
        };
        Some(Self { at: at.to_zoned_datetime(time.time_zone().clone()).ok()?.timestamp(), profile })
    }
}

/// Whether the config file needs a reload, and how the latest one went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReloadStatus {
    /// The file now differs from the one that the running settings came from.
    pub file_changed: bool,
    /// The reloads so far, failed ones included.
    pub attempts: u64,
    /// The latest changed nothing. The snapshot's notice says why.
    pub failed: bool,
    /// The latest brought changes that take effect only after a restart.
    pub needs_restart: bool,
}

/// A profile, and its totals over the whole run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProfileStatus {
    pub name: String,
    pub algo: Algo,
    /// Its preferred pool's URL.
    pub pool: String,
    pub shares: ShareCounts,
    /// The highest difficulty of any of its shares.
    pub best_share: Option<f64>,
    pub active_seconds: f64,
}

/// Each share is counted once, as one of the first four, when its fate is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShareCounts {
    pub accepted: u64,
    pub rejected: u64,
    pub stale: u64,
    /// Never sent or never answered.
    pub lost: u64,
    /// Those of the accepted that solved a block.
    pub blocks: u64,
    /// Those of the accepted that won TrueHash's second draw.
    pub fruits: u64,
    /// Those of the lost that solved a block.
    #[serde(default)]
    pub lost_blocks: u64,
}

impl ShareCounts {
    /// The shares that earned nothing.
    pub fn unpaid(self) -> u64 {
        self.rejected.saturating_add(self.stale).saturating_add(self.lost)
    }

    /// Counts a block that was accepted without a verdict to say so, and may have been counted as lost.
    pub fn count_late_block(&mut self, was_lost: bool) {
        self.lost = self.lost.saturating_sub(was_lost.into());
        self.lost_blocks = self.lost_blocks.saturating_sub(was_lost.into());
        self.accepted += 1;
        self.blocks += 1;
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkStatus {
    /// In the profile's order.
    pub pools: Vec<PoolStatus>,
    /// The index of the pool that is in use or being tried.
    pub current: usize,
    /// The most shares a second that the link should be given.
    pub max_shares_per_second: Option<f64>,
}

impl LinkStatus {
    pub fn pool(&self) -> Option<&PoolStatus> {
        self.pools.get(self.current)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PoolStatus {
    pub url: String,
    /// The user's label for it.
    #[serde(default)]
    pub name: Option<String>,
    pub user: String,
    pub tls: bool,
    pub state: PoolState,
    /// What it is doing, or why it last failed.
    pub detail: String,
    /// How long the latest answer took.
    pub latency_ms: Option<f64>,
    pub disconnects: u64,
    pub connected_since: Option<jiff::Timestamp>,
    pub last_share: Option<jiff::Timestamp>,
    pub shares: ShareCounts,
    /// The commonest reasons for rejected, stale and lost shares, with their counts.
    pub reasons: Vec<(String, u64)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PoolState {
    /// A fallback that is not needed.
    #[default]
    Standby,
    Connecting,
    /// It gives work.
    Connected,
    /// The preferred pool, watched on a second connection until it has proved itself.
    Probing,
    Down,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobStatus {
    pub id: String,
    pub age_seconds: f64,
    pub height: Option<u64>,
    /// The pool's share difficulty.
    pub difficulty: f64,
    /// A harder one that the miner applies itself, when the pool's would flood it with shares.
    pub local_difficulty: Option<f64>,
    pub network_difficulty: Option<f64>,
    /// The expected time between shares at the present rate.
    pub seconds_per_share: Option<f64>,
    pub version_rolling: bool,
    /// The extranonce being searched, in hex.
    pub extranonce: String,
    /// In the X16 family, the order of the stages as sixteen hex digits. The hashrate changes with it.
    #[serde(default)]
    pub order: Option<String>,
    /// For an algorithm whose table a card builds for each epoch.
    #[serde(default)]
    pub epoch: Option<EpochStatus>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EpochStatus {
    pub number: u64,
    pub table_bytes: u64,
    /// The expected time to the next epoch. None if the pool sends no height, or the epoch never ends.
    pub seconds_left: Option<f64>,
}

impl EpochStatus {
    /// Of a job with this epoch and height.
    pub fn new(algo: Algo, epoch: &Epoch, height: Option<u64>) -> Option<Self> {
        let time_left = Outlook::new(algo, epoch, height)?.time_to_next_epoch();
        let seconds_left = time_left.map(|time| time.as_secs_f64());
        Some(Self { number: epoch.id.number, table_bytes: epoch.id.table_bytes, seconds_left })
    }
}

impl JobStatus {
    /// The part of the pool's shares that the local difficulty keeps from being sent.
    pub fn withheld(&self) -> Option<f64> {
        self.local_difficulty.map(|local| (1.0 - self.difficulty / local).max(0.0))
    }
}

/// Completed hashes over three windows, since the latest change of algorithm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rates {
    pub ten_seconds: Option<Hashrate>,
    pub one_minute: Option<Hashrate>,
    pub fifteen_minutes: Option<Hashrate>,
}

/// Three measures of the same hashing, since the latest change of profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trust {
    /// What the devices say they did.
    pub reported: Option<Hashrate>,
    /// What the near misses that the CPU confirmed prove.
    pub verified: Option<Estimate>,
    /// What the pool credits for the shares that it accepted, at its own difficulty.
    pub accepted: Option<Estimate>,
}

/// A rate measured by counting lucky hashes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub hashrate: Hashrate,
    /// Its distance from the reported rate: -0.02 is 2% below.
    pub gap: f64,
    /// The gap that luck alone stays within 99.7% of the time (three standard deviations).
    pub band: f64,
    /// The part of the reported rate that the pool cannot credit because of the local difficulty. The gap includes it.
    #[serde(default)]
    pub withheld: f64,
    /// The part of the reported rate whose shares were rejected, stale or lost. The gap includes it.
    #[serde(default)]
    pub unpaid: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceStatus {
    pub info: DeviceInfo,
    /// The index of its profile. None means the active one.
    pub profile: Option<usize>,
    #[serde(flatten, with = "super::device_state::fields")]
    pub state: DeviceState,
    /// Why it is in that state; empty while it mines.
    pub reason: String,
    /// The user has paused it, whatever else holds it.
    #[serde(default)]
    pub paused: bool,
    /// Something that looks wrong while it still mines, with what to try.
    pub warning: Option<String>,
    pub hashrate: Rates,
    pub verified: Option<Estimate>,
    pub sensors: Readings,
    pub shares: ShareCounts,
    /// Candidates that the CPU confirmed, near misses included.
    pub confirmed: u64,
    /// Candidates that the CPU found to be wrong.
    pub verify_failures: u64,
    /// Driver faults and hangs.
    pub faults: u64,
    /// Nonces in one launch.
    pub launch_size: u64,
    /// The power limit, clocks and fan that the miner has set.
    #[serde(default)]
    pub controls: Controls,
    /// The energy that it has used for mining in this run.
    pub kwh: Option<f64>,
    /// What a day would come to at its present power, rate and price. None while it must not mine.
    pub per_day: Option<Amounts>,
}

/// What never changes about a device.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub name: String,
    /// None for the CPU.
    pub card: Option<CardInfo>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CardInfo {
    /// CUDA's index.
    pub index: usize,
    pub uuid: String,
    pub pci_domain: u32,
    pub pci_bus: u32,
    pub pci_device: u32,
    /// Compute capability as `10 * major + minor`.
    pub capability: u32,
    pub memory_bytes: u64,
}

impl CardInfo {
    /// False for a missing card whose address is not known. No card is at the host bridge's, which is all zeros.
    fn has_pci_address(&self) -> bool {
        (self.pci_domain, self.pci_bus, self.pci_device) != (0, 0, 0)
    }

    pub fn pci_address(&self) -> String {
        if !self.has_pci_address() {
            return super::format::UNKNOWN.into();
        }
        format!("{:04x}:{:02x}:{:02x}.0", self.pci_domain, self.pci_bus, self.pci_device)
    }
}

impl DeviceInfo {
    /// Whether it has the memory to mine this algorithm's main chain today. The CPU needs no table.
    pub fn holds_table_of(&self, algo: Algo) -> bool {
        self.card.as_ref().is_none_or(|card| algo.fits_today(card.memory_bytes))
    }

    /// `GPU 0` or `CPU`.
    pub fn label(&self) -> String {
        self.card.as_ref().map_or("CPU".into(), |card| format!("GPU {}", card.index))
    }

    /// `GPU 0 (PCI 0000:01:00.0)` or `CPU`, for a message that blames the device. Other programs number the cards
    /// differently, but all know the address.
    pub fn label_with_address(&self) -> String {
        match &self.card {
            Some(card) if card.has_pci_address() => format!("{} (PCI {})", self.label(), card.pci_address()),
            _ => self.label(),
        }
    }
}

/// One card's sensors. Each reading can be missing on its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readings {
    pub celsius: Option<u32>,
    pub memory_celsius: Option<u32>,
    pub fan_percent: Option<u32>,
    pub watts: Option<f64>,
    pub watts_limit: Option<f64>,
    pub core_mhz: Option<u32>,
    pub memory_mhz: Option<u32>,
    pub max_core_mhz: Option<u32>,
    pub max_memory_mhz: Option<u32>,
    pub memory_used_bytes: Option<u64>,
    pub performance_state: Option<u32>,
    /// The number that nvidia-smi gives the card, which need not be CUDA's.
    pub nvidia_smi_index: Option<u32>,
    /// Why the card runs below its top clock, if it does.
    pub throttle: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Farm {
    pub listen: String,
    /// The schedule has paused the server, and the user has not.
    #[serde(default)]
    pub paused_by_schedule: bool,
    /// Worst first.
    pub rigs: Vec<RigStatus>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RigStatus {
    pub name: String,
    pub address: String,
    pub agent: String,
    pub standing: Standing,
    /// Why its standing is not good.
    pub reason: String,
    pub difficulty: f64,
    /// What the rig says it does, if it says.
    pub claimed: Option<Hashrate>,
    /// What its shares prove. Without a claim the gap is zero.
    pub proven: Option<Estimate>,
    pub shares: ShareCounts,
    pub audits_passed: u64,
    pub audits_failed: u64,
    pub connected_seconds: f64,
}

impl Farm {
    /// How many rigs have this standing.
    pub fn count(&self, standing: Standing) -> usize {
        self.rigs.iter().filter(|rig| rig.standing == standing).count()
    }
}

/// Ordered from worst to best.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Quarantined,
    /// It has left, and no rig has logged in under its name since.
    Offline,
    Flagged,
    /// Connected, with no share for much longer than expected.
    Silent,
    #[default]
    Good,
}

impl Standing {
    /// From best to worst.
    pub const ALL: [Self; 5] = [Self::Good, Self::Silent, Self::Flagged, Self::Offline, Self::Quarantined];

    pub fn label(self) -> &'static str {
        match self {
            Self::Quarantined => "quarantined",
            Self::Offline => "offline",
            Self::Flagged => "flagged",
            Self::Silent => "silent",
            Self::Good => "good",
        }
    }
}
