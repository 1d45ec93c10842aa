//! Why a command was refused or failed.

/// A refusal or failure. The message names the cause and the next step.
#[apply(small_record)]
#[derive(thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What a program should go by.
    pub code: ErrorCode,
    /// For people. Its wording may change between versions.
    #[new(into)]
    pub message: String,
}

/// What kind of [`Error`] it is, for programs.
#[apply(choice)]
pub enum ErrorCode {
    /// The request could not be read, or a value in it is not allowed.
    BadRequest,
    /// No such task, issue or project.
    NotFound,
    /// The command does not apply to the task as it stands.
    WrongState,
    /// The idempotency key was used for another command, or something is not as it was last seen.
    Conflict,
    /// The caller is an agent, and the command is the operator's.
    Forbidden,
    /// A tracker, forge or git said no.
    Refused,
    /// The tracker or runtime cannot do this.
    Unsupported,
    /// The configuration is wrong.
    Config,
    /// Something is down for now. The same command may work later.
    Unavailable,
    /// A code from a newer version.
    #[serde(other)]
    Unknown,
}

impl Error {
    /// An error with the code [`ErrorCode::BadRequest`].
    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::BadRequest, message)
    }

    /// An error with the code [`ErrorCode::NotFound`].
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::NotFound, message)
    }

    /// An error with the code [`ErrorCode::WrongState`].
    pub fn wrong_state(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::WrongState, message)
    }

    /// An error with the code [`ErrorCode::Unavailable`].
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Unavailable, message)
    }
}
