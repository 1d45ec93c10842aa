//! The engine on real SQLite and real git, with only the agent scripted.

#![allow(clippy::unwrap_used)]

mod audit;
mod bench;
mod checkpoints;
mod checks;
mod commands;
mod conversation;
mod coordination;
mod dependencies;
mod endings;
mod evidence;
mod faults;
mod hooks;
mod hosted;
mod housekeeping;
mod integration;
mod landing;
#[cfg(feature = "real-agents")]
mod lfs;
mod mirrors;
mod outages;
mod plans;
mod proposals;
#[cfg(feature = "real-agents")]
mod real_claude;
mod repositories;
mod scopes;
mod self_review;

mod todo;
mod triage;
mod unattended;
mod wire;
mod worktrees;
