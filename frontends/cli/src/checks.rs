//! Which checks a repository has, for telling the operator.

use std::path::Path;

use coli_engine::config::{CheckConfig, Config, RepoConfig};
use coli_engine::inspect::ImpliedCheck;

use crate::app::App;
use crate::failure::{Failure, Result};
use crate::views::comma_list;

pub enum Checks {
    Configured(Vec<CheckConfig>),
    Implied(Vec<ImpliedCheck>),
}

impl Checks {
    pub async fn of(app: &App, config: &Config, root: &Path) -> Result<Self> {
        match listed(config, root).map_or(&config.repo_defaults.checks, |repo| &repo.checks) {
            Some(checks) => Ok(Self::Configured(checks.clone())),
            None => app.inspector().implied_checks(root).await.map(Self::Implied).map_err(Failure::new),
        }
    }

    /// Whether nothing will be checked although nobody asked for that.
    pub fn are_missing(&self) -> bool {
        matches!(self, Self::Implied(checks) if checks.is_empty())
    }

    pub fn describe(&self, app: &App) -> String {
        match self {
            Self::Configured(checks) if checks.is_empty() => "none, as configured".to_owned(),
            Self::Configured(checks) => comma_list(checks.iter().map(|check| format!("`{}`", check.cmd))),
            Self::Implied(checks) if checks.is_empty() => {
                format!(
                    "none, as no manifest implies any; `{}` starts a config to put some in",
                    app.command("init")
                )
            }
            Self::Implied(checks) => comma_list(
                checks.iter().map(|check| format!("`{}`, implied by {}", check.command, check.source)),
            ),
        }
    }
}

/// The entry of `repos` for the repository at `root`, however its path is spelt there.
pub fn listed<'a>(config: &'a Config, root: &Path) -> Option<&'a RepoConfig> {
    config.repos.iter().find(|repo| repo.path.canonicalize().is_ok_and(|path| path == root))
}
