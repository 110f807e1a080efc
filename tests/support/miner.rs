//! A running miner, watched and steered through its HTTP API.

use std::{
    io::{Read, Write},
    net::TcpStream,
    process::{Command as Process, Stdio},
};

use hashdeck::{
    algo::Algo,
    view::{
        feed::Command,
        snapshot::{DeviceState, Snapshot},
    },
};

use super::harness::{Running, poll};

pub const TOKEN: &str = "a-token-for-the-tests";

/// The index of an algorithm's profile in practice.
pub fn practice_profile(algo: Algo) -> usize {
    Algo::ALL.iter().position(|other| *other == algo).unwrap()
}

pub struct Miner {
    pub process: Running,
    pub http: String,
}

impl Miner {
    pub fn start(hashdeck: &mut Process) -> Self {
        // Its last error is in its log too.
        hashdeck.stderr(Stdio::null());
        let process = Running::start(hashdeck.args(["-b", "0", "--http", "127.0.0.1:0", "--token", TOKEN]));
        let http = process.line_with("HTTP API listening on").rsplit(' ').next().unwrap().into();
        Self { process, http }
    }

    pub fn snapshot(&self) -> Snapshot {
        serde_json::from_str(&self.request("GET /api/v1/snapshot", "")).unwrap()
    }

    pub fn command(&self, command: Command) {
        assert_eq!(self.request("POST /api/v1/command", &serde_json::to_string(&command).unwrap()), "");
    }

    /// Waits for a snapshot of which `holds` is true.
    #[track_caller]
    pub fn until(&self, holds: impl Fn(&Snapshot) -> bool) -> Snapshot {
        match poll(|| Some(self.snapshot()).filter(|snapshot| has_started(snapshot) && holds(snapshot))) {
            Some(snapshot) => snapshot,
            None => panic!("waited in vain at {:#?}\n{}", self.snapshot(), self.process.output()),
        }
    }

    #[track_caller]
    pub fn until_states(&self, states: &[DeviceState]) -> Snapshot {
        self.until(|snapshot| snapshot.devices.iter().map(|device| &device.state).eq(states))
    }

    /// Waits until this device has had another share accepted.
    #[track_caller]
    pub fn until_a_share_from(&self, device: usize) -> Snapshot {
        let before = self.until(|_| true).devices[device].shares.accepted;
        self.until(|snapshot| snapshot.devices[device].shares.accepted > before)
    }

    /// Waits until this device has mined long enough to have a hashrate, which can be after its first share.
    #[track_caller]
    pub fn until_a_rate_from(&self, device: usize) -> Snapshot {
        self.until(|snapshot| snapshot.devices[device].hashrate.ten_seconds.is_some_and(|rate| rate.0 > 0.0))
    }

    pub fn request(&self, line: &str, body: &str) -> String {
        let Ok(mut stream) = TcpStream::connect(&self.http) else { panic!("it ended:\n{}", self.process.output()) };
        let headers = format!("Host: {}\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {}", self.http, body.len());
        stream.write_all(format!("{line} HTTP/1.0\r\n{headers}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply.split_once("\r\n\r\n").unwrap().1.into()
    }
}

fn has_started(snapshot: &Snapshot) -> bool {
    !snapshot.devices.is_empty() || snapshot.farm.is_some()
}
