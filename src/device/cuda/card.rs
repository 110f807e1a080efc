//! The one launch loop, which runs any algorithm's [`Plan`] on a card.

use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
    thread::JoinHandle,
    time::{Duration, Instant},
};

use super::{
    abi::{Argument, HIT_CAPACITY, MAX_JOB_WORDS},
    driver::{Buffer, Compiled, Context, Event, Kernel, ResultBuffer, Route},
    list,
    naps::Naps,
};
use crate::{
    algo::{Algo, Candidate, Work},
    device::{
        Fault, Launch, Options, Scanned, Scanner, Shape,
        kernels::{self, Limits, Plan},
    },
};

/// With the context and the tables, this keeps a chain under 1 GiB of its own.
const MAX_SCRATCH_BYTES: usize = 768 << 20;
/// More than a multiprocessor hashes of any chain in one launch.
const SCRATCH_NONCES_PER_MULTIPROCESSOR: usize = 48 << 10;
const MAX_COUNT: usize = 1 << 31;
/// Mining and its self-test stay below this. `hashdeck scan` with an easy target does not.
const MAX_DIRECT_HITS: f64 = 256.0;

/// A card, in the process that owns it.
pub struct Card {
    context: Context,
    time_steps: bool,
    compiling: HashMap<&'static str, JoinHandle<Result<Compiled, Fault>>>,
    modules: HashMap<&'static str, Compiled>,
    /// By algorithm, and whether it rolls versions.
    programs: HashMap<(Algo, bool), Program>,
    /// Shared by all programs, since launches run one after another. It only grows.
    scratch: Buffer,
    idle: Vec<Slot>,
    running: VecDeque<(Slot, Launch)>,
    naps: Naps,
}

/// A plan that is ready to launch.
struct Program {
    plan: Plan,
    kernels: Vec<Kernel>,
    capacity: u32,
    /// The work from which `job` and `table` were made.
    work: Option<Arc<Work>>,
    job: [u32; MAX_JOB_WORDS],
    table: Buffer,
}

/// What one launch in flight needs.
struct Slot {
    results: ResultBuffer,
    /// Ahead of the first step, or of each if they are timed.
    marks: Vec<Event>,
}

impl Card {
    /// Opens the first card that this process can see.
    pub fn open(options: Options) -> Result<Self, Fault> {
        list::start_driver().map_err(Fault::Driver)?;
        let mut context = Context::open()?;
        let cap = options.max_shared_kib.map_or(u32::MAX, |kib| kib.saturating_mul(1024));
        context.limits.shared_bytes = context.limits.shared_bytes.min(cap);
        let slot = |_| Ok(Slot { results: ResultBuffer::new()?, marks: Vec::new() });
        let idle = (0..Launch::IN_FLIGHT).map(slot).collect::<Result<_, Fault>>()?;
        let (compiling, modules, programs, scratch, running, naps) = Default::default();
        Ok(Self { context, time_steps: options.time_steps, compiling, modules, programs, scratch, idle, running, naps })
    }

    pub fn limits(&self) -> Limits {
        self.context.limits
    }

    /// [`Scanner::load`] for plans of the caller's choice, each with whether it rolls versions.
    pub fn load_plans(&mut self, algo: Algo, plans: Vec<(bool, Plan)>) -> Result<Option<Shape>, Fault> {
        let mut compiled = true;
        for (_, plan) in &plans {
            compiled &= self.compile(plan)?;
        }
        if !compiled {
            return Ok(None);
        }
        let mut shape = Shape { max_count: u32::MAX, granule: 1 };
        for (rolled, plan) in plans {
            let program = self.program(plan)?;
            shape.max_count = shape.max_count.min(program.capacity);
            let grids = program.kernels.iter().map(|kernel| kernel.blocks * kernel.step.threads);
            shape.granule = grids.fold(shape.granule, common_granule);
            self.programs.insert((algo, rolled), program);
        }
        Ok(Some(shape))
    }

    /// Sleeps until only the newest launch is left, or until a lone one is done. One waking thus serves several.
    pub fn finish_several(&mut self) -> Result<Vec<Scanned>, Fault> {
        self.finish_oldest(self.running.len().max(2) - 1)
    }

    fn finish_oldest(&mut self, count: usize) -> Result<Vec<Scanned>, Fault> {
        let (slots, launches): (Vec<_>, Vec<_>) = self.running.drain(..count).unzip();
        self.naps.expect(launches.iter());
        let (mut finished, mut held) = (Vec::new(), Duration::ZERO);
        // Once the last is done, so are the others.
        for (slot, launch) in slots.iter().zip(&launches).rev() {
            finished.insert(0, Scanned { held, ..self.collect(slot, launch)? });
            held += finished[0].busy;
        }
        self.naps.learn(launches.iter().zip(finished.iter().map(|scanned| scanned.busy)), Instant::now());
        self.idle.extend(slots);
        Ok(finished)
    }

    fn collect(&mut self, slot: &Slot, launch: &Launch) -> Result<Scanned, Fault> {
        let results = loop {
            match slot.results.ready()? {
                Some(results) => break results,
                None => std::thread::sleep(self.naps.next(Instant::now())),
            }
        };
        let hits = results.hits.iter().take(results.found as usize);
        let candidates =
            hits.map(|hit| Candidate { nonce: launch.first.wrapping_add(hit.offset.into()), variant: hit.variant });
        let kernels = &self.programs[&flavour(&launch.work)].kernels;
        Ok(Scanned {
            candidates: candidates.collect(),
            overflow: results.found.saturating_sub(HIT_CAPACITY as u32),
            busy: slot.results.written.since(&slot.marks[0])?,
            held: Duration::ZERO,
            steps: if self.time_steps { slot.step_times(kernels)? } else { Vec::new() },
        })
    }

    /// Whether all of the plan's modules are compiled. Each gets a thread of its own.
    fn compile(&mut self, plan: &Plan) -> Result<bool, Fault> {
        for module in plan.steps.iter().map(|step| step.module) {
            if self.modules.contains_key(module.name) {
                continue;
            }
            let context = self.context;
            let thread = self.compiling.remove(module.name);
            let thread = thread.unwrap_or_else(|| std::thread::spawn(move || context.compile(module)));
            if thread.is_finished() {
                self.modules.insert(module.name, thread.join().expect("a panic ends the process")?);
            } else {
                self.compiling.insert(module.name, thread);
            }
        }
        Ok(plan.steps.iter().all(|step| self.modules.contains_key(step.module.name)))
    }

    fn program(&mut self, plan: Plan) -> Result<Program, Fault> {
        let kernel = |step: &kernels::Step| Kernel::new(self.context, self.modules[step.module.name], step.clone());
        let kernels: Vec<_> = plan.steps.iter().map(kernel).collect::<Result<_, _>>()?;
        let threads = kernels.last().map_or(0, |kernel| kernel.blocks * kernel.step.threads);
        let capacity = self.reserve_scratch(plan.scratch_per_nonce, plan.scratch_per_thread * threads as usize)?;
        Ok(Program { plan, kernels, capacity, work: None, job: [0; MAX_JOB_WORDS], table: Buffer::default() })
    }

    /// Grows the scratch buffer, taking at most half of the free memory, and returns how many nonces it serves.
    fn reserve_scratch(&mut self, bytes_per_nonce: usize, extra_bytes: usize) -> Result<u32, Fault> {
        let wanted = bytes_per_nonce * SCRATCH_NONCES_PER_MULTIPROCESSOR * self.context.multiprocessors as usize;
        let bytes = (wanted + extra_bytes).min(MAX_SCRATCH_BYTES).min((Buffer::free_bytes()? + self.scratch.bytes) / 2);
        if bytes > self.scratch.bytes {
            self.scratch = Buffer::default();
            self.scratch = Buffer::new(bytes)?;
        }
        match self.scratch.bytes.saturating_sub(extra_bytes).checked_div(bytes_per_nonce).unwrap_or(MAX_COUNT) / 1024
            * 1024
        {
            0 => Err(Fault::Driver("the card has no free memory; close the programs that use it".into())),
            nonces => Ok(nonces as u32),
        }
    }
}

impl Scanner for Card {
    fn load(&mut self, algo: Algo) -> Result<Option<Shape>, Fault> {
        let flavours: &[bool] = if algo.rolls_versions() { &[false, true] } else { &[false] };
        let plans: Vec<_> =
            flavours.iter().map(|&rolled| (rolled, kernels::plan(algo, rolled, self.context.limits))).collect();
        self.load_plans(algo, plans)
    }

    fn start(&mut self, launch: &Launch) -> Result<(), Fault> {
        let program = self.programs.get_mut(&flavour(&launch.work)).expect("the algorithm was loaded");
        assert!(launch.count <= program.capacity, "the launch fits the scratch buffer");
        program.prepare(&launch.work)?;
        let mut slot = self.idle.pop().expect("no more launches are in flight than there are slots");
        let route = if launch.expected_hits() > MAX_DIRECT_HITS { Route::Gathered } else { Route::Direct };
        let mut argument = Argument {
            first_nonce: launch.first,
            // SAFETY: a slot is idle only when its launch has finished.
            results: unsafe { slot.results.open(route) }?,
            scratch: self.scratch.address,
            table: program.table.address,
            count: launch.count,
            capacity: program.capacity,
            filter: launch.filter.0,
            job: program.job,
        };
        for (index, kernel) in program.kernels.iter().enumerate() {
            if index == 0 || self.time_steps {
                slot.mark(index)?;
            }
            // SAFETY: the scratch buffer serves `capacity` nonces, and the table is the plan's own.
            unsafe { kernel.launch(&mut argument) }?;
        }
        slot.results.close(route)?;
        self.running.push_back((slot, launch.clone()));
        Ok(())
    }

    fn finish(&mut self) -> Result<Scanned, Fault> {
        Ok(self.finish_oldest(1)?.remove(0))
    }
}

impl Program {
    /// Works out the job's constants, and uploads the table if it is another.
    fn prepare(&mut self, work: &Arc<Work>) -> Result<(), Fault> {
        if self.work.as_ref() == Some(work) {
            return Ok(());
        }
        if let Some(table) = self.plan.table
            && self.work.as_ref().is_none_or(|earlier| earlier.table != work.table)
        {
            self.table = Buffer::holding(&table(work))?;
        }
        let job = (self.plan.job)(work);
        self.job[..job.len()].copy_from_slice(&job);
        self.work = Some(work.clone());
        Ok(())
    }
}

impl Slot {
    fn mark(&mut self, index: usize) -> Result<(), Fault> {
        if index == self.marks.len() {
            self.marks.push(Event::new()?);
        }
        Ok(self.marks[index].record()?)
    }

    fn step_times(&self, kernels: &[Kernel]) -> Result<Vec<(String, Duration)>, Fault> {
        let ends = self.marks[1..kernels.len()].iter().chain([&self.results.written]);
        let steps = kernels.iter().zip(&self.marks).zip(ends);
        steps.map(|((kernel, start), end)| Ok((kernel.step.entry.into(), end.since(start)?))).collect()
    }
}

fn flavour(work: &Work) -> (Algo, bool) {
    (work.algo, !work.versions.is_empty())
}

/// A small common multiple of two grids' sizes, or the larger where there is none.
fn common_granule(a: u32, b: u32) -> u32 {
    let (small, large) = (a.min(b), a.max(b));
    (1..=4).map(|times| large * times).find(|multiple| multiple % small == 0).unwrap_or(large)
}
