//! Every key, once. A field's doc comment is its row in `docs/config-keys.md`, and ends with "Default: …" where
//! the value does not tell the default.

pub mod experiments;
pub mod hosts;
pub mod repos;
pub mod runtimes;
pub mod services;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use coli_runtimes::{PermissionMode, TERMINAL_PREFIX};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use smart_default::SmartDefault;

use self::experiments::Experiments;
use self::hosts::{HostConfig, RemoteConfig};
use self::repos::{CheckConfig, RepoConfig};
use self::runtimes::RuntimeConfig;
use self::services::{ApiUrl, Provider, Secret};
use crate::form::names::{Branch, HostName, Team, TeamKey};
use crate::form::numbers::{
    AboveZero, Amount, Count, Days, GB, Gigabytes, Limit, Milliseconds, Minutes, Percentage, Seconds,
};
use crate::form::per_kind::{ByKind, PerKind};
use crate::form::text::{Chain, Filled, LocalPath, Prose, Trimmed};
use crate::form::{As, Blankable, Form, OneOrMore, Plain, Result, without_nulls};

/// Every setting. Read it with a `ConfigSource`, which checks it and resolves its paths: its `Deserialize` serves
/// only that. Its `Serialize` masks secrets.
#[derive(Debug, Clone, PartialEq, SmartDefault, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Config {
    /// The [tracker](trackers.md): `sqlite` (the local one), `linear` or `github`.
    /// Default: `linear` if a Linear key is set, else `sqlite`.
    pub provider: Provider,
    /// The local tracker's file. Default: `tracker.db` in the state directory.
    #[serde(with = "As::<Option<LocalPath>>")]
    pub sqlite_path: Option<PathBuf>,
    /// The key of the team whose issues are listed, and in which new ones are filed. On GitHub, a repository's name
    /// there. On the local tracker, the prefix of new keys. Default: `LOC` on the local tracker, else none.
    #[serde(with = "As::<Option<Team>>")]
    pub team: Option<String>,
    /// A personal API key. Default: `$LINEAR_API_KEY`.
    #[serde(with = "As::<Secret>")]
    pub linear_api_key: Option<Secret>,
    /// Linear's endpoint. Default: `https://api.linear.app/graphql`.
    #[serde(with = "As::<Option<ApiUrl>>")]
    pub linear_api_url: Option<ApiUrl>,
    /// The base of GitHub's REST API, from which GraphQL's follows. Default: from each remote's host.
    #[serde(with = "As::<Option<ApiUrl>>")]
    pub github_api_url: Option<ApiUrl>,
    /// Whether an issue's state follows its task's.
    #[default(true)]
    pub state_sync: bool,

    /// The [repositories](configuration.md#repositories) that may be worked on. The first is the default.
    /// Default: any repository.
    #[serde(with = "As::<Vec<Plain<RepoConfig>>>")]
    pub repos: Vec<RepoConfig>,
    /// For every repository that does not set its own. Default: the repository's own.
    #[serde(with = "As::<Option<Branch>>")]
    pub default_branch: Option<String>,
    /// For every repository that does not set its own. Default: `<path>-worktrees`.
    #[serde(with = "As::<Option<LocalPath>>")]
    pub worktree_root: Option<PathBuf>,
    /// For every repository that does not set its own. Default: [implied](setup.md).
    pub checks: Option<Vec<CheckConfig>>,

    /// The [runtime](runtimes.md) for a model that names none: `claude`, `codex`, `gemini`, or a name under
    /// `runtimes`. Default: the first one found.
    #[serde(with = "As::<Option<Filled>>")]
    pub agent: Option<String>,
    /// A model's name, or a [map by kind](configuration.md#settings-by-kind). Default: the agent's own.
    #[serde(with = "As::<ByKind<Trimmed>>")]
    pub model: PerKind<String>,
    /// Models to turn to, in order: `"a"`, `"a,b"` or `["a", "b"]`, or a map by kind.
    #[serde(with = "As::<ByKind<Chain>>")]
    pub fallback_model: PerKind<Vec<String>>,
    /// Models to [hand over to](unattended.md#routing) after those of `fallbackModel`, in order.
    #[serde(with = "As::<Chain>")]
    pub routing: Vec<String>,
    /// Added to the prompts: text, a list of lines, or a map by kind.
    #[serde(with = "As::<ByKind<Prose>>")]
    pub guidance: PerKind<String>,
    /// How each [runtime](runtimes.md) is started, by its name. A new name with a `command` adds an ACP agent.
    #[schemars(extend("propertyNames" = {"pattern": "^(terminal/)?[A-Za-z0-9_-]+$"}))]
    pub runtimes: BTreeMap<String, RuntimeConfig>,
    /// The text of each file in `collars/`, by its runtime's name: `terminal/NAME` for `NAME.toml`.
    #[serde(skip)]
    pub collars: BTreeMap<String, String>,
    /// How much an agent does without asking: `auto`, `acceptEdits`, `default`, `plan` or `bypassPermissions`.
    pub agent_permission_mode: PermissionMode,
    /// As `agentPermissionMode`, for `coli attach`.
    pub attach_permission_mode: PermissionMode,
    /// Tools that agents may not use, as a list of rules in Claude Code's syntax.
    #[serde(with = "As::<Vec<Filled>>")]
    pub deny_tools: Vec<String>,

    /// How many tasks run at once on this machine. At least 1.
    #[default(3)]
    #[serde(with = "As::<Count<1>>")]
    pub concurrency: u32,
    /// [Other places](remote.md) for tasks, by name.
    #[serde(with = "As::<BTreeMap<HostName, HostConfig>>")]
    pub hosts: BTreeMap<String, HostConfig>,
    /// A [daemon elsewhere](remote.md#a-remote-daemon), which the `coli` program then uses.
    #[serde(with = "As::<Option<RemoteConfig>>")]
    pub remote: Option<RemoteConfig>,
    /// How many times failed checks go back to the agent before the task is `error`.
    #[default(1)]
    #[serde(with = "As::<Count<0>>")]
    pub check_retries: u32,
    /// How long an agent waits for an answer before it is stopped and its slot freed. 0 parks at once.
    #[default(Duration::from_mins(10))]
    #[serde(rename = "questionParkMinutes", with = "As::<Minutes>")]
    pub question_park: Duration,
    /// How long an agent may be silent or make no progress before the [watchdog](unattended.md#watchdog) acts.
    /// 0 switches it off.
    #[default(Duration::from_mins(15))]
    #[serde(rename = "stallMinutes", with = "As::<Minutes>")]
    pub stall: Duration,
    /// [Where work stops and asks](unattended.md#budgets). 0 switches one off.
    pub budget: BudgetConfig,
    /// The percentages of its [context](unattended.md#context) at which an agent is told.
    #[default(vec![60, 85])]
    #[serde(with = "As::<Vec<Percentage>>")]
    pub context_bands: Vec<u8>,

    /// The time between looks at the tracker and the forge. Above 0.
    #[default(Duration::from_secs(60))]
    #[serde(rename = "pollSeconds", with = "As::<AboveZero<Seconds>>")]
    pub poll_interval: Duration,
    /// Whether an agent gets one attempt at each red CI run. See [Maintenance](maintenance.md).
    #[default(true)]
    pub ci_autofix: bool,
    /// Whether a pull request that conflicts with its base is rebased. `coli edit` overrides it for a task.
    pub auto_rebase: bool,
    /// Whether review comments go to the agent.
    #[default(true)]
    pub address_reviews: bool,
    /// The logins of people and bots whose [comments](maintenance.md#feedback) count, though they have no write access.
    #[serde(with = "As::<Vec<Filled>>")]
    pub trusted_authors: Vec<String>,
    /// Whether a tracking task's sub-issues are dispatched. `coli edit` overrides it for a parent.
    pub auto_dispatch_subs: bool,
    /// A map from a team's key to labels, such as `{"ENG": ["agent"]}`. An issue with any one of them is dispatched.
    #[serde(with = "As::<LabelsByTeam>")]
    pub auto_dispatch_labels: BTreeMap<String, Vec<String>>,
    /// No new work starts while this many of your pull requests are open, counting the tasks that are running.
    /// At least 1. Default: no limit.
    #[serde(with = "As::<Option<Count<1>>>")]
    pub max_open_prs: Option<u32>,
    /// Whether a fresh session [judges each change](evidence.md#a-models-verdict) against triage's acceptance criteria.
    pub verify: bool,
    /// Text that marks the agent's words in a [posted review](reviews.md#posting).
    #[serde(with = "As::<Blankable<Prose>>")]
    pub pr_signoff: Option<String>,
    /// `body` keeps `prSignoff` off the inline comments.
    pub pr_signoff_scope: SignoffScope,
    /// [The todo list](todo.md#staying-current). `true` or `false` alone is its `enabled`.
    #[serde(with = "As::<Todo>")]
    pub todo: TodoConfig,

    /// No worktree is made while its disk has less than this free.
    #[default(2 * GB)]
    #[serde(rename = "minFreeDiskGb", with = "As::<Gigabytes>")]
    pub min_free_disk_bytes: u64,
    /// How long a finished task is [kept](housekeeping.md#retention), and how far back the TUI's header counts.
    /// 0 keeps all.
    #[default(Duration::from_hours(30 * 24))]
    #[serde(rename = "retentionDays", with = "As::<Days>")]
    pub retention: Duration,
    /// How long `coli gc` spares a finished task's worktree.
    #[default(Duration::from_hours(7 * 24))]
    #[serde(rename = "worktreeRetentionDays", with = "As::<Days>")]
    pub worktree_retention: Duration,
    /// The switch for every experiment.
    pub experimental: bool,
    /// A list of names, or a map from a name to `true`. There is [`coordination`](coordination.md). `coli doctor` and
    /// the log report a name that does not run.
    #[serde(with = "As::<Experiments>")]
    pub experiments: BTreeSet<String>,

    /// Desktop notifications, by `notify-send` on Linux and `osascript` on macOS. Without the program there are none.
    #[default(true)]
    pub notifications: bool,
    /// A shell's command line, such as `code --wait`. The commands use it too. Default: `$VISUAL`, `$EDITOR` or `vi`.
    #[serde(with = "As::<Option<Filled>>")]
    pub editor: Option<String>,
    /// A command that runs its further arguments in a new window, such as `tmux new-window` or `alacritty -e`. `S`
    /// opens its shell with it, and otherwise in place.
    #[serde(with = "As::<Option<Filled>>")]
    pub terminal: Option<String>,
    /// How often a running clock is redrawn. At least 16, since no screen shows more.
    #[default(Duration::from_secs(1))]
    #[serde(rename = "tickMs", with = "As::<Milliseconds<16>>")]
    pub tick: Duration,
    /// Whether `coli` alone opens the demo.
    pub demo: bool,
    /// colinear's keys that the files set, and that have no effect.
    #[serde(skip)]
    pub ignored_keys: Vec<String>,
}

impl Config {
    /// The settings in effect, as a config file would give them, with secrets masked. What is
    /// not set, and has no fixed default, is left out.
    pub fn to_display_json(&self) -> Value {
        let mut shown = without_nulls(json!(self));
        if self.provider == Provider::Sqlite {
            shown["team"] = self.key_prefix().into();
        }
        shown
    }

    /// What the local tracker's keys start with: the team, or else `LOC`.
    pub fn key_prefix(&self) -> &str {
        self.team.as_deref().unwrap_or("LOC")
    }

    /// Fills in what `repo` leaves unset from the top level. Loading does that for `repos`.
    pub fn with_repo_defaults(&self, repo: RepoConfig) -> RepoConfig {
        RepoConfig {
            default_branch: repo.default_branch.or_else(|| self.default_branch.clone()),
            worktree_root: repo.worktree_root.or_else(|| self.worktree_root.clone()),
            checks: repo.checks.or_else(|| self.checks.clone()),
            ..repo
        }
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
        let place = |repo: &RepoConfig| (repo.path.clone(), repo.github.clone(), repo.remote.clone());
        let has_same_account = match self.provider {
            Provider::Sqlite => true,
            Provider::Linear => {
                self.linear_api_key == first.linear_api_key && self.linear_api_url == first.linear_api_url
            }
            Provider::Github => self.repos.iter().map(place).eq(first.repos.iter().map(place)),
        };
        !has_same_account
            || self.provider != first.provider
            || self.sqlite_path != first.sqlite_path
            || self.team != first.team
            || self.github_api_url != first.github_api_url
    }
}

/// Where [`Config::pr_signoff`] goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SignoffScope {
    /// On the agent's inline comments, and on a body that quotes it.
    #[default]
    All,
    /// On the body alone, and on no inline comment.
    Body,
}

/// How much may be spent before the operator is asked. `None` is no limit, which a file spells as 0.
#[derive(Debug, Clone, Copy, PartialEq, SmartDefault, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
#[non_exhaustive]
pub struct BudgetConfig {
    /// A task's cost.
    #[default(Some(25.0))]
    #[serde(with = "As::<Limit<Amount>>")]
    pub task_usd: Option<f64>,
    /// A task's tokens, without cache reads.
    #[default(Some(3_000_000))]
    #[serde(with = "As::<Limit<Count<0>>>")]
    pub task_tokens: Option<u32>,
    /// A day's cost, of all work. Default: no limit.
    #[serde(with = "As::<Limit<Amount>>")]
    pub day_usd: Option<f64>,
}

impl BudgetConfig {
    /// [`task_usd`](Self::task_usd), in millionths of a dollar.
    pub fn task_cost(&self) -> Option<u64> {
        self.task_usd.map(micro_usd)
    }

    /// [`day_usd`](Self::day_usd), in millionths of a dollar.
    pub fn day_cost(&self) -> Option<u64> {
        self.day_usd.map(micro_usd)
    }
}

fn micro_usd(usd: f64) -> u64 {
    (usd * 1e6).ceil() as u64
}

/// How the list of what needs the operator is gathered and ranked.
#[derive(Debug, Clone, PartialEq, Eq, SmartDefault, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TodoConfig {
    /// Off, the daemon gathers and ranks nothing.
    #[default(true)]
    pub enabled: bool,
    /// Replaces what the agent is told about how to weigh things. Default: coli's own.
    #[serde(with = "As::<Blankable<Prose>>")]
    pub prompt: Option<String>,
    /// How often it is renewed unasked. 0 is never.
    #[serde(rename = "refreshMinutes", with = "As::<Minutes>")]
    pub refresh: Duration,
    /// A pull request that is untouched for this long stops its review's clock. 0 is never.
    #[default(Duration::from_hours(14 * 24))]
    #[serde(rename = "staleDays", with = "As::<Days>")]
    pub stale: Duration,
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "true, false or a map of keys")]
#[schemars(untagged)]
enum Todo {
    Flag(bool),
    Map(TodoConfig),
}

impl Form for Todo {
    type Written = Self;
    type Value = TodoConfig;

    fn read(written: Self) -> Result<TodoConfig> {
        Ok(match written {
            Self::Flag(enabled) => TodoConfig { enabled, ..TodoConfig::default() },
            Self::Map(todo) => todo,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = r#"a map from a team's key to labels, such as {"ENG": ["agent"]}"#)]
#[schemars(untagged)]
enum LabelsByTeam {
    Map(As<BTreeMap<TeamKey, OneOrMore<Filled>>>),
}

impl Form for LabelsByTeam {
    type Written = Self;
    type Value = BTreeMap<String, Vec<String>>;

    fn read(Self::Map(As(labels)): Self) -> Result<Self::Value> {
        Ok(labels)
    }
}
