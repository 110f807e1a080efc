//! What the schedule asks for, and what a reload does to the running settings. The miner and the server both follow
//! these.

use std::mem;

use jiff::civil::DateTime;
use tracing::{info, warn};

use super::{CardRules, Profile, Settings, Slot};

/// What the schedule asks for, in terms that outlast a reload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wish {
    /// Mine the profile to start with.
    Nothing,
    Profile(String),
    Pause,
}

impl Wish {
    pub fn at(time: DateTime, settings: &Settings) -> Self {
        match settings.schedule.at(time) {
            Slot::Free => Self::Nothing,
            Slot::Profile(index) => Self::Profile(settings.profiles[index].name.clone()),
            Slot::Pause => Self::Pause,
        }
    }

    /// The profile of a device with these rules: its own, or else the schedule's, or else the one to start with.
    pub fn profile_for<'a>(&self, rules: &CardRules, settings: &'a Settings) -> &'a Profile {
        let scheduled = if let Self::Profile(name) = self { Some(name.as_str()) } else { None };
        let name = rules.profile().or(scheduled);
        let named = settings.profiles.iter().find(|profile| Some(profile.name.as_str()) == name);
        named.unwrap_or(&settings.profiles[settings.start])
    }
}

/// Replaces the running settings with those that were just loaded, if they are good, or else says why they stay.
///
/// Those that need a restart keep their values, so each reload gives a notice for as long as the file differs.
pub fn reload_settings(running: &mut Settings, loaded: anyhow::Result<Settings>) -> Result<Option<String>, String> {
    let new = match loaded {
        Ok(new) if new.practice.is_some() || running.practice.is_some() => {
            return Err("not reloaded: restart hashdeck to enter or leave practice".into());
        }
        Ok(new) => new,
        Err(error) => return Err(format!("not reloaded, so the running settings stay: {error:#}")),
    };
    info!("reloaded the settings");
    for warning in new.log.warnings.iter().filter(|warning| !running.log.warnings.contains(warning)) {
        warn!("{warning}");
    }
    let old = mem::replace(running, new);
    let needs_restart = put_back(&mut running.devices, old.devices)
        | put_back(&mut running.expected_cards, old.expected_cards)
        | put_back(&mut running.api, old.api)
        | put_back(&mut running.log.verbosity, old.log.verbosity)
        | put_back(&mut running.log.file, old.log.file)
        | put_back(&mut running.time_limit, old.time_limit);
    Ok(needs_restart.then(|| "reloaded, but changes to the devices, APIs, log and time limit need a restart".into()))
}

/// Gives a setting its old value again. True if the new one was different.
fn put_back<T: PartialEq>(setting: &mut T, old: T) -> bool {
    mem::replace(setting, old) != *setting
}
