//! The configuration, as the actors need it. The engine builds it, and replaces it on a reload.

mod agents;
mod calendar;
pub mod recipe;
pub mod routing;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use coli_config::{COORDINATION, Config, RepoConfig};
use coli_protocol::{Error, IssueKey, LOCAL_HOST, SessionKind};
use coli_providers::forge::Forge;
use coli_providers::host::Workplaces;
use coli_providers::secrets::Secrets;
use coli_runtimes::Program;
use coli_runtimes::runner::Bounds;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

pub use self::agents::Agents;
pub use self::calendar::Calendar;
use crate::settings::recipe::RepoFileReader;

/// The config, and what the engine has found out with it. Each key reads as a field, through `Deref`, but for
/// `agent`, `hosts` and `repos`, which are resolved here.
#[derive(Clone, SmartDefault, derive_more::Deref, derive_more::DerefMut, derive_more::Debug)]
pub struct Settings {
    #[deref]
    #[deref_mut]
    pub config: Config,
    pub hosts: BTreeMap<String, HostSettings>,
    pub secrets: Secrets,
    /// The forges that repositories name, beside the local one.
    #[debug(skip)]
    pub forges: Vec<Arc<dyn Forge>>,
    /// The allowlist. While it is empty, any repository may be worked on.
    pub repos: Vec<RepoSettings>,
    /// What holds for a repository that is not listed.
    pub unlisted_repos: RepoSettings,
    #[default(|_, _| Ok(Default::default()))]
    pub repo_file: RepoFileReader,
    /// The runtime for models that none claims.
    pub agent: String,
    pub programs: BTreeMap<String, Program>,
    /// The runtimes whose programs were not found when these settings were made.
    pub missing_runtimes: BTreeSet<String>,
    pub calendar: Calendar,
}

/// The repository that a task works in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepoChoice {
    pub name: String,
    pub path: PathBuf,
    pub pinned: bool,
    /// The directory in it that the operator stood in, unless that is its root.
    pub package: Option<String>,
}

#[derive(Clone, derive_more::Debug)]
pub struct HostSettings {
    pub concurrency: u32,
    #[debug(skip)]
    pub workplaces: Arc<dyn Workplaces>,
}

impl Settings {
    pub(crate) fn has_coordination(&self) -> bool {
        self.running_experiments().any(|name| name == COORDINATION)
    }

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
                let known = crate::support::text::list(
                    [LOCAL_HOST].into_iter().chain(self.hosts.keys().map(String::as_str)),
                );
                Err(Error::not_found(format!(
                    "No host is called {name:.64?}. There are: {known}. Add it under `hosts`."
                )))
            }
        }
    }

    /// How many tasks may use a runtime at once, if it has a limit of its own.
    pub(crate) fn slots_of(&self, runtime: &str) -> Option<u32> {
        self.runtimes.get(runtime)?.concurrency
    }

    pub fn repo_options(&self, path: &Path) -> &RepoSettings {
        self.repos.iter().find(|repo| repo.path == path).unwrap_or(&self.unlisted_repos)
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
            tokens: self.budget.task_tokens.map(|budget| u64::from(budget).saturating_sub(tokens)),
            micro_usd: self.budget.task_cost().map(|budget| budget.saturating_sub(cost)),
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

/// A repository's entry, whose keys read as fields, and what follows from it.
#[derive(Debug, Clone, Default, derive_more::Deref)]
pub struct RepoSettings {
    /// In [`Settings::repos`] its `path` is canonical, so that it compares equal to what git reports.
    #[deref]
    pub entry: RepoConfig,
    /// The name of one of [`Settings::forges`]; by default, the local forge.
    pub forge: Option<String>,
    /// What the keys of its own issues start with, on a tracker that keeps issues by repository.
    pub team: Option<String>,
}

impl RepoSettings {
    pub(crate) fn choice(&self, pinned: bool) -> RepoChoice {
        RepoChoice { name: self.name.clone(), path: self.path.clone(), pinned, package: None }
    }

    pub fn worktree_root_for(&self, repo: &Path) -> PathBuf {
        self.worktree_root.clone().unwrap_or_else(|| {
            let mut root = repo.as_os_str().to_owned();
            root.push("-worktrees");
            root.into()
        })
    }
}
