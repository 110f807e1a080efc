//! A card in a process of its own.
//!
//! Many CUDA faults poison their process for good, and a call into a hung card never returns. So the miner
//! starts `hashdeck card` for each card and drives it through pipes. To recover, it ends that process and
//! starts another, while the totals, the pool, the terminal and the other cards carry on. Ending it is also
//! how a pause frees all of the card's memory.

use std::{
    collections::{HashMap, VecDeque},
    io::{self, BufRead, BufReader, BufWriter, ErrorKind, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::{
    Fault, Launch, Options, Pipeline, Scanned, Scanner, Shape,
    cuda::Card,
    pipe::{Answers, receive, send},
};
use crate::algo::{Algo, Filter, Work};

/// Hundreds of times as long as a launch takes.
const LAUNCH_PATIENCE: Duration = Duration::from_secs(10);
/// For opening a card and for compiling, which are slow on a rig with many cards and a small CPU.
const LOAD_PATIENCE: Duration = Duration::from_secs(300);
/// How long a card's process gets to end by itself.
const EXIT_PATIENCE: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
enum Call {
    Open(Options),
    Load(Algo),
    /// For the launches that follow.
    Work(Arc<Work>),
    Start {
        first: u64,
        count: u32,
        filter: Filter,
    },
    Finish,
}

/// Only `Load` and `Finish` are answered. A fault is the last answer, whatever call met it.
#[derive(Serialize, Deserialize)]
enum Answer {
    Loaded(Option<Shape>),
    /// One launch or more.
    Scanned(Vec<Scanned>),
    Fault(Fault),
}

/// The miner's end.
pub struct Remote {
    /// Calls are buffered until one awaits an answer, so that several launches wake the process once.
    process: Option<(Child, BufWriter<ChildStdin>)>,
    answers: Answers,
    work: Option<Arc<Work>>,
    /// The algorithm that is being compiled, and since when.
    loading: Option<(Algo, Instant)>,
    opened: bool,
    unfinished: usize,
    /// Results that came along with an earlier one.
    arrived: VecDeque<Scanned>,
    uuid: String,
    options: Options,
    rehearsals: HashMap<Algo, JoinHandle<Result<(), Fault>>>,
}

impl Remote {
    pub fn spawn(uuid: &str, options: Options) -> Result<Self, Fault> {
        let cannot = |error| Fault::Driver(format!("cannot start the card's process: {error}"));
        let (answers, stdout) = Answers::pair().map_err(cannot)?;
        let mut command = own_executable().map_err(cannot)?;
        command.arg("card").env("CUDA_VISIBLE_DEVICES", uuid);
        let mut child = command.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::piped()).spawn().map_err(cannot)?;
        let (Some(stdin), Some(stderr)) = (child.stdin.take(), child.stderr.take()) else {
            unreachable!("both were piped")
        };
        let complaints = BufReader::new(stderr).lines().map_while(Result::ok);
        thread::spawn(|| complaints.for_each(|line| tracing::warn!("a card's process says: {line}")));
        let (work, loading, opened, unfinished, arrived, rehearsals) = Default::default();
        let (process, uuid) = (Some((child, BufWriter::new(stdin))), uuid.into());
        let mut remote =
            Self { process, answers, work, loading, opened, unfinished, arrived, uuid, options, rehearsals };
        remote.call(&Call::Open(options));
        Ok(remote)
    }

    /// The driver launches nothing in a process while it compiles there. So a busy card has the algorithm
    /// compiled by a second process, and then finds it in the driver's cache. True while that goes on.
    fn is_rehearsing(&mut self, algo: Algo) -> bool {
        if self.unfinished > 0 && !self.rehearsals.contains_key(&algo) {
            let (uuid, options) = (self.uuid.clone(), self.options);
            let rehearse = move || Pipeline::<()>::new(Box::new(Self::spawn(&uuid, options)?)).load_now(algo);
            self.rehearsals.insert(algo, thread::spawn(rehearse));
        }
        // Its outcome does not matter: what went wrong there goes wrong here too, and is reported then.
        self.rehearsals.get(&algo).is_some_and(|rehearsal| !rehearsal.is_finished())
    }

    /// A process that has ended shows in the next answer, along with its reason. This cannot block on one that
    /// hangs: the calls between two answers fit the pipe.
    fn call(&mut self, call: &Call) {
        if let Some((_, stdin)) = &mut self.process {
            let _ = send(stdin, call);
        }
    }

    fn answer(&mut self, patience: Duration) -> Result<Answer, Fault> {
        if let Some((_, stdin)) = &mut self.process {
            let _ = stdin.flush();
        }
        match self.answers.next(patience) {
            Ok(Answer::Fault(fault)) => Err(fault),
            Ok(answer) => Ok(answer),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(Fault::Hung(patience.as_secs())),
            Err(_) => Err(Fault::Driver("the card's process ended".into())),
        }
    }
}

impl Scanner for Remote {
    fn load(&mut self, algo: Algo) -> Result<Option<Shape>, Fault> {
        if self.is_rehearsing(algo) {
            return Ok(None);
        }
        self.call(&Call::Load(algo));
        let patience = if std::mem::replace(&mut self.opened, true) { LAUNCH_PATIENCE } else { LOAD_PATIENCE };
        let Answer::Loaded(shape) = self.answer(patience)? else { unreachable!("answers come in order") };
        let since = self.loading.filter(|(loading, _)| *loading == algo).map_or_else(Instant::now, |(_, since)| since);
        self.loading = shape.is_none().then_some((algo, since));
        if shape.is_none() && since.elapsed() > LOAD_PATIENCE {
            return Err(Fault::Hung(LOAD_PATIENCE.as_secs()));
        }
        Ok(shape)
    }

    fn start(&mut self, &Launch { ref work, first, count, filter }: &Launch) -> Result<(), Fault> {
        if !self.work.as_ref().is_some_and(|sent| Arc::ptr_eq(sent, work)) {
            self.call(&Call::Work(work.clone()));
            self.work = Some(work.clone());
        }
        self.unfinished += 1;
        self.call(&Call::Start { first, count, filter });
        Ok(())
    }

    fn finish(&mut self) -> Result<Scanned, Fault> {
        self.unfinished -= 1;
        if self.arrived.is_empty() {
            self.call(&Call::Finish);
            let patience = if self.options.patient { LOAD_PATIENCE } else { LAUNCH_PATIENCE };
            let Answer::Scanned(several) = self.answer(patience)? else { unreachable!("answers come in order") };
            self.arrived.extend(several);
        }
        Ok(self.arrived.pop_front().expect("an answer holds a launch"))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let Some((mut child, stdin)) = self.process.take() else { return };
        drop(stdin);
        // Its stdout closes when it has ended.
        if !self.answers.next::<Answer>(EXIT_PATIENCE).is_err_and(|error| error.kind() == ErrorKind::UnexpectedEof) {
            let _ = child.kill();
        }
        // A process that is stuck in the driver may take for ever to die.
        thread::spawn(move || child.wait());
    }
}

/// The card's end: `hashdeck card`. It ends when its stdin closes, so it never outlives the miner.
pub fn serve() -> io::Result<()> {
    #[cfg(unix)]
    thread::spawn(end_with_parent);
    let mut calls = std::iter::from_fn(|| receive(&mut io::stdin()).ok());
    let Some(Call::Open(options)) = calls.next() else { return Ok(()) };
    let mut stdout = BufWriter::new(io::stdout().lock());
    let Err(fault) = obey(options, calls, &mut stdout) else { return Ok(()) };
    send(&mut stdout, &Answer::Fault(fault)).and_then(|()| stdout.flush())
}

fn obey(options: Options, calls: impl Iterator<Item = Call>, out: &mut impl Write) -> Result<(), Fault> {
    let (mut card, mut work) = (Card::open(options)?, None);
    for call in calls {
        let answer = match call {
            Call::Open(_) => continue,
            Call::Load(algo) => Answer::Loaded(card.load(algo)?),
            Call::Work(next) => {
                work = Some(next);
                continue;
            }
            Call::Start { first, count, filter } => {
                let work = work.clone().expect("work comes before its launches");
                card.start(&Launch { work, first, count, filter })?;
                continue;
            }
            Call::Finish => Answer::Scanned(card.finish_several()?),
        };
        if send(out, &answer).and_then(|()| out.flush()).is_err() {
            break;
        }
    }
    Ok(())
}

/// A process that waits for a hung card does not see its stdin close.
#[cfg(unix)]
fn end_with_parent() {
    use std::os::unix::process::parent_id;

    let parent = parent_id();
    while parent_id() == parent {
        thread::sleep(Duration::from_secs(1));
    }
    std::process::exit(0);
}

#[cfg(target_os = "linux")]
fn own_executable() -> io::Result<Command> {
    use std::os::unix::process::CommandExt;

    // This path still names the running program after an upgrade has replaced its file.
    let mut command = Command::new("/proc/self/exe");
    // In a group of its own, it does not get the terminal's Ctrl+C, and can finish its last launch.
    command.arg0("hashdeck").process_group(0);
    Ok(command)
}

#[cfg(not(target_os = "linux"))]
fn own_executable() -> io::Result<Command> {
    std::env::current_exe().map(Command::new)
}
