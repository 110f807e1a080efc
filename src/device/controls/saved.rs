//! A card's earlier values on disk: `card-settings/UUID.json` in the state folder, for as long as they are changed.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::nvml::Reading;
use crate::config::Control;

/// One card's file. A lock keeps other miners from it, and ends with this process however that ends.
pub struct SavedValues {
    path: PathBuf,
    values: BTreeMap<Control, Reading>,
    _lock: File,
}

pub fn folder(state_dir: &Path) -> PathBuf {
    state_dir.join("card-settings")
}

/// The UUIDs that have a file.
pub fn list(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| Some(name.to_str()?.strip_suffix(".json")?.to_owned())).collect()
}

impl SavedValues {
    /// Locks the card's file, and reads it if there is one.
    pub fn open(folder: &Path, uuid: &str) -> Result<Self, String> {
        let path = folder.join(format!("{uuid}.json"));
        let lock = fs::create_dir_all(folder).and_then(|()| File::create(path.with_extension("lock")));
        let lock = lock.map_err(|error| cannot_save(&path, &error))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Err("another hashdeck has changed this card; stop that one".into()),
            Err(TryLockError::Error(error)) => return Err(cannot_save(&path, &error)),
        }
        let values = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
            read => read.and_then(|json| Ok(serde_json::from_slice(&json)?)),
        };
        let values = values.map_err(|error| {
            format!("cannot read its earlier settings from {} ({error}); reboot and delete that file", path.display())
        })?;
        Ok(Self { path, values, _lock: lock })
    }

    pub fn all(&self) -> Vec<(Control, Reading)> {
        self.values.clone().into_iter().collect()
    }

    pub fn has(&self, control: Control) -> bool {
        self.values.contains_key(&control)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Saves a control's earlier value. The control may be changed only if that worked.
    pub fn remember(&mut self, control: Control, earlier: Reading) -> Result<(), String> {
        self.values.insert(control, earlier);
        self.write().map_err(|error| {
            self.values.remove(&control);
            cannot_save(&self.path, &error)
        })
    }

    /// For a control that has its earlier value again.
    pub fn forget(&mut self, control: Control) {
        self.values.remove(&control);
        // A value that stays on disk is only put back once more.
        let _ = self.write();
    }

    fn write(&self) -> io::Result<()> {
        if self.values.is_empty() {
            return fs::remove_file(&self.path);
        }
        let unfinished = self.path.with_extension("new");
        let mut file = File::create(&unfinished)?;
        file.write_all(&serde_json::to_vec(&self.values)?)?;
        file.sync_all()?;
        fs::rename(unfinished, &self.path)
    }
}

fn cannot_save(path: &Path, error: &io::Error) -> String {
    format!(
        "cannot save its earlier settings as {} ({error}); set network.state_dir to a writable folder",
        path.display()
    )
}
