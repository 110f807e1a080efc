//! Messages between the miner and a card's process. Each is its length in four bytes, then its fields.

use std::{
    io::{self, BufReader, Read, Write},
    process::Stdio,
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};

/// A socket, since a read from one can time out without a thread to watch it.
#[cfg(unix)]
type Stream = std::os::unix::net::UnixStream;
/// A read from this has no deadline. Windows itself resets a card that hangs, which the driver reports.
#[cfg(not(unix))]
type Stream = io::PipeReader;

/// The miner's end of the process's stdout.
pub struct Answers(BufReader<Stream>);

impl Answers {
    pub fn pair() -> io::Result<(Self, Stdio)> {
        #[cfg(unix)]
        let (ours, theirs) = Stream::pair().map(|(ours, theirs)| (ours, std::os::fd::OwnedFd::from(theirs)))?;
        #[cfg(not(unix))]
        let (ours, theirs) = io::pipe()?;
        Ok((Self(BufReader::new(ours)), theirs.into()))
    }

    /// Fails with `WouldBlock` when the patience runs out.
    pub fn next<T: DeserializeOwned>(
        &mut self,
        #[cfg_attr(not(unix), expect(unused))] patience: Duration,
    ) -> io::Result<T> {
        #[cfg(unix)]
        self.0.get_ref().set_read_timeout(Some(patience))?;
        receive(&mut self.0)
    }
}

pub fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
    pipe.write_all(&[&(body.len() as u32).to_le_bytes(), &body[..]].concat())
}

pub fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    let (mut length, mut body) = ([0; 4], Vec::new());
    pipe.read_exact(&mut length)?;
    pipe.take(u32::from_le_bytes(length).into()).read_to_end(&mut body)?;
    postcard::from_bytes(&body).map_err(io::Error::other)
}
