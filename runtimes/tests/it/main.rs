#![allow(clippy::unwrap_used)]

mod checks;
#[cfg(feature = "real-agents")]
mod real_claude;
mod runner;
mod scripted;
mod session;
