//! coli's actor tree: the registry, the scheduler, and an actor for each task, review, plan, channel, session,
//! repository and poller. Each decides in pure functions and acts in a thin shell.
//!
//! This crate is internal to coli and may change in any release. Embed `coli-engine` instead.

mod address;
mod agents;
mod alarm;
mod audit;
mod calendar;
mod checking;
mod coordination;
mod digest;
mod environment;
#[cfg(feature = "faults")]
mod faults;
mod gateway;
mod gc;
mod integration;
mod issues;
mod moves;
mod notices;
mod owner;
mod plan;
mod pollers;
mod ports;
mod prompts;
mod proposal;
mod recipe;
mod registry;
mod repo;
mod review;
mod root;
mod routing;
mod scheduler;
mod session;
mod settings;
mod site;
mod supervision;
mod task;
mod teardown;
mod text;
mod todo;
mod tree;
mod waves;
mod world;

pub use agents::Agents;
pub use calendar::Calendar;
#[cfg(feature = "faults")]
pub use faults::Fault;
pub use gateway::{Gateway, Load};
pub use gc::Collector;
pub use recipe::{
    Declared, DeclaredSetup, Proposal as ProposedCommands, REPO_FILE, Recipe, Recipes, RepoFileReader,
};
pub use registry::{Feed, Store};
pub use settings::{Forges, HostSettings, RepoOptions, RepoSettings, Settings, Signoff};
pub use tree::{Parts, Tree, TreeError};
