//! Splits names with regard to their nested angle brackets.

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub(super) fn takes_arguments(before_bracket: &str) -> bool {
    before_bracket.ends_with(|c| is_word(c) || c == '}')
}

/// Each byte position of `text` with the number of angle brackets that are open before it.
fn nesting(text: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let mut previous = 0;
    text.bytes().enumerate().scan(0_usize, move |open, (position, byte)| {
        let before = *open;
        let is_arrow = matches!(std::mem::replace(&mut previous, byte), b'-' | b'.');
        match byte {
            b'<' => *open += 1,
            b'>' if is_arrow => return Some((position, b'-', before)),
            b'>' => *open = open.saturating_sub(1),
            _ => {}
        }
        Some((position, byte, before))
    })
}

/// The place of the `>` that closes a bracket opened just before `text`.
pub(super) fn closing_bracket(text: &str) -> Option<usize> {
    nesting(text).find(|&(_, byte, open)| byte == b'>' && open == 0).map(|(position, ..)| position)
}

pub(super) fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    if !text.contains(separator) {
        return None;
    }
    let (position, ..) = nesting(text).find(|&(position, _, open)| {
        open == 0 && text.as_bytes()[position..].starts_with(separator.as_bytes())
    })?;
    Some((&text[..position], &text[position + separator.len()..]))
}

/// Splits at each `separator` that stands outside all brackets, round and square ones too.
pub(crate) fn split_list<'a>(text: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    let (mut others, mut start) = (0_usize, 0);
    let ends = nesting(text).filter_map(move |(position, byte, angles)| {
        others = (others + usize::from(matches!(byte, b'(' | b'[')))
            .saturating_sub(matches!(byte, b')' | b']').into());
        let is_separator = text.as_bytes()[position..].starts_with(separator.as_bytes());
        (angles + others == 0 && is_separator).then_some(position)
    });
    ends.chain([text.len()]).map(move |end| {
        text.get(std::mem::replace(&mut start, end + separator.len())..end).unwrap_or_default()
    })
}
