//! Holds JSON to the limit on nesting, which serde_json does not apply to a value that it skips.

use serde::de::Error;

const MOST_LEVELS: usize = 128;

pub(crate) fn check(json: &str) -> serde_json::Result<()> {
    let (mut levels, mut is_in_string, mut bytes) = (0_usize, false, json.bytes().enumerate());
    while let Some((place, byte)) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !is_in_string && levels == MOST_LEVELS => {
                let line = json[..=place].lines().count();
                return Err(Error::custom(format_args!(
                    "recursion limit of {MOST_LEVELS} levels exceeded at line {line}"
                )));
            }
            b'[' | b'{' if !is_in_string => levels += 1,
            b']' | b'}' if !is_in_string => levels = levels.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_brackets_outside_strings_count() {
        let nested = |levels, inside: &str| "[".repeat(levels) + inside + &"]".repeat(levels);
        assert!(check(&nested(128, r#""\"[[[{{{""#).repeat(2)).is_ok());
        assert!(check(&nested(128, r#""]]]\\", {}"#)).is_err());
    }
}
