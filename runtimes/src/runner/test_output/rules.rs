//! A table of patterns, of which a line takes the first that it matches.

use regex::bytes::{Regex, RegexSet};

pub struct Rules<T> {
    /// Turns down a line in one pass, which is all that most lines cost.
    all: RegexSet,
    each: Vec<(T, Regex)>,
}

/// A rule's meaning and its two groups. A group that took no part is empty.
pub struct Found<T> {
    pub meaning: T,
    pub first: String,
    pub second: String,
}

impl<T: Copy> Rules<T> {
    /// Each pattern matches from the start of a line.
    pub fn new(table: &[(T, &str)]) -> Self {
        let anchored = |pattern: &str| format!("(?-u)^(?:{pattern})");
        let all = RegexSet::new(table.iter().map(|(_, pattern)| anchored(pattern)));
        let compiled = |pattern: &str| Regex::new(&anchored(pattern)).expect("the pattern is valid");
        let each = table.iter().map(|(meaning, pattern)| (*meaning, compiled(pattern))).collect();
        Self { all: all.expect("the patterns are valid"), each }
    }

    pub fn find(&self, line: &[u8]) -> Option<Found<T>> {
        if !self.all.is_match(line) {
            return None;
        }
        let place = self.all.matches(line).into_iter().next()?;
        let (meaning, pattern) = &self.each[place];
        let groups = pattern.captures(line)?;
        let group = |number| {
            let bytes = groups.get(number).map(|group| group.as_bytes());
            String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
        };
        Some(Found { meaning: *meaning, first: group(1), second: group(2) })
    }
}
