//! Teams, with their states and labels.

use super::graphql::{Labels, States, Teams, labels, states, teams};
use super::states::State;
use super::{LINEAR, LinearTracker};
use crate::tracker::refusals;
use crate::tracker::remote::Pages;
use crate::{ProviderError, Result};

#[derive(Debug, Clone)]
pub(super) struct Team {
    pub id: String,
    pub key: String,
    pub name: String,
}

impl LinearTracker {
    pub(super) async fn fetch_teams(&self) -> Result<Vec<Team>> {
        let (mut all, mut pages) = (Vec::new(), Pages::new(LINEAR));
        while pages.more() {
            let page = self.api.read::<Teams>(teams::Variables { after: pages.after() }).await?.teams;
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            all.extend(page.nodes.into_iter().map(|it| Team { id: it.id, key: it.key, name: it.name }));
        }
        all.sort_by(|a, b| a.key.cmp(&b.key));
        self.teams.lock().await.clone_from(&all);
        Ok(all)
    }

    /// Asks Linear only for a team that it has not seen.
    pub(super) async fn find_team(&self, key: &str) -> Result<Team> {
        let among = |teams: &[Team]| teams.iter().find(|it| it.key.eq_ignore_ascii_case(key.trim())).cloned();
        if let Some(team) = among(&self.teams.lock().await) {
            return Ok(team);
        }
        let teams = self.fetch_teams().await?;
        among(&teams).ok_or_else(|| refusals::no_team(key, teams.iter().map(|team| &*team.key)))
    }

    /// The team to create something in: this one, the configured one, or the only one.
    pub(super) async fn home_team(&self, key: Option<&str>) -> Result<Team> {
        if let Some(key) = key.or(self.team.as_deref()) {
            return self.find_team(key).await;
        }
        <[Team; 1]>::try_from(self.fetch_teams().await?).map(|[only]| only).map_err(|teams| {
            let keys: Vec<&str> = teams.iter().map(|team| &*team.key).collect();
            ProviderError::Refused(format!(
                "Linear needs to know the team. Set `team` in the config to one of: {}.",
                keys.join(", ")
            ))
        })
    }

    pub(super) async fn states_of(&self, team: &str) -> Result<Vec<State>> {
        let (mut all, mut pages) = (Vec::new(), Pages::new(LINEAR));
        while pages.more() {
            let variables = states::Variables { team: team.into(), after: pages.after() };
            let page = self.api.read::<States>(variables).await?.workflow_states;
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            all.extend(page.nodes);
        }
        Ok(all)
    }

    /// The team's label of that name, or else the workspace's.
    pub(super) async fn label_id(&self, team: &Team, name: &str) -> Result<String> {
        let (mut all, mut pages) = (Vec::new(), Pages::new(LINEAR));
        while pages.more() {
            let variables = labels::Variables { name: name.into(), after: pages.after() };
            let page = self.api.read::<Labels>(variables).await?.issue_labels;
            pages.turn(page.page_info.has_next_page, page.page_info.end_cursor)?;
            all.extend(page.nodes);
        }
        all.retain(|label| label.team.as_ref().is_none_or(|owner| owner.id == team.id));
        match all.into_iter().min_by_key(|label| (label.is_group, label.team.is_none())) {
            Some(label) if !label.is_group => Ok(label.id),
            Some(_) => Err(ProviderError::Refused(format!(
                "{name:?} is a group of labels in Linear. Use one of the labels in it."
            ))),
            None => Err(ProviderError::NotFound(format!(
                "Team {} has no label {name:?}. Create it in Linear, or leave it out.",
                team.key
            ))),
        }
    }
}
