//! Following a repository that has moved, once the config names its new path.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use coli_protocol::Error;
use coli_providers::{ProviderError, Result};

use crate::owner::{Input, deliver};
use crate::world::World;
use crate::{RepoSettings, plan, review, task};

/// A repository, with the name and the path that it has now.
#[derive(Debug, Clone)]
pub struct Moved {
    pub from: PathBuf,
    pub name: String,
    pub to: PathBuf,
}

/// Safe to repeat: whatever still names an old path has it found again.
pub async fn follow(world: &World) -> Result<()> {
    if world.settings().repos.is_empty() {
        return Ok(());
    }
    let in_use = world.registry.read(|view| {
        let (tasks, plans) = (view.state().tasks(), view.state().plans());
        let paths = tasks.map(|task| &task.repo_path).chain(plans.map(|plan| &plan.repo_path));
        Vec::from_iter(BTreeSet::from_iter(paths).into_iter().cloned())
    });
    let known = world.registry.store.repositories().await?;
    for from in BTreeSet::from_iter(in_use.await?.into_iter().chain(known)) {
        if let Some(moved) = destination(&from, world).await? {
            tracing::info!(from = %from.display(), to = %moved.to.display(), "a repository has moved");
            carry_over(&moved, world).await?;
        }
    }
    Ok(())
}

/// Where a repository has gone that is neither there nor listed: to the listed one that has its tasks' branches, or
/// else to the one that has its name.
pub async fn destination(from: &Path, world: &World) -> Result<Option<Moved>> {
    let (settings, git, old) = (world.settings(), &world.git, from.to_owned());
    if settings.repos.iter().any(|repo| repo.path == from) || git.is_repository(from).await? {
        return Ok(None);
    }
    let tasks = world.registry.read(move |view| {
        let own = view.state().tasks().filter(|task| task.repo_path == old);
        Vec::from_iter(own.map(|task| (task.repo.clone(), task.branch.clone())))
    });
    let tasks = tasks.await?;
    let (mut with_branches, mut namesakes) = (Vec::new(), Vec::new());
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

/// The tasks come last, since it is by them that a repeat knows where the repository has gone.
async fn carry_over(moved: &Moved, world: &World) -> Result<()> {
    let (Moved { from, to, .. }, store) = (moved, &world.registry.store);
    let mut replicas = world.replicas_here(to).await?;
    let old_root = world.settings().repo_options(to).worktree_root_for(from);
    for root in store.roots().await?.into_iter().chain([old_root, replicas.root.clone()]) {
        replicas.root = root;
        replicas.follow_move(from, to).await?;
    }
    world.local_forge.follow_move(from, to).await?;
    world.shells.follow_move(from, to).await?;
    store.follow_move(from, to).await?;

    let old = from.clone();
    let concerned = world.registry.read(move |view| {
        let state = view.state();
        (
            Vec::from_iter(state.reviews().map(|review| review.key.clone())),
            Vec::from_iter(state.plans().filter(|plan| plan.repo_path == old).map(|plan| plan.id.clone())),
            Vec::from_iter(state.tasks().filter(|task| task.repo_path == old).map(|task| task.key.clone())),
        )
    });
    let (reviews, plans, tasks) = concerned.await?;
    let telling = async {
        for key in &reviews {
            deliver::<review::Record>(world, key, Input::News(review::News::RepoMoved(moved.clone())))
                .await?;
        }
        for id in &plans {
            deliver::<plan::Record>(world, id, Input::News(plan::News::RepoMoved(moved.clone()))).await?;
        }
        for key in &tasks {
            world.inform(key, task::News::RepoMoved(moved.clone())).await?;
        }
        Ok::<_, Error>(())
    };
    telling.await.map_err(|error| ProviderError::unavailable(error.message))
}
