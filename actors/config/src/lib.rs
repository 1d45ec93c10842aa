//! coli's config. Each key is one field in `keys`, and the reader, the schema and the display are derived from it.
//!
//! This crate is internal to coli and may change in any release. `coli-engine` exports what embedders need.

#![warn(missing_docs)]

mod form;
mod keys;
mod reading;
mod schema;

pub use form::names::is_name;
pub use form::per_kind::PerKind;
pub use keys::experiments::COORDINATION;
pub use keys::hosts::{HostConfig, KubernetesConfig, RemoteConfig, StorageConfig};
pub use keys::repos::{CheckConfig, CommandConfig, ForgeKind, RepoConfig, RepoFile, SetupConfig};
pub use keys::runtimes::RuntimeConfig;
pub use keys::services::{ApiUrl, InvalidApiUrl, Provider, Secret};
pub use keys::{BudgetConfig, Config, SignoffScope, TodoConfig};
pub use reading::{Document, KeyError, read_config, read_repo_file};
