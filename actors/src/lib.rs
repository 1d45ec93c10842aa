//! coli's actor tree: the registry, the scheduler, and an actor for each task, review, plan, channel, session,
//! repository and poller. Each decides in pure functions and acts in a thin shell.
//!
//! This crate is internal to coli and may change in any release. Embed `coli-engine` instead.

// The layers, from the bottom up. Each imports only those before it, and `tests/layers.rs` holds them to that.
mod support;

mod settings;

mod records;

mod store;

mod registry;

mod world;

mod scheduler;

mod session;

mod checking;

mod entity;

mod kinds;

mod gc;

mod pollers;

mod gateway;

mod tree;

#[cfg(feature = "faults")]
pub use gateway::faults::Fault;
pub use gateway::{Gateway, Load};
pub use gc::Collector;
pub use registry::Feed;
pub use settings::recipe::{REPO_FILE, Recipe, Recipes, RepoFileReader};
pub use settings::{Agents, Calendar, HostSettings, RepoSettings, Settings};
pub use store::Store;
pub use tree::{Parts, Tree};
pub use world::site::Site;
