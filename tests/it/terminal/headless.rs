//! Stdout that is no terminal.

use std::{io::Write, process::Stdio};

use super::PRACTICE;
use crate::harness::{Home, Running, free_port, poll};

fn log_file(home: &Home) -> String {
    std::fs::read_to_string(home.0.path().join("log")).unwrap_or_default()
}

pub fn wait_for_more_shares(home: &Home) {
    let shares = || log_file(home).matches("] INFO accepted: ").count();
    let before = shares();
    assert!(poll(|| (shares() >= before + 2).then_some(())).is_some(), "{}", log_file(home));
}

#[test]
fn a_pipe_gets_stamped_lines_the_dashboards_facts_and_a_summary() {
    let home = Home::new();
    let mut miner = Running::start(&mut home.hashdeck(PRACTICE));
    assert!(miner.line_with("] Profile ").ends_with("practice earns nothing"));
    assert!(miner.line_with("] Total: ").contains("H/s"));
    miner.signal("TERM");
    assert!(miner.wait().success());
    let summary = miner.line_with("] Summary after ");
    let output = miner.output();
    assert!(output.ends_with(&summary) && !output.contains('\x1b'), "{output}");
    assert!(output.lines().any(|line| line.contains("] CPU: ") && line.ends_with("0 verify failures")), "{output}");
    for line in output.lines() {
        assert!(jiff::civil::DateTime::strptime("[%Y-%m-%d %H:%M:%S] ", &line[..22]).is_ok(), "{line}");
    }
}

#[test]
fn a_full_or_closed_pipe_holds_up_neither_mining_nor_the_exit() {
    for closed in [false, true] {
        let (home, (reader, writer)) = (Home::new(), std::io::pipe().unwrap());
        let mut filler = writer.try_clone().unwrap();
        std::thread::spawn(move || filler.write_all(&vec![0; 16 << 20]));
        let _reader = (!closed).then_some(reader);
        let mut hashdeck = home.hashdeck(&format!("{PRACTICE} --log-file log"));
        let mut miner = Running::unwatched(hashdeck.stdout(Stdio::from(writer)));
        wait_for_more_shares(&home);
        miner.signal("TERM");
        assert!(miner.wait().success());
        assert_eq!(log_file(&home).matches("cannot write to stdout").count(), usize::from(closed));
    }
}

#[test]
fn an_error_ends_the_program_although_nobody_reads_stderr() {
    let (home, (_reader, writer)) = (Home::new(), std::io::pipe().unwrap());

    let mut filler = writer.try_clone().unwrap();
    std::thread::spawn(move || filler.write_all(&vec![0; 16 << 20]));
    let no_card = format!("-b 0 --http 0 -a x11 -o 127.0.0.1:{} -u me", free_port());
    let mut miner = Running::start(home.hashdeck(&no_card).stderr(Stdio::from(writer)));
    assert_eq!(miner.wait().code(), Some(4));
}

#[test]
fn the_log_file_has_levels_and_status_lines() {
    let home = Home::new();
    let _miner = Running::start(&mut home.hashdeck(&format!("{PRACTICE} --log-file log")));
    assert!(poll(|| log_file(&home).contains("] STATUS Total: ").then_some(())).is_some());
    assert!(log_file(&home).contains("] WARN this is the practice pool"), "{}", log_file(&home));
}

#[test]
fn a_log_file_that_was_moved_is_made_anew() {
    let home = Home::new();
    let miner = Running::start(&mut home.hashdeck(&format!("{PRACTICE} --log-file log")));
    poll(|| log_file(&home).contains("accepted: ").then_some(())).unwrap();
    let moved = home.0.path().join("log.old");
    std::fs::rename(home.0.path().join("log"), &moved).unwrap();
    miner.signal("HUP");
    let is_in_new_file = poll(|| log_file(&home).contains("not reloaded").then_some(())).is_some();
    assert!(is_in_new_file, "the moved file has:\n{}", std::fs::read_to_string(moved).unwrap());
    wait_for_more_shares(&home);
}
