//! The configuration: what it holds, and how it is read from files.
//!
//! Nothing here looks at the environment or the home directory. A [`ConfigSource`] says where the
//! files are, and [`Config::default`] needs none.

mod display;
mod error;
mod node;
mod read;
mod repos;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod unsupported;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use coli_runtimes::PermissionMode;

pub use error::ConfigError;
pub use repos::{CheckConfig, RepoConfig, RepoDefaults};
pub use source::{ConfigSource, DEFAULT_CONTEXT, check_context_name};

/// Every setting. One that was [loaded](ConfigSource::load) is valid, with its paths resolved.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Config {
    pub provider: Provider,
    /// The local tracker's file; by default, one in the state directory.
    pub sqlite_path: Option<PathBuf>,
    /// On the local tracker, the [prefix of new keys](Self::key_prefix).
    pub team: Option<String>,
    /// Whether an issue's state follows its task's.
    pub state_sync: bool,
    /// The repositories that may be worked on; the first is the default. With none, any may.
    pub repos: Vec<RepoConfig>,
    pub repo_defaults: RepoDefaults,
    /// The runtime's name; by default, the first whose program is installed.
    pub agent: Option<String>,
    /// A kind's model replaces the general one.
    pub model: PerKind<String>,
    /// The models to turn to, in order. A kind's chain replaces the general one.
    pub fallback_model: PerKind<Vec<String>>,
    /// A kind's guidance is added to the general guidance.
    pub guidance: PerKind<String>,
    pub runtimes: BTreeMap<String, RuntimeConfig>,
    pub agent_permission_mode: PermissionMode,
    pub attach_permission_mode: PermissionMode,
    /// Rules in the runtime's own syntax.
    pub deny_tools: Vec<String>,
    /// How many tasks run at once. At least 1.
    pub concurrency: u32,
    /// How often failed checks go back to the agent.
    pub check_retries: u32,
    /// How long an agent waits for an answer before it is stopped and its slot freed.
    pub question_park: Duration,
    /// The time between two looks at the tracker and the forge. Above zero.
    pub poll_interval: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            provider: Provider::default(),
            sqlite_path: None,
            team: None,
            state_sync: true,
            repos: Vec::new(),
            repo_defaults: RepoDefaults::default(),
            agent: None,
            model: PerKind::default(),
            fallback_model: PerKind::default(),
            guidance: PerKind::default(),
            runtimes: BTreeMap::new(),
            agent_permission_mode: PermissionMode::Auto,
            attach_permission_mode: PermissionMode::Auto,
            deny_tools: Vec::new(),
            concurrency: 3,
            check_retries: 1,
            question_park: Duration::from_mins(10),
            poll_interval: Duration::from_secs(60),
        }
    }
}

impl Config {
    /// What the local tracker's keys start with: the team, or else `LOC`.
    pub fn key_prefix(&self) -> &str {
        self.team.as_deref().unwrap_or("LOC")
    }
}

/// Where issues live.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Provider {
    /// The local tracker.
    #[default]
    Sqlite,
}

/// A setting that can differ by the kind of session.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PerKind<T> {
    pub general: Option<T>,
    /// By the kind's name, such as `triage` or `work`. An empty value switches the setting off for
    /// that kind, which then does not inherit the general one.
    pub kinds: BTreeMap<String, T>,
}

impl<T> Default for PerKind<T> {
    fn default() -> Self {
        Self { general: None, kinds: BTreeMap::new() }
    }
}

impl<T> From<T> for PerKind<T> {
    fn from(general: T) -> Self {
        Self { general: Some(general), kinds: BTreeMap::new() }
    }
}

/// How to start one runtime's program.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuntimeConfig {
    /// Replaces the runtime's default command.
    pub command: Option<String>,
    /// Go before the runtime's own arguments.
    pub args: Vec<String>,
    /// May hold secrets, so the values are never shown.
    pub env: BTreeMap<String, String>,
}

impl fmt::Debug for RuntimeConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuntimeConfig")
            .field("command", &self.command)
            .field("args", &self.args)
            .field("env", &self.env.keys())
            .finish()
    }
}
