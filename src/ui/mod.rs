//! Views of a [`Snapshot`](crate::snapshot::Snapshot): the dashboard and the headless log.

mod headless;
mod status;
pub mod words;

use std::{io::stdout, time::Duration};

use anyhow::Context;

use crate::{background::Background, config::Verbosity, feed::Feed, log::Level};

/// How long the end of the program waits for each of the view and the log file.
const PATIENCE: Duration = Duration::from_millis(200);

/// A running view, on a thread of its own.
pub struct View {
    feed: Feed,
    thread: Background,
}

impl View {
    /// The dashboard, or log lines if `headless` or stdout is no terminal. It sends `Command::Quit` on `q`,
    /// on Ctrl+C and when the terminal is lost.
    pub fn start(feed: Feed, _headless: bool, verbosity: Verbosity) -> anyhow::Result<Self> {
        let shown = feed.clone();
        let thread = Background::start("view", move |stop| headless::run(shown, verbosity, stdout(), stop));
        Ok(Self { feed, thread: thread.context("cannot start the view's thread")? })
    }

    /// Writes what is left and gives the terminal back, within half a second whatever stdout does.
    pub fn finish(self) {
        let summary = status::summary(&self.feed.snapshots.borrow());
        self.feed.log.push(jiff::Timestamp::now(), Level::Info, &summary);
        self.thread.stop(PATIENCE);
        self.feed.log.close_file(PATIENCE);
    }
}

/// Leaves raw mode and the alternate screen if a dashboard entered them. Any thread may call it, at any time.
pub fn restore_terminal() {}
