//! Agent adapters, and the runner that hosts them apart from the daemon.
//!
//! This crate is internal to coli and may change in any release. Embed `coli-engine` instead.

mod brief;
mod event;
mod link;
mod runtime;

pub use brief::{Access, Brief, PermissionMode, Program};
pub use event::{Ending, Event, Input, Setup};
pub use link::Link;
pub use runtime::{Capabilities, Runtime};
pub mod runner;
