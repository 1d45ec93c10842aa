//! The engine on real SQLite and real git, with only the agent scripted.

#![allow(clippy::unwrap_used)]

mod bench;
mod checks;
mod commands;
mod conversation;
mod dependencies;
mod endings;
mod faults;
mod hooks;
mod hosted;
mod landing;
mod mirrors;
mod outages;
mod proposals;
#[cfg(feature = "real-agents")]
mod real_claude;
mod repositories;
mod triage;
mod wire;
