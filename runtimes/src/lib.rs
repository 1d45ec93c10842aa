//! Agent adapters, and the runner that hosts them apart from the daemon.
//!
//! This crate is internal to coli and may change in any release. Embed `coli-engine` instead.

mod brief;
mod claude;
mod deadline;
mod event;
mod excerpt;
mod link;
pub mod runner;
mod runtime;
mod scripted;

pub use brief::{Access, Brief, PermissionMode, Program};
pub use claude::{AGENT_KEY_VARIABLES, Claude, Probe, ProbeError};
pub use event::{Ending, Event, Input, Setup};
pub use link::Link;
pub use runtime::{Capabilities, Runtime};
pub use scripted::{Scripted, ScriptedAgent};
