//! What a task needs of this machine: git and a repository.

use std::path::Path;

use coli_engine::config::Config;

use super::{Finding, Level};
use crate::app::App;
use crate::checks::{self, Checks};

pub async fn git(app: &App) -> Finding {
    match app.inspector().git_version().await {
        Ok(version) => Level::Ok.of("git", version),
        Err(error) => Level::Problem.of("git", error),
    }
}

/// The configured repositories, and the one that the command was run in.
pub async fn repositories(app: &App, config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    for repo in &config.repos {
        findings.extend(repository(app, config, &repo.path, Level::Problem).await);
    }
    let Ok(cwd) = app.cwd() else { return findings };
    if config.repos.is_empty() {
        // It is no fault to ask from elsewhere.
        return repository(app, config, &cwd, Level::Warning).await;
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

async fn repository(app: &App, config: &Config, path: &Path, if_unusable: Level) -> Vec<Finding> {
    let root = match app.inspector().repository(path).await {
        Ok(repository) => repository.root,
        Err(error) => return vec![if_unusable.of("repository", error)],
    };
    let checks = match Checks::of(app, config, &root).await {
        Ok(checks) if checks.are_missing() => Level::Warning.of("checks", checks.describe(app)),
        Ok(checks) => Level::Ok.of("checks", checks.describe(app)),
        Err(failure) => Level::Problem.of("checks", failure.message),
    };
    vec![Level::Ok.of("repository", root.display()), checks]
}
