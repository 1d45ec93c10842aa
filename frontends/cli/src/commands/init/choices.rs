//! Which services the operator opts in to, and whether their keys work.

use coli_client::present::Tone;
use coli_client::present::layout::comma_list;
use coli_engine::config::{Config, ForgeKind, Provider, RepoConfig};
use coli_engine::inspect::Inspector;
use coli_protocol::Team;

use crate::args::InitArgs;
use crate::failure::{Failure, Result};
use crate::terminal::{self, Keyboard};
use crate::views;

/// What a flag or an answer asks for. What is `None` stays as it is.
pub struct Choices {
    pub provider: Option<Provider>,
    pub team: Option<String>,
    pub forge: Option<ForgeKind>,
}

impl Choices {
    /// Takes the flags, and at a terminal offers whatever else is within reach and not yet in use.
    pub async fn gather(
        inspector: &Inspector,
        config: &Config,
        repo: &RepoConfig,
        args: &InitArgs,
    ) -> Result<Self> {
        let mut choices = Self { provider: args.provider, team: args.team.clone(), forge: args.forge };
        if !args.consent.would_ask() {
            return Ok(choices);
        }
        let mut keyboard = Keyboard::default();
        let mut undecided = repo.clone();
        undecided.forge = None;
        let on_github = match inspector.github_repository(config, &undecided).await {
            Ok(name) => name,
            Err(error) => terminal::note(format!("GitHub is not offered. {error}")).map(|()| None)?,
        };
        if let Some(name) = &on_github
            && choices.forge.is_none()
            && repo.forge == Some(ForgeKind::Local)
            && keyboard
                .yes_or_no(&format!("Push branches and open draft pull requests on {name}?"), false)
                .await?
        {
            choices.forge = Some(ForgeKind::Github);
        }
        let offers = [
            inspector.has_linear_key(config).then_some((Provider::Linear, "Take issues from Linear?")),
            on_github.map(|_| (Provider::Github, "Take issues from GitHub?")),
        ];
        for (provider, question) in offers.into_iter().flatten() {
            let is_open = choices.provider.is_none() && config.provider == Provider::Sqlite;
            if is_open && keyboard.yes_or_no(question, false).await? {
                choices.provider = Some(provider);
            }
        }
        Ok(choices)
    }

    /// Uses the key of each service that was chosen, and settles the team. `config` lists `repo`.
    pub async fn check(
        &mut self,
        inspector: &Inspector,
        config: &Config,
        repo: &RepoConfig,
        may_ask: bool,
    ) -> Result {
        let mut planned = config.clone();
        planned.provider = self.provider.unwrap_or(config.provider);
        planned.team = None;
        let unwritten = |error| Failure::from(error).then("Nothing was written.");
        if self.forge == Some(ForgeKind::Github) {
            let mut repo = repo.clone();
            repo.forge = self.forge;
            if let Some(user) = inspector.forge_user(&planned, &repo).await.map_err(unwritten)? {
                terminal::note(Tone::Good.of(format!("GitHub accepts the token of {user}.")))?;
            }
        }
        // With the old team's prefix, new local issues would take the keys of its tasks.
        if planned.provider == Provider::Sqlite && config.provider != Provider::Sqlite {
            self.team.get_or_insert_with(|| planned.key_prefix().to_owned());
        }
        if self.provider.is_none() && self.team.is_none() {
            return Ok(());
        }
        let Some(account) = inspector.tracker_account(&planned).await.map_err(unwritten)? else {
            return Ok(());
        };
        let accepted = format!("{} accepts the key of {}.", account.service, account.user);
        terminal::note(Tone::Good.of(accepted))?;
        let kept = config.team.as_deref().is_some_and(|team| team_in(&account.teams, team).is_ok());
        self.team = match (&self.team, account.teams.as_slice()) {
            (Some(team), teams) => {
                Some(team_in(teams, team).map_err(|failure| failure.then("Nothing was written."))?)
            }
            (None, _) if kept => None,
            (None, [only]) => Some(only.key.clone()),
            (None, teams @ [_, ..]) if may_ask => Some(ask_team(teams).await?),
            (None, teams) => {
                let keys = comma_list(teams.iter().map(|team| &team.key));
                return Err(Failure::usage(format!(
                    "Say which team to use, with --team. This key sees: {keys}."
                )));
            }
        };
        Ok(())
    }
}

/// The key as the tracker spells it.
fn team_in(teams: &[Team], typed: &str) -> Result<String> {
    let found = teams.iter().find(|team| team.key.eq_ignore_ascii_case(typed.trim()));
    found.map(|team| team.key.clone()).ok_or_else(|| {
        let keys = comma_list(teams.iter().map(|team| &team.key));
        Failure::usage(format!("There is no team {typed:?}. This key sees: {keys}."))
    })
}

async fn ask_team(teams: &[Team]) -> Result<String> {
    terminal::note(views::tracker::teams(teams).indented(2))?;
    let mut keyboard = Keyboard::default();
    loop {
        let Some(typed) = keyboard.ask(Tone::Strong.of("Which team's key? ")).await? else {
            return Err(Failure::new("No team was chosen, so nothing was changed."));
        };
        match team_in(teams, &typed) {
            Ok(key) => return Ok(key),
            Err(failure) => terminal::note(Tone::Attention.of(failure.message))?,
        }
    }
}
