//! Whether the tracker and the forges accept the caller's keys.

use coli_client::present::layout::comma_list;
use coli_engine::config::{Config, RepoConfig};
use coli_protocol::Error;

use super::{Finding, Level};
use crate::app::App;

const FORGE: &str = "forge";

pub async fn tracker(app: &App, config: &Config) -> Vec<Finding> {
    const SUBJECT: &str = "tracker";
    let account = match app.inspector().tracker_account(config).await {
        Ok(Some(account)) => account,
        Ok(None) => return vec![Level::Ok.of(SUBJECT, "The local one.")],
        Err(error) => return vec![Level::Problem.of(SUBJECT, error)],
    };
    let keys = comma_list(account.teams.iter().map(|team| &team.key));
    let unknown = |level: Level, setting: &str, key: &String| {
        let is_known = account.teams.iter().any(|team| team.key.eq_ignore_ascii_case(key));
        (!is_known).then(|| level.of(SUBJECT, format!("`{setting}` names {key}, but the teams are: {keys}.")))
    };
    let labelled = config.auto_dispatch_labels.keys();
    [Level::Ok.of(SUBJECT, format!("{}, as {}.", account.service, account.user))]
        .into_iter()
        .chain(config.team.iter().filter_map(|key| unknown(Level::Problem, "team", key)))
        .chain(labelled.filter_map(|key| unknown(Level::Warning, "autoDispatchLabels", key)))
        .collect()
}

/// The findings for each listed repository that is on GitHub.
pub async fn forges(app: &App, config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    // One that is missing has been reported.
    for repo in config.repos.iter().filter(|repo| repo.path.exists()) {
        match forge(app, config, repo).await {
            Ok(found) => findings.extend(found),
            Err(error) => findings.push(Level::Problem.of(FORGE, format!("{}: {error}", repo.name))),
        }
    }
    findings
}

async fn forge(app: &App, config: &Config, repo: &RepoConfig) -> Result<Vec<Finding>, Error> {
    let inspector = app.inspector();
    let Some(name) = inspector.github_repository(config, repo).await? else { return Ok(Vec::new()) };
    let Some(user) = inspector.forge_user(config, repo).await? else { return Ok(Vec::new()) };
    let mut findings = vec![Level::Ok.of(FORGE, format!("{name}, as {user}."))];
    if !inspector.can_read_checks(config, repo).await? {
        let detail = format!(
            "The token cannot read the checks of {name}, so coli sees no job of Actions there, and fixes none. \
             Use `gh auth login`, or a classic token with the `repo` scope."
        );
        findings.push(Level::Warning.of(FORGE, detail));
    }
    Ok(findings)
}
