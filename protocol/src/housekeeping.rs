//! What coli keeps on disk: checkpoints, worktrees and backups.

use std::path::PathBuf;

use crate::{IssueKey, Timestamp};

/// A task's worktree as it once stood.
#[apply(record)]
pub struct Checkpoint {
    /// Counts from 1.
    pub number: u32,
    /// The time at which it was taken, to the second.
    pub at: Timestamp,
    /// When it was taken, in a few words.
    pub reason: String,
    /// The commit that holds its files.
    pub commit: String,
    /// The commit that the worktree was on.
    pub head: String,
    /// How many of its files differed from `head`.
    pub uncommitted_files: u32,
}

/// A worktree of a repository that coli has worked in, and whether it may be removed.
#[apply(record)]
pub struct WorktreeReport {
    /// The worktree's directory.
    pub path: PathBuf,
    /// The path of the repository that it belongs to.
    pub repo: PathBuf,
    /// The task that it was made for.
    pub key: Option<IssueKey>,
    /// Why it may or may not be removed.
    pub standing: WorktreeStanding,
    /// Follows from `standing`.
    pub removable: bool,
    /// The standing, in a sentence.
    pub reason: String,
    /// What it takes on disk. A live or foreign one is not measured.
    pub bytes: Option<u64>,
}

/// Why a worktree may or may not be removed.
#[apply(keyword)]
pub enum WorktreeStanding {
    /// Its task finished long enough ago, or it is a prepared base that has been unused for as long.
    Finished,
    /// Its task was removed, or has moved.
    Orphan,
    /// Its task finished too recently.
    Recent,
    /// Its task is unfinished, or is still using it.
    Live,
    /// It holds work that would be lost with it.
    Unsaved,
    /// It is under `git worktree lock`, or a review, a plan or a run of the checks is using it.
    Locked,
    /// This store did not make it.
    Foreign,
    /// It is no worktree, but a directory of files that were kept from one. Only the operator removes it.
    Kept,
    /// It, its repository or its task cannot be looked at.
    #[serde(other)]
    Unknown,
}

impl WorktreeStanding {
    /// Only a finished one and an orphan are.
    pub fn is_removable(self) -> bool {
        matches!(self, Self::Finished | Self::Orphan)
    }
}

/// What a backup holds.
#[apply(record)]
pub struct Backup {
    /// The archive's path.
    pub file: PathBuf,
    /// When it was taken.
    pub created_at: Timestamp,
    /// How many files of the configuration it has.
    pub config_files: u32,
    /// How many tasks its store has.
    pub tasks: u32,
    /// How many files of agents' conversations it has.
    pub transcripts: u32,
}
