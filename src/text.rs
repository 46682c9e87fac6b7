//! Keeps other people's text short and inert.

use std::borrow::Cow;

use itertools::Itertools;

/// Whether it could move a cursor, reorder a line or be refused by SQS.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{61c}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn escaped(text: &str, needs_it: fn(char) -> bool, escape: fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(needs_it) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if needs_it(c) { escape(c) } else { c.to_string() }).collect()
}

pub fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, is_unsafe, |c| c.escape_default().to_string())
}

/// JSON allows some characters that a terminal would obey, or SQS refuse.
pub fn inert_json(json: &str) -> String {
    escaped(json, |c| is_unsafe(c) && c != '\n', |c| format!("\\u{:04x}", c as u32)).into_owned()
}

/// At most `bytes` long, ending in an ellipsis where something was cut.
pub fn clip(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()));
    format!("{}…", &text[..end])
}

/// A user's value, fit for an error message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(&clip(text, 60)))
}

/// The first few items, and how many follow.
pub fn few<T: AsRef<str>>(items: impl IntoIterator<Item = T>, separator: &str) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(10).map(|item| item.as_ref().to_owned()).join(separator);
    match items.count() {
        0 => shown,
        more => format!("{shown}{separator}and {more} more"),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_text() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}\u{ffff}é"), "a\\u{1b}[2J\\n\\u{202e}\\u{ffff}é");
    }

    #[test]
    fn clipping_respects_characters_and_the_limit() {
        assert_eq!(clip("ééééé", 10), "ééééé");
        assert_eq!(clip("ééééé", 8), "éé…");
    }

    #[test]
    fn long_lists_are_counted() {
        assert_eq!(few((0..12).map(|n| n.to_string()), " "), "0 1 2 3 4 5 6 7 8 9 and 2 more");
    }
}
