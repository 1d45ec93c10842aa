//! The `coli` binary, run as a user runs it, in a sealed world.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[cfg(all(feature = "real-agents", target_os = "linux"))]
mod as_root;
#[cfg(all(feature = "real-agents", target_os = "linux"))]
mod campaign;
mod collars;
mod config;
mod daemon;
mod damage;
mod demo;
mod doctor;
#[cfg(all(feature = "real-agents", target_os = "linux"))]
mod elsewhere;
mod headless;
mod hosted;
mod housekeeping;
mod init;
mod landing;
#[cfg(feature = "real-agents")]
mod projects;
#[cfg(feature = "real-agents")]
mod real_agents;
#[cfg(feature = "real-agents")]
mod real_claude;
mod releases;
mod run;
mod tasks;
#[cfg(feature = "real-agents")]
mod tmux;
mod tracker;
#[cfg(feature = "real-agents")]
mod upgrade;
mod usage;
mod versions;
mod worktrees;
#[cfg_attr(not(feature = "real-agents"), allow(dead_code, reason = "the lanes use the rest"))]
mod world;
