#![allow(clippy::unwrap_used)]

mod checks;
mod manual;
#[cfg(feature = "real-agents")]
mod real_acp;
#[cfg(feature = "real-agents")]
mod real_bounds;
#[cfg(feature = "real-agents")]
mod real_claude;
#[cfg(feature = "real-agents")]
mod real_codex;
#[cfg(feature = "real-agents")]
mod real_replica;
#[cfg(feature = "real-agents")]
mod rig;
mod runner;
mod scripted;
mod session;
