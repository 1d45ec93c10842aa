//! How far a task has got with commands of its repository that do not work.

use coli_protocol::CheckResult;
use serde::{Deserialize, Serialize};

use crate::settings::recipe::{Answered, ProposedCommands};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mending {
    pub trouble: CommandTrouble,
    pub phase: Phase,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommandTrouble {
    Setup(CheckResult),
    /// These cannot start, on the task's commit or on its base.
    Checks(Vec<CheckResult>),
    /// Why `.coli.toml` cannot be read.
    File(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Asking,
    /// An agent is to work the commands out.
    Discovering,
    Proving(ProposedCommands),
    Offering(ProposedCommands),
    /// The answer is saved before the worktree is prepared again, and with it this text as `.coli.toml`.
    Saving {
        answered: Answered,
        file: Option<String>,
    },
}
