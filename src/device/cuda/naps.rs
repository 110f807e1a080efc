//! How long to sleep for a launch.
//!
//! The driver's own waits either spin a core or wake two threads through an interrupt. Launches are so alike
//! that a timer does better, and waking a little late costs nothing while the next launch is queued.

use std::time::{Duration, Instant};

use crate::{algo::Algo, device::Launch};

/// The first nap aims a little short, so that lateness shrinks from launch to launch.
const AIM: f64 = 0.995;
const SHORTEST: Duration = Duration::from_micros(30);
const LONGEST: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Naps {
    previous: Option<Previous>,
    /// When the awaited launch should end, until the first nap is taken.
    due: Option<Instant>,
    /// When the latest nap was meant to end.
    alarm: Option<Instant>,
    short: Duration,
}

struct Previous {
    algo: Algo,
    hashes: u64,
    busy: Duration,
    ended: Instant,
}

impl Naps {
    /// Begins the wait for a launch.
    pub fn expect(&mut self, launch: &Launch) {
        // A much smaller launch was mostly overhead, and would promise too long a wait.
        let alike = |previous: &&Previous| previous.algo == launch.work.algo && launch.hashes() <= 2 * previous.hashes;
        let due = |previous: &Previous| {
            previous.ended + previous.busy.mul_f64(AIM * launch.hashes() as f64 / previous.hashes as f64)
        };
        (self.due, self.alarm, self.short) = (self.previous.as_ref().filter(alike).map(due), None, SHORTEST);
    }

    /// The first nap lasts until the launch is due. The rest are short, and grow.
    pub fn next(&mut self, now: Instant) -> Duration {
        let until_due = self.due.take().and_then(|due| due.checked_duration_since(now));
        self.short = until_due.map_or(self.short * 3 / 2, |first| first / 16).clamp(SHORTEST, LONGEST);
        let nap = until_due.unwrap_or(self.short);
        self.alarm = Some(now + nap);
        nap
    }

    /// The launch's end counts from the alarm and not from the waking, or a late timer's delays would add up.
    pub fn learn(&mut self, launch: &Launch, busy: Duration, now: Instant) {
        let ended = self.alarm.unwrap_or(now);
        self.previous = Some(Previous { algo: launch.work.algo, hashes: launch.hashes(), busy, ended });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::algo::{Filter, Work};

    #[test]
    fn steady_launches_take_about_one_nap_each_and_are_never_seen_much_too_late() {
        let work = Arc::new(Work::new(Algo::X11, vec![0; 80]));
        let launch = Launch { work, first: 0, count: 1 << 20, filter: Filter([0; 2]) };
        for overshoot in [50, 300, 1000, 4000].map(Duration::from_micros) {
            let (mut naps, start, busy) = (Naps::default(), Instant::now(), Duration::from_millis(20));
            let (mut now, mut taken) = (start, 0);
            for done in (1..=1000).map(|launches| start + busy * launches) {
                naps.expect(&launch);
                while now < done {
                    now += naps.next(now) + overshoot;
                    taken += 1;
                }
                assert!(now - done <= LONGEST + overshoot, "{overshoot:?}: {:?}", now - done);
                naps.learn(&launch, busy, now);
            }
            assert!(taken < 1100, "{overshoot:?}: {taken}");
        }
    }
}
