//! How long to sleep for a launch.
//!
//! The driver's own waits either spin a core or wake two threads through an interrupt. Launches are so alike
//! that a timer does better, and waking a little late costs nothing while the next launch is queued.

use std::time::{Duration, Instant};

use crate::{algo::Algo, device::Launch};

/// The first nap aims a little short, so that lateness shrinks from launch to launch.
const AIM: f64 = 0.98;
const SHORTEST: Duration = Duration::from_micros(30);
const LONGEST: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct Naps {
    previous: Option<Previous>,
}

struct Previous {
    algo: Algo,
    hashes: u64,
    busy: Duration,
    seen_done: Instant,
}

impl Naps {
    pub fn learn(&mut self, launch: &Launch, busy: Duration, seen_done: Instant) {
        self.previous = Some(Previous { algo: launch.work.algo, hashes: launch.hashes(), busy, seen_done });
    }

    /// Gives one nap after another: the first until the launch is due, the rest short and growing.
    pub fn during(&self, launch: &Launch, now: Instant) -> impl FnMut() -> Duration + use<> {
        // A much smaller launch was mostly overhead, and would promise too long a wait.
        let alike = |previous: &&Previous| previous.algo == launch.work.algo && launch.hashes() <= 2 * previous.hashes;
        let expected =
            |previous: &Previous| previous.busy.mul_f64(AIM * launch.hashes() as f64 / previous.hashes as f64);
        let previous = self.previous.as_ref().filter(alike);
        let mut first =
            previous.and_then(|previous| (previous.seen_done + expected(previous)).checked_duration_since(now));
        let mut nap = first.map_or(SHORTEST, |first| (first / 16).max(SHORTEST));
        move || {
            first.take().unwrap_or_else(|| {
                nap = (nap * 3 / 2).min(LONGEST);
                nap
            })
        }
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
        let (mut naps, start, busy) = (Naps::default(), Instant::now(), Duration::from_millis(20));
        let (mut now, mut taken) = (start, 0);
        for done in (1..=1000).map(|launches| start + busy * launches) {
            let mut nap = naps.during(&launch, now);
            while now < done {
                // A timer overshoots.
                now += nap() + Duration::from_micros(100);
                taken += 1;
            }
            assert!(now - done < Duration::from_millis(3));
            naps.learn(&launch, busy, now);
        }
        assert!(taken < 1250, "{taken}");
    }
}
