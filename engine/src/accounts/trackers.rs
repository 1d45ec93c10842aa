//! The tracker that `provider` names.

use std::path::Path;
use std::sync::Arc;

use coli_protocol::IssueKey;
use coli_providers::github::{GithubApi, RepoName};
use coli_providers::http;
use coli_providers::tracker::{
    GithubTracker, LinearSettings, LinearTracker, LocalTracker, Tracker, TrackerCapabilities,
};
use coli_providers::{ProviderError, Result};

use super::Accounts;
use crate::config::{ApiUrl, Config, ForgeKind, Provider, Secret};

/// The local tracker's file in the state directory, unless `sqlitePath` names another.
pub const TRACKER_FILE: &str = "tracker.db";

pub fn capabilities(provider: Provider) -> Result<TrackerCapabilities> {
    match provider {
        Provider::Sqlite => Ok(LocalTracker::CAPABILITIES),
        Provider::Linear => Ok(LinearTracker::CAPABILITIES),
        Provider::Github => Ok(GithubTracker::CAPABILITIES),
        other => Err(unregistered(other)),
    }
}

/// `Provider` is of another crate, so no match on it can be exhaustive.
fn unregistered(provider: Provider) -> ProviderError {
    ProviderError::Unsupported(format!("No tracker is registered for `{provider}`."))
}

#[derive(Default)]
struct GithubTeams {
    client: Option<GithubApi>,
    teams: Vec<(String, RepoName)>,
    by_repo: Vec<Option<String>>,
    problem: Option<ProviderError>,
}

pub async fn local_tracker(config: &Config, state_dir: &Path) -> Result<LocalTracker> {
    let path = config.sqlite_path.clone().unwrap_or_else(|| state_dir.join(TRACKER_FILE));
    LocalTracker::open(&path, config.key_prefix()).await
}

impl Accounts {
    pub async fn tracker(&self, config: &Config, state_dir: &Path) -> Result<Arc<dyn Tracker>> {
        if let Some(remote) = self.remote_tracker(config, Some(state_dir)).await? {
            return Ok(remote);
        }
        Ok(Arc::new(local_tracker(config, state_dir).await?))
    }

    /// With no state directory it writes no file.
    pub async fn remote_tracker(
        &self,
        config: &Config,
        state_dir: Option<&Path>,
    ) -> Result<Option<Arc<dyn Tracker>>> {
        Ok(match config.provider {
            Provider::Sqlite => None,
            Provider::Linear => {
                let settings = LinearSettings::builder()
                    .maybe_key(self.linear_key(config).map(|key| http::Secret::new(key.expose())))
                    .maybe_url(config.linear_api_url.as_ref().map(ApiUrl::as_str))
                    .maybe_team(config.team.clone())
                    .maybe_ids(state_dir.map(|dir| dir.join("linear-keys.db")));
                Some(Arc::new(LinearTracker::open(settings.build()).await?))
            }
            Provider::Github => Some(Arc::new(self.github_tracker(config).await?)),
            other => return Err(unregistered(other)),
        })
    }

    pub fn linear_key(&self, config: &Config) -> Option<Secret> {
        config.linear_api_key.clone().or_else(|| Secret::linear_key_in(&self.environment))
    }

    /// For each of `repos` in order, what the keys of its own issues start with, if it has any.
    pub async fn teams_of_repos(&self, config: &Config) -> Vec<Option<String>> {
        match config.provider {
            Provider::Github => self.github_teams(config).await.by_repo,
            _ => vec![None; config.repos.len()],
        }
    }

    /// The teams are the listed repositories on the first one's host, wherever their drafts go.
    async fn github_teams(&self, config: &Config) -> GithubTeams {
        let mut found = GithubTeams::default();
        for mut repo in config.repos.iter().cloned() {
            repo.forge.take_if(|forge| *forge == ForgeKind::Local);
            let known = found.teams.len();
            match self.binding(config, &repo).await {
                Ok(Some((own, binding)))
                    if found.client.as_ref().is_none_or(|first| first.host() == own.host()) =>
                {
                    add_team(&mut found.teams, binding.repo, repo.name);
                    found.client = Some(own);
                }
                Ok(_) => tracing::info!(repo = repo.name, "a repository is not on the tracker's host"),
                Err(cause) => {
                    tracing::warn!(repo = repo.name, %cause, "a repository's issues are left out");
                    found.problem.get_or_insert(cause);
                }
            }
            found.by_repo.push(found.teams.get(known).map(|(key, _)| key.clone()));
        }
        found
    }

    async fn github_tracker(&self, config: &Config) -> Result<GithubTracker> {
        let GithubTeams { client, mut teams, problem, .. } = self.github_teams(config).await;
        let none = "`provider` is \"github\", but no repository in `repos` has its remote on GitHub. Run \
                    `coli init` in one, or give one a `github` setting.";
        let client = client.ok_or_else(|| problem.unwrap_or(ProviderError::Refused(none.into())))?;
        // The tracker's default team is its first.
        teams
            .sort_by_key(|(key, _)| !config.team.as_ref().is_some_and(|team| team.eq_ignore_ascii_case(key)));
        GithubTracker::new(client, teams)
    }
}

/// Keys start with the name on GitHub, unless that is taken or cannot start a key.
fn add_team(teams: &mut Vec<(String, RepoName)>, repo: RepoName, listed_as: String) {
    if teams.iter().any(|(_, other)| *other == repo) {
        return;
    }
    let is_usable = format!("{}-1", repo.name()).parse::<IssueKey>().is_ok()
        && teams.iter().all(|(key, _)| !key.eq_ignore_ascii_case(repo.name()));
    teams.push((if is_usable { repo.name().to_owned() } else { listed_as }, repo));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_repository_on_github_gets_one_key_of_its_own() {
        let mut teams = Vec::new();
        for (repo, listed_as) in
            [("a/app", "web"), ("A/App", "again"), ("b/APP", "theirs"), ("a/.github", "meta")]
        {
            add_team(&mut teams, repo.parse().unwrap(), listed_as.into());
        }
        assert_eq!(teams.iter().map(|(key, _)| key).collect::<Vec<_>>(), ["app", "theirs", "meta"]);
    }

    #[test]
    fn only_the_local_tracker_gets_the_local_trackers_capabilities() {
        for name in Provider::NAMES {
            let provider = name.parse().unwrap();
            assert_eq!(
                capabilities(provider).unwrap() == LocalTracker::CAPABILITIES,
                provider == Provider::Sqlite,
                "{name}"
            );
        }
    }
}
