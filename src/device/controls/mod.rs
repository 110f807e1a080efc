//! Changing a card's power limit, clocks and fan, and putting back what it had before.
//!
//! This is the only code that changes a card's settings, and it does nothing until it is asked to. Each card has a
//! thread, since NVML can block. The earlier values are saved before each change, so that they outlast a kill.

mod nvml;
mod saved;

use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError, mpsc},
    thread,
    time::Duration,
};

use nvml_wrapper::{Device, Nvml};
use tokio::sync::oneshot;
use tracing::{info, warn};

use self::saved::SavedValues;
use super::sensors::start_nvml;
use crate::config::{Control, Controls};

/// How long the end of the program waits for the earlier values to return.
const RESTORE_TIMEOUT: Duration = Duration::from_secs(3);

/// The threads of all cards, for [`restore_all`].
static THREADS: Mutex<Vec<mpsc::Sender<Request>>> = Mutex::new(Vec::new());

/// Whether a card has the values that were asked for. An error has the remedy, and leaves the earlier values.
pub type Outcome = oneshot::Receiver<Result<(), String>>;

/// The handle on one card's thread.
pub struct CardControls(mpsc::Sender<Request>);

enum Request {
    Set(Controls, oneshot::Sender<Result<(), String>>),
    /// Put everything back, drop the sender, and end.
    End(mpsc::Sender<()>),
}

impl CardControls {
    /// Starts the thread, which first puts back what a killed miner left on this card. `label` is for the log.
    pub fn start(uuid: String, label: String, state_dir: &Path) -> Self {
        let (sender, requests) = mpsc::channel();
        THREADS.lock().unwrap_or_else(PoisonError::into_inner).push(sender.clone());
        let card = Card { uuid, label, folder: saved::folder(state_dir), nvml: None, saved: None };
        thread::spawn(move || card.run(&requests));
        Self(sender)
    }

    /// Gives the card these values, and its earlier ones for all other controls.
    pub fn set(&self, controls: Controls) -> Outcome {
        let (reply, outcome) = oneshot::channel();
        let _ = self.0.send(Request::Set(controls, reply));
        outcome
    }
}

/// The UUIDs of the cards for which some miner has saved earlier values.
pub fn changed_cards(state_dir: &Path) -> Vec<String> {
    saved::list(&saved::folder(state_dir))
}

/// Puts back the earlier values of every card, for good. It is for the end of the program, a panic included.
pub fn restore_all() {
    let (done, all_done) = mpsc::channel();
    let threads = std::mem::take(&mut *THREADS.lock().unwrap_or_else(PoisonError::into_inner));
    for thread in threads {
        let _ = thread.send(Request::End(done.clone()));
    }
    drop(done);
    if all_done.recv_timeout(RESTORE_TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
        warn!("NVML does not answer, so a card keeps its mining settings until hashdeck starts again");
    }
}

/// What a card's thread holds.
struct Card {
    uuid: String,
    label: String,
    folder: PathBuf,
    /// It stays open, because a driver that nobody uses may unload and forget the settings.
    nvml: Option<Nvml>,
    /// From the first change on.
    saved: Option<SavedValues>,
}

impl Card {
    fn run(mut self, requests: &mpsc::Receiver<Request>) {
        if saved::list(&self.folder).contains(&self.uuid) {
            // If another miner has the card, the values are its to put back.
            let _ = self.apply(&Controls::new());
        }
        for request in requests {
            match request {
                Request::Set(controls, reply) => _ = reply.send(self.set(&controls)),
                Request::End(_done) => {
                    let _ = self.set(&Controls::new());
                    return;
                }
            }
        }
    }

    /// Sets all of these values, or none.
    fn set(&mut self, controls: &Controls) -> Result<(), String> {
        if controls.is_empty() && self.saved.is_none() {
            return Ok(());
        }
        let outcome = self.apply(controls);
        if outcome.is_err() && self.saved.is_some() {
            let _ = self.apply(&Controls::new());
        }
        outcome
    }

    fn apply(&mut self, controls: &Controls) -> Result<(), String> {
        let saved = match &mut self.saved {
            Some(saved) => saved,
            none => none.insert(SavedValues::open(&self.folder, &self.uuid)?),
        };
        let nvml = match &mut self.nvml {
            Some(nvml) => nvml,
            none => none.insert(start_nvml()?),
        };
        // Only the UUID is certain to name the same card.
        let mut device =
            nvml.device_by_uuid(self.uuid.as_str()).map_err(|error| format!("NVML cannot find the card: {error}"))?;
        for (&control, &value) in controls {
            nvml::check(&device, control, value)?;
        }
        restore_others(&mut device, saved, controls, &self.label);
        for (&control, &value) in controls {
            change(&mut device, saved, control, value)?;
        }
        if controls.is_empty() {
            if saved.is_empty() {
                // This lets another miner have the card.
                self.saved = None;
            }
        } else {
            info!("{}: {}", self.label, Control::describe_all(controls));
        }
        Ok(())
    }
}

/// Puts back every changed control but these. One that the card refuses stays saved, for a later try.
fn restore_others(device: &mut Device<'_>, saved: &mut SavedValues, kept: &Controls, label: &str) {
    let mut restored = Vec::new();
    for (control, earlier) in saved.all().into_iter().rev().filter(|(control, _)| !kept.contains_key(control)) {
        let name = control.key().replace('_', " ");
        match nvml::restore(device, control, &earlier) {
            Ok(()) => {
                saved.forget(control);
                restored.insert(0, name);
            }
            Err(error) => warn!("{label}: cannot put back its {name}: {}", nvml::explain(&error)),
        }
    }
    if !restored.is_empty() {
        info!("{label}: put back its earlier {}", restored.join(", "));
    }
}

fn change(device: &mut Device<'_>, saved: &mut SavedValues, control: Control, value: i32) -> Result<(), String> {
    let refused = |error| format!("cannot set {}: {}", control.describe(value), nvml::explain(&error));
    let is_first_change = !saved.has(control);
    if is_first_change {
        saved.remember(control, nvml::read(device, control).map_err(refused)?)?;
    }
    nvml::write(device, control, Some(value)).map_err(|error| {
        // A refused call changes nothing, but of several fans the first may have obeyed.
        if is_first_change && control != Control::Fan {
            saved.forget(control);
        }
        refused(error)
    })
}
