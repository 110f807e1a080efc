//! Validated settings: all that the rest of the program knows of files and flags.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use super::Schedule;
use crate::algo::Algo;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The file that these came from, if any.
    pub file: Option<PathBuf>,
    /// In hotkey order. Empty when practising: the practice pool brings its own.
    pub profiles: Vec<Profile>,
    /// The index of the first profile to mine. When practising, an index into [`Algo::ALL`].
    pub start: usize,
    pub practice: Option<Practice>,
    pub devices: Selection,
    pub heat: Heat,
    pub schedule: Schedule,
    pub network: Network,
    pub api: Api,
    pub log: Logging,
    pub headless: bool,
    pub time_limit: Option<Duration>,
    /// End after this many shares were accepted or rejected.
    pub share_limit: Option<u64>,
}

/// Why the miner is on the practice pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Practice {
    Asked,
    NoConfig,
}

/// An algorithm with its pools.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub name: String,
    pub algo: Algo,
    /// Never empty. The first is preferred and the others are fallbacks.
    pub pools: Vec<Pool>,
}

/// A Stratum pool or a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub url: PoolUrl,
    pub user: String,
    pub pass: Secret,
    /// Replaces the agent string of the subscribe.
    pub agent: Option<String>,
    /// The pool's difficulty is multiplied by this.
    pub difficulty_multiplier: f64,
    pub extranonce_subscribe: bool,
    pub version_rolling: bool,
    pub trust: Trust,
    /// Hosts other than the URL's to which `client.reconnect` may send the miner.
    pub allow_redirect: Vec<String>,
    /// For a node: the address that the coinbase pays.
    pub payout: Option<String>,
    /// For a node: a file that holds `user:password`, in place of `user` and `pass`.
    pub cookie: Option<PathBuf>,
}

impl Pool {
    pub fn new(url: PoolUrl, user: &str, pass: &str) -> Self {
        Self {
            url,
            user: user.into(),
            pass: Secret::new(pass),
            agent: None,
            difficulty_multiplier: 1.0,
            extranonce_subscribe: true,
            version_rolling: true,
            trust: Trust::PublicRoots,
            allow_redirect: Vec::new(),
            payout: None,
            cookie: None,
        }
    }
}

/// A pool's address. It holds no credentials, so it may be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolUrl {
    pub protocol: Protocol,
    pub tls: bool,
    /// A name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
    /// For a node; empty or starting with a slash.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Stratum,
    /// JSON-RPC over HTTP.
    Node,
}

impl PoolUrl {
    /// Plain Stratum at this address.
    pub fn stratum(address: SocketAddr) -> Self {
        let (host, port) = (address.ip().to_string(), address.port());
        Self { protocol: Protocol::Stratum, tls: false, host, port, path: String::new() }
    }
}

impl fmt::Display for PoolUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port, path, .. } = self;
        let scheme = match (self.protocol, self.tls) {
            (Protocol::Stratum, false) => "stratum+tcp",
            (Protocol::Stratum, true) => "stratum+ssl",
            (Protocol::Node, false) => "http",
            (Protocol::Node, true) => "https",
        };
        let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
        write!(f, "{scheme}://{host}:{port}{path}")
    }
}

/// Which certificates a TLS connection accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    PublicRoots,
    /// Those that chain to a certificate of this PEM file, or are one of them.
    CaFile(PathBuf),
    /// Only the one with this SHA-256.
    Fingerprint([u8; 32]),
}

/// A password or token. It has no `Display`, and `Debug` hides it.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(secret: impl Into<String>) -> Self {
        Self(secret.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }

    /// Compares in constant time.
    pub fn matches(&self, offered: &str) -> bool {
        subtle::ConstantTimeEq::ct_eq(self.0.as_bytes(), offered.as_bytes()).into()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("********")
    }
}

/// Which devices mine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selection {
    #[default]
    AllCards,
    Cpu,
    Cards(Vec<CardId>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CardId {
    /// As `hashdeck devices` numbers them.
    Index(usize),
    /// `GPU-` and the lower-case hex groups, or a start of them that only one card has.
    Uuid(String),
    Pci {
        domain: u32,
        bus: u32,
        device: u32,
    },
}

/// Temperatures in °C at which a card pauses and resumes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heat {
    pub max: u32,
    pub resume: u32,
    /// For the card's memory, where that has a sensor. It resumes as far below as the core does.
    pub max_memory: u32,
    /// The user set a limit, so a card without a core sensor must not mine.
    pub sensor_required: bool,
}

impl Default for Heat {
    fn default() -> Self {
        Self { max: 85, resume: 75, max_memory: 100, sensor_required: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    pub proxy: Option<Proxy>,
    /// How many failed rounds through a profile's pools are tolerated; without end if none.
    pub retries: Option<u32>,
    /// A fixed pause between attempts, in place of the growing one.
    pub retry_pause: Option<Duration>,
    /// Reconnect after this long without a job.
    pub job_timeout: Duration,
    /// Where found blocks are saved.
    pub state_dir: PathBuf,
}

impl Default for Network {
    fn default() -> Self {
        let state_dir = dirs::state_dir().or_else(dirs::data_local_dir).unwrap_or_default().join("hashdeck");
        Self { proxy: None, retries: None, retry_pause: None, job_timeout: Duration::from_secs(300), state_dir }
    }
}

/// A SOCKS5 proxy, which also resolves names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proxy {
    pub host: String,
    pub port: u16,
    pub login: Option<(String, Secret)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Api {
    /// The read-only text API; off if none.
    pub text: Option<SocketAddr>,
    pub http: Option<SocketAddr>,
    /// Needed to steer over HTTP, and to read off loopback.
    pub token: Option<Secret>,
}

impl Api {
    pub const TEXT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 4068);
    pub const HTTP: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 4067);
}

impl Default for Api {
    fn default() -> Self {
        Self { text: Some(Self::TEXT), http: Some(Self::HTTP), token: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Logging {
    pub verbosity: Verbosity,
    /// A copy of the log, bounded in size.
    pub file: Option<PathBuf>,
    /// What was ignored or doubtful in the file and the flags. The log opens with these.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verbosity {
    /// No periodic status lines.
    Quiet,
    #[default]
    Normal,
    Debug,
}

/// What `hashdeck serve` runs on.
#[derive(Clone, Debug, PartialEq)]
pub struct ServeSettings {
    pub listen: SocketAddr,
    pub upstream: Upstream,
    /// Required off loopback.
    pub rig_password: Option<Secret>,
    pub network: Network,
    pub api: Api,
    pub log: Logging,
    pub headless: bool,
    pub time_limit: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Upstream {
    Pools(Profile),
    Practice(Algo),
}
