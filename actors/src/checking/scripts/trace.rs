//! What following some commands has reached, and the bounds on following further.

use std::collections::{BTreeMap, BTreeSet};

use super::shell::{self, Shell};
use super::{Texts, paths};

/// Scripts, rules and substitutions within each other.
const MAX_DEPTH: usize = 32;
/// For each command. Real checks take hundreds, and loops within loops could take any number.
const MAX_STEPS: usize = 10_000;
/// Reading takes steps too, or a large file that includes itself would be parsed thousands of times.
const BYTES_PER_STEP: usize = 1_024;

pub struct Trace<'a> {
    pub texts: &'a Texts,
    pub wanted: BTreeSet<String>,
    /// Files of which any change counts.
    pub scripts: BTreeSet<String>,
    /// The directory that a tool ran in, and a pattern for the names of its config files.
    pub configs: BTreeSet<(String, &'static str)>,
    /// Manifests, each with the keys that count.
    pub parts: BTreeMap<String, BTreeSet<String>>,
    pub calls: Vec<Vec<String>>,
    visited: BTreeSet<Vec<String>>,
    depth: usize,
    steps: usize,
}

impl<'a> Trace<'a> {
    pub fn of(commands: &[&str], texts: &'a Texts) -> Self {
        let mut trace = Self {
            texts,
            wanted: BTreeSet::new(),
            scripts: BTreeSet::new(),
            configs: BTreeSet::new(),
            parts: BTreeMap::new(),
            calls: Vec::new(),
            visited: BTreeSet::new(),
            depth: 0,
            steps: 0,
        };
        for command in commands {
            trace.steps = 0;
            shell::run(&mut trace, &mut Shell::default(), command);
        }
        trace
    }

    pub fn read(&mut self, path: &str) -> Option<&'a str> {
        let known = self.texts.get(path);
        if known.is_none() {
            self.wanted.insert(path.to_owned());
        }
        let text = known?.as_deref()?;
        self.steps += text.len() / BYTES_PER_STEP;
        Some(text.trim_start_matches('\u{feff}'))
    }

    /// Reads a file of which any change counts, its creation too.
    pub fn read_script(&mut self, path: &str) -> Option<&'a str> {
        self.scripts.insert(path.to_owned());
        self.read(path)
    }

    /// The first of `names` in `dir` or else above it, as its path and its text.
    pub fn nearest(&mut self, dir: &str, names: &[&str]) -> Option<(String, &'a str)> {
        let candidates = paths::upwards(dir).flat_map(|dir| names.iter().map(move |name| (dir, name)));
        for path in candidates.filter_map(|(dir, name)| paths::join(dir, name)) {
            if let Some(text) = self.read(&path) {
                return Some((path, text));
            }
        }
        None
    }

    pub fn note_part(&mut self, path: &str, key: &str) {
        if !self.texts.contains_key(path) {
            self.wanted.insert(path.to_owned());
        }
        self.parts.entry(path.to_owned()).or_default().insert(key.to_owned());
    }

    /// Tells whether there was a step left to take.
    pub fn step(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MAX_STEPS
    }

    pub fn deeper(&mut self, follow: impl FnOnce(&mut Self)) {
        if self.depth < MAX_DEPTH && self.step() {
            self.depth += 1;
            follow(self);
            self.depth -= 1;
        }
    }

    /// Follows what `identity` stands for, unless that has been done.
    pub fn once(&mut self, identity: &[&str], follow: impl FnOnce(&mut Self)) {
        if self.visited.insert(identity.iter().map(|part| (*part).to_owned()).collect()) {
            self.deeper(follow);
        }
    }
}
