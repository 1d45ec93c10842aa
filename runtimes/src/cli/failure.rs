//! The failures that every CLI has: it cannot be started, or it leaves too soon.

use std::io::{self, ErrorKind};

use super::rpc::Unreadable;
use crate::{Ending, Setup};

pub const MAX_REASON_CHARS: usize = 1000;

/// How a CLI's process ended.
#[derive(Debug)]
pub struct Exit {
    pub code: Option<i32>,
    /// The status in words.
    pub status: String,
    /// The end of its standard error.
    pub stderr: String,
}

impl Exit {
    fn describe(&self, name: &str) -> String {
        let stderr = self.stderr.trim();
        let colon = if stderr.is_empty() { "." } else { ": " };
        format!("{name} exited before it had finished ({}){colon}{stderr}", self.status)
    }

    /// The process went away with nothing to explain it but its status and its last output.
    pub fn ending(&self, name: &str, before_handshake: bool) -> Ending {
        let is_another_program = matches!(self.code, Some(126 | 127))
            || mentions(&self.stderr, &["unknown option", "unknown argument", "not installed"]);
        match self.describe(name) {
            reason if before_handshake && is_another_program => needs(Setup::Install, reason),
            reason => Ending::Died { reason },
        }
    }
}

pub fn of_spawn(command: &str, error: &io::Error) -> Ending {
    let reason = format!("Could not start `{command}`: {error}");
    match error.kind() {
        ErrorKind::ArgumentListTooLong | ErrorKind::InvalidInput => Ending::Failed { reason },
        ErrorKind::WouldBlock | ErrorKind::OutOfMemory | ErrorKind::ExecutableFileBusy => {
            Ending::Died { reason }
        }
        _ => needs(Setup::Install, reason),
    }
}

/// Another session would meet the same frame, so the operator is asked.
pub fn of_frame(name: &str, unreadable: &Unreadable) -> Ending {
    needs(Setup::Install, format!("{name} {unreadable}. This version of it may need a newer coli."))
}

pub fn login_refused(name: &str, detail: &str) -> Ending {
    needs(Setup::Login, format!("{name} has no login or API key that works: {detail}"))
}

pub fn needs(setup: Setup, reason: String) -> Ending {
    Ending::NeedsSetup { setup, reason }
}

/// `phrases` are in lower case.
pub fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    phrases.iter().any(|phrase| text.contains(phrase))
}

#[cfg(test)]
pub mod tests {
    /// The name of an ending, or of what it wants set up.
    pub fn kind(ending: &crate::Ending) -> String {
        let ending = serde_json::to_value(ending).unwrap();
        ending.get("setup").unwrap_or(&ending["type"]).as_str().unwrap().to_owned()
    }
}
