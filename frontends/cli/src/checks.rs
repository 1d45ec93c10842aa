//! A repository's setup and checks, for telling the operator.

use std::path::Path;

use coli_engine::config::{Config, RepoConfig};
use coli_engine::inspect::Recipe;

use crate::app::App;
use crate::failure::{Failure, Result};

/// For a task that is dispatched in `dir`, of the repository at `root`.
pub async fn recipe(app: &App, config: &Config, root: &Path, dir: &Path) -> Result<Recipe> {
    let repo = listed(config, root).cloned().unwrap_or_else(|| RepoConfig::new(root));
    app.inspector().recipe(config, &repo, dir, &app.paths.state_dir).await.map_err(Failure::new)
}

/// For a repository in which nothing will be checked, although nobody asked for that.
pub fn none_implied(app: &App) -> String {
    format!("none, as no manifest implies any; `{}` starts a config to put some in", app.command("init"))
}

/// The entry of `repos` for the repository at `root`, however its path is spelt there.
pub fn listed<'a>(config: &'a Config, root: &Path) -> Option<&'a RepoConfig> {
    config.repos.iter().find(|repo| repo.path.canonicalize().is_ok_and(|path| path == root))
}
