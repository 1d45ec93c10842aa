//! The ids of the sessions that a task has beside its own, by which those can be found.

use coli_protocol::{IssueKey, SessionId};

pub const SETUP_SUFFIX: &str = ".setup";

/// A task holds one base at a time, so one id serves for all of them.
pub fn base_session(task: &IssueKey) -> SessionId {
    SessionId::new(format!("{task}.base"))
}

/// The session in which the examination that has this id is set up.
pub fn setup_session(id: &SessionId) -> SessionId {
    SessionId::new(format!("{id}{SETUP_SUFFIX}"))
}
