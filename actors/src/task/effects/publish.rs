//! From what the agent left to a draft on the forge.

use coli_providers::Result;
use coli_providers::forge::Push;
use coli_providers::git::Committed;

use super::prepare::existing_pull_request;
use super::{no_worktree, read_checklist, worktree_git};
use crate::task::input::Progress;
use crate::task::notes::Obstacle;
use crate::task::{Record, draft};
use crate::world::World;

/// Enough to tell which pull requests overlap.
const MAX_FILES: usize = 500;

pub async fn commit(record: &Record, world: &World) -> Result<Progress> {
    let (worktree, start_point) = record.workspace().ok_or_else(|| no_worktree(&record.task))?;
    let git = worktree_git(&record.task, world).await?;
    let mut committed = git.commit_leftovers(&worktree, &start_point, &draft::commit_message(record)).await?;
    // That the agent overcame the obstacle is a claim until git shows it.
    if let (
        Committed::Changes { .. },
        Some(Obstacle::TakeIn { tip: needed } | Obstacle::Rebase { onto: needed, .. }),
    ) = (&committed, &record.notes.obstacle)
        && !git.contains(&worktree.path, needed).await?
    {
        committed = Committed::Obstructed {
            reason: format!("The branch still does not contain the commit {needed}."),
        };
    }
    let base = record.notes.start_point.as_ref().filter(|_| record.task.stacked_on.is_none());
    let mut files = git.files_changed(&worktree.path, base.unwrap_or(&start_point)).await?;
    files.truncate(MAX_FILES);
    Ok(Progress::Committed { committed, files, subtasks: read_checklist(&record.task, world).await })
}

pub async fn push(head: &str, record: &Record, world: &World) -> Result<Progress> {
    let (task, forge) = (&record.task, world.forge_of(&record.task)?);
    if task.open_pr().is_none()
        && let Some(pr) = existing_pull_request(record, &*forge).await?
    {
        return Ok(Progress::Preceded(Box::new(pr)));
    }
    let branch = record.remote_branch().ok_or_else(|| no_worktree(task))?.to_owned();
    let (push, repo) = (
        Push { branch, head: head.to_owned(), lease: record.notes.remote_tip.clone() },
        task.repo_path.clone(),
    );
    world
        .write_repo(&task.repo_path, async move { forge.push(&repo, &push).await })
        .await
        .map(Progress::Pushed)
}

pub async fn open_draft(head: &str, record: &Record, world: &World) -> Result<Progress> {
    let draft = draft::compose(record, head).ok_or_else(|| no_worktree(&record.task))?;
    let pr = world.forge_of(&record.task)?.open_draft(&record.task.repo_path, &draft).await?;
    Ok(Progress::PullRequest(Box::new(pr)))
}
