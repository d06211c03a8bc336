//! What is wrong in an expression, and where.

/// How many characters are shown on each side of the place.
const CONTEXT: usize = 60;

#[derive(Debug)]
pub(super) struct Mistake {
    /// A byte position.
    pub place: usize,
    pub problem: String,
}

impl Mistake {
    pub fn new(place: usize, problem: impl Into<String>) -> Self {
        Self { place, problem: problem.into() }
    }

    pub fn unknown<'a>(place: usize, kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Self {
        let nearest = known.min_by_key(|known| {
            strsim::damerau_levenshtein(name, known)
                - if known.contains(name) { known.len().abs_diff(name.len()) } else { 0 }
        });
        let suggestion = nearest.map(|nearest| format!("; did you mean `{nearest}`?"));
        Self::new(place, format!("there is no {kind} `{name}`{}", suggestion.unwrap_or_default()))
    }

    /// The problem, and below it the source with a mark at the place.
    pub fn shown_in(&self, source: &str) -> String {
        let flat: Vec<char> = source.chars().map(|c| if c.is_whitespace() { ' ' } else { c }).collect();
        let column = source.char_indices().take_while(|&(position, _)| position < self.place).count();
        let start = column.saturating_sub(CONTEXT);
        let excerpt: String = flat.iter().take(column + CONTEXT).skip(start).collect();
        format!("at column {}: {}\n  {excerpt}\n  {}^", column + 1, self.problem, " ".repeat(column - start))
    }
}
