//! Reads one line of a backtrace, in the way of each tool that prints one.

use crate::name;

/// A line that names a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Line<'a> {
    pub number: Option<u64>,
    pub address: Option<u64>,
    /// The name, with whatever follows it.
    pub text: &'a str,
    pub role: Role,
    /// WinDbg gives the address in the caller, where others give the one in the function.
    pub returns_to: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Role {
    #[default]
    Frame,
    /// Its code is part of the next line's function.
    Inlined,
    /// The function of the previous line was inlined into this line's.
    Host,
    /// Its name can be that of a function which was inlined at its address.
    Innermost,
}

impl<'a> Line<'a> {
    /// The start of its text, up to the arguments or the place in the source.
    pub fn name(&self) -> &'a str {
        name::without_parameters(before(self.text, " at ")).trim_end()
    }
}

type Reader = fn(&str) -> Option<Line<'_>>;

pub(super) const READERS: [Reader; 7] = [lldb, gdb, probe_rs, rust, espflash, windbg, macos_report];

/// ``frame #1: 0x55afa4 app`app::go::h1d55 + 52``, or ``app`host [inlined] inner at main.rs:8``
fn lldb(line: &str) -> Option<Line<'_>> {
    let (number, rest) = line.split_once("frame #")?.1.split_once(": ")?;
    let (address, text) = leading_address(rest);
    let role = if text.contains("[inlined]") { Role::Inlined } else { Role::Frame };
    let text = before(before(text, " [inlined]"), " [opt]");
    Some(Line { number: Some(number.parse().ok()?), address, text, role, ..Line::default() })
}

/// `#1  0x55afa4 in app::go (n=3) at main.rs:8`. A line without an address is in the frame of the one before.
fn gdb(line: &str) -> Option<Line<'_>> {
    let (number, rest) = word(line.split_once('#')?.1);
    let number = Some(number.parse().ok()?);
    let (address, rest) = leading_address(rest);
    if address.is_some() {
        return Some(Line { number, address, text: rest.strip_prefix("in ")?, ..Line::default() });
    }
    if rest.starts_with("<signal handler") {
        return Some(Line { number, text: rest, ..Line::default() });
    }
    // Prose such as "#12 is related" has neither a path nor arguments.
    let (name, after) = word(rest);
    (name.contains("::") || name.starts_with('<') || after.starts_with('(')).then_some(Line {
        number,
        text: rest,
        role: Role::Host,
        ..Line::default()
    })
}

/// `Frame 1: go @ 0x080003fc inline`
fn probe_rs(line: &str) -> Option<Line<'_>> {
    let (number, rest) = line.split_once("Frame ")?.1.split_once(": ")?;
    let (text, place) = rest.rsplit_once(" @ ")?;
    let (address, flag) = leading_address(place);
    let role = if flag.contains("inline") { Role::Inlined } else { Role::Frame };
    Some(Line { number: Some(number.parse().ok()?), address, text, role, ..Line::default() })
}

/// `3: app::go`, or `3: 0x55afa4 - app::go::h1d55`. A log may put its time before it.
fn rust(line: &str) -> Option<Line<'_>> {
    line.match_indices(": ").find_map(|(colon, _)| {
        let number = Some(line[..colon].rsplit(' ').next()?.parse().ok()?);
        let (address, rest) = leading_address(line[colon + 1..].trim_start());
        let text = if address.is_some() { rest.strip_prefix("- ")? } else { rest };
        let is_name = address.is_some() || word(text).1.is_empty() || word(text).0.contains(['<', ':']);
        is_name.then_some(Line { number, address, text, ..Line::default() })
    })
}

/// `0x42000210 - app::go`, or the address alone, as the chip sent it.
fn espflash(line: &str) -> Option<Line<'_>> {
    let (address, rest) = leading_address(line);
    let text = if rest.is_empty() { rest } else { rest.strip_prefix("- ")? };
    Some(Line { address: Some(address?), text, role: Role::Innermost, ..Line::default() })
}

/// ``01 000000d4`19c9cbd0 00007ff6`00040038 app!app::go+0x10``, with any of its columns. Also Visual Studio's.
fn windbg(line: &str) -> Option<Line<'_>> {
    let bang = line.find('!')?;
    let start = line[..bang].rfind(' ').map_or(0, |space| space + 1);
    let (columns, text) = line.split_at(start);
    let (module, is_inlined) = (&line[start..bang], columns.contains("Inline"));
    let is_figures = columns.chars().all(|c| c.is_ascii_hexdigit() || " `:-".contains(c));
    let is_marked =
        !columns.is_empty() || text.contains("+0x") || text.contains("::") || module.contains('.');
    if !(is_inlined || (is_figures && is_marked)) || module.is_empty() || word(&line[bang + 1..]).0.is_empty()
    {
        return None;
    }
    let figure = |text: &str| u64::from_str_radix(&text.replace('`', ""), 16).ok();
    let mut addresses = columns.split(' ').filter(|column| column.len() >= 8);
    Some(Line {
        number: Some(word(columns).0).filter(|first| first.len() < 8).and_then(figure),
        text: before(before(text, " ["), " Line "),
        role: if is_inlined { Role::Inlined } else { Role::Frame },
        returns_to: addresses.nth(1).and_then(figure).filter(|_| !is_inlined),
        address: None,
    })
}

/// `3   app   0x104a3f4a4 app::go::h1d55 + 52`
fn macos_report(line: &str) -> Option<Line<'_>> {
    let (number, rest) = word(line);
    let (address, text) = leading_address(word(rest).1);
    Some(Line { number: Some(number.parse().ok()?), address: Some(address?), text, ..Line::default() })
}

/// ESP-IDF's `Backtrace: 0x40800eba:0x4080f1a0 …`: each address in the code, with its stack pointer.
pub(super) fn address_pairs(line: &str) -> Vec<[u64; 2]> {
    let pairs = line.split_once("Backtrace:").map_or("", |(_, pairs)| pairs).split(' ');
    pairs
        .filter_map(|pair| pair.split_once(':'))
        .filter_map(|(a, b)| Some([address(a)?, address(b)?]))
        .collect()
}

pub(crate) fn address(text: &str) -> Option<u64> {
    u64::from_str_radix(text.strip_prefix("0x").or(text.strip_prefix("0X"))?, 16).ok()
}

fn leading_address(text: &str) -> (Option<u64>, &str) {
    let (first, rest) = word(text);
    address(first).map_or((None, text), |address| (Some(address), rest))
}

fn word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(first, rest)| (first, rest.trim_start()))
}

pub(super) fn before<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(before, _)| before)
}
