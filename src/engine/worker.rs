//! One thread for each device: it loads, tests, launches and verifies, and blocks so that nothing else must.

use std::{
    collections::BTreeSet,
    sync::{Arc, Condvar, Mutex},
    time::{Duration, Instant},
};

use tokio::sync::{Notify, mpsc};

use super::{
    space::{Space, Spaces},
    verify::{Batch, Purpose},
};
use crate::{
    algo::{Algo, Audit, Metahash, Targets, Work},
    device::{Device, Fault, Launch, Pipeline, selftest},
    pool::Job,
};

/// Between a fault and the next try. It grows while the device fails to come back, since a killed process or
/// another program may hold the card for a while.
const RESTART_PAUSES: [Duration; 3] = [Duration::from_secs(2), Duration::from_secs(20), Duration::from_secs(120)];
/// How often an idle device asks whether its kernels are compiled.
const COMPILE_POLL: Duration = Duration::from_millis(5);

/// A job, as handed to the devices.
#[derive(Debug)]
pub struct Assignment {
    /// The link that the job came from and its shares go to.
    pub link: u64,
    pub job: Arc<Job>,
    pub space: Arc<Space>,
    /// What makes a share.
    pub targets: Targets,
}

impl Assignment {
    /// On a job that no pool sent.
    pub fn synthetic(algo: Algo, targets: Targets, version_mask: u32) -> Arc<Self> {
        let job = Arc::new(super::synthetic_job(algo, targets, version_mask));
        Arc::new(Self { link: 0, space: Spaces::default().of(&job), job, targets })
    }
}

/// What a device should be doing. Only the latest counts, so a flood of jobs queues nothing.
#[derive(Clone, Debug, Default)]
pub enum Duty {
    Mine(Arc<Assignment>),
    /// Have this algorithm ready.
    Wait(Algo),
    /// Let go of the card and its memory.
    #[default]
    Release,
    Stop,
}

/// A farm server's request for a metahash.
pub struct AuditOrder {
    pub link: u64,
    pub id: u64,
    pub audit: Audit,
}

pub enum Report {
    Status(Status),
    Batch {
        batch: Batch,
        speed: f64,
        launch_size: u32,
    },
    Metahash {
        link: u64,
        id: u64,
        metahash: Metahash,
    },
    /// The device is closed, and will be opened again shortly. `preparing` if the next algorithm is to blame.
    Fault {
        fault: Fault,
        preparing: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Status {
    /// Compiled, and tested on this device.
    pub ready: BTreeSet<Algo>,
    pub compiling: Option<Algo>,
    /// The job has no header left to search.
    pub exhausted: bool,
}

/// Where workers report.
#[derive(Clone)]
pub struct ReportSink {
    pub queue: mpsc::UnboundedSender<(usize, Report)>,
    /// Rung for every report but a launch that brought no news. Those are most, and can wait for a later look.
    pub bell: Arc<Notify>,
}

/// The engine's end. The thread stops when it is dropped.
pub struct Worker(Arc<Mailbox>);

#[derive(Default)]
struct Mailbox {
    orders: Mutex<Orders>,
    changed: Condvar,
}

#[derive(Default)]
struct Orders {
    duty: Duty,
    /// An algorithm to make ready on the side.
    next: Option<Algo>,
    audit: Option<AuditOrder>,
    unread: bool,
}

impl Worker {
    /// `index` marks its reports and shares.
    pub fn spawn(index: usize, device: Device, sink: ReportSink) -> Self {
        let mailbox = Arc::new(Mailbox::default());
        let (status, reported, reported_job, header) = Default::default();
        let thread = Thread { index, device, mailbox: mailbox.clone(), sink, status, reported, reported_job, header };
        std::thread::spawn(move || thread.run());
        Self(mailbox)
    }

    pub fn order(&self, duty: Duty, next: Option<Algo>) {
        self.post(|orders| (orders.duty, orders.next) = (duty, next));
    }

    pub fn audit(&self, audit: AuditOrder) {
        self.post(|orders| orders.audit = Some(audit));
    }

    fn post(&self, change: impl FnOnce(&mut Orders)) {
        let mut orders = self.0.orders.lock().unwrap();
        change(&mut orders);
        orders.unread = true;
        self.0.changed.notify_one();
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.order(Duty::Stop, None);
    }
}

impl Mailbox {
    /// The orders as they stand, once they have changed or `patience` has run out.
    fn read(&self, patience: Duration) -> Orders {
        let orders = self.orders.lock().unwrap();
        let (mut orders, _) = self.changed.wait_timeout_while(orders, patience, |orders| !orders.unread).unwrap();
        orders.unread = false;
        Orders { duty: orders.duty.clone(), next: orders.next, audit: orders.audit.take(), unread: false }
    }
}

/// Launches that are not for mining have no purpose.
type Launches = Pipeline<Option<Purpose>>;

struct Thread {
    index: usize,
    device: Device,
    mailbox: Arc<Mailbox>,
    sink: ReportSink,
    status: Status,
    reported: Status,
    /// The serial of the latest launch's job.
    reported_job: Option<u64>,
    /// The latest header built, by job and extranonce: a merkle root is too dear to redo for each launch.
    header: Option<(Arc<Job>, Vec<u8>, Arc<Work>)>,
}

/// A fault, and whether the next algorithm is to blame.
struct Failure(Fault, bool);

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self(fault, false)
    }
}

impl Thread {
    fn run(mut self) {
        let (mut not_before, mut failed_starts) = (Instant::now(), 0_usize);
        let mut patience = Duration::ZERO;
        loop {
            let duty = self.mailbox.read(patience).duty;
            patience = not_before.saturating_duration_since(Instant::now());
            match duty {
                Duty::Stop => return,
                Duty::Release => patience = Duration::MAX,
                Duty::Mine(_) | Duty::Wait(_) if !patience.is_zero() => {}
                Duty::Mine(_) | Duty::Wait(_) => {
                    if let Err(Failure(fault, preparing)) = self.work() {
                        self.send(Report::Fault { fault, preparing });
                        failed_starts = if self.status.ready.is_empty() { failed_starts + 1 } else { 0 };
                        not_before = Instant::now() + RESTART_PAUSES[failed_starts.min(RESTART_PAUSES.len() - 1)];
                    }
                    self.status = Status::default();
                    self.report_status();
                }
            }
        }
    }

    /// Opens the device and obeys until told to let go of it.
    fn work(&mut self) -> Result<(), Failure> {
        let launches = &mut Pipeline::new((self.device.open)()?);
        let mut patience = Duration::ZERO;
        loop {
            let Orders { duty, next, audit, .. } = self.mailbox.read(patience);
            let (algo, assignment) = match duty {
                Duty::Mine(assignment) => (assignment.job.algo, Some(assignment)),
                Duty::Wait(algo) => (algo, None),
                Duty::Release | Duty::Stop => return Ok(self.drain(launches)?),
            };
            self.status.compiling = None;
            let ready = self.prepare(launches, algo)?;
            if let Some(next) = next.filter(|_| ready) {
                self.prepare(launches, next).map_err(|fault| Failure(fault, true))?;
            }
            if let Some(order) = audit.filter(|order| self.status.ready.contains(&order.audit.work.algo)) {
                self.drain(launches)?;
                let AuditOrder { link, id, audit } = order;
                let metahash = launches.metahash(&audit)?;
                self.send(Report::Metahash { link, id, metahash });
            }
            self.status.exhausted = match assignment.filter(|_| ready) {
                Some(assignment) => !self.fill(launches, &assignment)?,
                None => false,
            };
            self.report_status();
            patience = match (self.collect(launches)?, self.status.compiling) {
                (true, _) => Duration::ZERO,
                (false, Some(_)) => COMPILE_POLL,
                (false, None) => Duration::MAX,
            };
        }
    }

    /// Whether the algorithm is compiled and has passed the self-test.
    fn prepare(&mut self, launches: &mut Launches, algo: Algo) -> Result<bool, Fault> {
        if !self.status.ready.contains(&algo) {
            if !launches.load(algo)? {
                self.status.compiling = Some(algo);
                return Ok(false);
            }
            self.drain(launches)?;
            selftest::run(launches, algo, selftest::QUICK)?;
            self.status.ready.insert(algo);
        }
        Ok(true)
    }

    /// Starts launches until the pipeline is full. False if the job has run out of headers.
    fn fill(&mut self, launches: &mut Launches, assignment: &Arc<Assignment>) -> Result<bool, Fault> {
        let job = &assignment.job;
        while launches.has_room() {
            let variants = Work::variants_with_mask(job.algo, job.version_mask);
            let Some(claim) = assignment.space.claim(launches.size(job.algo, variants)) else { return Ok(false) };
            let speed = launches.speed(job.algo, variants);
            let work = self.header(job, &claim.extranonce);
            let purpose = Purpose::new(assignment.clone(), claim.extranonce, speed);
            let filter = purpose.filter(speed);
            launches.push(Launch { work, first: claim.first, count: claim.count, filter }, Some(purpose))?;
        }
        Ok(true)
    }

    fn header(&mut self, job: &Arc<Job>, extranonce: &[u8]) -> Arc<Work> {
        self.header.take_if(|(built_for, built_with, _)| !Arc::ptr_eq(built_for, job) || built_with != extranonce);
        self.header.get_or_insert_with(|| (job.clone(), extranonce.to_vec(), Arc::new(job.work(extranonce)))).2.clone()
    }

    /// Waits for the oldest launch and reports it. False if there is none.
    fn collect(&mut self, launches: &mut Launches) -> Result<bool, Fault> {
        let Some((launch, Some(purpose), scanned)) = launches.pop()? else { return Ok(false) };
        let speed = launches.speed(launch.work.algo, launch.work.variants());
        let batch = purpose.verify(self.index, &launch, scanned);
        let new_job = self.reported_job.replace(batch.job_serial) != Some(batch.job_serial);
        let is_news = new_job || !batch.shares.is_empty() || batch.failures > 0;
        let report = Report::Batch { batch, speed, launch_size: launch.count };
        if is_news {
            self.send(report)
        } else {
            self.leave(report)
        }
        Ok(true)
    }

    fn drain(&mut self, launches: &mut Launches) -> Result<(), Fault> {
        while self.collect(launches)? {}
        Ok(())
    }

    fn report_status(&mut self) {
        if self.reported != self.status {
            self.reported = self.status.clone();
            self.send(Report::Status(self.status.clone()));
        }
    }

    fn send(&self, report: Report) {
        self.leave(report);
        self.sink.bell.notify_one();
    }

    /// Nobody listens once the program is ending.
    fn leave(&self, report: Report) {
        let _ = self.sink.queue.send((self.index, report));
    }
}
