//! What coli needs of the local operating system: process identity and private sockets.
//!
//! This crate is internal to coli and may change in any release.

use serde::{Deserialize, Serialize};

/// Holds a runner's directory, in the environment of that runner and of all that it starts.
pub const RUNNER_VARIABLE: &str = "COLI_RUNNER";

/// One process. A pid alone is not that, because pids are reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    pub start_time: u64,
}
