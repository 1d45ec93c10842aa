//! The engine on real SQLite and real git, with only the agent scripted.

#![allow(clippy::unwrap_used)]

mod audit;
mod bases;
mod bench;
mod checkpoints;
mod checks;
mod commands;
mod conversation;
mod coordination;
mod dependencies;
mod endings;
mod environment;
mod evidence;
mod faults;
#[cfg(feature = "real-agents")]
mod filters;
mod hooks;
mod hosted;
mod housekeeping;
#[cfg(feature = "real-agents")]
mod installers;
mod integration;
mod landing;
mod mirrors;
mod outages;
mod plans;
mod proposals;
mod queue;
#[cfg(feature = "real-agents")]
mod real_claude;
mod recipes;
mod replicas;
mod repositories;
mod results;
mod scopes;
mod self_review;

mod stacks;
mod todo;
mod triage;
mod unattended;
mod ways_back;
mod wire;
mod worktrees;
