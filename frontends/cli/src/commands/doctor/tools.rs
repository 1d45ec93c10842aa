//! What a task needs of this machine: git and a repository.

use std::path::Path;

use coli_engine::config::Config;

use super::{Finding, Level};
use crate::app::App;
use crate::checks;

pub async fn git(app: &App) -> Finding {
    match app.inspector().git_version().await {
        Ok(version) => Level::Ok.of("git", version),
        Err(error) => Level::Problem.of("git", error),
    }
}

/// The configured repositories, and the one that the command was run in.
pub async fn repositories(app: &App, config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    let cwd = app.cwd();
    for repo in &config.repos {
        let inside = cwd.as_ref().ok().filter(|cwd| cwd.starts_with(&repo.path));
        findings
            .extend(repository(app, config, &repo.path, inside.unwrap_or(&repo.path), Level::Problem).await);
    }
    let Ok(cwd) = cwd else { return findings };
    if config.repos.is_empty() {
        // It is no fault to ask from elsewhere.
        return repository(app, config, &cwd, &cwd, Level::Warning).await;
    }
    if let Ok(here) = app.inspector().repository(&cwd).await
        && checks::listed(config, &here.root).is_none()
    {
        let (root, init) = (here.root.display(), app.command("init"));
        findings.push(
            Level::Warning.of(
                "repository",
                format!("{root} is not in `repos`, so no task runs here. `{init}` adds it."),
            ),
        );
    }
    findings
}

/// `dir` picks the package.
async fn repository(app: &App, config: &Config, path: &Path, dir: &Path, if_unusable: Level) -> Vec<Finding> {
    let root = match app.inspector().repository(path).await {
        Ok(repository) => repository.root,
        Err(error) => return vec![if_unusable.of("repository", error)],
    };
    let mut findings = vec![Level::Ok.of("repository", root.display())];
    match checks::recipe(app, config, &root, dir).await {
        Ok(recipe) => {
            findings.extend(recipe.problem.as_ref().map(|problem| Level::Problem.of("repository", problem)));
            findings.extend(recipe.package().map(|package| Level::Ok.of("package", package)));
            findings.extend(recipe.describe_setup().map(|setup| Level::Ok.of("setup", setup)));
            findings.push(match recipe.describe_checks() {
                Some(checks) => Level::Ok.of("checks", checks),
                None => Level::Warning.of("checks", checks::none_implied(app)),
            });
        }
        Err(failure) => findings.push(Level::Problem.of("checks", failure.message)),
    }
    findings
}
