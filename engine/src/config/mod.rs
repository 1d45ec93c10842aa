//! The configuration: what it holds, and how it is read from files.
//!
//! Nothing here looks at the environment or the home directory. A [`ConfigSource`] says where the
//! files are, and [`Config::default`] needs none.

mod budget;
mod collars;
mod display;
mod error;
pub(crate) mod experiments;
mod hosts;
mod keys;
mod node;
mod read;
mod repo_file;
mod repos;
mod runtimes;
mod schema;
mod services;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod todo;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use coli_runtimes::{PermissionMode, TERMINAL_PREFIX};

pub use budget::BudgetConfig;
pub use error::ConfigError;
pub use hosts::{HostConfig, HostKind, KubernetesConfig, RemoteConfig, RemoteWay};
pub(crate) use repo_file::read as read_repo_file;
pub use repos::{CheckConfig, CommandConfig, ForgeKind, RepoConfig, RepoDefaults};
pub use runtimes::RuntimeConfig;
pub use services::{ApiUrl, InvalidApiUrl, Secret};
pub use source::{ConfigSource, DEFAULT_CONTEXT, check_context_name};
pub use todo::TodoConfig;

/// Every setting. One that was [loaded](ConfigSource::load) is valid, with its paths resolved.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// Which tracker has the issues.
    pub provider: Provider,
    /// The local tracker's file; by default, one in the state directory.
    pub sqlite_path: Option<PathBuf>,
    /// The team whose issues are listed, and in which new ones are filed. On the local tracker, the
    /// [prefix of new keys](Self::key_prefix).
    pub team: Option<String>,
    /// By default, `LINEAR_API_KEY` in the engine's environment.
    pub linear_api_key: Option<Secret>,
    /// Linear's endpoint.
    pub linear_api_url: Option<ApiUrl>,
    /// The base of GitHub's REST API, from which GraphQL's follows.
    pub github_api_url: Option<ApiUrl>,
    /// Whether an issue's state follows its task's.
    pub state_sync: bool,
    /// The repositories that may be worked on; the first is the default. With none, any may.
    pub repos: Vec<RepoConfig>,
    /// What a repository gets where it has no setting of its own.
    pub repo_defaults: RepoDefaults,
    /// The runtime's name; by default, the first whose program is installed.
    pub agent: Option<String>,
    /// A kind's model replaces the general one.
    pub model: PerKind<String>,
    /// The models to turn to, in order. A kind's chain replaces the general one.
    pub fallback_model: PerKind<Vec<String>>,
    /// The models to hand over to, in order, when none of those is left.
    pub routing: Vec<String>,
    /// A kind's guidance is added to the general guidance.
    pub guidance: PerKind<String>,
    /// How each runtime is started, by its name. [`Config::runtime`] finds the one that applies.
    pub runtimes: BTreeMap<String, RuntimeConfig>,
    /// The text of each file in `collars/`, by its runtime's name: `terminal/NAME` for `NAME.toml`.
    pub collars: BTreeMap<String, String>,
    /// How much an agent that may write does without asking.
    pub agent_permission_mode: PermissionMode,
    /// The same, for a conversation that `attach` opens.
    pub attach_permission_mode: PermissionMode,
    /// Rules in the runtime's own syntax.
    pub deny_tools: Vec<String>,
    /// How many tasks run at once on this machine. At least 1.
    pub concurrency: u32,
    /// The other places where tasks can run, by name.
    pub hosts: BTreeMap<String, HostConfig>,
    /// A daemon elsewhere, which the `coli` program then uses. An engine pays it no heed.
    pub remote: Option<RemoteConfig>,
    /// How often failed checks go back to the agent.
    pub check_retries: u32,
    /// How long an agent waits for an answer before it is stopped and its slot freed.
    pub question_park: Duration,
    /// How long an agent may be silent or make no progress. Zero switches the watchdog off.
    pub stall: Duration,
    /// How full a context is, in percent, when its agent is told.
    pub context_bands: Vec<u8>,
    /// How much may be spent before the operator is asked.
    pub budget: BudgetConfig,
    /// The time between two looks at the tracker and the forge. Above zero.
    pub poll_interval: Duration,
    /// Whether an agent gets one attempt at each failure of the forge's checks.
    pub ci_autofix: bool,
    /// Whether a pull request that conflicts with its base is rebased. A task can override it.
    pub auto_rebase: bool,
    /// Whether review comments go to the agent.
    pub address_reviews: bool,
    /// Whether a tracking task's sub-issues are dispatched. That task can override it.
    pub auto_dispatch_subs: bool,
    /// For each team's key, the labels of which any one gets an issue dispatched.
    pub auto_dispatch_labels: BTreeMap<String, Vec<String>>,
    /// No new work starts while this many pull requests wait for a person. At least 1.
    pub max_open_prs: Option<u32>,
    /// Whether a fresh session judges each change against triage's acceptance criteria.
    pub verify: bool,
    /// Marks the agent's words in a posted review.
    pub pr_signoff: Option<String>,
    /// Which parts of a posted review get `pr_signoff`.
    pub pr_signoff_scope: SignoffScope,
    /// How the list of what needs the operator is gathered and ranked.
    pub todo: TodoConfig,
    /// No worktree is made on a disk that has less than this free.
    pub min_free_disk_bytes: u64,
    /// How long a finished task is kept. Zero is for ever.
    pub retention: Duration,
    /// How long `gc` spares a finished task's worktree.
    pub worktree_retention: Duration,
    /// Whether the TUI shows desktop notifications.
    pub notifications: bool,
    /// A shell's command line, which outranks `VISUAL` and `EDITOR`.
    pub editor: Option<String>,
    /// A shell's command line that runs its further arguments in a new window.
    pub terminal: Option<String>,
    /// How often the TUI redraws a running clock.
    pub tick: Duration,
    /// Whether `coli` alone opens the demo.
    pub demo: bool,
    /// The master switch, without which no experiment runs.
    pub experimental: bool,
    /// The names of the experiments that are asked for.
    pub experiments: BTreeSet<String>,
    /// colinear's keys that the files set, and that have no effect.
    pub ignored_keys: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            provider: Provider::default(),
            sqlite_path: None,
            team: None,
            linear_api_key: None,
            linear_api_url: None,
            github_api_url: None,
            state_sync: true,
            repos: Vec::new(),
            repo_defaults: RepoDefaults::default(),
            agent: None,
            model: PerKind::default(),
            fallback_model: PerKind::default(),
            routing: Vec::new(),
            guidance: PerKind::default(),
            runtimes: BTreeMap::new(),
            collars: BTreeMap::new(),
            agent_permission_mode: PermissionMode::Auto,
            attach_permission_mode: PermissionMode::Auto,
            deny_tools: Vec::new(),
            concurrency: 3,
            hosts: BTreeMap::new(),
            remote: None,
            check_retries: 1,
            question_park: Duration::from_mins(10),
            stall: Duration::from_mins(15),
            context_bands: vec![60, 85],
            budget: BudgetConfig::default(),
            poll_interval: Duration::from_secs(60),
            ci_autofix: true,
            auto_rebase: false,
            address_reviews: true,
            auto_dispatch_subs: false,
            auto_dispatch_labels: BTreeMap::new(),
            max_open_prs: None,
            verify: false,
            pr_signoff: None,
            pr_signoff_scope: SignoffScope::All,
            todo: TodoConfig::default(),
            min_free_disk_bytes: 2 * read::GB,
            retention: 30 * read::DAY,
            worktree_retention: 7 * read::DAY,
            notifications: true,
            editor: None,
            terminal: None,
            tick: Duration::from_secs(1),
            demo: false,
            experimental: false,
            experiments: BTreeSet::new(),
            ignored_keys: Vec::new(),
        }
    }
}

impl Config {
    /// What the local tracker's keys start with: the team, or else `LOC`.
    pub fn key_prefix(&self) -> &str {
        self.team.as_deref().unwrap_or("LOC")
    }

    /// How a runtime is started. Unless they have entries of their own, `terminal/claude` and `terminal/codex`
    /// go by those of `claude` and `codex`.
    pub fn runtime(&self, name: &str) -> Option<&RuntimeConfig> {
        let headless = name.strip_prefix(TERMINAL_PREFIX).filter(|name| ["claude", "codex"].contains(name));
        self.runtimes.get(name).or_else(|| self.runtimes.get(headless?))
    }

    /// Whether an engine that started with `first` cannot reload this. It keeps its tracker and its
    /// API clients for life.
    pub fn needs_restart_after(&self, first: &Self) -> bool {
        let fixed = |config: &Self| {
            let linear = (config.linear_api_key.clone(), config.linear_api_url.clone());
            let linear = (config.provider == Provider::Linear).then_some(linear);
            let place = |repo: &RepoConfig| (repo.path.clone(), repo.github.clone(), repo.remote.clone());
            let tracked: Vec<_> =
                config.repos.iter().filter(|_| config.provider == Provider::Github).map(place).collect();
            (
                config.provider,
                config.sqlite_path.clone(),
                config.team.clone(),
                linear,
                tracked,
                config.github_api_url.clone(),
            )
        };
        fixed(self) != fixed(first)
    }
}

/// Where [`Config::pr_signoff`] goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SignoffScope {
    /// On the agent's inline comments, and on a body that quotes it.
    All,
    /// On the body alone, and on no inline comment.
    Body,
}

/// Where issues live.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Provider {
    /// The local tracker.
    #[default]
    Sqlite,
    /// Linear, which needs an API key.
    Linear,
    /// The issues of the listed repositories that are on GitHub.
    Github,
}

impl Provider {
    /// As the config spells them.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;
}

/// A setting that can differ by the kind of session.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PerKind<T> {
    /// For every kind of session, as far as `kinds` does not say otherwise.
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
