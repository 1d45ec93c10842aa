//! What coli needs of the local operating system: process identity, child processes and private sockets.
//!
//! This crate is internal to coli and may change in any release.

pub mod child;
mod files;
mod git_locks;
mod minimum;
mod orphans;
mod process;
mod runner;
pub mod socket;
mod transport;

pub use files::{FileLock, create_private_dir, if_found, if_present, remove, replace_file, write_durably};
pub use git_locks::clear_dead_git_locks;
pub use minimum::Minimum;
pub use orphans::adopting_orphans;
pub use process::{ProcessId, detach, spawn_detached, spawn_self_detaching, spawn_without_terminal};
pub use runner::{RUNNER_VARIABLE, end_runner_processes, end_runner_processes_blocking, runners_of};
pub use transport::{Parting, Pipe, Transport};
