//! Whether the tracker and the forges accept the caller's keys.

use coli_client::present::layout::comma_list;
use coli_engine::config::Config;

use super::{Finding, Level};
use crate::app::App;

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

/// A finding for each listed repository that is on GitHub.
pub async fn forges(app: &App, config: &Config) -> Vec<Finding> {
    const SUBJECT: &str = "forge";
    let (inspector, mut findings) = (app.inspector(), Vec::new());
    // One that is missing has been reported.
    for repo in config.repos.iter().filter(|repo| repo.path.exists()) {
        let checked = async {
            let Some(name) = inspector.github_repository(config, repo).await? else { return Ok(None) };
            Ok::<_, coli_protocol::Error>(inspector.forge_user(config, repo).await?.map(|user| (name, user)))
        };
        findings.extend(match checked.await {
            Ok(account) => account.map(|(name, user)| Level::Ok.of(SUBJECT, format!("{name}, as {user}."))),
            Err(error) => Some(Level::Problem.of(SUBJECT, format!("{}: {error}", repo.name))),
        });
    }
    findings
}
