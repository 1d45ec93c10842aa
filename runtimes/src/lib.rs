//! Agent adapters, and the runner that hosts them apart from the daemon.
//!
//! This crate is internal to coli and may change in any release. Embed `coli-engine` instead.

mod accounts;
mod acp;
#[warn(missing_docs, reason = "the engine exports it")]
mod brief;
mod claude;
mod cli;
mod codex;
#[warn(missing_docs, reason = "the engine exports it")]
mod event;
mod excerpt;
mod guard;
#[warn(missing_docs, reason = "the engine exports it")]
mod link;
#[warn(missing_docs, reason = "the engine exports it")]
mod probe;
mod replica;
pub mod runner;
#[warn(missing_docs, reason = "the engine exports it")]
mod runtime;
#[warn(missing_docs, reason = "the engine exports it")]
mod scripted;
mod terminal;

pub use accounts::AGENT_KEY_VARIABLES;
pub use acp::Acp;
pub use brief::{Access, Brief, PermissionMode, Program, Tool};
pub use claude::Claude;
pub use codex::Codex;
pub use event::{CallId, Ending, Event, Input, Setup};
pub use link::{Link, Sign};
pub use probe::{Login, Probe, ProbeError};
pub use runtime::{ANY_ACP_AGENT, Capabilities, Runtime, runtime_for};
pub use scripted::{Scripted, ScriptedAgent};
pub use terminal::{Collar, CollarError, TERMINAL_PREFIX, Terminal, window};
