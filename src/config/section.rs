//! Strict reading of the file's tree. `config` itself would turn `79.6` into 80 and an unquoted wallet into
//! other digits, and its errors repeat the value, which may be a password.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use config::{Map, Value, ValueKind};

use super::{Secret, values};
use crate::text;

/// A kind of table in the file.
pub struct Shape {
    /// Where its keys go, in words.
    pub place: &'static str,
    /// What stands before its keys in errors.
    pub prefix: &'static str,
    pub keys: &'static [&'static str],
}

/// A table that holds only known keys. Errors from reading a key start with its name.
pub struct Section {
    shape: &'static Shape,
    entries: Map<String, Value>,
}

impl Section {
    /// `others` are the file's other shapes, to which a misplaced key is pointed.
    pub fn new(value: Value, shape: &'static Shape, others: &[&Shape]) -> Result<Self> {
        let ValueKind::Table(entries) = value.kind else {
            bail!("must be a table with keys such as {}", shape.keys[..2].join(" and "));
        };
        match entries.keys().filter(|key| !shape.keys.contains(&key.as_str())).min() {
            Some(unknown) => Err(shape.refuse(unknown, others)),
            None => Ok(Self { shape, entries }),
        }
    }

    pub fn get<T>(&mut self, key: &str, read: impl FnOnce(Value) -> Result<T>) -> Result<Option<T>> {
        self.take(key).map(read).transpose().with_context(|| self.name(key))
    }

    /// Leaves the value of `setting` alone if the key is absent.
    pub fn set<T>(&mut self, key: &str, setting: &mut T, read: impl FnOnce(Value) -> Result<T>) -> Result<()> {
        if let Some(value) = self.get(key, read)? {
            *setting = value;
        }
        Ok(())
    }

    pub fn text<T>(&mut self, key: &str, read: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        self.get(key, |value| read(&string(value)?))
    }

    pub fn whole(&mut self, key: &str, allowed: &values::Whole) -> Result<Option<u32>> {
        self.get(key, |value| match value.kind {
            ValueKind::String(_) => bail!("must be a number, without quotes or a unit"),
            ValueKind::I64(number) => allowed.check(Some(number)),
            _ => allowed.check(None),
        })
    }

    /// A path, which counts from `folder` unless it is absolute or starts with `~`.
    pub fn path(&mut self, key: &str, folder: &Path) -> Result<Option<PathBuf>> {
        self.text(key, |typed| {
            ensure!(!typed.is_empty(), "is empty; give a path or leave the key out");
            let in_home = Path::new(typed).strip_prefix("~").ok().zip(dirs::home_dir());
            Ok(in_home.map_or_else(|| folder.join(typed), |(rest, home)| home.join(rest)))
        })
    }

    /// A secret from `key`, or from the environment variable that `key_env` names.
    pub fn secret(&mut self, key: &str) -> Result<Option<Secret>> {
        let key_env = format!("{key}_env");
        let written = self.text(key, |typed| Ok(Secret::new(typed)))?;
        ensure!(written.is_none() || !self.entries.contains_key(&key_env), "set {key} or {key_env}, not both");
        Ok(written.or(self.text(&key_env, values::secret_from_env)?))
    }

    /// A secret that cannot be empty.
    pub fn guard(&mut self, key: &str) -> Result<Option<Secret>> {
        self.secret(key)?.map(values::guard).transpose().with_context(|| self.name(key))
    }

    /// A list of tables. Errors from one of them start with `noun` and its number, counted from 1.
    pub fn each<T>(&mut self, key: &str, noun: &str, mut read: impl FnMut(Value) -> Result<T>) -> Result<Vec<T>> {
        let items = self.get(key, |value| match value.kind {
            ValueKind::Array(items) => Ok(items),
            _ => bail!("must be a list of tables: [[{key}]] in double brackets, or {key} = [{{ ... }}]"),
        })?;
        let numbered = items.unwrap_or_default().into_iter().zip(1..);
        numbered.map(|(item, number)| read(item).with_context(|| format!("{noun} {number}"))).collect()
    }

    pub fn take(&mut self, key: &str) -> Option<Value> {
        debug_assert!(self.shape.keys.contains(&key));
        self.entries.remove(key)
    }

    fn name(&self, key: &str) -> String {
        format!("{}{key}", self.shape.prefix)
    }
}

impl Shape {
    fn refuse(&self, key: &str, others: &[&Shape]) -> anyhow::Error {
        let name = format!("{}{}", self.prefix, text::clean(key));
        if let Some(home) = others.iter().find(|other| other.keys.contains(&key)) {
            return anyhow!("the key \"{name}\" is misplaced; it belongs {}", home.place);
        }
        let hint = text::did_you_mean(key, self.keys.iter().copied());
        anyhow!("unknown key \"{name}\"{hint}; the keys here are {}", self.keys.join(", "))
    }
}

pub fn string(value: Value) -> Result<String> {
    let ValueKind::String(text) = value.kind else { bail!("must be text in quotes") };
    // "C:\temp\new.pem" is valid TOML, and holds a tab and a line break.
    ensure!(
        !text.contains(char::is_control),
        "holds a control character; put text that has backslashes in single quotes, as in 'C:\\temp\\pool.pem'"
    );
    Ok(text)
}

pub fn switch(value: Value) -> Result<bool> {
    let ValueKind::Boolean(on) = value.kind else { bail!("must be true or false, without quotes") };
    Ok(on)
}

pub fn real(value: &Value) -> Option<f64> {
    match value.kind {
        ValueKind::Float(number) => Some(number),
        ValueKind::I64(number) => Some(number as f64),
        _ => None,
    }
}

/// Text, or a whole number such as a port or a card's index.
pub fn word(value: Value) -> Result<String> {
    match value.kind {
        ValueKind::I64(number) => Ok(number.to_string()),
        _ => string(value),
    }
}

/// A list of words, or just one.
pub fn words(value: Value) -> Result<Vec<String>> {
    match value.kind {
        ValueKind::Array(items) => items.into_iter().map(word).collect(),
        _ => Ok(vec![word(value)?]),
    }
}
