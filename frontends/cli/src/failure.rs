//! How a command ends when it is not done.

use std::fmt::Display;
use std::process::ExitCode;

use coli_client::ClientError;
use coli_client::present::Tone;
use coli_engine::config::ConfigError;
use coli_protocol::{Error, ErrorCode};

use crate::terminal;

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// The exit statuses, which scripts rely on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    /// Wrong usage or config.
    Usage = 2,
    /// Waiting for the operator.
    Waiting = 3,
    /// Ctrl-C, as a shell reports it.
    Interrupted = 130,
}

/// An exit status, and the words for stderr: the cause, then the next step.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self { exit: Exit::Failed, message: message.to_string() }
    }

    pub fn usage(message: impl Display) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    /// For a command that has said what there is to say.
    pub fn quiet(exit: Exit) -> Self {
        Self { exit, message: String::new() }
    }

    #[must_use]
    pub fn then(mut self, next_step: impl Display) -> Self {
        self.message = format!("{}\n{next_step}", self.message);
        self
    }

    pub fn report(self) -> ExitCode {
        if !self.message.is_empty() {
            let text = Tone::Bad.of(ERROR_LABEL).plain(&self.message);
            // There is nowhere left to report a broken stderr, and the status still tells.
            terminal::note(text).ok();
        }
        ExitCode::from(self.exit as u8)
    }
}

/// What stands before a failure's words.
pub const ERROR_LABEL: &str = "error: ";

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.code {
            ErrorCode::BadRequest | ErrorCode::Config => Self::usage(error),
            _ => Self::new(error),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let code = if failure.exit == Exit::Usage { ErrorCode::Config } else { ErrorCode::Unavailable };
        Self::new(code, failure.message)
    }
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.message
    }
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::Refused(error) | ClientError::Unreachable(error) => error.into(),
            error => Self::new(format!("No answer from the daemon: {error}."))
                .then("`coli daemon status` shows how it is, and `coli daemon restart` replaces it."),
        }
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Self::usage(error)
    }
}

/// Says what was being done when a lower layer failed.
pub trait Context<T> {
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|cause| Failure::new(format!("{doing}: {cause}")))
    }
}
