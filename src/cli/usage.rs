//! Errors as users see them: on one line, and without a password even where it was typed in the wrong place.

use std::ffi::OsString;

use anyhow::anyhow;
use clap::{
    CommandFactory,
    error::{ContextKind, ErrorKind},
};

use super::Cli;
use crate::text;

const SEE_HELP: &str = "see `hashdeck --help`";

pub fn explain(error: &clap::Error, arguments: &[OsString]) -> anyhow::Error {
    let context = |kind| error.get(kind).map(ToString::to_string);
    let culprit = context(ContextKind::InvalidSubcommand).or(context(ContextKind::InvalidArg)).unwrap_or_default();
    match error.kind() {
        ErrorKind::UnknownArgument if culprit.starts_with('-') => {
            let hint = context(ContextKind::SuggestedArg).map(|flag| format!(" (did you mean {flag}?)"));
            let flag = culprit.split(['=', ' ']).next().unwrap_or_default();
            anyhow!("unknown flag {flag}{}; {SEE_HELP}", hint.unwrap_or_default())
        }
        ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand => stray_word(&culprit, arguments),
        ErrorKind::ArgumentConflict if error.get(ContextKind::InvalidSubcommand).is_some() => {
            stray_word(&culprit, arguments)
        }
        ErrorKind::TooManyValues => anyhow!("{culprit} takes no value; {SEE_HELP}"),
        _ => anyhow!("{}; {SEE_HELP}", first_paragraph(error)),
    }
}

/// clap's own words, without the usage that follows them.
pub fn first_paragraph(error: &clap::Error) -> String {
    let report = error.to_string();
    let lines = report.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty());
    lines.map(str::trim).collect::<Vec<_>>().join(" ")
}

/// A word that belongs to no flag may be the rest of a password with a space in it, so only its place is named.
fn stray_word(word: &str, arguments: &[OsString]) -> anyhow::Error {
    let cli = Cli::command();
    let commands = cli.get_subcommands().filter(|command| !command.is_hide_set()).map(clap::Command::get_name);
    let commands: Vec<_> = commands.collect();
    match arguments.iter().rposition(|argument| argument == word) {
        Some(1) => {
            let hint = text::did_you_mean(word, commands.iter().copied());
            anyhow!("unknown command \"{word}\"{hint}; the commands are {}", commands.join(", "))
        }
        _ if commands.contains(&word) => anyhow!("the command comes before its flags: hashdeck {word} ..."),
        place => {
            let place = place.map_or("an argument".into(), |place| format!("argument {place}"));
            anyhow!("{place} belongs to no flag; put quotes round a value that has spaces, or {SEE_HELP}")
        }
    }
}
