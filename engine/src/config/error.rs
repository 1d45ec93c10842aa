//! Why a configuration could not be loaded.

use std::path::PathBuf;

use coli_config::KeyError;
use coli_protocol::{Error, ErrorCode};

pub(super) type Result<T> = std::result::Result<T, ConfigError>;

/// Why a configuration could not be loaded. It displays as the whole message for the operator, and
/// never quotes a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The context's name is not well formed.
    #[error(
        "{name:?} is not a context name. Use up to {limit} letters, digits, `-`, `_` and `.`, and start \
         with a letter or a digit.",
        limit = super::source::MAX_CONTEXT_CHARS
    )]
    #[non_exhaustive]
    ContextName {
        /// The name as it was given.
        name: String,
    },
    /// The context has no file.
    #[error(
        "There is no context {name:?}. Use one of: {}. Or create it, as {name}.json or {name}.toml in {}.",
        available.join(", "),
        dir.display()
    )]
    #[non_exhaustive]
    NoSuchContext {
        /// The name as it was given.
        name: String,
        /// Where its file was looked for.
        dir: PathBuf,
        /// The contexts that exist, `default` first.
        available: Vec<String>,
    },
    /// One name has a file in each format.
    #[error("Both {} and {} exist. Keep one of them.", json.display(), toml.display())]
    #[non_exhaustive]
    BothFormats {
        /// The `.json` file.
        json: PathBuf,
        /// The `.toml` file.
        toml: PathBuf,
    },
    /// A file or a directory cannot be read.
    #[error("Cannot read {}: {cause}.", path.display())]
    #[non_exhaustive]
    Unreadable {
        /// The file or the directory.
        path: PathBuf,
        /// Why not, with no full stop.
        cause: String,
    },
    /// The file is not valid JSON or TOML.
    #[error("Cannot parse {}, line {line}: {cause}.", file.display())]
    #[non_exhaustive]
    Syntax {
        /// The file that has the mistake.
        file: PathBuf,
        /// Counts from 1.
        line: usize,
        /// What is wrong there, with no full stop.
        cause: String,
    },
    /// A key is unknown or missing, or its value is wrong. `key` is its full path.
    #[error("{}: `{key}` {problem}", file.display())]
    #[non_exhaustive]
    Key {
        /// The file that has the mistake.
        file: PathBuf,
        /// Such as `repos[0].checks[1].cmd`.
        key: String,
        /// The rest of a sentence that starts with the key.
        problem: String,
    },
    /// A setting names a runtime that does not exist.
    #[error("The setting `{key}` names the runtime {name:?}, which does not exist. Use one of: {}.", known.join(", "))]
    #[non_exhaustive]
    NoSuchRuntime {
        /// The setting that names it.
        key: String,
        /// The name as it was given.
        name: String,
        /// The names of the runtimes that exist.
        known: Vec<String>,
    },
    /// The settings and the repositories' remotes give the tracker nothing to track.
    #[error("{0}")]
    Tracker(String),
}

impl ConfigError {
    pub(super) fn at_key(KeyError { file, key, problem }: KeyError) -> Self {
        Self::Key { file, key, problem }
    }
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::new(ErrorCode::Config, error.to_string())
    }
}
