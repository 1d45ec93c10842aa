//! The setup and the checks that a project's files imply. Nothing here does I/O.

mod cargo;
mod directory;
mod files;
mod go;
mod make;
mod node;
mod others;
mod php;
mod project;
mod python;
mod ruby;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::files::{is_install_input, is_read};
use self::project::{Command, Kind, Project};
use crate::environment::Python;

/// One directory of a commit.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Directory {
    /// From the repository's root, which is empty.
    pub path: String,
    /// A subdirectory's ends in `/`.
    pub names: BTreeSet<String>,
    /// Of the files for which [`is_read`] holds.
    pub texts: BTreeMap<String, String>,
}

/// A check that nobody configured.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ImpliedCheck {
    pub name: String,
    /// For a shell, at the root of the repository.
    pub command: String,
    /// The file that implies it, from the root, such as `web/package.json`.
    pub source: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Implied {
    pub setup: Option<ImpliedCheck>,
    pub checks: Vec<ImpliedCheck>,
    pub python: Option<Python>,
    /// The root of the Cargo workspace.
    pub cargo: Option<String>,
    pub reuse: Reuse,
}

/// What a checkout may take from a prepared base whose install inputs equal its own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reuse {
    /// Directories from the root that are safe to copy.
    pub dependencies: Vec<String>,
    /// The root of the workspace whose `target` may be copied.
    pub cargo: Option<String>,
    /// Builds the dependencies in the base.
    pub warm_up: Option<String>,
    /// What is left of the implied setup once all of that was copied.
    pub setup_after_copy: Option<String>,
}

/// Finds the project of one language in a directory, given those above it, nearest first.
type Finder = fn(&Directory, &[Directory]) -> Option<Project>;

/// The first of these that has tests gives the check named `test`.
const LANGUAGES: [Finder; 9] = [
    cargo::find,
    node::find,
    go::find,
    python::find,
    others::java,
    |dir, _| others::tested(dir, &["mix.exs"], "elixir", "mix test"),
    |dir, _| others::tested(dir, &["Package.swift"], "swift", "swift test"),
    ruby::find,
    php::find,
];

/// `dirs` is the directory that the command was run in, then each above it, with the root last.
pub fn imply(dirs: &[Directory]) -> Implied {
    let mut implied = Implied::default();
    let mut projects = Vec::new();
    let mut nearest = Vec::new();
    let levels = Vec::from_iter(dirs.iter().enumerate().map(|(depth, dir)| {
        let found = Vec::from_iter(LANGUAGES.iter().filter_map(|find| find(dir, &dirs[depth + 1..])));
        (checks(dir, &found), found)
    }));
    // A package that is only linted must not hide the tests above it.
    let has_test = |checks: &[ImpliedCheck]| checks.iter().any(|check| check.name == Kind::Test.to_string());
    let is_tested = levels.iter().any(|(checks, _)| has_test(checks));
    for (checks, found) in levels {
        if implied.checks.is_empty() && has_test(&checks) == is_tested {
            implied.checks = checks;
        }
        // A Makefile names no dependencies, so after one the search goes on for a project that does.
        if !implied.checks.is_empty() && !found.is_empty() {
            projects = found;
            break;
        }
        if nearest.is_empty() {
            nearest = found;
        }
    }
    // The agent works in the nearest project, and needs its dependencies even if the checks are elsewhere.
    projects.extend(nearest);
    prepare(&mut implied, projects);
    implied
}

/// The nearest of `dirs` that has a manifest of its own, which is the task's package. Empty for the root.
pub fn package(dirs: &[Directory]) -> &str {
    let has_manifest = |dir: &&Directory| dir.names.iter().any(|name| files::is_manifest(name));
    dirs.iter().find(has_manifest).map_or("", |dir| &dir.path)
}

fn checks(dir: &Directory, projects: &[Project]) -> Vec<ImpliedCheck> {
    let mut found = Vec::from_iter(projects.iter().flat_map(|project| project.checks.clone()));
    // A language's own manifest comes before a Makefile, whose targets may do anything.
    if found.iter().all(|check| check.kind != Kind::Test) {
        found.extend(make::checks(dir));
    }
    found.sort_by_key(|check| check.kind);
    let mut named: Vec<ImpliedCheck> = Vec::new();
    for check in found {
        let mut name = check.kind.to_string();
        if named.iter().any(|other| other.name == name) {
            name = format!("{name}-{}", check.label);
        }
        named.push(ImpliedCheck { name, command: check.command.line, source: check.command.source });
    }
    named
}

fn prepare(implied: &mut Implied, projects: Vec<Project>) {
    let mut setups: Vec<Command> = Vec::new();
    let mut after_copy = Vec::new();
    for project in projects {
        // A checkout has one virtualenv and one build directory, and they go to the project with the checks.
        if let Some(python) = project.python {
            if implied.python.is_some() {
                continue;
            }
            implied.python = Some(python);
        }
        if let Some(workspace) = project.cargo {
            if implied.cargo.is_some() {
                continue;
            }
            implied.reuse.cargo = workspace.warm_up.is_some().then(|| workspace.root.clone());
            implied.reuse.warm_up = workspace.warm_up;
            implied.cargo = Some(workspace.root);
        }
        let Some(install) = project.install else { continue };
        if !setups.contains(&install.command) {
            setups.push(install.command);
            after_copy.extend(install.after_copy);
            implied.reuse.dependencies.extend(install.copied);
        }
    }
    implied.reuse.setup_after_copy = in_turn(&after_copy);
    if let Some(command) = in_turn(&setups) {
        implied.setup =
            Some(ImpliedCheck { name: "setup".to_owned(), command, source: setups.remove(0).source });
    }
}

/// Subshells keep one command's `cd` from the next.
fn in_turn(commands: &[Command]) -> Option<String> {
    match commands {
        [] => None,
        [only] => Some(only.line.clone()),
        several => Some(Vec::from_iter(several.iter().map(|each| format!("({})", each.line))).join(" && ")),
    }
}
