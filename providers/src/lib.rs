//! The world outside the engine, each part behind a trait: trackers, forges, hosts and git.
//!
//! This crate is internal to coli and may change in any release. Embed `coli-engine` instead.

pub mod environment;
mod error;
pub mod forge;
pub mod git;
pub mod github;
pub mod host;
pub mod http;
pub mod manifest;
pub mod secrets;
pub mod sqlite;
pub mod tracker;

pub use error::{ProviderError, Result};
