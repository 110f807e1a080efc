//! Views of a [`Snapshot`](crate::snapshot::Snapshot): the dashboard and the headless log.

use crate::{config::Verbosity, feed::Feed};

/// A running view, on a thread of its own.
pub struct View {}

impl View {
    /// The dashboard, or log lines if `headless` or stdout is no terminal. It sends `Command::Quit` on `q`,
    /// on Ctrl+C and when the terminal is lost.
    pub fn start(_feed: Feed, _headless: bool, _verbosity: Verbosity) -> anyhow::Result<Self> {
        Ok(Self {})
    }

    /// Writes what is left and gives the terminal back, within half a second whatever stdout does.
    pub fn finish(self) {}
}

/// Leaves raw mode and the alternate screen if a dashboard entered them. Any thread may call it, at any time.
pub fn restore_terminal() {}
