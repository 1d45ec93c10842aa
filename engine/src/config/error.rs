//! Why a configuration could not be loaded.

use std::path::PathBuf;

use coli_protocol::{Error, ErrorCode};

pub(super) type Result<T> = std::result::Result<T, ConfigError>;

/// Why a configuration could not be loaded. It displays as the whole message for the operator, and
/// never quotes a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    #[error(
        "{name:?} is not a context name. Use up to {limit} letters, digits, `-`, `_` and `.`, and start \
         with a letter or a digit.",
        limit = super::source::MAX_CONTEXT_CHARS
    )]
    ContextName { name: String },
    #[error(
        "There is no context {name:?}. Use one of: {}. Or create it, as {name}.json or {name}.toml in {}.",
        available.join(", "),
        dir.display()
    )]
    NoSuchContext { name: String, dir: PathBuf, available: Vec<String> },
    #[error("Both {} and {} exist. Keep one of them.", json.display(), toml.display())]
    BothFormats { json: PathBuf, toml: PathBuf },
    #[error("Cannot read {}: {cause}.", path.display())]
    Unreadable { path: PathBuf, cause: String },
    /// The file is not valid JSON or TOML.
    #[error("Cannot parse {}, line {line}: {cause}.", file.display())]
    Syntax { file: PathBuf, line: usize, cause: String },
    /// A key is unknown or missing, or its value is wrong. `key` is its full path.
    #[error("{}: `{key}` {problem}", file.display())]
    Key { file: PathBuf, key: String, problem: String },
    #[error("The setting `{key}` names the runtime {name:?}, which does not exist. Use one of: {}.", known.join(", "))]
    NoSuchRuntime { key: String, name: String, known: Vec<String> },
    /// The settings and the repositories' remotes give the tracker nothing to track.
    #[error("{0}")]
    Tracker(String),
}

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::new(ErrorCode::Config, error.to_string())
    }
}
