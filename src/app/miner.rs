//! `hashdeck` without a subcommand: puts devices, pools and the engine together.

use std::{sync::Arc, time::Duration};

use tokio::task::JoinHandle;
use tracing::{info, warn};

pub use super::machine::Reload;
use super::{
    machine::Machine,
    process::{self, Frame},
};
use crate::{
    config::{Practice, Profile, Selection, Settings, reload_settings},
    device::{self, Found, Options},
    engine::Engine,
    protocol::PracticeEpoch,
    serve,
    view::{
        exit::Fatal,
        feed::{Command, Source},
    },
};

/// How long a headless miner practises for want of a config. A rig whose config is misplaced must not burn power unseen.
const UNASKED_PRACTICE: Duration = Duration::from_secs(30);

pub fn run(mut settings: Settings, reload: Reload) -> Result<(), Fatal> {
    let unseen = settings.practice == Some(Practice::NoConfig) && settings.headless;
    let time_limit = [settings.time_limit, unseen.then_some(UNASKED_PRACTICE)].into_iter().flatten().min();
    let (api, log) = (settings.api.clone(), settings.log.clone());
    let frame = Frame { api: &api, log: &log, headless: settings.headless, time_limit };
    process::run(frame, process::single_threaded_runtime()?, async |mut source| {
        info!("hashdeck {}", env!("CARGO_PKG_VERSION"));
        // The driver can take long to start, or hang, and commands must work meanwhile.
        let mut early = Vec::new();
        let mut search = search_for_devices(&settings);
        let found = loop {
            tokio::select! {
                biased;
                command = source.commands.recv() => match command {
                    None | Some(Command::Quit) => return Ok(()),
                    Some(Command::Reload) => {
                        let loaded = reload();
                        let chosen = loaded.as_ref().ok().map(choice_of_devices);
                        // No device is open yet, so a new choice of them needs no restart.
                        if reload_settings(&mut settings, loaded).is_ok()
                            && let Some(chosen) = chosen.filter(|chosen| *chosen != choice_of_devices(&settings))
                        {
                            (settings.devices, settings.expected_cards) = chosen;
                            search = search_for_devices(&settings);
                        }
                        // The engine reloads again, and reports the outcome.
                        early.push(Command::Reload);
                    }
                    Some(command) => {
                        show_early_pause(&command, &source);
                        early.push(command);
                    }
                },
                found = &mut search => break found.expect("a panic ends the process")?,
            }
        };
        found.devices.iter().for_each(|device| info!("{}: {}", device.info.label_with_address(), device.info.name));
        if settings.practice.is_some() {
            let has_card = found.devices.iter().any(|device| device.info.card.is_some());
            settings.profiles =
                serve::practice(if has_card { PracticeEpoch::Current } else { PracticeEpoch::Test }).await?;
            if settings.practice == Some(Practice::NoConfig) && settings.start == 0 {
                // A first run should show mining, on a small card too.
                let fits =
                    |profile: &Profile| found.devices.iter().all(|device| device.info.holds_table_of(profile.algo));
                settings.start = settings.profiles.iter().position(fits).unwrap_or(0);
            }
            // The practice pool is inside this process, where no proxy can reach it.
            settings.network.proxy = None;
            warn!("this is the practice pool, which earns nothing; `hashdeck init` writes a config for a real one");
        }
        let host = Machine::new(found, &settings, reload);
        let outcome = Engine::new(settings, Box::new(host), source).run(early).await;
        if unseen {
            warn!(
                "no config was found, so practice lasts {} s at most. To mine, run `hashdeck init`, or \
                 pass -a ALGO -o URL -u USER; to practise without end, pass --practice",
                UNASKED_PRACTICE.as_secs()
            );
        }
        outcome
    })
}

/// The selected devices, and how many cards are expected.
fn choice_of_devices(settings: &Settings) -> (Selection, Option<u32>) {
    (settings.devices.clone(), settings.expected_cards)
}

fn search_for_devices(settings: &Settings) -> JoinHandle<Result<Found, Fatal>> {
    let ((selection, expected), practice) = (choice_of_devices(settings), settings.practice.is_some());
    tokio::task::spawn_blocking(move || devices(&selection, expected, practice))
}

/// Shows a pause that came before the engine runs, so that the same key can take it back.
fn show_early_pause(command: &Command, source: &Source) {
    if let Command::Pause { device: None } | Command::Resume { device: None } = command {
        let paused = matches!(command, Command::Pause { .. });
        source.snapshots.send_modify(|snapshot| Arc::make_mut(snapshot).paused = paused);
    }
}

/// The selected devices. Practice makes do with the CPU where the user named no card and there is none.
fn devices(selection: &Selection, expected: Option<u32>, practice: bool) -> Result<Found, Fatal> {
    match device::find(selection, expected, Options::default()) {
        Err(missing) if practice && *selection == Selection::AllCards => {
            warn!("practising on the CPU, because {missing}");
            device::find(&Selection::Cpu, None, Options::default())
        }
        selected => selected,
    }
}
