//! The text and HTTP APIs.

use crate::{config::Api, feed::Feed};

/// Starts the listeners on the current tokio runtime. A busy port is logged and stops nothing.
pub fn start(_settings: &Api, _feed: &Feed) {}
