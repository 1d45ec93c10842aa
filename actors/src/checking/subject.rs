//! The trees that checks run on, and where each is checked out.

use std::path::{Path, PathBuf};

use coli_protocol::PORTS_PER_WORKTREE;
use coli_providers::Result;
use coli_providers::git::{Git, Replica, ReplicaOwner, TaskInRepo};
use serde::{Deserialize, Serialize};

use super::sources::broken;
use crate::support::digest::Digest;
use crate::world::environment::Checkout;

#[derive(Debug, Clone)]
pub enum Subject {
    /// A task's commit.
    Commit(String),
    Base(String),
    /// The base, with a batch of its landing queue merged in.
    Merged(String),
    /// The base, with these files as `head` has them.
    Trial {
        base: String,
        head: String,
        tests: Vec<String>,
    },
    /// A task's commit, with these files broken.
    Broken {
        head: String,
        files: Vec<String>,
    },
}

/// Which of a task's places for checks. It has a checkout in one at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Side {
    Check,
    Base,
    /// Its landing queue's, which borrows the task's name and ports.
    Landing,
}

impl Side {
    /// Beside the task's own worktree, so that paths which lead out of it lead to the same places.
    pub fn dir(self, worktree: &Path) -> PathBuf {
        worktree.with_added_extension(self.to_string())
    }

    /// Gives a checkout a name and ports of its own, so that its setup and teardown leave the task's alone.
    pub fn apart(self, own: Checkout) -> Checkout {
        let port = own.port.map(|port| port + PORTS_PER_WORKTREE);
        Checkout { name: format!("{}-{self}", own.name), port, ..own }
    }

    pub(super) fn owner(self, task_in_repo: &TaskInRepo) -> ReplicaOwner {
        match self {
            Self::Check => ReplicaOwner::check(task_in_repo),
            Self::Base => ReplicaOwner::trial(task_in_repo),
            Self::Landing => ReplicaOwner::landing(task_in_repo),
        }
    }
}

impl Subject {
    /// What follows a check's name in the log.
    pub(super) fn label(&self) -> &'static str {
        match self {
            Self::Commit(_) => "",
            Self::Base(_) => " (on the base)",
            Self::Merged(_) => " (merged onto the base)",
            Self::Trial { .. } => " (on the base, with the changed tests)",
            Self::Broken { .. } => " (with the change broken)",
        }
    }

    /// The commit that it is, if it is one.
    pub(super) fn commit(&self) -> Option<&str> {
        match self {
            Self::Commit(commit) | Self::Base(commit) | Self::Merged(commit) => Some(commit),
            Self::Trial { .. } | Self::Broken { .. } => None,
        }
    }

    /// git's id of its tree, or for one that git does not have, a digest of what makes it.
    pub(super) async fn tree(&self, git: &Git, repo: &Path) -> Result<String> {
        let parts = match self {
            Self::Commit(commit) | Self::Base(commit) | Self::Merged(commit) => {
                return git.tree_of(repo, commit).await;
            }
            Self::Trial { base, head, tests } => {
                format!("trial {:?}", (git.tree_of(repo, base).await?, git.tree_of(repo, head).await?, tests))
            }
            Self::Broken { head, files } => format!("broken {:?}", (git.tree_of(repo, head).await?, files)),
        };
        Ok(Digest::of(&parts).0)
    }

    pub(super) async fn check_out(&self, replica: &Replica, dir: &Path) -> Result<()> {
        match self {
            Self::Commit(commit) | Self::Base(commit) | Self::Merged(commit) => {
                replica.stage_afresh(dir, commit).await
            }
            Self::Trial { base, head, tests } => {
                replica.stage_afresh(dir, base).await?;
                replica.overlay(dir, head, tests).await?;
                replica.seal(dir).await
            }
            Self::Broken { head, files } => {
                replica.stage_afresh(dir, head).await?;
                replica.rewrite(dir, files, broken).await?;
                replica.seal(dir).await
            }
        }
    }
}
