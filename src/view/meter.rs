//! Hashrates over the last ten seconds, minute and fifteen minutes. Time is an argument.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use crate::{algo::Hashrate, view::snapshot::Rates};

/// The least time between two totals that are kept.
const SPACING: Duration = Duration::from_millis(500);
/// The least time that gives a rate. The host sees a launch's end a little late, which distorts a shorter one.
const SHORTEST_WINDOW: Duration = Duration::from_millis(500);
const LONGEST_WINDOW: Duration = Duration::from_secs(15 * 60);
/// A device whose last launch ended longer ago than this has stopped.
const IDLE: Duration = Duration::from_millis(750);

/// Completed hashes over time. A rate runs from one record to another, so that it holds no part of a launch.
#[derive(Default)]
pub struct Meter {
    /// Oldest first.
    totals: VecDeque<Total>,
    latest: Option<Total>,
}

/// All hashes up to a moment.
#[derive(Clone, Copy)]
struct Total {
    at: Instant,
    hashes: f64,
}

impl Meter {
    /// Adds the hashes since the record before. The first record only starts the clock.
    pub fn record(&mut self, at: Instant, hashes: f64) {
        let latest = match self.latest {
            Some(before) => Total { at: at.max(before.at), hashes: before.hashes + hashes },
            None => Total { at, hashes: 0.0 },
        };
        self.latest = Some(latest);
        if self.totals.back().is_none_or(|before| at >= before.at + SPACING) {
            self.totals.push_back(latest);
        }
        while self.totals.get(1).is_some_and(|total| total.at + LONGEST_WINDOW <= at) {
            self.totals.pop_front();
        }
    }

    /// Lets the rates fall if records have stopped coming.
    pub fn tick(&mut self, now: Instant) {
        if self.latest.is_some_and(|latest| now > latest.at + IDLE) {
            self.record(now - IDLE / 2, 0.0);
        }
    }

    /// The rate of each window. The longer ones are unknown until they are full.
    pub fn rates(&self) -> Rates {
        Rates {
            ten_seconds: self.over(Duration::from_secs(10)).or_else(|| self.overall()),
            one_minute: self.over(Duration::from_secs(60)),
            fifteen_minutes: self.over(LONGEST_WINDOW),
        }
    }

    /// The rate over all that it remembers.
    pub fn overall(&self) -> Option<Hashrate> {
        self.since(*self.totals.front()?)
    }

    fn over(&self, window: Duration) -> Option<Hashrate> {
        let end = self.latest?.at;
        let outside = self.totals.partition_point(|total| total.at + window <= end);
        self.since(self.totals[outside.checked_sub(1)?])
    }

    fn since(&self, start: Total) -> Option<Hashrate> {
        let end = self.latest?;
        let span = end.at - start.at;
        (span >= SHORTEST_WINDOW).then(|| Hashrate((end.hashes - start.hashes) / span.as_secs_f64()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Launches of 20 ms at 1 MH/s, or idle ticks, for these seconds from `start`.
    fn run(meter: &mut Meter, start: Instant, seconds: std::ops::Range<u32>, busy: bool) {
        for launch in seconds.start * 50..seconds.end * 50 {
            let now = start + Duration::from_millis(20) * launch;
            if busy { meter.record(now, 20_000.0) } else { meter.tick(now) }
        }
    }

    fn megahashes(meter: &Meter) -> [Option<f64>; 3] {
        let Rates { ten_seconds, one_minute, fifteen_minutes } = meter.rates();
        [ten_seconds, one_minute, fifteen_minutes].map(|rate| rate.map(|rate| (rate.0 / 1e5).round() / 10.0))
    }

    #[test]
    fn windows_fill_in_turn_and_fall_when_the_device_stops() {
        let (mut meter, start) = (Meter::default(), Instant::now());
        assert_eq!(megahashes(&meter), [None; 3]);
        run(&mut meter, start, 0..1, true);
        assert_eq!(megahashes(&meter), [Some(1.0), None, None]);
        run(&mut meter, start, 1..3600, true);
        assert_eq!(megahashes(&meter), [Some(1.0); 3]);
        assert!(meter.totals.len() < 1810);
        run(&mut meter, start, 3600..3630, false);
        assert_eq!(megahashes(&meter), [Some(0.0), Some(0.5), Some(1.0)]);
        run(&mut meter, start, 3630..3641, true);
        assert_eq!(megahashes(&meter)[0], Some(1.0));
    }

    #[test]
    fn a_first_launch_that_is_noticed_late_gives_no_inflated_rate() {
        let (mut meter, start) = (Meter::default(), Instant::now());
        meter.record(start + Duration::from_millis(12), 20_000.0);
        for launch in 1..50 {
            meter.record(start + Duration::from_millis(20) * launch, 20_000.0);
            assert!(megahashes(&meter)[0].is_none_or(|rate| rate == 1.0), "after launch {launch}");
        }
        assert_eq!(megahashes(&meter)[0], Some(1.0));
    }
}
