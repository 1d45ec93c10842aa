//! What a task has to see to before anything starts in its worktree.

use std::path::PathBuf;

use coli_protocol::{OperationId, SessionId};
use coli_providers::git::Worktree;
use serde::{Deserialize, Serialize};

/// Something to see to once no session runs.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Leftover {
    /// Its processes, its directory and its record.
    Session(SessionId),
    /// The untracked files that the setup left in this worktree.
    SetupOutput(PathBuf),
    /// The sessions of the examination that has this id.
    Checks(SessionId),
    /// The checkout of its commit, in this repository.
    CheckCheckout(PathBuf),
    /// The checkout of its base, in this repository.
    #[serde(rename = "trial")]
    BaseCheckout(PathBuf),
    /// What it has begun in a prepared base.
    Bases,
    Checkpoint {
        target: WorktreeRef,
        reason: String,
    },
    /// It is converted if need be, and takes in what the operator has committed at home.
    Drift(WorktreeRef),
    Rewind {
        order: OperationId,
        number: u32,
    },
    /// Removed only if it holds no work.
    Workspace {
        target: WorktreeRef,
        start_point: String,
    },
    /// Its work is fetched and its present place given up, for this host or for the daemon's machine.
    Move {
        order: OperationId,
        to: Option<String>,
    },
    /// Dropped only if nothing is lost with them.
    Checkpoints(WorktreeRef),
}

/// A worktree that the task has, or has just let go of.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WorktreeRef {
    pub repo: PathBuf,
    #[serde(flatten)]
    pub worktree: Worktree,
}

impl Leftover {
    /// Whether it is cleared away where the worktree is, and means nothing once that place is given up.
    pub fn needs_the_worktree(&self) -> bool {
        !matches!(
            self,
            Self::Session(_) | Self::Checks(_) | Self::Bases | Self::Checkpoints(_) | Self::Move { .. }
        )
    }

    /// The operator's repository, where it names that.
    pub fn repo_mut(&mut self) -> Option<&mut PathBuf> {
        match self {
            Self::CheckCheckout(repo) | Self::BaseCheckout(repo) => Some(repo),
            Self::Checkpoint { target, .. }
            | Self::Drift(target)
            | Self::Workspace { target, .. }
            | Self::Checkpoints(target) => Some(&mut target.repo),
            Self::Session(_)
            | Self::Checks(_)
            | Self::Bases
            | Self::SetupOutput(_)
            | Self::Rewind { .. }
            | Self::Move { .. } => None,
        }
    }
}
