//! The runner: owns one session's processes, so that they do not depend on the daemon's life.

mod wire;

pub use wire::{Check, Job, Numbered, Spec, Subscribe, spool_path};
