//! What a runner and its daemon exchange. Either may be the newer, so these only ever grow.
//!
//! The daemon writes the [`Spec`] to a new runner's stdin, never to disk, since it may hold secrets.
//! On each connection it sends one [`Subscribe`] line and then [`Input`](crate::Input) lines, and
//! the runner sends [`Numbered`] lines: the same that it appends to its spool.

use std::path::{Path, PathBuf};

use coli_protocol::{MessageId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Brief, Event};

/// What a new runner is to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// The runner's own directory, which holds its lock, its socket and its spool.
    pub dir: PathBuf,
    pub job: Job,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Job {
    Agent {
        runtime: String,
        brief: Box<Brief>,
        /// The messages that the prompt already holds.
        carries: Vec<MessageId>,
        #[serde(default)]
        bounds: Bounds,
    },
    /// Runs every check in order, each through `sh -c`, whether or not an earlier one failed.
    Checks { cwd: PathBuf, checks: Vec<Check> },
}

/// Where the runner stops an agent. These hold whether or not a daemon is there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    /// How long it may be silent, or make no progress.
    pub stall_ms: Option<u64>,
    /// Cache reads are not counted.
    pub tokens: Option<u64>,
    pub micro_usd: Option<u64>,
}

/// One of a repository's checks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub command: String,
    pub timeout_ms: u64,
}

/// A connection's first line: send the events after this number.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subscribe {
    pub after: u64,
}

/// An event in the spool. Numbers start at 1 and have no gaps.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Numbered {
    pub number: u64,
    pub at: Timestamp,
    pub event: Event,
}

/// The runner creates this file before it does anything else, and never runs a job if it exists.
/// So the file says that the session was started, and outlives a runner that has exited.
pub fn spool_path(dir: &Path) -> PathBuf {
    dir.join("spool.jsonl")
}
