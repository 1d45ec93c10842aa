//! One forge for each GitHub host that a listed repository is on.

use std::collections::HashMap;
use std::sync::Arc;

use coli_providers::Result;
use coli_providers::forge::{Forge, GithubForge};
use coli_providers::github::{Binding, GithubApi};

use super::Accounts;
use super::unusable::UnusableForge;
use crate::config::{Config, RepoConfig};

impl Accounts {
    /// The forges, and for each of `repos` in order the name of its own, or `None` for the local one.
    pub async fn forges(&self, config: &Config) -> (Vec<Arc<dyn Forge>>, Vec<Option<String>>) {
        let mut hosts: HashMap<String, (GithubApi, Vec<Binding>)> = HashMap::new();
        let (mut forges, mut names) = (Vec::<Arc<dyn Forge>>::new(), Vec::new());
        for repo in &config.repos {
            names.push(match self.binding(config, repo).await {
                Ok(None) => None,
                Ok(Some((client, binding))) => {
                    let name = client.host().name().to_owned();
                    hosts.entry(name.clone()).or_insert((client, Vec::new())).1.push(binding);
                    Some(name)
                }
                Err(cause) => {
                    tracing::warn!(repo = repo.name, %cause, "a repository has no usable forge");
                    let forge = UnusableForge::new(&repo.name, &cause);
                    let name = forge.name().to_owned();
                    forges.push(Arc::new(forge));
                    Some(name)
                }
            });
        }
        for (client, bindings) in hosts.into_values() {
            let forge = GithubForge::new(client, self.git.clone(), bindings);
            forges.push(Arc::new(forge.trusting(&config.trusted_authors)));
        }
        (forges, names)
    }

    /// Uses the token on this repository. The local forge has no user.
    pub async fn forge_user(&self, config: &Config, repo: &RepoConfig) -> Result<Option<String>> {
        let Some((client, binding)) = self.binding(config, repo).await? else { return Ok(None) };
        let root = binding.path.clone();
        GithubForge::new(client, self.git.clone(), vec![binding]).whoami(&root).await.map(Some)
    }

    /// Uses the token on this repository. The local forge has no checks to hide.
    pub async fn can_read_checks(&self, config: &Config, repo: &RepoConfig) -> Result<bool> {
        let Some((client, binding)) = self.binding(config, repo).await? else { return Ok(true) };
        let root = binding.path.clone();
        GithubForge::new(client, self.git.clone(), vec![binding]).can_read_checks(&root).await
    }

    pub(super) async fn binding(
        &self,
        config: &Config,
        repo: &RepoConfig,
    ) -> Result<Option<(GithubApi, Binding)>> {
        let Some((host, binding)) = self.forge_choice(config, repo).await? else { return Ok(None) };
        Ok(Some((self.client(host)?, binding)))
    }
}
