//! What can be found out about this machine and its accounts with no engine running.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use coli_actors::{Agents, Recipes, RepoSettings};
pub use coli_actors::{REPO_FILE, Recipe};
use coli_protocol::{Error, Team};
use coli_providers::git::Git;
pub use coli_providers::git::Repository;
pub use coli_providers::host::TOKEN_VARIABLES;
use coli_providers::host::{Host, LocalHost};
use coli_providers::tracker::TrackerCapabilities;
pub use coli_runtimes::AGENT_KEY_VARIABLES;
use coli_runtimes::{Capabilities, Probe, ProbeError};
use sha2::{Digest, Sha256};

use crate::accounts::{self, Accounts};
use crate::config::{Config, Provider, RepoConfig};
pub use crate::host::{AgentOnHost, HostReport};
use crate::{runner, settings};

/// Looks at things as an engine with the same environment would.
pub struct Inspector {
    host: Arc<LocalHost>,
    git: Git,
    accounts: Accounts,
}

/// What a remote tracker says of the key that it was given.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TrackerAccount {
    /// `Linear` or `GitHub Issues`.
    pub service: &'static str,
    /// Whose key it is. Empty if the tracker does not say.
    pub user: String,
    /// The teams that the key can see.
    pub teams: Vec<Team>,
}

/// One runtime, as it stands on this machine.
#[derive(Debug)]
pub struct RuntimeReport {
    /// The runtime's name, such as `claude`.
    pub name: String,
    /// Whether work goes to it first.
    pub is_first_choice: bool,
    /// Whether the config names it, or a model of its.
    pub is_configured: bool,
    /// What it can do.
    pub capabilities: Capabilities,
    /// Its version and its login, or why they are not known.
    pub probe: Result<Probe, ProbeError>,
}

impl Inspector {
    /// Takes `PATH` and the tokens from `environment`, and not from this process's own.
    pub fn new(environment: Vec<(OsString, OsString)>) -> Self {
        let host = Arc::new(LocalHost::new(environment.clone()));
        let git = Git::new(host.clone());
        Self { accounts: Accounts::new(environment, host.clone(), git.clone()), git, host }
    }

    /// The repository that `dir` is in.
    pub async fn repository(&self, dir: &Path) -> Result<Repository, Error> {
        Ok(self.git.discover(dir).await?)
    }

    /// How a task that is dispatched in `dir` would be set up and checked. `repo` is the repository's entry, or a new
    /// one if it has none, and `state_dir` has the answers that the operator has given about it.
    pub async fn recipe(
        &self,
        config: &Config,
        repo: &RepoConfig,
        dir: &Path,
        state_dir: &Path,
    ) -> Result<Recipe, Error> {
        // A forge that cannot be used has its own finding.
        let forge = self.github_repository(config, repo).await.ok().flatten();
        let options = RepoSettings { entry: config.with_repo_defaults(repo.clone()), forge, team: None };
        let inside = self.git.checkout_around(dir).await?.map(|(_, inside)| inside).unwrap_or_default();
        let recipes = Recipes {
            git: &self.git,
            host: &*self.host,
            state_dir,
            repo: &self.git.checkout_meant_by(repo.path.clone()).await,
            options: &options,
            reader: settings::REPO_FILE_READER,
        };
        Ok(recipes.of_base(&inside.to_string_lossy()).await?)
    }

    /// The version of the git on the environment's `PATH`. One that is too old is an error.
    pub async fn git_version(&self) -> Result<String, Error> {
        Ok(self.git.version().await?.to_owned())
    }

    /// Starts each runtime's program, and asks for its version and its login. No model is called.
    pub async fn runtimes(&self, config: &Config) -> Vec<RuntimeReport> {
        let (agents, environment) = (built_in_agents(), self.host.environment());
        let settings = settings::of_runtimes(config, &agents, &environment).await;
        let runtime_of = |model| agents.locate(model, &settings.agent, &settings).0;
        let first = runtime_of(config.model.general.as_deref().unwrap_or_default());
        let fallbacks = config.fallback_model.all().flatten();
        let models = config.model.kinds.values().chain(&config.routing).map(|model| runtime_of(model));
        let used: Vec<_> =
            models.chain(fallbacks.map(|model| agents.locate(model, first, &settings).0)).collect();
        let is_configured = |name: &str| {
            used.contains(&name) || config.runtimes.contains_key(name) || config.collars.contains_key(name)
        };
        let mut names = settings::runtime_names(config, &agents);
        // A window around a program that is listed anyway is news only to those who use it.
        names.retain(|name| !agents.capabilities(name).window || name == first || is_configured(name));
        let reports =
            names.iter().filter_map(|name| Some((name, agents.named(name)?))).map(async |(name, runtime)| {
                let program = settings.programs.get(name).cloned().unwrap_or_default();
                RuntimeReport {
                    name: name.clone(),
                    is_first_choice: name == first,
                    is_configured: is_configured(name),
                    capabilities: runtime.capabilities(),
                    probe: runtime.probe(&program, environment.clone()).await,
                }
            });
        futures::future::join_all(reports).await
    }

    /// Looks at each host, and at these runtimes there.
    pub async fn hosts(
        &self,
        config: &Config,
        runtimes: &[&str],
    ) -> Vec<(String, Result<HostReport, Error>)> {
        let known = settings::programs(config, &built_in_agents());
        let programs = runtimes
            .iter()
            .map(|name| ((*name).to_owned(), known.get(*name).cloned().unwrap_or_default()))
            .collect();
        let reports = self.accounts.hosts(config).into_iter().map(async |(name, host)| {
            let report = crate::host::examine(&*host.workplaces, &programs).await;
            (name, report.map_err(|cause| Error::unavailable(cause.to_string())))
        });
        futures::future::join_all(reports).await
    }

    /// Comparable with [`EngineStatus::agent_keys`](coli_protocol::EngineStatus), given that
    /// status's state directory as the salt.
    pub fn agent_key_digests(&self, salt: &Path) -> BTreeMap<String, String> {
        key_digests(self.accounts.environment(), salt)
    }

    /// What the configured tracker cannot do, in sentences. It makes no request.
    pub fn tracker_gaps(&self, config: &Config) -> Vec<String> {
        // A tracker that is not registered cannot be opened, and so can do nothing.
        let can = accounts::capabilities(config.provider).unwrap_or_default();
        let lacking = tracker_features(can).into_iter().filter(|(has, ..)| !has);
        lacking.map(|(_, name, uses)| format!("The tracker has no {name}. Switched off: {uses}.")).collect()
    }

    /// Whether the config or the environment has one. It is not tried.
    pub fn has_linear_key(&self, config: &Config) -> bool {
        self.accounts.linear_key(config).is_some()
    }

    /// Uses the tracker's key, and only to read. The local tracker gives `None`.
    pub async fn tracker_account(&self, config: &Config) -> Result<Option<TrackerAccount>, Error> {
        let Some(tracker) = self.accounts.remote_tracker(config, None).await? else { return Ok(None) };
        let service = if config.provider == Provider::Linear { "Linear" } else { "GitHub Issues" };
        let user = tracker.whoami().await?.unwrap_or_default();
        Ok(Some(TrackerAccount { service, user, teams: tracker.teams().await? }))
    }

    /// `host/owner/name`, if the repository's forge is GitHub. It makes no request.
    pub async fn github_repository(
        &self,
        config: &Config,
        repo: &RepoConfig,
    ) -> Result<Option<String>, Error> {
        let choice = self.accounts.forge_choice(config, repo).await?;
        Ok(choice.map(|(host, binding)| format!("{}/{}", host.name(), binding.repo)))
    }

    /// Uses the forge's token on the repository, and says whose it is. The local forge gives `None`.
    pub async fn forge_user(&self, config: &Config, repo: &RepoConfig) -> Result<Option<String>, Error> {
        Ok(self.accounts.forge_user(config, repo).await?)
    }

    /// Whether the forge lets its token read the repository's CI jobs. The local forge gives `true`.
    pub async fn can_read_checks(&self, config: &Config, repo: &RepoConfig) -> Result<bool, Error> {
        Ok(self.accounts.can_read_checks(config, repo).await?)
    }
}

/// Whether the tracker has each feature, its name, and what needs it.
pub(crate) fn tracker_features(can: TrackerCapabilities) -> [(bool, &'static str, &'static str); 9] {
    [
        (can.workflow_states, "workflow states", "moving issues to In Progress and In Review"),
        (can.blockers, "blockers", "waiting for blockers, and stacking"),
        (can.sub_issues, "sub-issues", "splitting issues, and autoDispatchSubs"),
        (can.comments, "comments", "`coli escalate` and `coli issue comment`"),
        (can.projects, "projects", "`coli project`"),
        (can.priorities, "priorities", "listing urgent issues first"),
        (can.assignees, "assignees", "assigning an issue at dispatch"),
        (can.branch_names, "branch names", "branches named by the tracker"),
        (can.links, "links", "attaching the pull request to its issue"),
    ]
}

pub(crate) fn built_in_agents() -> Agents {
    Agents::new(Vec::new(), runner::built_in_runtimes())
}

/// Four bytes tell two keys apart, and are of no use in finding either.
pub(crate) fn key_digests(environment: &[(OsString, OsString)], salt: &Path) -> BTreeMap<String, String> {
    let digest = |value: &OsString| {
        let hash = Sha256::new()
            .chain_update(salt.as_os_str().as_encoded_bytes())
            .chain_update(value.as_encoded_bytes());
        hex::encode(&hash.finalize()[..4])
    };
    let keys = environment
        .iter()
        .filter(|(name, _)| AGENT_KEY_VARIABLES.iter().chain(TOKEN_VARIABLES).any(|key| name == key));
    keys.map(|(name, value)| (name.to_string_lossy().into_owned(), digest(value))).collect()
}
