//! Teams, with their states and labels.

pub(super) use super::graphql::teams::TeamsTeamsNodes as Team;
use super::graphql::{Labels, States, Teams, labels, states, teams};
use super::states::State;
use super::{LINEAR, LinearTracker};
use crate::http::all_pages;
use crate::tracker::refusals;
use crate::{ProviderError, Result};

impl LinearTracker {
    pub(super) async fn fetch_teams(&self) -> Result<Vec<Team>> {
        let mut all =
            all_pages!(LINEAR, |after| self.api.read::<Teams>(teams::Variables { after }).await?.teams)
                .concat();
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
        let ask = |after| self.api.read::<States>(states::Variables { team: team.into(), after });
        Ok(all_pages!(LINEAR, |after| ask(after).await?.workflow_states).concat())
    }

    /// The team's label of that name, or else the workspace's.
    pub(super) async fn label_id(&self, team: &Team, name: &str) -> Result<String> {
        let ask = |after| self.api.read::<Labels>(labels::Variables { name: name.into(), after });
        let mut all = all_pages!(LINEAR, |after| ask(after).await?.issue_labels).concat();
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
