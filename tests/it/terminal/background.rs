//! A terminal that belongs to another job.

use std::process::Command;

use super::{PRACTICE, headless::wait_for_more_shares};
use crate::{
    harness::{Home, poll, signal},
    pty::Pty,
};

/// Runs `script` in a shell that leads the terminal's session. In it, `"$@"` is a practising miner.
fn shell(home: &Home, script: &str) -> Pty {
    let miner = home.hashdeck(&format!("{PRACTICE} --log-file log"));
    let mut shell = Command::new("bash");
    shell.args(["-c", script, "bash"]).arg(miner.get_program()).args(miner.get_args()).current_dir(&home.0);
    shell.envs(miner.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Pty::start(&shell, 200, 50)
}

/// The miner that a script has started and noted in the file `pid`. It is stopped when this is dropped.
struct Job(u32);

impl Job {
    fn of(home: &Home) -> Self {
        Self(poll(|| std::fs::read_to_string(home.0.path().join("pid")).ok()?.trim().parse().ok()).unwrap())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // After a failure it may have ended already, which must not panic again.
        let _ = Command::new("sh").args(["-c", &format!("kill {}", self.0)]).status();
    }
}

fn mines_headless_and_reloads_on_a_hangup_signal(script: &str) {
    let home = Home::new();
    let pty = shell(&home, script);
    let job = Job::of(&home);
    pty.shows("] accepted: ");
    assert!(!pty.screen().alternate_screen());
    signal(job.0, "HUP");
    pty.shows("not reloaded");
    drop(job);
    pty.shows("] Summary after ");
}

#[test]
fn a_background_job_mines_headless() {
    mines_headless_and_reloads_on_a_hangup_signal(r#"set -m; "$@" & echo $! > pid; wait"#);
    mines_headless_and_reloads_on_a_hangup_signal(r#"set -m; stty tostop; "$@" & echo $! > pid; wait"#);
}

#[test]
fn under_timeout_in_a_script_it_mines_headless() {
    mines_headless_and_reloads_on_a_hangup_signal(r#"timeout 600 sh -c 'echo $$ > pid; exec "$@"' sh "$@"; true"#);
}

#[test]
fn a_dashboard_that_is_sent_to_the_background_mines_on_headless() {
    let home = Home::new();
    let pty = shell(&home, r#"set -m; sh -c 'echo $$ > pid; exec "$@"' sh "$@"; bg; wait"#);
    let job = Job::of(&home);
    pty.shows("● mining");
    signal(job.0, "STOP");
    pty.shows("] accepted: ");
    wait_for_more_shares(&home);
}
