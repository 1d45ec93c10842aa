//! The trackers, forges and hosts that a configuration names. Only here are tokens read.
//!
//! Making one sends no request, so a service that is down, or a token that is missing, stops nothing.

mod forges;
mod hosts;
mod trackers;
mod unusable;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use coli_providers::git::Git;
use coli_providers::github::{Binding, ForgeSettings, GithubApi, GithubHost, KnownHosts, Pace, choose_forge};
use coli_providers::host::{Host, Workplaces};
use coli_providers::{ProviderError, Result};
use parking_lot::Mutex;

pub use self::trackers::{TRACKER_FILE, capabilities, local_tracker};
use crate::config::{ApiUrl, Config, ForgeKind, HostConfig, RepoConfig};

pub struct Accounts {
    /// With its tokens, which the host's lacks.
    environment: Vec<(OsString, OsString)>,
    host: Arc<dyn Host>,
    git: Git,
    /// They outlive a reload, and with them what they know of rate limits.
    clients: Mutex<HashMap<GithubHost, GithubApi>>,
    hosts: Mutex<Vec<(HostConfig, Arc<dyn Workplaces>)>>,
}

impl Accounts {
    pub fn new(environment: Vec<(OsString, OsString)>, host: Arc<dyn Host>, git: Git) -> Self {
        Self { environment, host, git, clients: Mutex::default(), hosts: Mutex::default() }
    }

    pub fn environment(&self) -> &[(OsString, OsString)] {
        &self.environment
    }

    /// Where a repository's drafts go, by its settings and its remotes. `None` is the local forge.
    pub async fn forge_choice(
        &self,
        config: &Config,
        repo: &RepoConfig,
    ) -> Result<Option<(GithubHost, Binding)>> {
        let hosts = KnownHosts::new(config.github_api_url.as_ref().map(ApiUrl::as_str), &self.environment)?;
        let is_on_github = match repo.forge {
            None => false,
            Some(ForgeKind::Local) => return Ok(None),
            Some(ForgeKind::Github) => true,
            // `ForgeKind` is of another crate, so the match cannot be exhaustive.
            Some(other) => {
                return Err(ProviderError::Unsupported(format!("No forge is registered for `{other}`.")));
            }
        };
        let settings = ForgeSettings {
            is_on_github,
            remote: repo.remote.as_deref(),
            push_remote: repo.push_remote.as_deref(),
            github: repo.github.as_deref(),
        };
        choose_forge(&self.git, &self.root_of(repo).await, settings, &hosts).await
    }

    /// The checkout that a configured repository means, by the path that git reports for it.
    pub async fn root_of(&self, repo: &RepoConfig) -> PathBuf {
        match tokio::fs::canonicalize(&repo.path).await {
            Ok(path) => self.git.checkout_meant_by(path).await,
            Err(_) => repo.path.clone(),
        }
    }

    fn client(&self, host: GithubHost) -> Result<GithubApi> {
        match self.clients.lock().entry(host) {
            Entry::Occupied(known) => Ok(known.get().clone()),
            Entry::Vacant(new) => {
                let client =
                    GithubApi::new(new.key().clone(), &self.environment, self.host.clone(), Pace::default())?;
                Ok(new.insert(client).clone())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use coli_providers::host::LocalHost;

    use super::*;

    #[tokio::test]
    async fn each_kind_of_forge_is_its_namesake_whatever_the_remote() {
        let dir = tempfile::tempdir().unwrap();
        let environment = vec![("PATH".into(), std::env::var_os("PATH").unwrap())];
        let git = |args: &[&str]| {
            let mut command = Command::new("git");
            command.env_clear().envs(environment.clone()).current_dir(&dir).args(args);
            assert!(command.output().unwrap().status.success());
        };
        git(&["init"]);
        let host = Arc::new(LocalHost::new(environment.clone()));
        let accounts = Accounts::new(environment.clone(), host.clone(), Git::new(host));
        for (url, github) in [("git@github.com:o/r.git", Some("set/name")), ("https://git.example/o/r", None)]
        {
            git(&["config", "remote.origin.url", url]);
            for name in ForgeKind::NAMES {
                let mut repo = RepoConfig::new(dir.path());
                repo.forge = Some(name.parse().unwrap());
                repo.github = github.map(String::from);
                let choice = accounts.forge_choice(&Config::default(), &repo).await.unwrap();
                assert_eq!(if choice.is_some() { "github" } else { "local" }, *name, "{url}");
            }
        }
    }
}
