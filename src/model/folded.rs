//! A profile as folded stacks: `main;parse;next_token 41`, as perf and inferno write them.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::Function;
use crate::name;

#[derive(Debug, thiserror::Error)]
#[error(
    "line {line}, `{text:.80}`, is no folded stack; write the frames with `;` between them, a space and a count, as `inferno-collapse-perf` does"
)]
pub(crate) struct FoldedError {
    line: usize,
    text: String,
}

#[derive(Debug, Default)]
pub(crate) struct Profile {
    /// The function name of each distinct frame, spelled as a batch spells it.
    names: Vec<String>,
    stacks: Vec<Stack>,
}

#[derive(Debug)]
struct Stack {
    /// Indices into the names, outermost first.
    frames: Vec<usize>,
    /// The samples of the baseline and of the new build. They differ only in a file with two counts a line.
    counts: [f64; 2],
}

#[derive(Clone, Copy)]
pub(crate) enum Side {
    Base,
    New,
}

impl Profile {
    pub fn parse(text: &str) -> Result<Self, FoldedError> {
        let lines = || {
            let numbered = (1..).zip(text.lines().map(str::trim));
            numbered.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        };
        // A name can end in a number too, so the file has two counts only if every line ends in two numbers.
        let has_two_counts =
            lines().all(|(_, line)| with_count(line).and_then(|(rest, _)| with_count(rest)).is_some());
        let (mut profile, mut indices) = (Self::default(), FxHashMap::default());
        for (number, line) in lines() {
            let (rest, new) =
                with_count(line).ok_or_else(|| FoldedError { line: number, text: line.to_owned() })?;
            let (stack, base) = with_count(rest).filter(|_| has_two_counts).unwrap_or((rest, new));
            let frames = frames(stack).map(|frame| {
                *indices.entry(frame).or_insert_with(|| {
                    profile.names.push(function_name(frame));
                    profile.names.len() - 1
                })
            });
            profile.stacks.push(Stack { frames: frames.collect(), counts: [base, new] });
        }
        Ok(profile)
    }

    /// The samples of each function. A stack counts for its innermost frame that is among `functions`, so inlined code
    /// and the kernel count for their caller. Functions of one name share its samples.
    pub fn samples(&self, functions: &[&Function], side: Side) -> Vec<f64> {
        let (mut by_name, mut by_plain_name) = (Lookup::default(), Lookup::default());
        for (index, function) in functions.iter().enumerate() {
            for name in function.names() {
                by_name.entry(name.into()).or_default().push(index);
                by_plain_name.entry(name::without_generics(name)).or_default().push(index);
            }
        }
        let owners =
            |name: &str| by_name.get(name).or_else(|| by_plain_name.get(&*name::without_generics(name)));
        let owners: Vec<_> = self.names.iter().map(|name| owners(name)).collect();
        let mut of_names = vec![0.0; owners.len()];
        for stack in &self.stacks {
            if let Some(&frame) = stack.frames.iter().rfind(|&&frame| owners[frame].is_some()) {
                of_names[frame] += stack.counts[side as usize];
            }
        }
        let mut samples = vec![0.0; functions.len()];
        for (owners, count) in
            owners.iter().zip(of_names).filter_map(|(owners, count)| Some(((*owners)?, count)))
        {
            owners.iter().for_each(|&owner| samples[owner] += count / owners.len() as f64);
        }
        samples
    }
}

type Lookup<'a> = FxHashMap<Cow<'a, str>, Vec<usize>>;

fn with_count(line: &str) -> Option<(&str, f64)> {
    let (rest, count) = line.rsplit_once(char::is_whitespace)?;
    Some((rest.trim_end(), count.parse().ok().filter(|count| (0.0..=u64::MAX as f64).contains(count))?))
}

/// Splits a stack at each `;`, except within square brackets, as in `[u8; 4]`.
fn frames(stack: &str) -> impl Iterator<Item = &str> {
    let mut open = 0_usize;
    stack.split(move |mark| {
        open = match mark {
            '[' => open + 1,
            ']' => open.saturating_sub(1),
            _ => open,
        };
        mark == ';' && open == 0
    })
}

/// Drops what profilers add: DTrace's module, an offset, a mark such as `_[k]`, and the hash.
fn function_name(frame: &str) -> String {
    let frame = frame.rsplit('`').next().unwrap_or(frame).trim();
    let frame =
        ["_[k]", "_[i]", "_[j]", "_[w]"].iter().find_map(|mark| frame.strip_suffix(mark)).unwrap_or(frame);
    let frame = frame.rsplit_once("+0x").map_or(frame, |(name, _)| name);
    let demangled = name::demangle(frame).name;
    let is_hash = |last: &str| last.len() == 16 && last.bytes().all(|byte| byte.is_ascii_hexdigit());
    let path =
        demangled.rsplit_once("::h").filter(|(_, last)| is_hash(last)).map_or(&*demangled, |(path, _)| path);
    // Inferno writes `:` for each `;` in a name.
    name::respell(&path.replace(": ", "; "))
}
