//! Stdout that is no terminal.

use std::{io::Write, process::Stdio};

use super::PRACTICE;
use crate::harness::{Home, Running, poll};

fn log_file(home: &Home) -> String {
    std::fs::read_to_string(home.0.path().join("log")).unwrap_or_default()
}

pub fn wait_for_more_shares(home: &Home) {
    let shares = || log_file(home).matches("] accepted: ").count();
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
