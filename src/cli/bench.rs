//! `hashdeck bench`: the miner's own workers, launches and CPU checks, on a job that no pool sent.

use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use serde::Serialize;
use tokio::sync::mpsc;

use super::hardware::{self, Hardware};
use crate::{
    algo::{Algo, Targets},
    device::selftest::BIP320_MASK,
    engine::{Assignment, Batch, Duty, Report, ReportSink, Worker},
    exit::Fatal,
    sensors::Sensors,
    snapshot::DeviceInfo,
    units::Hashrate,
    words::known,
};

/// For launches to find their size and clocks to rise.
const WARM_UP: Duration = Duration::from_millis(200);
/// NVML gives the mean power of the last second.
const POWER_LAG: Duration = Duration::from_millis(1200);
const SENSOR_PERIOD: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Time only this algorithm
    #[arg(short, long)]
    algo: Option<Algo>,
    /// How long to time each algorithm
    #[arg(long, value_name = "N", default_value = "5", value_parser = seconds)]
    seconds: Duration,
    /// Time sha256d with version rolling (BIP 310)
    #[arg(long)]
    version_rolling: bool,
    /// Show the time of each kernel too
    #[arg(long)]
    stages: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hardware: Hardware,
}

/// One algorithm on one device.
#[derive(Serialize)]
struct Row {
    algo: Algo,
    device: String,
    name: String,
    version_rolling: bool,
    hashes_per_second: Hashrate,
    /// Near misses that the CPU confirmed, and how many this rate should bring.
    verified: u64,
    expected: f64,
    verify_failures: u64,
    watts: Option<f64>,
    megahashes_per_joule: Option<f64>,
    stages: Vec<Stage>,
}

#[derive(Serialize)]
struct Stage {
    kernel: String,
    nanoseconds_per_hash: f64,
}

/// The launches of one device, from the end of its last warm-up launch.
#[derive(Default)]
struct Run {
    first_seen: Option<Instant>,
    span: Option<(Instant, Instant)>,
    hashes: u64,
    verified: u64,
    expected: f64,
    failures: u64,
    steps: Vec<(String, Duration)>,
    watts: Vec<f64>,
}

struct Rig {
    infos: Vec<DeviceInfo>,
    workers: Vec<Worker>,
    reports: mpsc::UnboundedReceiver<(usize, Report)>,
    sensors: Sensors,
}

pub fn run(args: Args) -> Result<(), Fatal> {
    let devices = args.hardware.devices(args.stages)?;
    let infos: Vec<_> = devices.iter().map(|device| device.info.clone()).collect();
    let (queue, reports) = mpsc::unbounded_channel();
    let sink = ReportSink { queue, bell: Default::default() };
    let workers = devices.into_iter().enumerate().map(|(at, device)| Worker::spawn(at, device, sink.clone())).collect();
    let mut rig = Rig { sensors: Sensors::start(&infos, SENSOR_PERIOD), infos, workers, reports };

    let algos = args.algo.map_or(Algo::ALL.to_vec(), |algo| vec![algo]);
    let progress = hardware::progress(args.seconds.as_millis() as u64 * algos.len() as u64);
    let print = |text: String| if args.json { Ok(()) } else { progress.suspend(|| super::print(&text)) };
    print(line(["algorithm", "device", "hashrate", "watts", "MH/J", "verified", "failures"].map(String::from)))?;
    let mut rows = Vec::new();
    for algo in algos {
        let timed = rig.time(algo, args.version_rolling && algo.rolls_versions(), args.seconds, &progress)?;
        timed.iter().try_for_each(|row| print(row.text()))?;
        rows.extend(timed);
    }
    progress.finish_and_clear();
    if args.json {
        super::print(&(serde_json::to_string_pretty(&rows).map_err(anyhow::Error::from)? + "\n"))?;
    }
    match rows.iter().find(|row| row.verify_failures > 0) {
        Some(Row { device, algo, .. }) => Err(Fatal::DevicesFailed(format!(
            "{device} gave wrong {algo} results; take back any overclock or undervolt"
        ))),
        None => Ok(()),
    }
}

impl Rig {
    /// All devices at once, as when mining.
    fn time(&mut self, algo: Algo, rolled: bool, length: Duration, progress: &ProgressBar) -> Result<Vec<Row>, Fatal> {
        let assignment = Assignment::synthetic(algo, Targets::default(), if rolled { BIP320_MASK } else { 0 });
        self.workers.iter().for_each(|worker| worker.order(Duty::Mine(assignment.clone()), None));
        let (mut runs, before): (Vec<Run>, _) =
            (self.infos.iter().map(|_| Run::default()).collect(), progress.position());
        while let Some(shortest) = runs.iter().map(Run::length).min().filter(|shortest| *shortest < length) {
            progress.set_position(before + shortest.as_millis() as u64);
            match self.reports.blocking_recv().expect("the workers outlive this") {
                (_, Report::Status(status)) if status.compiling.is_some() => {
                    progress.set_message(format!("compiling {algo}"))
                }
                (index, Report::Batch { batch, .. }) if batch.algo == algo => {
                    progress.set_message(format!("timing {algo}"));
                    runs[index].add(batch, self.sensors.latest().and_then(|sample| sample.readings[index].watts));
                }
                (index, Report::Fault { fault, .. }) => return Err(hardware::failed(&self.infos[index], &fault)),
                _ => {}
            }
        }
        Ok(runs.into_iter().zip(&self.infos).map(|(run, info)| run.into_row(algo, rolled, info)).collect())
    }
}

impl Run {
    fn length(&self) -> Duration {
        self.span.map_or(Duration::ZERO, |(start, end)| end - start)
    }

    fn add(&mut self, batch: Batch, watts: Option<f64>) {
        let age = batch.finished - *self.first_seen.get_or_insert(batch.finished);
        self.failures += batch.failures;
        let Some((_, end)) = &mut self.span else {
            self.span = (age >= WARM_UP).then_some((batch.finished, batch.finished));
            return;
        };
        *end = batch.finished;
        self.hashes += batch.hashes;
        self.verified += batch.confirmed;
        self.expected += batch.expected;
        self.watts.extend(watts.filter(|_| age >= POWER_LAG));
        self.steps.resize(batch.steps.len(), Default::default());
        for (sum, (kernel, time)) in self.steps.iter_mut().zip(batch.steps) {
            *sum = (kernel, sum.1 + time);
        }
    }

    fn into_row(self, algo: Algo, version_rolling: bool, info: &DeviceInfo) -> Row {
        let hashes_per_second = Hashrate(self.hashes as f64 / self.length().as_secs_f64());
        let watts = (!self.watts.is_empty()).then(|| self.watts.iter().sum::<f64>() / self.watts.len() as f64);
        let stage = |(kernel, time): (String, Duration)| Stage {
            kernel,
            nanoseconds_per_hash: time.as_nanos() as f64 / self.hashes as f64,
        };
        Row {
            algo,
            device: info.label(),
            name: info.name.clone(),
            version_rolling,
            hashes_per_second,
            verified: self.verified,
            expected: self.expected,
            verify_failures: self.failures,
            watts,
            megahashes_per_joule: watts.and_then(|watts| hashes_per_second.megahashes_per_joule(watts)),
            stages: self.steps.into_iter().map(stage).collect(),
        }
    }
}

impl Row {
    fn text(&self) -> String {
        let stage = |stage: &Stage| format!("    {:32} {:8.4} ns a hash\n", stage.kernel, stage.nanoseconds_per_hash);
        let cells = [
            format!("{}{}", self.algo, if self.version_rolling { " rolled" } else { "" }),
            self.device.clone(),
            self.hashes_per_second.to_string(),
            known(self.watts.map(f64::round)),
            known(self.megahashes_per_joule.map(|efficiency| format!("{efficiency:.3}"))),
            self.verified.to_string(),
            self.verify_failures.to_string(),
        ];
        line(cells) + &self.stages.iter().map(stage).collect::<String>()
    }
}

fn line([algo, device, rate, watts, efficiency, verified, failures]: [String; 7]) -> String {
    format!("{algo:16} {device:7} {rate:>11} {watts:>6} {efficiency:>8} {verified:>9} {failures:>9}\n")
}

fn seconds(typed: &str) -> Result<Duration, String> {
    let seconds = typed.trim().parse().ok().filter(|seconds| (0.01..=31_536_000.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, from 0.01 up to a year".into())
}
