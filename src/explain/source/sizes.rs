//! Estimates the size of a declaration from the arrays that it spells out or names.

use std::cell::Cell;

use super::outline::{Item, ItemKind};
use super::side::Side;
use super::tokens::{Token, after, outside_angles, siblings};
use crate::runtime::rust_std::values::holds_on_heap;
use crate::units::Bytes;

/// Limits the names that one estimate follows. Types can name each other in a circle.
const MOST_LOOKUPS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Size {
    /// The least that it can be.
    pub bytes: Bytes,
    /// Whether the arrays have just so many bytes. Other fields and padding are never counted.
    pub is_exact: bool,
}

pub(super) struct Estimator<'a> {
    side: &'a Side,
    /// Whether the name of a struct or an enum counts with its size.
    follows_types: bool,
    lookups: Cell<usize>,
}

impl Size {
    pub const NONE: Self = Self { bytes: Bytes::ZERO, is_exact: true };
}

impl<'a> Estimator<'a> {
    pub fn new(side: &'a Side, follows_types: bool) -> Self {
        Self { side, follows_types, lookups: Cell::new(0) }
    }

    /// `tokens` are some of `item`'s. A `let` often states its array twice, as type and as value, so outside
    /// the declaration of a type the largest counts.
    pub fn size(&self, tokens: &[Token], item: &Item) -> Size {
        let (mut sizes, mut place) = (Vec::new(), 0);
        while let Some(token) = tokens.get(place) {
            let (next, rest) = (after(tokens, place), &tokens[place + 1..]);
            if holds_on_heap(&token.text) || (token.is_any(&["&", "*"]) && item.is_type()) {
                place = outside_angles(tokens, place)
                    .find(|&it| tokens[it].is_any(&[",", ";"]))
                    .unwrap_or(tokens.len());
            } else if let Some(array) =
                token.is("[").then(|| self.array(&tokens[place..next], item)).flatten()
            {
                sizes.push(array);
                place = next;
            } else if token.is("{") && tokens[place..next].iter().any(|it| it.is("let")) {
                place = next;
            } else {
                let is_argument = rest.first().is_some_and(|it| it.is(">"))
                    || (place > 1 && tokens[place - 1].is("<") && rest.first().is_some_and(|it| it.is(",")));
                let length = is_argument.then(|| self.value(&tokens[place..=place], item)).flatten();
                let length = length.map(|length| Size { bytes: Bytes(length), is_exact: false });
                sizes.extend(length.or_else(|| self.of_name(token, item)));
                place += 1;
            }
        }
        let add = |a: Size, b: Size| match item.is_type() {
            true => Size { bytes: a.bytes + b.bytes, is_exact: a.is_exact && b.is_exact },
            false => std::cmp::max_by_key(a, b, |it| (it.bytes, it.is_exact)),
        };
        sizes.into_iter().reduce(add).unwrap_or(Size::NONE)
    }

    /// The size of an array such as `[u8; 64]`. `group` includes the brackets.
    fn array(&self, group: &[Token], item: &Item) -> Option<Size> {
        let semicolon = siblings(group, 1).find(|&it| group[it].is(";")).filter(|_| self.may_look_up())?;
        let length = self.value(group.get(semicolon + 1..group.len() - 1)?, item)?;
        let element = match &group[1..semicolon] {
            [only] => primitive_bytes(&only.text).map(|bytes| Size { bytes: Bytes(bytes), is_exact: true }),
            _ => None,
        };
        let element = element.unwrap_or_else(|| self.size(&group[1..semicolon], item));
        let bytes = Bytes(element.bytes.0.max(1).saturating_mul(length));
        Some(Size { bytes, is_exact: element.is_exact && element.bytes > Bytes::ZERO })
    }

    fn of_name(&self, word: &Token, user: &Item) -> Option<Size> {
        if !word.text.starts_with(char::is_uppercase) {
            return None;
        }
        let is_followed = |item: &Item| {
            (self.follows_types && item.is_type())
                || (item.kind == ItemKind::Constant && item.tokens.iter().any(|it| it.is("type")))
        };
        let (_, item) = self.side.meant(&word.text, user).into_iter().find(|(_, item)| is_followed(item))?;
        if !self.may_look_up() {
            return None;
        }
        let members = item.bindings.iter().map(|member| self.size(item.text_of(member), item).bytes);
        let bytes = match item.kind {
            ItemKind::Struct => members.sum(),
            ItemKind::Enum => members.max()?,
            _ => return Some(self.size(definition(item)?, item)),
        };
        (bytes > Bytes::ZERO).then_some(Size { bytes, is_exact: false })
    }

    /// The value of a constant expression with `+`, `-`, `*`, `/`, `<<` and `as`.
    pub fn value(&self, tokens: &[Token], item: &Item) -> Option<u64> {
        let operator = |texts: &[&str]| siblings(tokens, 0).filter(|&it| tokens[it].is_any(texts)).last();
        let mut operators = [&["<"][..], &["+", "-"], &["*", "/"], &["as"]].into_iter();
        if !self.may_look_up() {
            return None;
        }
        if let Some(place) = operators.find_map(operator) {
            let left = self.value(&tokens[..place.checked_sub(tokens[place].is("<").into())?], item)?;
            let right = || self.value(&tokens[place + 1..], item);
            return match &*tokens[place].text {
                "<" => left.checked_shl(right()?.try_into().ok()?),
                "+" => left.checked_add(right()?),
                "-" => left.checked_sub(right()?),
                "*" => left.checked_mul(right()?),
                "/" => left.checked_div(right()?),
                _ => Some(left),
            };
        }
        match tokens {
            [open, inside @ .., _] if open.is_any(&["(", "{"]) => self.value(inside, item),
            [.., word] if word.is_word() => {
                let constants = self.side.meant(&word.text, item);
                let (_, constant) = constants.into_iter().find(|(_, it)| it.kind == ItemKind::Constant)?;
                self.value(definition(constant)?, constant)
            }
            [literal] => {
                let digits = literal.text.replace('_', "");
                let digits = digits.split(['u', 'i']).next()?;
                digits
                    .strip_prefix("0x")
                    .map_or_else(|| digits.parse().ok(), |hex| u64::from_str_radix(hex, 16).ok())
            }
            _ => None,
        }
    }

    fn may_look_up(&self) -> bool {
        self.lookups.replace(self.lookups.get() + 1) < MOST_LOOKUPS
    }
}

/// What stands between a constant's `=` and its `;`.
pub(super) fn definition(constant: &Item) -> Option<&[Token]> {
    let equals = siblings(&constant.tokens, 0).find(|&it| constant.tokens[it].is("="))?;
    constant.tokens.get(equals + 1..constant.tokens.len() - 1)
}

/// The size of a type such as `u16`, or of a literal that ends with one, such as `0u16`.
fn primitive_bytes(text: &str) -> Option<u64> {
    if ["bool", "true", "false"].contains(&text) {
        return Some(1);
    }
    let (before, bits) = text.rsplit_once(['u', 'i', 'f'])?;
    let bits: u64 = bits.parse().ok().filter(|bits| [8, 16, 32, 64, 128].contains(bits))?;
    (before.is_empty() || before.starts_with(|c: char| c.is_ascii_digit())).then_some(bits / 8)
}

#[cfg(test)]
mod tests {
    use super::super::outline;
    use super::*;

    #[test]
    fn arrays_count_unless_they_are_on_the_heap() {
        let source = "const KIB: usize = 1 << 10; type Page = [u8; 4 * KIB];
            struct Pair { left: Page, right: [u16; 8], rest: Box<[u8; 99]>, next: Option<Box<Pair>> }
            fn f() {
                let plain: [u32; 0x10] = [0; 0x10];
                let nested = [[0u64; KIB / 2]; (1 + 2)];
                let named = Pair::new();
                let generic = Ring::<u8, 300>::new();
                let heap = vec![0u8; 4096];
            }";
        let side = Side::new(outline::items("a.rs", "app", source));
        let function = &side.items[3];
        let size = |it| Estimator::new(&side, true).size(function.text_of(it), function);
        let sizes = Vec::from_iter(function.bindings.iter().map(size).map(|it| (it.bytes.0, it.is_exact)));
        assert_eq!(sizes, [(64, true), (12_288, true), (4112, false), (300, false), (0, true)]);
    }
}
