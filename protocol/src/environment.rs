//! What is told of the variables that a repository's tasks get.

use std::path::PathBuf;

/// The names of a repository's variables. No value is ever sent.
#[apply(record)]
pub struct RepoEnvironment {
    /// The operator's checkout.
    pub repo: PathBuf,
    /// False while no shell has dispatched there, so that its variables are the engine's own.
    pub is_from_a_shell: bool,
    /// All of them, in order.
    pub names: Vec<String>,
    /// Those whose values are held only in memory.
    pub secrets: Vec<String>,
    /// The secrets that a reboot has lost.
    pub lacking: Vec<String>,
}
