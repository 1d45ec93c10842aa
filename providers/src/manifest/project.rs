//! What the files of one language in one directory imply.

use crate::environment::Python;

#[derive(Debug, Default)]
pub(super) struct Project {
    pub checks: Vec<Check>,
    pub install: Option<Install>,
    pub python: Option<Python>,
    pub cargo: Option<Workspace>,
}

impl Project {
    pub fn add(&mut self, kind: Kind, label: &'static str, command: Command) {
        self.checks.push(Check { kind, label, command });
    }
}

#[derive(Debug, Clone)]
pub(super) struct Check {
    pub kind: Kind,
    /// The language or the tool, which tells it from another check of its kind.
    pub label: &'static str,
    pub command: Command,
}

/// In the order in which checks are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Kind {
    Test,
    Lint,
    Types,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Command {
    /// For a shell, at the root of the repository.
    pub line: String,
    pub source: String,
}

#[derive(Debug)]
pub(super) struct Install {
    pub command: Command,
    /// The directory that it fills, if a copy of that is safe.
    pub copied: Option<String>,
    pub after_copy: Option<Command>,
}

impl Install {
    /// One that runs in full in each checkout.
    pub fn repeated(command: Command) -> Self {
        Self { after_copy: Some(command.clone()), command, copied: None }
    }
}

#[derive(Debug)]
pub(super) struct Workspace {
    pub root: String,
    /// `None` if its build output must not be copied.
    pub warm_up: Option<String>,
}

/// Whether a linter's command line would change the files or never end, and so is no check.
pub(super) fn edits_or_watches(line: &str) -> bool {
    let has_long_flag = ["--fix", "--write", "--apply", "--watch"].iter().any(|flag| line.contains(flag));
    // To npm and pnpm, `-w` picks a workspace.
    let has_short_flag = |command: &str| {
        let mut words = command.split_whitespace();
        words.any(|word| word.ends_with("tsc") || word.ends_with("prettier") || word.ends_with("fmt"))
            && words.any(|word| word == "-w")
    };
    has_long_flag || simple_commands(line).any(has_short_flag)
}

pub(super) fn simple_commands(line: &str) -> impl Iterator<Item = &str> {
    line.split(['&', '|', ';', '\n']).map(str::trim).filter(|command| !command.is_empty())
}
