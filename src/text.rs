//! Text from outside: pools, nodes, rigs and other miners.

/// The most characters kept of one piece of outside text.
const LIMIT: usize = 200;

/// Makes outside text safe to log and draw: short, on one line, with nothing that steers a terminal
/// or reorders what follows. Call it once, where the text arrives.
pub fn clean(text: &str) -> String {
    clean_within(text, LIMIT)
}

/// As [`clean`], keeping at most `limit` characters.
pub fn clean_within(text: &str, limit: usize) -> String {
    let reorders = |c| matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut kept = text.chars().filter_map(|c| match c {
        '\n' | '\t' => Some(' '),
        c if c.is_control() || reorders(c) => None,
        c => Some(c),
    });
    let mut clean: String = kept.by_ref().take(limit).collect();
    if kept.next().is_some() {
        clean.push('…');
    }
    clean
}

/// The candidate that `typed` is most likely a slip for, if any is close.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let scored = candidates.into_iter().map(|name| (strsim::normalized_damerau_levenshtein(&typed, name), name));
    scored.filter(|(score, _)| *score >= 0.5).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, name)| name)
}

/// ` (did you mean "NAME"?)` for the [`nearest`] candidate, or nothing.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(&clean(typed), candidates).map(|name| format!(" (did you mean \"{name}\"?)")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_are_dropped() {
        assert_eq!(clean("a\x1b[2Jb\r\nc\u{9b}\u{202e}d"), "a[2Jb cd");
    }

    #[test]
    fn long_text_is_cut_and_marked() {
        assert_eq!(clean(&"é".repeat(5000)), "é".repeat(200) + "…");
    }

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(nearest("Qaurk", ["x11", "quark"]), Some("quark"));
        assert_eq!(nearest("ethash", ["x11", "quark"]), None);
    }
}
