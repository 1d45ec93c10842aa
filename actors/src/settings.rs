//! The configuration, as the actors need it. The engine builds it, and replaces it on a reload.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Error, IssueKey, LOCAL_HOST, SessionKind};
use coli_providers::forge::Forge;
use coli_providers::host::Hosting;
use coli_providers::secrets::Secrets;
use coli_runtimes::runner::Bounds;
use coli_runtimes::{PermissionMode, Program};

use crate::Calendar;
use crate::recipe::{Declared, RepoFileReader};
use crate::task::RepoChoice;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// For the tasks on this machine. Each host has its own.
    pub concurrency: u32,
    pub hosts: BTreeMap<String, HostSettings>,
    pub check_retries: u32,
    pub question_park: Duration,
    pub poll_interval: Duration,
    pub state_sync: bool,
    pub ci_autofix: bool,
    pub auto_rebase: bool,
    pub address_reviews: bool,
    pub auto_dispatch_subs: bool,
    /// For each team's key, the labels of which any one gets an issue dispatched.
    pub auto_dispatch_labels: BTreeMap<String, Vec<String>>,
    pub max_open_prs: Option<u32>,
    pub verify: bool,
    pub min_free_disk_bytes: u64,
    /// How long a finished task is kept. Zero is for ever.
    pub retention: Duration,
    pub worktree_retention: Duration,
    pub secrets: Secrets,
    /// The forges that repositories name, beside the local one.
    pub forges: Forges,
    /// The allowlist. While it is empty, any repository may be worked on.
    pub repos: Vec<RepoSettings>,
    /// What holds for a repository that is not listed.
    pub unlisted_repos: RepoOptions,
    pub repo_file: RepoFileReader,
    /// The runtime for models that none claims.
    pub agent: String,
    pub model: ForKind<String>,
    pub fallback_models: ForKind<Vec<String>>,
    /// The models to hand over to, in order.
    pub routing: Vec<String>,
    pub guidance: ForKind<String>,
    pub programs: BTreeMap<String, Program>,
    /// For the runtimes that have a limit of their own.
    pub runtime_concurrency: BTreeMap<String, u32>,
    /// The runtimes whose programs were not found when these settings were made.
    pub missing_runtimes: BTreeSet<String>,
    /// Zero switches the watchdog off.
    pub stall: Duration,
    /// In percent.
    pub context_bands: Vec<u8>,
    pub budget: Budget,
    pub calendar: Calendar,
    pub agent_permission_mode: PermissionMode,
    pub attach_permission_mode: PermissionMode,
    pub deny_tools: Vec<String>,
    pub signoff: Option<Signoff>,
    pub todo: TodoSettings,
    /// Whether that experiment is on.
    pub coordination: bool,
}

#[derive(Clone)]
pub struct HostSettings {
    pub concurrency: u32,
    pub hosting: Arc<dyn Hosting>,
}

impl fmt::Debug for HostSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostSettings").field("concurrency", &self.concurrency).finish_non_exhaustive()
    }
}

/// What marks an agent's words in a posted review.
#[derive(Debug, Clone)]
pub struct Signoff {
    pub text: String,
    pub is_for_body_only: bool,
}

#[derive(Debug, Clone, Default)]
pub struct TodoSettings {
    pub enabled: bool,
    /// Replaces coli's own words on how to weigh things.
    pub prompt: Option<String>,
    /// Zero is only on request.
    pub refresh: Duration,
    /// A pull request that is untouched for this long stops its review's clock. Zero is never.
    pub stale: Duration,
}

/// Costs are in millionths of a US dollar.
#[derive(Debug, Clone, Copy, Default)]
pub struct Budget {
    pub task_cost: Option<u64>,
    pub task_tokens: Option<u64>,
    pub day_cost: Option<u64>,
}

impl Settings {
    /// A host that has left the config gets one slot, so that its tasks get as far as saying so.
    pub(crate) fn slots_on(&self, host: Option<&str>) -> u32 {
        host.map_or(self.concurrency, |name| self.hosts.get(name).map_or(1, |host| host.concurrency))
    }

    pub(crate) fn all_slots(&self) -> u32 {
        self.hosts.values().fold(self.concurrency, |sum, host| sum.saturating_add(host.concurrency))
    }

    /// The host that a command means by `name`. This machine is `None`.
    pub(crate) fn host_named(&self, name: &str) -> Result<Option<String>, Error> {
        match name {
            LOCAL_HOST => Ok(None),
            _ if self.hosts.contains_key(name) => Ok(Some(name.to_owned())),
            _ => {
                let known =
                    crate::text::list([LOCAL_HOST].into_iter().chain(self.hosts.keys().map(String::as_str)));
                Err(Error::not_found(format!(
                    "No host is called {name:.64?}. There are: {known}. Add it under `hosts`."
                )))
            }
        }
    }

    pub fn repo_options(&self, path: &Path) -> &RepoOptions {
        self.repos.iter().find(|repo| repo.path == path).map_or(&self.unlisted_repos, |repo| &repo.options)
    }

    /// A kind's guidance adds to the general guidance. An empty one switches both off.
    pub fn guidance_for(&self, kind: SessionKind) -> Vec<&String> {
        match self.guidance.only(kind) {
            Some(own) if own.is_empty() => Vec::new(),
            own => self.guidance.general.iter().chain(own).filter(|text| !text.is_empty()).collect(),
        }
    }

    /// For a session whose owner has used so much of its budget already.
    pub(crate) fn bounds(&self, tokens: u64, cost: u64) -> Bounds {
        Bounds {
            stall_ms: u64::try_from(self.stall.as_millis()).ok().filter(|millis| *millis > 0),
            tokens: self.budget.task_tokens.map(|budget| budget.saturating_sub(tokens)),
            micro_usd: self.budget.task_cost.map(|budget| budget.saturating_sub(cost)),
        }
    }

    /// The repository that the tracker keeps this issue in.
    pub(crate) fn home_of(&self, issue: &IssueKey) -> Option<RepoChoice> {
        let is_home = |repo: &&RepoSettings| {
            repo.team.as_ref().is_some_and(|team| team.eq_ignore_ascii_case(issue.prefix()))
        };
        self.repos.iter().find(is_home).map(|repo| repo.choice(true))
    }

    pub fn repo_named(&self, name: &str) -> Option<&RepoSettings> {
        self.repos.iter().find(|repo| repo.name.eq_ignore_ascii_case(name))
    }
}

#[derive(Debug, Clone)]
pub struct RepoSettings {
    pub name: String,
    /// Canonical, so that it compares equal to what git reports.
    pub path: PathBuf,
    pub description: Option<String>,
    /// What the keys of its own issues start with, on a tracker that keeps issues by repository.
    pub team: Option<String>,
    pub options: RepoOptions,
}

impl RepoSettings {
    pub(crate) fn choice(&self, pinned: bool) -> RepoChoice {
        RepoChoice { name: self.name.clone(), path: self.path.clone(), pinned, package: None }
    }
}

#[derive(Debug, Clone, Default)]
pub struct RepoOptions {
    pub default_branch: Option<String>,
    /// Outranks `default_branch` as what work starts from and merges into.
    pub pr_base: Option<String>,
    /// The name of one of [`Settings::forges`]; by default, the local forge.
    pub forge: Option<String>,
    /// Where its new tasks are worked on, if not on this machine.
    pub host: Option<String>,
    pub worktree_root: Option<PathBuf>,
    pub declared: Declared,
    pub copy: Vec<String>,
}

impl RepoOptions {
    pub fn worktree_root_for(&self, repo: &Path) -> PathBuf {
        self.worktree_root.clone().unwrap_or_else(|| {
            let mut root = repo.as_os_str().to_owned();
            root.push("-worktrees");
            root.into()
        })
    }
}

#[derive(Clone, Default)]
pub struct Forges(pub Vec<Arc<dyn Forge>>);

impl fmt::Debug for Forges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|forge| forge.name())).finish()
    }
}

/// A setting that may differ by the kind of session.
#[derive(Debug, Clone, Default)]
pub struct ForKind<T> {
    pub general: Option<T>,
    pub kinds: BTreeMap<String, T>,
}

impl<T> ForKind<T> {
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.general.iter().chain(self.kinds.values())
    }

    /// What is set for this kind alone.
    pub fn only(&self, kind: SessionKind) -> Option<&T> {
        self.kinds.get(<&str>::from(kind))
    }

    /// What is set for this kind, or else in general.
    pub fn get(&self, kind: SessionKind) -> Option<&T> {
        self.only(kind).or(self.general.as_ref())
    }
}
