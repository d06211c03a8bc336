//! How the deepest path of a root differs from the baseline's, and which step is at fault.

use rustc_hash::FxHashMap;

use super::sides::Sides;
use super::{firmware, likely};
use crate::graph::Paths;
use crate::graph::result::{Parting, Step};
use crate::model::{FunctionId, Origin};
use crate::name::short_name;
use crate::units::{Bytes, counted};

pub(super) struct Change<'a> {
    sides: &'a Sides<'a>,
    paths: Paths,
    pub before: Bytes,
    pub now: Bytes,
    old_path: Vec<Step>,
    new_path: Vec<Step>,
    /// For each step of the new path, what it holds beyond what its function held on the old path.
    added: Vec<Bytes>,
    /// For each step of the new path, the growth of its function's depth that does not come from the next step.
    own_growth: Vec<Bytes>,
    /// A handler whose new priority is at fault, and that change in words.
    new_priority: Option<(FunctionId, String)>,
}

impl<'a> Change<'a> {
    /// `None` for a root that the baseline lacks.
    pub fn of(sides: &'a Sides<'a>, root: FunctionId, paths: Paths) -> Option<Self> {
        let (base, partner) = sides.partner(root)?;
        let (new_path, in_graph) = (sides.new.path(root, paths), base.depth(partner, paths));
        let (maker, before, old_path) = match likely::heavier_value(sides, root, paths) {
            Some((maker, path)) => (Some(maker), likely::bytes_of(&path).min(in_graph), path),
            None => (None, in_graph, base.path(partner, paths)),
        };
        let held: FxHashMap<_, _> =
            old_path.iter().filter_map(|step| Some((step.function?, step.bytes))).collect();
        let added = |step: &Step| {
            let before = sides.partner(step.function?).and_then(|(_, partner)| held.get(&partner));
            Some(step.bytes - before.copied().unwrap_or_default())
        };
        let deeper = |step: &Step| {
            let before = sides.partner(step.function?).map(|(_, partner)| base.view(paths).depth(partner));
            Some(sides.new.view(paths).depth(step.function?) - before.unwrap_or_default())
        };
        let [added, deeper] = [&added as &dyn Fn(&Step) -> Option<Bytes>, &deeper]
            .map(|figure| Vec::from_iter(new_path.iter().map(|step| figure(step).unwrap_or_default())));
        let of_next = deeper.iter().skip(1).chain([&Bytes::ZERO]);
        let mut own_growth: Vec<_> = deeper.iter().zip(of_next).map(|(&own, &next)| own - next).collect();
        if let Some(growth) = maker.and_then(|maker| own_growth.get_mut(maker)) {
            *growth = *growth + (in_graph - before);
        }
        let now = sides.new.depth(root, paths);
        let of_functions: Bytes = own_growth.iter().copied().sum();
        let new_priority =
            firmware::new_priority(sides, root, paths).filter(|_| of_functions + of_functions < now - before);
        Some(Self { sides, paths, before, now, old_path, new_path, added, own_growth, new_priority })
    }

    /// What allowed and ignored functions add.
    pub fn excused(&self) -> Bytes {
        let places = (0..self.added.len()).filter(|&place| self.is_excused(place));
        places.map(|place| self.added[place]).sum()
    }

    fn is_excused(&self, place: usize) -> bool {
        self.new_path[place].function.is_some_and(|function| self.sides.excused[function])
    }

    /// The step where the most growth arises, and of several such the first.
    fn at_fault(&self) -> Option<usize> {
        let places = (0..self.new_path.len()).rev().filter(|&place| self.own_growth[place] > Bytes::ZERO);
        let worst = places.max_by_key(|&place| (!self.is_excused(place), self.own_growth[place]));
        worst.filter(|_| self.now > self.before)
    }

    /// The last of the workspace's functions down to the step at fault, since that is where the user can act.
    pub fn culprit(&self) -> Option<FunctionId> {
        if let Some((handler, _)) = self.new_priority {
            return Some(handler);
        }
        let mut above = self.new_path[..=self.at_fault()?].iter().filter_map(|step| step.function);
        above.rfind(|&function| self.sides.new.artifact.functions[function].origin == Origin::Workspace)
    }

    /// What the new path holds only if a pointer leads where it does not seem to.
    pub fn bytes_in_doubt(&self) -> Bytes {
        let in_doubt = |start| likely::bytes_in_doubt(self.sides, &self.new_path, start, self.paths);
        self.at_fault().map(in_doubt).unwrap_or_default()
    }

    pub fn has_new_priority(&self) -> bool {
        self.new_priority.is_some()
    }

    pub fn cause(&self) -> Option<String> {
        if let Some((_, words)) = &self.new_priority {
            return Some(words.clone());
        }
        let place = self.at_fault()?;
        let (step, growth) = (&self.new_path[place], self.own_growth[place]);
        let short = |step: &Step| short_name(&step.name);
        let largest_below = self.new_path[place + 1..].iter().rev().max_by_key(|below| below.bytes);
        let of_frame = self
            .sides
            .growth(step)
            .and_then(|bytes| u64::try_from(bytes).ok())
            .map(Bytes)
            .unwrap_or_default();
        let what = match largest_below {
            _ if self.sides.partner(step.function?).is_none() => {
                format!("is new, and holds {} bytes", step.bytes)
            }
            Some(below) if of_frame + of_frame < growth => {
                format!("now leads to `{}`, which holds {} bytes", short(below), below.bytes)
            }
            _ => format!("holds {of_frame} bytes more"),
        };
        let others = self.own_growth.iter().filter(|&&other| other + other >= growth).count() - 1;
        let others = (others > 0).then(|| format!(", with {} like it", counted(others, "more step")));
        Some(format!("`{}` {what}{}", short(step), others.unwrap_or_default()))
    }

    /// Both paths, from the last step that they share or the first whose size differs.
    pub fn parting(mut self) -> Option<Parting> {
        let pairs = self.old_path.iter().zip(&self.new_path);
        let is_same_function = |(old, new): &(&Step, &Step)| {
            new.function.and_then(|it| Some(self.sides.partner(it)?.1)) == old.function
        };
        let shared = pairs.clone().take_while(is_same_function).count();
        let unchanged = pairs.take_while(|(old, new)| old.bytes == new.bytes).count();
        let start = shared.saturating_sub(1).min(unchanged);
        (self.now > self.before)
            .then(|| Parting { before: self.old_path.split_off(start), now: self.new_path.split_off(start) })
    }
}
