//! Failures, sorted by what the engine does about them.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use coli_protocol::{Error, ErrorCode, Outage};

pub type Result<T, E = ProviderError> = std::result::Result<T, E>;

/// Why a tracker, a forge, a host or git did not do something. Each message is whole sentences for
/// the operator, with the cause and the next step.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[warn(missing_docs, reason = "the engine exports it")]
pub enum ProviderError {
    /// What was named does not exist there.
    #[error("{0}")]
    NotFound(String),
    /// It said no, and would say so again.
    #[error("{0}")]
    Refused(String),
    /// It lacks the capability.
    #[error("{0}")]
    Unsupported(String),
    /// It is down, busy or wants a new login. The engine tries again, and fails no task for it.
    #[error("{message}")]
    Unavailable {
        /// The cause and the next step, for the operator.
        message: String,
        /// The kind of outage, for programs.
        cause: Outage,
        /// How long the service said to wait, if it said.
        retry_after: Option<Duration>,
    },
}

impl ProviderError {
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::Unavailable { message: message.into(), cause: Outage::Failing, retry_after: None }
    }

    /// A failure to `act` on a file, as in "Cannot read …".
    pub fn file(act: &str, path: &Path, cause: &io::Error) -> Self {
        Self::system(format!("Cannot {act} {}: {cause}.", path.display()), cause)
    }

    /// A machine that is short of something, or out of reach, may recover; any other failure would happen again.
    pub fn system(message: String, cause: &io::Error) -> Self {
        match cause.kind() {
            ErrorKind::StorageFull
            | ErrorKind::QuotaExceeded
            | ErrorKind::OutOfMemory
            | ErrorKind::WouldBlock
            | ErrorKind::NotConnected => Self::unavailable(message),
            _ => Self::Refused(message),
        }
    }
}

impl From<ProviderError> for Error {
    fn from(error: ProviderError) -> Self {
        let code = match error {
            ProviderError::NotFound(_) => ErrorCode::NotFound,
            ProviderError::Refused(_) => ErrorCode::Refused,
            ProviderError::Unsupported(_) => ErrorCode::Unsupported,
            ProviderError::Unavailable { .. } => ErrorCode::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
