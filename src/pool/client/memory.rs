//! What one session with a pool passes on to the next: where to connect, and what not to say.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use serde_json::Value;

use crate::{
    config::{Pool, PoolUrl},
    pool::{
        session::{Failure, Retry, shown},
        wire::item,
    },
};

/// How often a pool must hang up after an optional request before we leave it out.
const STRIKES: u8 = 2;
/// Enough to get past both requests that come before the first job.
const EXCUSED_HANG_UPS: u8 = 2 * STRIKES;
const PAUSE_AFTER_HANG_UP: Duration = Duration::from_millis(500);
/// The most redirects without an accepted share.
const HOPS: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// One pool's lessons, kept by the link.
#[derive(Clone, Default)]
pub struct Memory(Arc<Mutex<Lessons>>);

#[derive(Clone, Debug, Default)]
pub struct Lessons {
    /// The pool refused our own agent string.
    pub(super) as_gominer: bool,
    /// Where this session connects, if not to the configured address.
    pub(super) redirected: Option<PoolUrl>,
    pub(super) hops: u32,
    strikes: [u8; 3],
    blamed: u8,
}

/// The requests that mining can do without.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Optional {
    Configure,
    ExtranonceSubscribe,
    SuggestDifficulty,
}

impl Memory {
    /// A redirect is taken out, so that it holds for one session however that ends.
    pub(super) fn recall(&self) -> Lessons {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let lessons = kept.clone();
        (kept.redirected, kept.hops) = (None, 0);
        lessons
    }

    pub(super) fn keep(&self, mut lessons: Lessons, retry: Retry) {
        if !matches!(retry, Retry::Differently(_)) {
            (lessons.redirected, lessons.hops) = (None, 0);
        }
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = lessons;
    }
}

impl Optional {
    pub fn method(self) -> &'static str {
        match self {
            Self::Configure => "mining.configure",
            Self::ExtranonceSubscribe => "mining.extranonce.subscribe",
            Self::SuggestDifficulty => "mining.suggest_difficulty",
        }
    }
}

impl Lessons {
    pub(super) fn tolerates(&self, request: Optional) -> bool {
        self.strikes[request as usize] < STRIKES
    }

    /// Notes a hang-up after `request`. The first few do not count as failures of the pool.
    pub(super) fn blame(&mut self, request: Optional, how: &str) -> Option<Failure> {
        self.strikes[request as usize] += 1;
        self.blamed = self.blamed.saturating_add(1);
        let next = if self.tolerates(request) { "trying again" } else { "trying again without it" };
        let reason = format!("{how} after {}; {next}", request.method());
        (self.blamed <= EXCUSED_HANG_UPS).then_some(Failure { reason, retry: Retry::Differently(PAUSE_AFTER_HANG_UP) })
    }

    pub(super) fn acquit(&mut self, request: Optional) {
        self.strikes[request as usize] = 0;
    }

    /// Takes the params of `client.reconnect`. Returns how the session ends, or why it goes on.
    ///
    /// On plain TCP one forged line could move the miner to a thief's pool, so only the configured host
    /// and those that the user listed are followed, and TLS stays as it was.
    pub(super) fn redirect(&mut self, params: &[Value], pool: &Pool) -> Result<Failure, String> {
        let mut url = self.redirected.clone().unwrap_or_else(|| pool.url.clone());
        if let Some(host) = given(item(params, 0)) {
            let named = host.as_str().unwrap_or_default();
            let mut allowed = pool.allow_redirect.iter().chain([&pool.url.host]);
            let stranger =
                || format!("ignored a redirect to \"{}\", which is not in allow_redirect", shown(named, &pool.pass));
            url.host =
                allowed.find(|allowed| bare(allowed).eq_ignore_ascii_case(bare(named))).ok_or_else(stranger)?.clone();
        }
        if let Some(port) = given(item(params, 1)).filter(|port| whole(port) != Some(0)) {
            url.port =
                whole(port).and_then(|port| port.try_into().ok()).ok_or("ignored a redirect to an impossible port")?;
        }
        self.hops += 1;
        if self.hops > HOPS {
            return Ok(Failure::passing(format!("it redirected more than {HOPS} times without accepting a share")));
        }
        let wait = LONGEST_WAIT.min(Duration::from_secs(whole(item(params, 2)).unwrap_or(0)));
        let reason = format!("redirected to {url}");
        self.redirected = Some(url);
        Ok(Failure { reason, retry: Retry::Differently(wait) })
    }
}

fn given(value: &Value) -> Option<&Value> {
    (!value.is_null() && value != "").then_some(value)
}

fn whole(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

fn bare(host: &str) -> &str {
    host.trim_start_matches('[').trim_end_matches([']', '.'])
}
