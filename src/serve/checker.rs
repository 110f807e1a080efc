//! The thread that redoes metahashes on the CPU.

use std::{
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use tokio::sync::oneshot;

use crate::algo::{Audit, Metahash};

/// It rests this many times as long as it works, and so takes a quarter of a core at most.
const REST: u32 = 3;

/// The way to the thread, which ends with the last clone. Rigs are served in turn, and each has one check
/// waiting at most, so a large farm is audited less often and costs no more.
#[derive(Clone, Debug)]
pub struct Checker(mpsc::Sender<(Audit, oneshot::Sender<Metahash>)>);

impl Checker {
    pub fn start() -> std::io::Result<Self> {
        let (queue, audits) = mpsc::channel();
        thread::Builder::new().name("audit".into()).spawn(|| check(audits, thread::sleep))?;
        Ok(Self(queue))
    }

    /// The right answer, in due course.
    pub fn expected(&self, audit: Audit) -> oneshot::Receiver<Metahash> {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send((audit, answer));
        answered
    }
}

fn check(audits: impl IntoIterator<Item = (Audit, oneshot::Sender<Metahash>)>, mut rest: impl FnMut(Duration)) {
    for (audit, answer) in audits.into_iter().filter(|(_, answer)| !answer.is_closed()) {
        let start = Instant::now();
        let _ = answer.send(audit.expected());
        rest(start.elapsed() * REST);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::algo::{Algo, Work};

    #[test]
    fn each_check_is_followed_by_a_rest_and_a_rig_that_left_costs_nothing() {
        let audit = Audit { work: Work::new(Algo::Sha256d, vec![7; 80]), first: 0, count: 1000 };
        let ((stays, mut answered), (left, _)) = (oneshot::channel(), oneshot::channel());
        let (start, mut rests) = (Instant::now(), Vec::new());
        check([(audit.clone(), left), (audit.clone(), stays)], |rest| rests.push(rest));
        assert!(matches!(rests[..], [rest] if !rest.is_zero() && rest <= start.elapsed() * 3));
        assert_eq!(answered.try_recv(), Ok(audit.expected()));
    }
}
