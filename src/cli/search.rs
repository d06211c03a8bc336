//! Chooses which commit `bisect` builds next.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::build::Commit;

/// A commit is an index into a list that has each commit after its parents. The last one is assumed to fail, and is
/// tried only once it is the last suspect that has not been.
pub(super) struct Search {
    parents: Vec<Vec<usize>>,
    /// The commits that can still be the first to fail. Sorted.
    suspects: Vec<usize>,
    tried: FxHashSet<usize>,
}

impl Search {
    pub fn among(commits: &[Commit]) -> Self {
        let places = FxHashMap::from_iter(commits.iter().map(|it| &it.revision.commit).zip(0..));
        let parents =
            |commit: &Commit| commit.parents.iter().filter_map(|it| places.get(it).copied()).collect();
        Self::with_parents(commits.iter().map(parents).collect())
    }

    fn with_parents(parents: Vec<Vec<usize>>) -> Self {
        Self { suspects: (0..parents.len()).collect(), parents, tried: FxHashSet::default() }
    }

    pub fn suspects(&self) -> &[usize] {
        &self.suspects
    }

    /// The commit that best halves the suspects. One that gets no verdict is not offered again.
    pub fn next(&mut self) -> Option<usize> {
        let mut counts = vec![0; self.parents.len()];
        for &commit in &self.suspects {
            counts[commit] = match self.parents[commit][..] {
                [parent] => counts[parent] + 1,
                _ => {
                    let is_ancestor = self.ancestry(commit);
                    self.suspects.iter().filter(|&&it| is_ancestor[it]).count()
                }
            };
        }
        let untried = self.suspects.iter().rev().copied().filter(|it| !self.tried.contains(it));
        let most_left = |&it: &usize| counts[it].max(self.suspects.len() - counts[it]);
        untried.min_by_key(most_left).inspect(|&it| _ = self.tried.insert(it))
    }

    pub fn record(&mut self, commit: usize, fails: bool) {
        let is_ancestor = self.ancestry(commit);
        self.suspects.retain(|&it| is_ancestor[it] == fails);
    }

    /// For each commit of the list, whether it is `commit` or one of its ancestors.
    fn ancestry(&self, commit: usize) -> Vec<bool> {
        let mut is_ancestor = vec![false; self.parents.len()];
        is_ancestor[commit] = true;
        for place in (0..=commit).rev() {
            if is_ancestor[place] {
                self.parents[place].iter().for_each(|&parent| is_ancestor[parent] = true);
            }
        }
        is_ancestor
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The suspects that are left, and the number of builds.
    fn run(parents: Vec<Vec<usize>>, failing: &[usize], broken: usize) -> (Vec<usize>, usize) {
        let (mut search, mut builds) = (Search::with_parents(parents), 0);
        while let Some(commit) = search.next() {
            builds += 1;
            if commit != broken {
                search.record(commit, failing.contains(&commit));
            }
        }
        (search.suspects, builds)
    }

    #[test]
    fn twelve_commits_take_five_builds_wherever_the_culprit_and_a_broken_one_are() {
        for (culprit, broken) in (0..12).flat_map(|culprit| (0..12).map(move |broken| (culprit, broken))) {
            let line = (0..12).map(|it: usize| Vec::from_iter(it.checked_sub(1))).collect();
            let (suspects, builds) = run(line, &Vec::from_iter(culprit..12), broken);
            if broken == culprit || broken + 1 == culprit {
                assert!(suspects.contains(&culprit) && suspects.len() <= 2);
            } else {
                assert!(suspects == [culprit] && builds <= 5, "{culprit}, {broken}: {builds}");
            }
        }
    }

    #[test]
    fn a_culprit_is_found_on_a_merged_branch() {
        let parents = vec![vec![], vec![0], vec![0], vec![2], vec![1, 3], vec![4]];
        assert_eq!(run(parents.clone(), &[2, 3, 4, 5], 9).0, [2]);
        assert!(run(parents, &[], 9).0.is_empty());
    }
}
