//! `repos`, and a repository's own `.coli.toml`.

use std::path::PathBuf;
use std::time::Duration;

use coli_protocol::MergeMethod;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::form::names::{Branch, GitRemote, InsideRepo, OwnerAndName};
use crate::form::numbers::{AboveZero, Minutes};
use crate::form::text::{Filled, LocalPath, Prose, Trimmed};
use crate::form::{As, Blankable, Form, OneOrMore, Result};

/// A repository that agents may work in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a map with a `path`")]
#[non_exhaustive]
pub struct RepoConfig {
    /// The checkout.
    #[serde(with = "As::<LocalPath>")]
    pub path: PathBuf,
    /// What `--repo` takes. Each must be different. Default: the directory's name.
    #[serde(default, with = "As::<Filled>")]
    pub name: String,
    /// Helps triage to pick a repository.
    #[serde(default, with = "As::<Blankable<Trimmed>>")]
    pub description: Option<String>,
    /// Where work starts from and merges into. Default: the repository's own.
    #[serde(default, with = "As::<Option<Branch>>")]
    pub default_branch: Option<String>,
    /// Outranks `defaultBranch` as what work starts from and merges into. Default: `defaultBranch`.
    #[serde(default, with = "As::<Option<Branch>>")]
    pub pr_base: Option<String>,
    /// Where drafts go: `local` or [`github`](github.md). Default: `github` if `remote` is on GitHub, else `local`.
    pub forge: Option<ForgeKind>,
    /// The repository on GitHub, as `owner/name`. Default: from `remote`.
    #[serde(default, with = "As::<Option<OwnerAndName>>")]
    pub github: Option<String>,
    /// The name of the remote that has the base branch. Default: `origin`.
    #[serde(default, with = "As::<Option<GitRemote>>")]
    pub remote: Option<String>,
    /// The name of the remote that branches are pushed to, such as your fork. Default: `remote`.
    #[serde(default, with = "As::<Option<GitRemote>>")]
    pub push_remote: Option<String>,
    /// How a draft [lands](landing.md#what-lands): `squash`, `merge` or `rebase`. Default: the first that the forge allows.
    #[serde(default, with = "As::<Option<Method>>")]
    pub merge_method: Option<MergeMethod>,
    /// Where worktrees go. Default: `<path>-worktrees`.
    #[serde(default, with = "As::<Option<LocalPath>>")]
    pub worktree_root: Option<PathBuf>,
    /// What a change has to pass. `[]` runs none. Default: [implied](setup.md).
    pub checks: Option<Vec<CheckConfig>>,
    /// A command, or a map, for each [checkout](worktrees.md) that is made. `false` runs none.
    /// Default: [implied](setup.md).
    #[serde(default, with = "As::<Option<Setup>>")]
    pub setup: Option<SetupConfig>,
    /// A command, or a map, for each checkout that is removed.
    #[serde(default, with = "As::<Option<Command>>")]
    pub teardown: Option<CommandConfig>,
    /// Paths and globs of the ignored files that each worktree gets.
    #[serde(default, with = "As::<Globs>")]
    pub copy: Vec<String>,
    /// Paths and globs of the tests. The changed ones are [tried on the base](evidence.md#do-the-tests-need-the-change).
    /// Default: by convention.
    #[serde(default, with = "As::<Globs>")]
    pub test_paths: Vec<String>,
    /// The [host](remote.md#tasks-on-hosts) that its new tasks go to. Default: `local`.
    #[serde(default, with = "As::<Option<Filled>>")]
    pub host: Option<String>,
}

impl RepoConfig {
    /// The repository at `path`, named after its directory.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        Self { path, name, ..Self::default() }
    }

    /// Those of its keys that a `.coli.toml` has too.
    pub fn commands(&self) -> RepoFile {
        let Self { setup, teardown, checks, test_paths, .. } = self.clone();
        RepoFile { setup, teardown, checks, test_paths, guidance: None }
    }
}

/// A repository's `.coli.toml`. Whoever can commit there writes it, so it has no key that gives a permission.
#[derive(Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct RepoFile {
    /// A command, or a map, for each checkout that is made. `false` runs none.
    #[serde(with = "As::<Option<Setup>>")]
    pub setup: Option<SetupConfig>,
    /// A command, or a map, for each checkout that is removed.
    #[serde(with = "As::<Option<Command>>")]
    pub teardown: Option<CommandConfig>,
    /// What a change has to pass. `[]` runs none.
    pub checks: Option<Vec<CheckConfig>>,
    /// Paths and globs of the tests.
    #[serde(with = "As::<Globs>")]
    pub test_paths: Vec<String>,
    /// The repository's own words for its agents: text, or a list of lines.
    #[serde(with = "As::<Blankable<Prose>>")]
    pub guidance: Option<String>,
}

/// Where a repository's changes are reviewed and merged.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Deserialize,
    Serialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum ForgeKind {
    /// In the repository itself, with no account.
    Local,
    /// In pull requests on GitHub.
    Github,
}

impl ForgeKind {
    /// As the config spells them.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;
}

/// A shell command that a change has to pass.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a map with a `name` and a `cmd`")]
#[non_exhaustive]
pub struct CheckConfig {
    /// What the log and the pull request call it.
    #[serde(with = "As::<Filled>")]
    pub name: String,
    /// For `sh -c`, at the root of the checkout.
    #[serde(with = "As::<Filled>")]
    pub cmd: String,
    /// How long it may take.
    #[serde(default = "half_an_hour", rename = "timeoutMinutes", with = "As::<AboveZero<Minutes>>")]
    pub timeout: Duration,
}

impl CheckConfig {
    /// A check that may take 30 minutes.
    pub fn new(name: impl Into<String>, cmd: impl Into<String>) -> Self {
        Self { name: name.into(), cmd: cmd.into(), timeout: half_an_hour() }
    }
}

/// A shell command with a time limit.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CommandConfig {
    /// For `sh -c`, at the root of the checkout.
    #[serde(with = "As::<Filled>")]
    pub cmd: String,
    /// How long it may take.
    #[serde(default = "half_an_hour", rename = "timeoutMinutes", with = "As::<AboveZero<Minutes>>")]
    pub timeout: Duration,
}

impl CommandConfig {
    /// A command that may take as long as a check.
    pub fn new(cmd: impl Into<String>) -> Self {
        Self { cmd: cmd.into(), timeout: half_an_hour() }
    }
}

fn half_an_hour() -> Duration {
    Duration::from_mins(30)
}

/// What runs in each new checkout.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum SetupConfig {
    /// Nothing, whatever `.coli.toml` says or the lock file implies.
    Off,
    /// This command.
    Command(CommandConfig),
}

impl SetupConfig {
    /// A command that may take as long as a check.
    pub fn new(cmd: impl Into<String>) -> Self {
        Self::Command(CommandConfig::new(cmd))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a command in quotes, or a map with a `cmd`")]
#[schemars(untagged)]
enum Command {
    Text(As<Filled>),
    Map(CommandConfig),
}

impl Form for Command {
    type Written = Self;
    type Value = CommandConfig;

    fn read(written: Self) -> Result<CommandConfig> {
        Ok(match written {
            Self::Text(As(cmd)) => CommandConfig::new(cmd),
            Self::Map(command) => command,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "a command in quotes, a map with a `cmd`, or `false`")]
#[schemars(untagged)]
enum Setup {
    Text(As<Filled>),
    Map(CommandConfig),
    #[schemars(extend("const" = false))]
    Flag(bool),
}

impl Form for Setup {
    type Written = Self;
    type Value = SetupConfig;

    fn read(written: Self) -> Result<SetupConfig> {
        match written {
            Self::Text(As(cmd)) => Ok(SetupConfig::new(cmd)),
            Self::Map(command) => Ok(SetupConfig::Command(command)),
            Self::Flag(false) => Ok(SetupConfig::Off),
            Self::Flag(true) => {
                Err("must be a command in quotes, a map with a `cmd`, or `false`, not `true`.".into())
            }
        }
    }

    fn show(setup: &SetupConfig) -> Value {
        match setup {
            SetupConfig::Off => json!(false),
            SetupConfig::Command(command) => json!(command),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Method {
    Squash,
    Merge,
    Rebase,
}

impl Form for Method {
    type Written = Self;
    type Value = MergeMethod;

    fn read(written: Self) -> Result<MergeMethod> {
        Ok(match written {
            Self::Squash => MergeMethod::Squash,
            Self::Merge => MergeMethod::Merge,
            Self::Rebase => MergeMethod::Rebase,
        })
    }
}

/// Paths and globs from a repository's root.
struct Globs;

impl Form for Globs {
    type Written = As<OneOrMore<InsideRepo>>;
    type Value = Vec<String>;

    fn read(As(globs): Self::Written) -> Result<Vec<String>> {
        Ok(globs.iter().map(|glob| glob.trim_start_matches("./").to_owned()).collect())
    }

    fn show(globs: &Vec<String>) -> Value {
        if globs.is_empty() { Value::Null } else { json!(globs) }
    }
}
