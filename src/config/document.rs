//! Finding the config file, and turning its bytes into text and its text into a tree.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Error, Result, anyhow, ensure};
use config::{FileFormat, Format, Value};
use toml::de::{DeTable, DeValue};

pub const FILE_NAME: &str = "config.toml";

const MOST_BYTES: u64 = 1 << 20;

/// The first of the usual places that holds anything, readable or not: a broken config must not pass for none.
pub fn find() -> Option<PathBuf> {
    let in_config_folder = dirs::config_dir().map(|folder| folder.join("hashdeck").join(FILE_NAME));
    [PathBuf::from(FILE_NAME)].into_iter().chain(in_config_folder).find(|path| path.symlink_metadata().is_ok())
}

/// The file's text, from UTF-8 or from what its byte-order mark says.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| anyhow!("cannot be read: {error}; check the path, or write a config with `hashdeck init`"))?;
    ensure!(bytes.len() as u64 <= MOST_BYTES, "is larger than 1 MiB, the limit for a config; is it the right file?");
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed && !text.contains('\0'), "is not UTF-8 text; save it as UTF-8");
    Ok(text.into_owned())
}

/// Parses TOML. The parser's own report would quote the line, and with it any password there.
pub fn parse(text: &str) -> Result<Value> {
    FileFormat::Toml.parse(None, text).map(Value::from).map_err(|error| match error.downcast_ref::<toml::de::Error>() {
        Some(error) => at_line(text, error.span().map_or(0, |span| span.start), error.message()),
        None => huge_number(text)
            .map_or(anyhow!("is not valid TOML"), |offset| at_line(text, offset, "the number is too large")),
    })
}

fn at_line(text: &str, offset: usize, problem: &str) -> Error {
    let before = &text[..text.floor_char_boundary(offset)];
    let start = before.rfind('\n').map_or(0, |end| end + 1);
    let (number, column) = (before.matches('\n').count() + 1, before[start..].chars().count() + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    anyhow!("line {number}, column {column}: {problem}{}", likely_fix(line, before))
}

/// For a line that does not parse. `before` is the text up to the fault.
fn likely_fix(line: &str, before: &str) -> &'static str {
    if line.contains('\r') {
        "; save the file with Unix or Windows line ends"
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{feff}']) {
        "; the line has an invisible character, as text from a web page may; type it again"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; use straight quotes (\"), not typographic ones"
    } else if line.starts_with("```") {
        "; take away the lines of backticks"
    } else if line.trim_start().starts_with(['/', ';']) {
        "; a comment starts with # in TOML, and JSON allows none"
    } else if line.contains('\\') {
        "; put text that has backslashes in single quotes, as in 'C:\\certs\\pool.pem'"
    } else if starts_unquoted(before) {
        "; text such as a wallet or URL needs quotes, as in user = \"...\""
    } else {
        ""
    }
}

/// Whether the value in which `before` ends began without a quote.
fn starts_unquoted(before: &str) -> bool {
    before.rsplit_once('=').is_some_and(|(_, value)| !value.contains(['"', '\'', '[', '{', '\n']))
}

/// A wallet like `0x52…` without quotes is valid TOML, but too large a number for `config`, which says not where.
fn huge_number(text: &str) -> Option<usize> {
    fn offset(value: &toml::Spanned<DeValue<'_>>) -> Option<usize> {
        let huge = match value.get_ref() {
            DeValue::Table(table) => return table.values().find_map(offset),
            DeValue::Array(items) => return items.iter().find_map(offset),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).is_err(),
            DeValue::Float(number) => !number.as_str().parse().is_ok_and(f64::is_finite),
            _ => false,
        };
        huge.then_some(value.span().start)
    }
    DeTable::parse(text).ok()?.get_ref().values().find_map(offset)
}
