//! Finds a key that a JSON object has twice. serde_json keeps the last without a word.

use std::{collections::HashSet, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};

/// The first such key of a config, or of one of its pools.
pub fn first(json: &str) -> Option<String> {
    let in_a_pool = || serde_json::from_str::<Config>(json).ok()?.pools.into_iter().find_map(|pool| pool.0);
    serde_json::from_str::<Repeat>(json).ok()?.0.or_else(in_a_pool)
}

#[derive(Deserialize)]
struct Config {
    pools: Vec<Repeat>,
}

#[derive(Deserialize)]
struct Repeat(#[serde(deserialize_with = "repeat_in_object")] Option<String>);

fn repeat_in_object<'de, D: Deserializer<'de>>(object: D) -> Result<Option<String>, D::Error> {
    object.deserialize_map(Keys)
}

struct Keys;

impl<'de> Visitor<'de> for Keys {
    type Value = Option<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let (mut seen, mut repeat) = (HashSet::new(), None);
        while let Some((key, IgnoredAny)) = entries.next_entry::<String, _>()? {
            // Keys that start with `_` are comments.
            repeat = repeat.or(seen.replace(key).filter(|key| !key.starts_with('_')));
        }
        Ok(repeat)
    }
}
