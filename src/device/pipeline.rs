//! Keeps a scanner busy: overlaps launches, sizes them by time, and redoes any that overflow.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
    sync::Arc,
    time::Duration,
};

use super::{Fault, Launch, Scanned, Scanner, Shape, cuda::HIT_CAPACITY};
use crate::algo::{Algo, Audit, Filter, Metahash, Work};

/// A new job waits for [`Launch::IN_FLIGHT`] launches at most. Shorter ones cost the host and the card more.
const LAUNCH_TIME: Duration = Duration::from_millis(16);
/// Small enough for the slowest CPU. A card grows out of it in a few launches.
const FIRST_SIZE: u32 = 64;
const MAX_GROWTH: f64 = 16.0;
/// Into how many parts an overflowing range is cut.
const PARTS: u32 = 4;

/// Launches come back in the order in which they went in, each with the caller's `Tag`.
pub struct Pipeline<Tag> {
    scanner: Box<dyn Scanner>,
    shapes: HashMap<Algo, Shape>,
    /// By algorithm and number of variants.
    paces: HashMap<(Algo, u32), Pace>,
    in_flight: VecDeque<(Launch, Tag)>,
    /// Results of the oldest of `in_flight`, fetched early to make way for a redo.
    fetched: VecDeque<Scanned>,
}

#[derive(Clone, Copy)]
struct Pace {
    size: u32,
    hashes_per_second: f64,
}

impl<Tag> Pipeline<Tag> {
    pub fn new(scanner: Box<dyn Scanner>) -> Self {
        let (shapes, paces, in_flight, fetched) = Default::default();
        Self { scanner, shapes, paces, in_flight, fetched }
    }

    /// Whether the algorithm is ready. The first call starts to compile it.
    pub fn load(&mut self, algo: Algo) -> Result<bool, Fault> {
        if !self.shapes.contains_key(&algo) {
            self.shapes.extend(self.scanner.load(algo)?.map(|shape| (algo, shape)));
        }
        Ok(self.shapes.contains_key(&algo))
    }

    pub fn load_now(&mut self, algo: Algo) -> Result<(), Fault> {
        while !self.load(algo)? {
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.in_flight.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.in_flight.len() < Launch::IN_FLIGHT
    }

    /// How many nonces take [`LAUNCH_TIME`], where each gives `variants` hashes.
    pub fn size(&self, algo: Algo, variants: u32) -> u32 {
        let (size, shape) = (self.pace(algo, variants).size, self.shapes[&algo]);
        // Less than a granule takes a card just as long, so a slow card would shrink its launches to nothing.
        let size = size.max(shape.granule).min(shape.max_count);
        if size < shape.granule { size } else { size - size % shape.granule }
    }

    /// Completed hashes a second while the device is busy with this kind of work.
    pub fn speed(&self, algo: Algo, variants: u32) -> f64 {
        self.pace(algo, variants).hashes_per_second
    }

    pub fn push(&mut self, launch: Launch, tag: Tag) -> Result<(), Fault> {
        self.scanner.start(&launch)?;
        self.in_flight.push_back((launch, tag));
        Ok(())
    }

    /// Waits for the oldest launch, and gives all of its candidates in ascending order.
    pub fn pop(&mut self) -> Result<Option<(Launch, Tag, Scanned)>, Fault> {
        let Some((launch, tag)) = self.in_flight.pop_front() else { return Ok(None) };
        let scanned = self.fetched.pop_front().map_or_else(|| self.scanner.finish(), Ok)?;
        self.learn_pace(&launch, &scanned);
        let mut scanned = self.complete(&launch, scanned)?;
        scanned.candidates.sort_unstable();
        Ok(Some((launch, tag, scanned)))
    }

    fn pace(&self, algo: Algo, variants: u32) -> Pace {
        // The speed must suit the first launch, or its filter floods the CPU with near misses.
        let size = FIRST_SIZE.max(self.shapes[&algo].granule);
        let first = Pace { size, hashes_per_second: f64::from(size) * f64::from(variants) / LAUNCH_TIME.as_secs_f64() };
        self.paces.get(&(algo, variants)).copied().unwrap_or(first)
    }

    fn learn_pace(&mut self, launch: &Launch, scanned: &Scanned) {
        let (algo, variants) = (launch.work.algo, launch.work.variants());
        // A launch that was cut short is mostly overhead, and says little of the device.
        if launch.count < self.size(algo, variants) / 2 && scanned.busy < LAUNCH_TIME {
            return;
        }
        let seconds = scanned.busy.as_secs_f64().max(1e-6);
        let size = f64::from(launch.count) * (LAUNCH_TIME.as_secs_f64() / seconds).min(MAX_GROWTH);
        let pace = Pace { size: (size as u32).max(1), hashes_per_second: launch.hashes() as f64 / seconds };
        self.paces.insert((algo, variants), pace);
    }

    /// Scans the range again in parts if its candidates did not fit the result buffer.
    fn complete(&mut self, launch: &Launch, scanned: Scanned) -> Result<Scanned, Fault> {
        if scanned.overflow == 0 {
            return Ok(scanned);
        }
        if launch.count == 1 || f64::from(scanned.overflow) > 2.0 * launch.expected_hits() + HIT_CAPACITY as f64 {
            return Err(Fault::WrongAnswer(launch.work.algo));
        }
        while self.fetched.len() < self.in_flight.len() {
            self.fetched.push_back(self.scanner.finish()?);
        }
        let mut whole = Scanned { busy: scanned.busy, ..Scanned::default() };
        let size = launch.count.div_ceil(PARTS);
        for start in (0..launch.count).step_by(size as usize) {
            let (first, count) = (launch.first + u64::from(start), size.min(launch.count - start));
            let part = Launch { first, count, ..launch.clone() };
            self.scanner.start(&part)?;
            let scanned = self.scanner.finish()?;
            let scanned = self.complete(&part, scanned)?;
            whole.candidates.extend(scanned.candidates);
        }
        Ok(whole)
    }
}

/// Exhaustive scans, on a pipeline with nothing in flight.
impl<Tag: Default> Pipeline<Tag> {
    /// Hashes every nonce of the range, and hands each launch's result to `each` in order.
    pub fn scan<E: From<Fault>>(
        &mut self,
        work: &Arc<Work>,
        mut nonces: Range<u128>,
        filter: Filter,
        mut each: impl FnMut(&Launch, Scanned) -> Result<(), E>,
    ) -> Result<(), E> {
        let hits_per_nonce = filter.probability(work.algo.layout()) * f64::from(work.variants());
        let fits_the_buffer = (0.75 * HIT_CAPACITY as f64 / hits_per_nonce) as u32;
        loop {
            while self.has_room() && !nonces.is_empty() {
                let count = u128::from(self.size(work.algo, work.variants()).min(fits_the_buffer))
                    .min(nonces.end - nonces.start);
                let (work, first) = (work.clone(), nonces.start as u64);
                self.push(Launch { work, first, count: count as u32, filter }, Tag::default())?;
                nonces.start += count;
            }
            let Some((launch, _, scanned)) = self.pop()? else { return Ok(()) };
            each(&launch, scanned)?;
        }
    }

    pub fn metahash(&mut self, audit: &Audit) -> Result<Metahash, Fault> {
        let nonces = u128::from(audit.first)..u128::from(audit.first) + u128::from(audit.count);
        let mut candidates = Vec::new();
        self.scan(&Arc::new(audit.work.clone()), nonces, Audit::FILTER, |_, scanned| {
            candidates.extend(scanned.candidates);
            Ok::<_, Fault>(())
        })?;
        Ok(audit.metahash(candidates))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::algo::Candidate;

    /// A card on which every `period`th nonce wins.
    struct Periodic {
        period: u64,
        nonces_per_second: f64,
        queue: VecDeque<Launch>,
    }

    impl Scanner for Periodic {
        fn load(&mut self, _: Algo) -> Result<Option<Shape>, Fault> {
            Ok(Some(Shape { max_count: 1 << 31, granule: 1000 }))
        }

        fn start(&mut self, launch: &Launch) -> Result<(), Fault> {
            self.queue.push_back(launch.clone());
            assert!(launch.count > 0 && self.queue.len() <= Launch::IN_FLIGHT);
            Ok(())
        }

        fn finish(&mut self) -> Result<Scanned, Fault> {
            let Launch { first, count, .. } = self.queue.pop_front().unwrap();
            let winners = (first.next_multiple_of(self.period)..first + u64::from(count)).step_by(self.period as usize);
            let candidates = winners.clone().take(HIT_CAPACITY).map(|nonce| Candidate { nonce, variant: 0 }).collect();
            let overflow = winners.count().saturating_sub(HIT_CAPACITY) as u32;
            let busy = Duration::from_secs_f64(1e-5 + f64::from(count) / self.nonces_per_second);
            Ok(Scanned { candidates, overflow, busy, ..Scanned::default() })
        }
    }

    fn pipeline(period: u64, nonces_per_second: f64) -> Pipeline<u8> {
        let mut pipeline = Pipeline::new(Box::new(Periodic { period, nonces_per_second, queue: VecDeque::new() }));
        pipeline.load_now(Algo::Sha256d).unwrap();
        pipeline
    }

    fn launch(first: u64, count: u32, period: u64) -> Launch {
        let (work, filter) = (Arc::new(Work::new(Algo::Sha256d, vec![0; 80])), Filter([u32::MAX / period as u32, 0]));
        Launch { work, first, count, filter }
    }

    #[test]
    fn launches_settle_at_the_launch_time_on_slow_and_fast_devices() {
        for rate in [2e6, 2e8, 4e10] {
            let mut pipeline = pipeline(1 << 31, rate);
            for _ in 0..10 {
                pipeline.push(launch(0, pipeline.size(Algo::Sha256d, 1), 1 << 31), 0).unwrap();
                pipeline.pop().unwrap();
            }
            let seconds = f64::from(pipeline.size(Algo::Sha256d, 1)) / rate;
            assert!((0.015..=0.016).contains(&seconds), "{rate}: {seconds}");
        }
    }

    #[test]
    fn the_first_guess_at_the_speed_suits_the_first_launch() {
        let pipeline = pipeline(1, 1e9);
        let hashes = f64::from(32 * pipeline.size(Algo::Sha256d, 32));
        assert!((pipeline.speed(Algo::Sha256d, 32) * LAUNCH_TIME.as_secs_f64() / hashes - 1.0).abs() < 1e-9);
    }

    #[test]
    fn a_device_too_slow_for_one_granule_still_gets_a_whole_one() {
        let mut pipeline = pipeline(1 << 31, 2e3);
        pipeline.push(launch(0, 1000, 1 << 31), 0).unwrap();
        pipeline.pop().unwrap();
        assert_eq!(pipeline.size(Algo::Sha256d, 1), 1000);
    }

    #[test]
    fn a_card_that_reports_impossibly_many_hits_is_faulty() {
        let mut pipeline = pipeline(1, 1e9);
        pipeline.push(launch(0, 1 << 20, 1 << 20), 0).unwrap();
        assert_eq!(pipeline.pop().err(), Some(Fault::WrongAnswer(Algo::Sha256d)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(2), ..Default::default() })]

        #[test]
        fn overflowing_launches_come_back_whole_and_in_order(first in 0..1u64 << 31, count in 1..60_000u32, period in 1..9u64) {
            let mut pipeline = pipeline(period, 1e9);
            let firsts = [first, first + u64::from(count)];
            for (tag, first) in firsts.into_iter().enumerate() {
                pipeline.push(launch(first, count, period), tag as u8).unwrap();
            }
            for (tag, first) in firsts.into_iter().enumerate() {
                let (_, popped, scanned) = pipeline.pop().unwrap().unwrap();
                let expected = (first..first + u64::from(count)).filter(|nonce| nonce % period == 0);
                prop_assert!(scanned.candidates.iter().map(|candidate| candidate.nonce).eq(expected));
                prop_assert_eq!(popped, tag as u8);
            }
        }

        #[test]
        fn a_scan_covers_its_range_exactly_once(count in 0..3_000_000u64, period in 1..5000u64) {
            let (Launch { work, filter, .. }, end) = (launch(0, 1, period), 1u64 << 32);
            let mut next = end - count;
            pipeline(period, 1e8).scan(&work, next.into()..end.into(), filter, |launch, _| {
                assert_eq!(launch.first, next);
                next += u64::from(launch.count);
                Ok::<_, Fault>(())
            }).unwrap();
            prop_assert_eq!(next, end);
        }
    }
}
