//! The configuration: what it holds, and how it is read from files.
//!
//! Nothing here looks at the environment or the home directory. A [`ConfigSource`] says where the
//! files are, and [`Config::default`] needs none.

mod collars;
mod error;
mod repo_file;
mod source;
mod syntax;
#[cfg(test)]
mod tests;

pub use coli_config::{
    ApiUrl, BudgetConfig, CheckConfig, CommandConfig, Config, ForgeKind, HostConfig, InvalidApiUrl,
    KubernetesConfig, PerKind, Provider, RemoteConfig, RepoConfig, RuntimeConfig, Secret, SetupConfig,
    SignoffScope, StorageConfig, TodoConfig,
};
pub use error::ConfigError;
pub(crate) use repo_file::read as read_repo_file;
pub use source::{ConfigSource, DEFAULT_CONTEXT, check_context_name};
