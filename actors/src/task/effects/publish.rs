//! From what the agent left to a draft on the forge.

use std::path::Path;

use coli_protocol::Task;
use coli_providers::Result;
use coli_providers::forge::Push;
use coli_providers::git::{Committed, Git};

use super::prepare::existing_pull_request;
use super::{no_worktree, read_checklist, worktree_git};
use crate::task::input::Progress;
use crate::task::notes::{Obstacle, TakenIn};
use crate::task::{Record, draft};
use crate::world::World;

/// Enough to tell which pull requests overlap.
const MAX_FILES: usize = 500;

pub async fn commit(record: &Record, world: &World) -> Result<Progress> {
    let (worktree, start_point) = record.workspace().ok_or_else(|| no_worktree(&record.task))?;
    let git = worktree_git(&record.task, world).await?;
    let mut committed = git.commit_leftovers(&worktree, &start_point, &draft::commit_message(record)).await?;
    if matches!(committed, Committed::Changes { .. })
        && let Some(reason) = shortfall(record, &worktree.path, &git).await?
    {
        committed = Committed::Obstructed { reason };
    }
    let base = record.notes.start_point.as_ref().filter(|_| record.task.stacked_on.is_none());
    let mut files = git.files_changed(&worktree.path, base.unwrap_or(&start_point)).await?;
    files.truncate(MAX_FILES);
    Ok(Progress::Committed { committed, files, subtasks: read_checklist(&record.task, world).await })
}

/// That an agent overcame the obstacle, and lost nobody's commits, is a claim until git shows it.
async fn shortfall(Record { notes, .. }: &Record, dir: &Path, git: &Git) -> Result<Option<String>> {
    if let Some(needed) = notes.obstacle.as_ref().map(Obstacle::commit)
        && !git.contains(dir, needed).await?
    {
        return Ok(Some(format!("The branch still does not contain the commit {needed}.")));
    }
    let Some((base, TakenIn { after, tip })) = notes.start_point.as_ref().zip(notes.taken_in.as_ref()) else {
        return Ok(None);
    };
    let is_kept = git.contains(dir, tip).await? || git.has_kept(dir, after.as_deref(), tip, base).await?;
    Ok((!is_kept).then(|| {
        format!(
            "The branch has lost commits that somebody else pushed. Bring them back with `git merge {tip}`."
        )
    }))
}

/// A task is not watched while it works, so it looks at its pull request before each write to it.
async fn overtaken(task: &Task, world: &World) -> Result<Option<Progress>> {
    let Some(was) = task.open_pr() else { return Ok(None) };
    let now = world.forge_of(task)?.pull_request(&task.repo_path, was.number).await?;
    Ok((!now.state.is_open() || now.base != was.base).then(|| Progress::Overtaken(Box::new(now))))
}

pub async fn push(head: &str, record: &Record, world: &World) -> Result<Progress> {
    let (task, forge) = (&record.task, world.forge_of(&record.task)?);
    if let Some(news) = overtaken(task, world).await? {
        return Ok(news);
    }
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
    if let Some(news) = overtaken(&record.task, world).await? {
        return Ok(news);
    }
    let draft = draft::compose(record, head).ok_or_else(|| no_worktree(&record.task))?;
    let pr = world.forge_of(&record.task)?.open_draft(&record.task.repo_path, &draft).await?;
    Ok(Progress::PullRequest(Box::new(pr)))
}
