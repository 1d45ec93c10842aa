//! The part of a repository that a task is to change.

use std::fmt;

use bincode::Encode;
use serde::{Deserialize, Serialize};

use crate::IssueKey;
use crate::codec::decode_checked;

const MAX_PATHS: usize = 100;
const MAX_PATH_BYTES: usize = 1000;
const WHOLE_REPOSITORY: &str = ".";

/// Files and directories, from a repository's root. They compare by component, so `src/a` does not
/// hold `src/ab`. An empty scope claims nothing and limits nothing.
///
/// ```
/// use coli_protocol::Scope;
///
/// let scope = Scope::try_from(vec!["./src/a/".to_owned()])?;
/// assert_eq!(scope.paths(), ["src/a"]);
/// assert!(scope.allows("src/a/b.rs"));
/// assert!(!scope.allows("src/ab"));
/// # Ok::<(), coli_protocol::InvalidScope>(())
/// ```
#[derive(
    Debug,
    Clone,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Encode,
    derive_more::Into,
    derive_more::Display,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
#[display("{}", _0.join(", "))]
pub struct Scope(Vec<String>);

decode_checked!(Scope, Vec<String>);

/// Paths that are no [`Scope`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidScope(String);

impl Scope {
    /// Whether it has no paths, and so claims and limits nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Normalised, in the order in which they were given. `.` is the whole repository.
    pub fn paths(&self) -> &[String] {
        &self.0
    }

    /// Whether a change to this file keeps to the scope.
    pub fn allows(&self, file: &str) -> bool {
        self.is_empty() || self.0.iter().any(|path| holds(path, file))
    }

    /// A path that lies in both.
    pub fn overlap<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let pairs = self
            .0
            .iter()
            .flat_map(|ours| other.0.iter().flat_map(move |theirs| [(ours, theirs), (theirs, ours)]));
        pairs.filter(|(outer, inner)| holds(outer, inner)).map(|(_, inner)| inner.as_str()).next()
    }
}

fn holds(outer: &str, inner: &str) -> bool {
    outer == WHOLE_REPOSITORY
        || inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn normalised(path: &str) -> Result<String, InvalidScope> {
    let path = path.trim();
    let parts = Vec::from_iter(path.split('/').filter(|part| !matches!(*part, "" | ".")));
    let fault = match path {
        "" => "is empty; `.` is the whole repository",
        _ if path.len() > MAX_PATH_BYTES || path.contains(char::is_control) => "is no path",
        _ if path.starts_with(['/', '~']) || parts.contains(&"..") => {
            "is not inside the repository; give it from the root, without `..`"
        }
        _ if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) => "is git's own",
        _ if path.contains('\\') => "has a backslash; separate its parts with `/`",
        _ if path.contains(['*', '?']) => "is a pattern; name a file or a directory",
        _ if parts.is_empty() => return Ok(WHOLE_REPOSITORY.to_owned()),
        _ => return Ok(parts.join("/")),
    };
    Err(InvalidScope(format!("the scope {:?} {fault}", format!("{path:.100}"))))
}

impl TryFrom<Vec<String>> for Scope {
    type Error = InvalidScope;

    fn try_from(paths: Vec<String>) -> Result<Self, InvalidScope> {
        if paths.len() > MAX_PATHS {
            return Err(InvalidScope(format!(
                "the scope has {} paths, and the limit is {MAX_PATHS}",
                paths.len()
            )));
        }
        paths.iter().map(|path| normalised(path)).collect::<Result<_, _>>().map(Self)
    }
}

/// Another task whose work, at its last checkpoint, would not merge with this one's.
#[apply(small_record)]
pub struct Clash {
    /// The other task.
    pub with: IssueKey,
    /// Up to ten of the files that would conflict, from the repository's root.
    pub files: Vec<String>,
}

impl fmt::Display for Clash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Conflicts with {} in {}.", self.with, self.files.join(", "))
    }
}
