//! Finds the backtraces in a text, such as a debugger's session or a pasted report.

mod lines;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::lines::address;
use self::lines::{Line, READERS, Role, before};
use crate::name::Printed;

/// No real function is inlined deeper.
const MOST_INLINED: usize = 128;
/// Only this many characters of a line are read. The function's name comes early, and its arguments can be endless.
const LONGEST_LINE: usize = 16 * 1024;

/// One thread's frames, the innermost first.
#[derive(Debug, Default)]
pub(crate) struct Backtrace {
    pub frames: Vec<TracedFrame>,
    /// How many lines were left out, judging by the gaps in their numbers.
    pub missing: u64,
    /// Whether the tool said that it stopped before the end.
    pub is_cut_short: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct TracedFrame {
    /// Empty if the tool had no symbol.
    pub name: Rc<Printed>,
    pub address: Option<u64>,
    /// How many lines of inlined functions it stands for, besides its own.
    pub inlined: usize,
    /// Whether the name can be that of a function which was inlined at the address.
    pub may_name_inlined: bool,
    /// Whether the frame before it in the list is not its callee.
    pub follows_gap: bool,
}

/// Each tool's lines are gathered apart, so that a stray line which looks like another tool's does no harm.
pub(crate) fn find(text: &str) -> Vec<Backtrace> {
    let cleaned = Vec::from_iter(text.lines().map(clean));
    let mut open: [(Vec<Line<'_>>, bool); READERS.len()] = Default::default();
    let (mut ended, mut paired, mut latest) = (Vec::new(), FxHashSet::default(), 0);
    for text in &cleaned {
        let pairs = lines::address_pairs(text);
        paired.extend(pairs.iter().flatten().copied());
        let bare = pairs.iter().map(|&[address, _]| Line { address: Some(address), ..Line::default() });
        ended.extend((!pairs.is_empty()).then(|| (bare.collect(), text.contains("CONTINUES"))));
        let Some((tool, line)) =
            READERS.iter().enumerate().find_map(|(tool, read)| Some((tool, read(text)?)))
        else {
            open[latest].1 |= says_it_stopped(text);
            if text.to_lowercase().contains("backtrace:") {
                ended.extend(
                    open.iter_mut()
                        .filter(|(lines, _)| lines.iter().all(|it| it.number.is_none()))
                        .map(std::mem::take),
                );
            }
            continue;
        };
        // An ESP's serial monitor prints each address of a `Backtrace:` line once more, the stack pointers too.
        if line.number.is_none() && line.address.is_some_and(|address| paired.contains(&address)) {
            continue;
        }
        let lines = &mut open[tool];
        match lines.0.last() {
            Some(previous) if line.number.is_some() && previous.number >= line.number => {
                ended.push(std::mem::take(lines))
            }
            // The monitor prints an address as it came, and then again with its name.
            Some(bare)
                if bare.number.is_none()
                    && bare.text.is_empty()
                    && bare.address == line.address
                    && !line.text.is_empty() =>
            {
                lines.0.pop();
            }
            _ => {}
        }
        lines.0.push(line);
        latest = tool;
    }
    let all = ended.into_iter().chain(open).filter(|(lines, _)| !lines.is_empty());
    all.map(|(lines, is_cut_short)| Backtrace { is_cut_short, ..Backtrace::of(lines) }).collect()
}

/// Takes off colours, and what quoting in a mail or a report adds.
fn clean(line: &str) -> String {
    let plain = anstream::adapter::strip_str(line).flat_map(str::chars).take(LONGEST_LINE);
    let spaced = String::from_iter(plain.map(|c| if c.is_whitespace() { ' ' } else { c }));
    spaced.trim_start_matches([' ', '>']).trim_end().to_owned()
}

fn says_it_stopped(line: &str) -> bool {
    ["More stack frames follow", "Backtrace stopped", "Some details are omitted", "reached the limit"]
        .iter()
        .any(|words| line.contains(words))
}

impl Backtrace {
    fn of(mut lines: Vec<Line<'_>>) -> Self {
        mark_inlined(&mut lines);
        let mut names = FxHashMap::<&str, Rc<Printed>>::default();
        let (mut trace, mut next_number) = (Self::default(), 0);
        let (mut in_caller, mut is_open) = (None, false);
        for line in &lines {
            let skipped = line.number.map_or(0, |number| number.saturating_sub(next_number));
            next_number = line.number.map_or(0, |number| number.saturating_add(1));
            trace.missing = trace.missing.saturating_add(skipped);
            let text = line.name();
            let name = names.entry(text).or_insert_with(|| match text {
                "??" | "<unknown>" | "<unknown function>" => Rc::default(),
                _ => Rc::new(Printed::parse(text)),
            });
            let address = line.address.or(in_caller.filter(|_| skipped == 0));
            match trace.frames.last_mut().filter(|_| skipped == 0 && (is_open || line.role == Role::Host)) {
                Some(frame) => (frame.name, frame.inlined) = (Rc::clone(name), frame.inlined + 1),
                None => trace.frames.push(TracedFrame {
                    name: Rc::clone(name),
                    address,
                    inlined: 0,
                    may_name_inlined: line.role == Role::Innermost,
                    follows_gap: skipped > 0,
                }),
            }
            is_open = line.role == Role::Inlined;
            if !is_open {
                in_caller = line.returns_to;
            }
        }
        // Some unwinders end with a frame at address 0.
        trace.frames.pop_if(|frame| frame.address == Some(0));
        trace
    }
}

/// Finds the inlined functions that the tool does not mark.
fn mark_inlined(lines: &mut [Line<'_>]) {
    let has_addresses = lines.iter().any(|line| line.address.is_some());
    for place in 0..lines.len() {
        let follows_signal = place > 0 && lines[place - 1].text.starts_with("<signal");
        if lines[place].role == Role::Host && (!has_addresses || follows_signal) {
            lines[place].role = Role::Frame;
        }
    }
    // For an inlined function without a name, lldb prints its host once more, but without the arguments.
    let with_arguments =
        lines.iter().filter(|line| line.text[line.name().len()..].starts_with('(')).map(Line::name);
    let with_arguments = FxHashSet::from_iter(with_arguments.filter(|name| name.contains('`')));
    for line in lines.iter_mut().filter(|line| with_arguments.contains(before(line.text, " at "))) {
        line.role = Role::Inlined;
    }
    // Rust prints one address for all the functions of a frame. A recursion repeats that whole group.
    let is_plain = |line: &Line<'_>| line.role == Role::Frame && line.address.is_some();
    for run in lines.chunk_by_mut(|a, b| a.address == b.address && is_plain(a) && is_plain(b)) {
        let name = |place: usize| run[place].name();
        let repeats = |&period: &usize| (period..run.len()).all(|place| name(place) == name(place - period));
        let period = (1..=MOST_INLINED).find(repeats).unwrap_or(1);
        for group in run.chunks_mut(period) {
            group.iter_mut().rev().skip(1).for_each(|line| line.role = Role::Inlined);
        }
    }
}
