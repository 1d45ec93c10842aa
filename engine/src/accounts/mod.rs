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
use coli_providers::github::{
    self, ForgeChoice, ForgeSettings, GithubApi, GithubHost, KnownHosts, Pace, choose_forge,
};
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

    /// Where a repository's drafts go, by its settings and its remotes.
    pub async fn forge_choice(&self, config: &Config, repo: &RepoConfig) -> Result<ForgeChoice> {
        let hosts = KnownHosts::new(config.github_api_url.as_ref().map(ApiUrl::as_str), &self.environment)?;
        let settings = ForgeSettings {
            forge: repo.forge.map(on_forge).transpose()?,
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

/// `ForgeKind` is of another crate, so the match cannot be exhaustive.
fn on_forge(kind: ForgeKind) -> Result<github::ForgeKind> {
    match kind {
        ForgeKind::Local => Ok(github::ForgeKind::Local),
        ForgeKind::Github => Ok(github::ForgeKind::Github),
        other => Err(ProviderError::Unsupported(format!("No forge is registered for `{other}`."))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_forge_is_its_namesake() {
        for name in ForgeKind::NAMES {
            let forge = on_forge(name.parse().unwrap()).unwrap();
            assert_eq!(format!("{forge:?}").to_lowercase(), *name);
        }
    }
}
