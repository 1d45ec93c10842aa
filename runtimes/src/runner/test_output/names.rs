//! Names of tests, without what differs from one run or checkout to the next.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

pub const MAX_NAMES: usize = 1_000;
pub const MAX_NAME_CHARS: usize = 200;

/// What changes between runs. The groups are what stays of a match.
static UNSTABLE: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r" +[(\[][\d.]+ ?(?:ms|s|secs?|seconds)(?:, [^)]*)?[)\]]$",
        r" +(?:in|after) \d+(?:\.\d+ ?s|(?:\.\d+)? ?ms)$",
        r" \(line \d+\)",
        r"(\.[a-z]{1,4})(?::\d+)+\b",
        // minitest numbers the examples of a `describe`.
        r"(#test_)\d{4}_",
        // An object's address, as Python and Ruby print it.
        r"(?: at |:)0x[0-9a-f]{6,}",
    ];
    Regex::new(&format!("(?-u){}", patterns.join("|"))).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Names {
    /// Longest first, each with its last slash.
    dirs: Vec<String>,
    names: BTreeSet<String>,
}

impl Names {
    pub fn new(dirs: &[&Path]) -> Self {
        // A check may run in one package of the checkout and name a file of another.
        let around = dirs.iter().flat_map(|dir| dir.ancestors()).filter(|dir| dir.components().count() > 2);
        let all = dirs.iter().copied().chain(around).filter(|dir| dir.parent().is_some());
        let mut dirs: Vec<_> = all.map(|dir| dir.join("").display().to_string()).collect();
        dirs.sort_by_key(|dir| Reverse(dir.len()));
        Self { dirs, names: BTreeSet::new() }
    }

    /// `parts` lead from the widest scope to the test.
    pub fn add(&mut self, parts: &[&str]) {
        let mut parts: Vec<_> = parts.iter().map(|part| self.stable(part)).collect();
        parts.retain(|part| !part.is_empty());
        parts.dedup();
        if parts.is_empty() {
            return;
        }
        self.names.insert(clip(&parts.join(" > ")));
        // Which names stay must not depend on the order in which the tests ended.
        if self.names.len() > MAX_NAMES {
            self.names.pop_last();
        }
    }

    pub fn into_sorted(self) -> Vec<String> {
        self.names.into_iter().collect()
    }

    fn stable(&self, part: &str) -> String {
        let relative = self.dirs.iter().fold(part.to_owned(), |part, dir| part.replace(dir, ""));
        let stable = UNSTABLE.replace_all(relative.as_bytes(), &b"$1$2"[..]);
        let plain = String::from_utf8_lossy(&stable).replace(char::is_control, " ");
        plain.trim().trim_start_matches("./").to_owned()
    }
}

/// Cuts out the middle, as long names tend to differ at their ends.
pub fn clip(text: &str) -> String {
    let length = text.chars().count();
    if length <= MAX_NAME_CHARS {
        return text.to_owned();
    }
    let half = MAX_NAME_CHARS / 2;
    let start = text.chars().take(half - 1);
    let end = text.chars().skip(length - half);
    start.chain(['…']).chain(end).collect()
}
