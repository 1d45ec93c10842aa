//! Finding where a repository has moved to.

use std::path::{Path, PathBuf};

use coli_providers::Result;

use crate::settings::RepoSettings;
use crate::world::World;

/// A repository, with the name and the path that it has now.
#[derive(Debug, Clone)]
pub struct Moved {
    pub from: PathBuf,
    pub name: String,
    pub to: PathBuf,
}

/// Where a repository has gone that is neither there nor listed: to the listed one that has its tasks' branches, or
/// else to the one that has its name.
pub async fn destination(from: &Path, world: &World) -> Result<Option<Moved>> {
    let settings = world.settings();
    let git = &world.here.git;
    let old = from.to_owned();
    if settings.repos.iter().any(|repo| repo.path == from) || git.is_repository(from).await? {
        return Ok(None);
    }
    let tasks = world.registry.read(move |view| {
        let own = view.state().tasks().filter(|task| task.repo_path == old);
        Vec::from_iter(own.map(|task| (task.repo.clone(), task.branch.clone())))
    });
    let tasks = tasks.await?;
    let mut with_branches = Vec::new();
    let mut namesakes = Vec::new();
    for repo in &settings.repos {
        if git.require_usable(&repo.path).await.is_err() {
            continue;
        }
        let branches = Vec::from_iter(tasks.iter().filter_map(|(_, branch)| branch.as_deref()));
        if !git.tips(&repo.path, &branches).await?.is_empty() {
            with_branches.push(repo);
        }
        if repo.path.file_name() == from.file_name() || tasks.iter().any(|(name, _)| *name == repo.name) {
            namesakes.push(repo);
        }
    }
    Ok(only_choice(&with_branches, &namesakes).map(|repo| Moved {
        from: from.to_owned(),
        name: repo.name.clone(),
        to: repo.path.clone(),
    }))
}

fn only_choice<'a>(
    with_branches: &[&'a RepoSettings],
    namesakes: &[&'a RepoSettings],
) -> Option<&'a RepoSettings> {
    let both = Vec::from_iter(
        namesakes.iter().copied().filter(|it| with_branches.iter().any(|other| other.path == it.path)),
    );
    match (with_branches, &both[..], namesakes) {
        ([only], ..) | (_, [only], _) | ([], _, [only]) => Some(only),
        _ => None,
    }
}
