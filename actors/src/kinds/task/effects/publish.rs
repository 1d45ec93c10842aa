//! From what the agent left to a draft on the forge.

use std::path::Path;

use coli_protocol::{PullRequestState, Task};
use coli_providers::forge::Push;
use coli_providers::git::{Audience, Committed, Lag, OwnWork, TaskReplica};
use coli_providers::{ProviderError, Result};
use serde_json::json;

use super::prepare::existing_pull_request;
use super::survey::survey;
use super::{audited, no_worktree, read_checklist, replica_to_change};
use crate::kinds::task::progress::{Progress, Survey};
use crate::kinds::task::state::{Obstacle, TakenIn, commit_marker};
use crate::kinds::task::{Record, draft};
use crate::session;
use crate::world::World;
use crate::world::mail::pollers::Source;
use crate::world::mail::task::News;
use crate::world::site::Site;

pub async fn commit(record: &Record, site: &Site, world: &World) -> Result<Progress> {
    let Record { task, state } = record;
    let (worktree, start_point) = record.workspace().ok_or_else(|| no_worktree(task))?;
    let replica = replica_to_change(record, site, world).await?;
    let settings = world.settings();
    let dir = &worktree.path;
    let committed = replica.commit_leftovers(&worktree, &start_point, &draft::commit_message(record)).await;
    // A hook may have left something running.
    session::end_at(site, world, &commit_marker(&task.key)).await?;
    let mut committed = committed?;
    let base = match &state.workspace.start_point {
        Some(base) if state.workspace.footing.is_none() => base,
        _ => &start_point,
    };
    let taken_in = state.taken_in().map(|taken_in| &taken_in.tip);
    let published = [Some(base), Some(&start_point), state.workspace.remote_tip.as_ref(), taken_in];
    let published =
        replica.commits_of(&Vec::from_iter(published.into_iter().flatten().map(String::as_str))).await?;
    if let Committed::Changes { head } = &mut committed {
        let others = published.iter().chain(task.sources().iter().map(|source| &source.head)).cloned();
        if let Some(signed) = replica.sign(&worktree, &Vec::from_iter(others)).await? {
            *head = signed;
        }
    }
    let has_changes = matches!(committed, Committed::Changes { .. });
    let keep = async {
        if has_changes {
            replica.checkpoint(&worktree, "after coli's commit").await?;
            Source::Radar.nudge(world).await;
        }
        Ok::<_, ProviderError>(())
    };
    let objection = async {
        if !has_changes {
            return Ok(None);
        }
        let is_local = world.forge_name(task) == world.local_forge.name();
        let audience = if is_local { Audience::Operator } else { Audience::Forge };
        let (shortfall, leak, local_reference) = tokio::try_join!(
            shortfall(record, dir, &replica),
            replica.git().leak(dir, &published, &settings.secrets),
            replica.local_reference(dir, &published, audience)
        )?;
        Ok::<_, ProviderError>(shortfall.or(leak).or(local_reference))
    };
    let survey = async {
        match committed {
            Committed::NoChanges => Ok(Survey::default()),
            _ => survey(record, &worktree, base, &replica, world).await,
        }
    };
    // The checkpoint is taken whatever becomes of the other two.
    let (kept, objection, survey) = tokio::join!(keep, objection, survey);
    let (objection, survey) = kept.and(objection).and_then(|objection| Ok((objection, survey?)))?;
    let committed = objection.map_or(committed, |reason| Committed::Obstructed { reason });
    Ok(Progress::Committed {
        committed,
        survey: Box::new(survey),
        subtasks: read_checklist(task, world).await,
    })
}

/// That an agent overcame the obstacle, and lost nobody's commits, is a claim until git shows it.
async fn shortfall(
    Record { task, state }: &Record,
    dir: &Path,
    replica: &TaskReplica,
) -> Result<Option<String>> {
    let git = replica.git();
    for source in task.sources() {
        if !git.contains(dir, &source.head).await? {
            return Ok(Some(format!(
                "The branch lacks the work of {}. Bring it in with `git merge {}`.",
                source.key, source.head
            )));
        }
    }
    if let Some(needed) = state.workspace.obstacle.as_ref().map(Obstacle::commit)
        && !git.contains(dir, needed).await?
    {
        return Ok(Some(format!("The branch still does not contain the commit {needed}.")));
    }
    let Some((base, TakenIn { after, tip })) = state.workspace.start_point.as_ref().zip(state.taken_in())
    else {
        return Ok(None);
    };
    let is_kept = git.contains(dir, tip).await?
        || git.has_kept(dir, after.as_deref(), tip, &replica.commit_of(base).await?).await?;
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
    let task = &record.task;
    let forge = world.forge_of(&record.task)?;
    if let Some(news) = overtaken(task, world).await? {
        return Ok(news);
    }
    if task.open_pr().is_none()
        && let Some(pr) = existing_pull_request(record, &*forge).await?
    {
        return Ok(Progress::Preceded(Box::new(pr)));
    }
    let branch = record.remote_branch().ok_or_else(|| no_worktree(task))?.to_owned();
    let push =
        Push { branch, head: head.to_owned(), expected_tip: record.state.workspace.remote_tip.clone() };
    let repo = task.repo_path.clone();
    let details = json!({"forge": forge.name(), "branch": push.branch, "commit": head});
    let pushing = async move { forge.push(&repo, &push).await.map(Progress::Pushed) };
    audited("push", details, task, world, world.write_repo(&task.repo_path, pushing)).await
}

pub async fn open_draft(head: &str, record: &Record, world: &World) -> Result<Progress> {
    let task = &record.task;
    let forge = world.forge_of(&record.task)?;
    if let Some(news) = overtaken(task, world).await? {
        return Ok(news);
    }
    let secrets = world.exact_secrets_of(task).await?;
    let mut draft = draft::compose(record, head, &secrets).ok_or_else(|| no_worktree(task))?;
    if let Some(lag @ Lag::CheckedOut { tip, .. }) = &record.lag(world).await? {
        draft.held_at = Some(tip.clone());
        world.inform(&task.key, News::Notice(lag.to_string())).await?;
    }
    let details =
        json!({"forge": forge.name(), "branch": draft.branch, "commit": head, "title": draft.title});
    let is_still_promoted = is_promoted_change(head, record, world).await?;
    let opening = async {
        let mut pr = forge.open_draft(&task.repo_path, &draft).await?;
        if is_still_promoted && pr.state == PullRequestState::Draft && pr.url.is_none() {
            // The local forge has made it a draft again, as it does whenever the branch moves.
            pr.state = forge.mark_ready(&task.repo_path, pr.number).await?.state;
        }
        let written = (draft.title.clone(), draft.body.clone());
        Ok(Progress::Published { pr: Box::new(pr), written, is_still_promoted })
    };
    audited("open_draft", details, task, world, opening).await
}

/// Whether `head` is just what git makes of the promoted commit on another base. Who rebased it does not matter.
async fn is_promoted_change(head: &str, record: &Record, world: &World) -> Result<bool> {
    let promotion = record.state.promotion().filter(|promotion| promotion.head != head);
    let (Some(promotion), Some(start)) = (promotion, record.start()) else { return Ok(false) };
    let git = &world.here.git;
    let repo = &record.task.repo_path;
    if git.commit_at_home(repo, &promotion.head).await?.is_none() {
        return Ok(false);
    }
    let onto = git.fork_point(repo, head, &git.require_commit(repo, start).await?).await?;
    let work = OwnWork { head: &promotion.head, fork_point: promotion.fork_point.as_deref() };
    git.is_clean_rebase(repo, work, &onto, head).await
}
