//! Keeps users' text from acting as anything but text.

use std::borrow::Cow;

/// Spells out the characters that would move the cursor, end the line or reorder it.
pub(crate) fn one_line(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// As `one_line`, for text that has lines of its own.
pub(crate) fn indented(text: &str, indent: &str) -> String {
    text.trim_end().lines().map(one_line).collect::<Vec<_>>().join(&format!("\n{indent}"))
}
