//! What coli keeps on disk: checkpoints, worktrees and backups.

use std::path::PathBuf;

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::{IssueKey, Timestamp};

/// A task's worktree as it once stood.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Checkpoint {
    /// Counts from 1.
    pub number: u32,
    pub at: Timestamp,
    /// When it was taken, in a few words.
    pub reason: String,
    /// The commit that holds its files.
    pub commit: String,
    /// The commit that the worktree was on.
    pub head: String,
    pub uncommitted_files: u32,
}

/// A worktree of a repository that coli has worked in, and whether it may be removed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into), on(PathBuf, into))]
#[non_exhaustive]
pub struct WorktreeReport {
    pub path: PathBuf,
    pub repo: PathBuf,
    /// The task that it was made for.
    pub key: Option<IssueKey>,
    pub standing: WorktreeStanding,
    /// Follows from `standing`.
    pub removable: bool,
    pub reason: String,
    /// What it takes on disk. A live or foreign one is not measured.
    pub bytes: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum WorktreeStanding {
    /// Its task finished long enough ago.
    Finished,
    /// Its task was removed, or has moved.
    Orphan,
    /// Its task finished too recently.
    Recent,
    Live,
    /// It holds work that would be lost with it.
    Unsaved,
    Locked,
    /// This store did not make it.
    Foreign,
    /// It, its repository or its task cannot be looked at.
    #[serde(other)]
    Unknown,
}

impl WorktreeStanding {
    pub fn is_removable(self) -> bool {
        matches!(self, Self::Finished | Self::Orphan)
    }
}

/// What a backup holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(PathBuf, into))]
#[non_exhaustive]
pub struct Backup {
    pub file: PathBuf,
    pub created_at: Timestamp,
    pub config_files: u32,
    pub tasks: u32,
    pub transcripts: u32,
}
