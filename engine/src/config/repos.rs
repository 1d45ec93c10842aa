//! Repositories and their checks, in today's spelling and in colinear's older one.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use coli_protocol::LOCAL_HOST;
use serde_json::Value;

use super::HostConfig;
use super::error::Result;
use super::keys;
use super::node::{Fields, Node};
use super::read::MINUTE;

/// The keys that mean the same in a repository and at the top level.
const SHARED_KEYS: [&str; 3] = ["defaultBranch", "worktreeRoot", "checks"];

const FORGES: &[(&str, ForgeKind)] = &[("local", ForgeKind::Local), ("github", ForgeKind::Github)];

/// A repository that agents may work in.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RepoConfig {
    /// The checkout.
    pub path: PathBuf,
    /// Unique among the repositories, in any letter case.
    pub name: String,
    /// Helps triage to pick a repository.
    pub description: Option<String>,
    /// By default, the repository's own.
    pub default_branch: Option<String>,
    /// Outranks `default_branch` as what work starts from and merges into.
    pub pr_base: Option<String>,
    /// By default, GitHub if `remote` is there, and else the local forge.
    pub forge: Option<ForgeKind>,
    /// `owner/name` on GitHub; by default, what `remote` points to.
    pub github: Option<String>,
    /// The remote that has the base branch; by default, `origin`.
    pub remote: Option<String>,
    /// The remote that branches are pushed to, such as a fork; by default, `remote`.
    pub push_remote: Option<String>,
    /// By default, `<path>-worktrees`.
    pub worktree_root: Option<PathBuf>,
    /// `None` means those of `.coli.toml`, or else what the manifests imply; an empty list means none.
    pub checks: Option<Vec<CheckConfig>>,
    /// Runs in each new checkout. `None` means that of `.coli.toml`, or else what the lock file implies.
    pub setup: Option<CommandConfig>,
    /// Whether `setup` is `false`, so that none runs unless [`setup`](Self::setup) is given.
    pub is_setup_off: bool,
    /// Runs in a worktree before it is removed.
    pub teardown: Option<CommandConfig>,
    /// Paths and globs of the ignored files that each worktree gets.
    pub copy: Vec<String>,
    /// Paths and globs of the tests. With none, `.coli.toml` or else convention tells them.
    pub test_paths: Vec<String>,
    /// The name of the host that its tasks run on, unless a dispatch names another.
    pub host: Option<String>,
}

impl RepoConfig {
    /// The repository at `path`, named after its directory.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        Self {
            path,
            name,
            description: None,
            default_branch: None,
            pr_base: None,
            forge: None,
            github: None,
            remote: None,
            push_remote: None,
            worktree_root: None,
            checks: None,
            setup: None,
            is_setup_off: false,
            teardown: None,
            copy: Vec::new(),
            test_paths: Vec::new(),
            host: None,
        }
    }
}

/// Where a repository's changes are reviewed and merged.
#[derive(
    Debug,
    Clone,
    Copy,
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

/// Settings for any repository that has none of its own. Loading applies them to `repos`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RepoDefaults {
    /// See [`RepoConfig::default_branch`].
    pub default_branch: Option<String>,
    /// See [`RepoConfig::worktree_root`].
    pub worktree_root: Option<PathBuf>,
    /// See [`RepoConfig::checks`].
    pub checks: Option<Vec<CheckConfig>>,
}

impl RepoDefaults {
    /// Fills in what `repo` leaves unset.
    pub fn apply_to(&self, repo: RepoConfig) -> RepoConfig {
        RepoConfig {
            default_branch: repo.default_branch.or_else(|| self.default_branch.clone()),
            worktree_root: repo.worktree_root.or_else(|| self.worktree_root.clone()),
            checks: repo.checks.or_else(|| self.checks.clone()),
            ..repo
        }
    }
}

/// A shell command that a change has to pass.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckConfig {
    /// What its result is shown under.
    pub name: String,
    /// A shell's command line, which runs in a checkout of the commit.
    pub cmd: String,
    /// It is killed after this long, and has then failed.
    pub timeout: Duration,
}

impl CheckConfig {
    pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);

    /// A check that may take 30 minutes.
    pub fn new(name: impl Into<String>, cmd: impl Into<String>) -> Self {
        Self { name: name.into(), cmd: cmd.into(), timeout: Self::DEFAULT_TIMEOUT }
    }
}

/// A shell command with a time limit.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandConfig {
    /// A shell's command line, which runs in the worktree.
    pub cmd: String,
    /// It is killed after this long.
    pub timeout: Duration,
}

impl CommandConfig {
    /// A command that may take as long as a check.
    pub fn new(cmd: impl Into<String>) -> Self {
        Self { cmd: cmd.into(), timeout: CheckConfig::DEFAULT_TIMEOUT }
    }
}

/// `repo` and `repos` spell one setting, so either replaces the other in the files `below`.
pub(super) fn drop_replaced(below: &mut Fields, above: &Fields) -> Result<()> {
    match (above.get("repo"), above.get("repos")) {
        (Some(repo), Some(_)) => {
            return Err(repo.error("cannot be set beside `repos`. Move it into that list."));
        }
        (Some(_), None) => drop(below.0.remove("repos")),
        // What was said about the one repository goes with it.
        (None, Some(_)) if below.get("repo").is_some() => {
            below.0.retain(|key, _| *key != "repo" && !SHARED_KEYS.contains(key));
        }
        (None, _) => {}
    }
    Ok(())
}

pub(super) fn read(
    keys: &Fields,
    hosts: &BTreeMap<String, HostConfig>,
) -> Result<(Vec<RepoConfig>, RepoDefaults)> {
    let defaults = shared(keys)?;
    if let Some(path) = keys.read("repo", Node::path)? {
        return Ok((vec![defaults.apply_to(RepoConfig::new(path))], RepoDefaults::default()));
    }
    let hosts = Vec::from_iter(
        hosts.keys().map(|name| (name.as_str(), Some(name.as_str()))).chain([(LOCAL_HOST, None)]),
    );
    let mut names = HashSet::new();
    let unique_repo = |node: &Node| {
        let repo = repo(node, &hosts)?;
        if !names.insert(repo.name.to_lowercase()) {
            let problem = format!("is a second repository called {:?}. Give it another `name`.", repo.name);
            return Err(node.error(problem));
        }
        Ok(defaults.apply_to(repo))
    };
    let repos = keys.read("repos", |node| node.list(unique_repo))?.unwrap_or_default();
    Ok((repos, defaults))
}

fn repo(node: &Node, hosts: &[(&str, Option<&str>)]) -> Result<RepoConfig> {
    if !node.value.is_object() {
        return Err(node.expected("a map with a `path`"));
    }
    let fields = node.fields(keys::REPO)?;
    let mut repo = RepoConfig::new(fields.read("path", Node::path)?.ok_or_else(|| node.missing("path"))?);
    repo.name = fields.read("name", Node::filled)?.unwrap_or(repo.name);
    repo.description = fields.read("description", Node::trimmed)?.filter(|text| !text.is_empty());
    repo.host = fields.read("host", |node| node.choice(hosts))?.flatten().map(str::to_owned);
    repo.pr_base = fields.read("prBase", branch)?;
    repo.forge = fields.read("forge", |node| node.choice(FORGES))?;
    repo.github = fields.read("github", owner_and_name)?;
    repo.remote = fields.read("remote", remote)?;
    repo.push_remote = fields.read("pushRemote", remote)?;
    repo.copy = fields.read("copy", patterns)?.unwrap_or_default();
    commands(&fields, &mut repo)?;
    Ok(shared(&fields)?.apply_to(repo))
}

/// The keys that `.coli.toml` has too, but for `checks`.
pub(super) fn commands(fields: &Fields, repo: &mut RepoConfig) -> Result<()> {
    let setup = fields.read("setup", |node| match node.value {
        Value::Bool(false) => Ok(None),
        Value::String(_) | Value::Object(_) => command(node).map(Some),
        _ => Err(node.expected("a command in quotes, a map with a `cmd`, or `false`")),
    })?;
    repo.is_setup_off = setup == Some(None);
    repo.setup = setup.flatten();
    repo.teardown = fields.read("teardown", command)?;
    repo.test_paths = fields.read("testPaths", patterns)?.unwrap_or_default();
    Ok(())
}

fn shared(fields: &Fields) -> Result<RepoDefaults> {
    Ok(RepoDefaults {
        default_branch: fields.read("defaultBranch", branch)?,
        worktree_root: fields.read("worktreeRoot", Node::path)?,
        checks: fields.read("checks", |node| node.list(check))?,
    })
}

/// Whether git would read it as an option, a revision or an address. Git itself judges the rest.
fn is_not_a_name(text: &str) -> bool {
    let is_special = |c: char| c.is_whitespace() || c.is_control() || "~^:?*[\\".contains(c);
    text.starts_with(['-', '/']) || text.contains("..") || text.contains("@{") || text.contains(is_special)
}

/// What is refused is not quoted, since an address may hold a token.
fn remote(node: &Node) -> Result<String> {
    Some(node.filled()?).filter(|name| !is_not_a_name(name)).ok_or_else(|| {
        node.error(
            "must be a remote's name, such as \"origin\", and not its address. `git remote` lists them.",
        )
    })
}

fn owner_and_name(node: &Node) -> Result<String> {
    let is_part = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    Some(node.filled()?)
        .filter(|text| text.split_once('/').is_some_and(|(owner, name)| is_part(owner) && is_part(name)))
        .ok_or_else(|| node.error("must be an owner and a name, such as \"acme/app\"."))
}

fn branch(node: &Node) -> Result<String> {
    let name = node.filled()?;
    if is_not_a_name(&name) {
        return Err(node.error(format!("cannot be {name:?}. Give a branch's name, such as \"main\".")));
    }
    Ok(name)
}

pub(super) fn check(node: &Node) -> Result<CheckConfig> {
    if !node.value.is_object() {
        return Err(node.expected("a map with a `name` and a `cmd`"));
    }
    let fields = node.fields(keys::CHECK)?;
    let name = fields.read("name", Node::filled)?.ok_or_else(|| node.missing("name"))?;
    let CommandConfig { cmd, timeout } = timed_command(node, &fields)?;
    Ok(CheckConfig { name, cmd, timeout })
}

fn command(node: &Node) -> Result<CommandConfig> {
    match node.value {
        Value::String(_) => node.filled().map(CommandConfig::new),
        Value::Object(_) => timed_command(node, &node.fields(keys::COMMAND)?),
        _ => Err(node.expected("a command in quotes, or a map with a `cmd`")),
    }
}

fn timed_command(node: &Node, fields: &Fields) -> Result<CommandConfig> {
    let cmd = fields.read("cmd", Node::filled)?.ok_or_else(|| node.missing("cmd"))?;
    let timeout = fields.read("timeoutMinutes", |node| node.nonzero_duration(MINUTE))?;
    Ok(CommandConfig { cmd, timeout: timeout.unwrap_or(CheckConfig::DEFAULT_TIMEOUT) })
}

/// One pattern, or a list of them.
fn patterns(node: &Node) -> Result<Vec<String>> {
    let pattern = |node: &Node| {
        let text = node.filled()?;
        let pattern = text.trim_start_matches("./");
        if pattern.is_empty()
            || pattern.starts_with(['/', '~', '!'])
            || pattern.split('/').any(|part| part == "..")
        {
            return Err(node.error(format!(
                "cannot be {text:?}. Give a path or a glob from the repository's root, such as \"config/*.json\"."
            )));
        }
        Ok(pattern.to_owned())
    };
    if node.value.is_string() { Ok(vec![pattern(node)?]) } else { node.list(pattern) }
}
