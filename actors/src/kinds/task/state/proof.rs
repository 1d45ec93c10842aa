//! What a task keeps while it finds out about a commit.

use std::path::PathBuf;

use coli_protocol::{CheckResult, Evidence, SessionId};
use serde::{Deserialize, Serialize};

use crate::checking::Side;

/// What the engine has found out about one commit. This lasts until the next commit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checked {
    pub commit: Option<String>,
    pub results: Vec<CheckResult>,
    pub evidence: Option<Box<Evidence>>,
    /// The pull request has moved on from the commit.
    pub is_void: bool,
}

impl Checked {
    pub fn failures(&self) -> impl Iterator<Item = &CheckResult> {
        self.results.iter().filter(|check| !check.passed)
    }
}

/// What the later rounds and the judge need, from the commit until they have run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    /// The commit at which the work leaves its base.
    pub base: String,
    /// The changed files that are tests. Absent if none was added or edited.
    pub tests: Option<Vec<String>>,
    pub has_only_tests: bool,
    /// The changed files that can be broken.
    pub sources: Vec<String>,
    /// The commands of the checks that have a step which only reads code.
    pub partly_static: Vec<String>,
    /// The commands of the checks that pass on the bare base.
    pub passing_on_base: Vec<String>,
    /// Absent unless `verify` is on.
    pub patch: Option<String>,
}

/// One run of the checks, by the tree that it is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Round {
    Commit,
    /// The bare base, after a failure.
    Blame,
    /// The bare base, before the trial.
    Baseline,
    Trial,
    Breakage,
    /// The bare base, with the commands that an agent proposes.
    Proposal,
}

impl Round {
    pub fn side(self) -> Side {
        match self {
            Self::Commit | Self::Breakage => Side::Check,
            Self::Blame | Self::Baseline | Self::Trial | Self::Proposal => Side::Base,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Examination {
    pub session: SessionId,
    pub side: Side,
    pub repo: PathBuf,
}

/// Failures that the agent has been told are the base's too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RedBase {
    /// The checks' commands.
    pub commands: Vec<String>,
    pub explanation: Option<String>,
}
