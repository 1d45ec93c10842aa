//! Runs coding agents against tracker issues: a git worktree each, the repository's own checks, and
//! a draft change at the end. This is all of coli as a library, with no daemon.
//!
//! ```no_run
//! use coli_engine::Engine;
//! use coli_engine::protocol::{DispatchOptions, NewIssue, Status};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = Engine::builder("/var/lib/my-tool").start().await?;
//! let coli = engine.handle();
//! let key = coli.create_issue(NewIssue::titled("Add a --verbose flag")).await?;
//! coli.dispatch(&key, DispatchOptions::builder().repo("/src/app").build()).await?;
//! let task = coli.wait_for(&key, |task| !task.status.is_in_flight() || task.question.is_some()).await?;
//! println!("{key} is {}", task.status);
//! engine.shutdown().await;
//! # Ok(())
//! # }
//! ```
//!
//! It needs a tokio runtime with I/O and time enabled. A crashed actor is restarted when its panic
//! unwinds, so do not build with `panic = "abort"`.

#![warn(missing_docs)]

mod accounts;
mod backup;
mod builder;
pub mod config;
mod databases;
mod engine;
mod handle;
mod host;
#[doc(hidden)]
pub mod inspect;
mod offline;
mod report;
mod runner;
mod server;
mod service;
mod settings;

#[cfg(feature = "faults")]
pub use coli_actors::Fault;
pub use coli_protocol as protocol;

pub use crate::backup::Restored;
pub use crate::builder::{EngineBuilder, StartError};
pub use crate::engine::Engine;
pub use crate::handle::{Handle, Subscription};
#[doc(hidden)]
pub use crate::host::{examine_host, serve_host};
#[doc(hidden)]
pub use coli_providers::environment::{Vault, serve_vault};

pub use crate::offline::Offline;
pub use crate::runner::run_runner;
pub use crate::server::Peer;

/// What it takes to give the engine an agent of your own.
pub mod runtime {
    pub use async_trait::async_trait;
    pub use coli_runtimes::{
        Access, Brief, CallId, Capabilities, Ending, Event, Input, Link, Login, PermissionMode, Probe,
        ProbeError, Program, Runtime, Scripted, ScriptedAgent, Setup, Sign, Tool,
    };
}

/// What it takes to give the engine a tracker of your own.
pub mod tracker {
    pub use async_trait::async_trait;
    pub use coli_providers::ProviderError;
    pub use coli_providers::tracker::{LocalTracker, Tracker, TrackerCapabilities};
}
