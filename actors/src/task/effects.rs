//! Carries out a task's duties. Nothing here decides: each reports what happened to the rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{
    BlockerKind, DispatchOptions, ErrorCode, IssueKey, IssueLink, IssueState, NewIssue, OperationId,
    SessionId, SplitItem, Subtask, Task, Timestamp,
};
use coli_providers::git::{CHECKLIST_FILE, Worktree, WorktreeRequest, branch_name};
use coli_providers::host::ProcessId;
use coli_providers::manifest::implied_checks;
use coli_providers::{ProviderError, Result};
use coli_runtimes::runner::Check;
use tokio::time::sleep;

use super::duty::Duty;
use super::input::{Preparation, Progress};
use super::notes::{Action, Leftover, commit_marker};
use super::{Order, Record, RepoChoice, checklist, draft};
use crate::pollers::Source;
use crate::world::World;
use crate::{Checks, issues, session};

const CHECKLIST_INTERVAL: Duration = Duration::from_secs(2);
const MAX_CHECKLIST_BYTES: u64 = 256 << 10;
const TERMINAL_INTERVAL: Duration = Duration::from_millis(500);
/// Timers stand still while a laptop sleeps, so a long wait looks at the wall clock this often.
const ALARM_INTERVAL: Duration = Duration::from_secs(30);

pub async fn perform(duty: &Duty, record: &Record, world: &Arc<World>) -> Result<Progress> {
    match duty {
        Duty::Clear(leftover) => clear(leftover, world).await,
        Duty::Prepare => Ok(Progress::Prepared(Box::new(prepare(record, world).await?))),
        Duty::Commit => commit(record, world).await,
        Duty::Publish { head } => {
            let draft = draft::compose(record, head).ok_or_else(|| no_worktree(&record.task))?;
            Ok(Progress::PullRequest(Box::new(world.forge.open_draft(&record.task.repo_path, &draft).await?)))
        }
        Duty::Outward(id) => outward(id, record, world).await,
        Duty::Alarm(at) => {
            while Timestamp::now() < *at {
                sleep(at.since(Timestamp::now()).min(ALARM_INTERVAL)).await;
            }
            Ok(Progress::Alarm(*at))
        }
        Duty::WatchChecklist => loop {
            sleep(CHECKLIST_INTERVAL).await;
            if let Some(items) =
                read_checklist(&record.task, world).await.filter(|it| *it != record.task.subtasks)
            {
                break Ok(Progress::Checklist(items));
            }
        },
        Duty::WatchTerminal(client) => {
            while is_alive(*client, world).await {
                sleep(TERMINAL_INTERVAL).await;
            }
            Ok(Progress::TerminalGone)
        }
    }
}

async fn clear(leftover: &Leftover, world: &Arc<World>) -> Result<Progress> {
    match leftover.clone() {
        Leftover::Session(id) => discard(&id, world).await?,
        Leftover::CheckOutput(worktree) => {
            return Ok(world
                .git
                .set_aside_untracked(&worktree)
                .await?
                .map_or(Progress::Cleared, Progress::SetAside));
        }
        Leftover::Workspace { repo, worktree, branch, start_point } => {
            let (shared, worktree, at) =
                (Arc::clone(world), Worktree { path: worktree, branch }, repo.clone());
            let release = async move {
                shared.git.release_unused(&repo, &worktree, &start_point, &shared.store_id).await
            };
            world.write_repo(&at, release).await?;
        }
    }
    Ok(Progress::Cleared)
}

async fn discard(id: &SessionId, world: &World) -> Result<()> {
    session::discard(world, id).await.map_err(|error| ProviderError::unavailable(error.message))
}

async fn prepare(record: &Record, world: &Arc<World>) -> Result<Preparation> {
    let task = &record.task;
    let reading = async {
        let issue = issues::require(world, &task.key).await?;
        let background = issues::background(world, &issue).await?;
        Ok((issue, background))
    };
    let issue = match reading.await {
        Err(ProviderError::Unavailable { message, .. }) => {
            tracing::warn!(task = %task.key, message, "going ahead on the stored issue");
            None
        }
        issue => Some(issue?),
    };

    let settings = world.settings();
    let options = settings.repo_options(&task.repo_path);
    let base = match task.base.clone().or_else(|| options.default_branch.clone()) {
        Some(base) => base,
        None => world.git.discover(&task.repo_path).await?.default_branch,
    };
    let start_point = world.forge.start_point(&task.repo_path, &base).await?;
    let request = WorktreeRequest {
        repo: task.repo_path.clone(),
        root: options.worktree_root.clone().unwrap_or_else(|| default_worktree_root(&task.repo_path)),
        key: task.key.clone(),
        branch: record.notes.branch_name.clone().unwrap_or_else(|| branch_name(&task.key, &task.title)),
        start_point: start_point.clone(),
        store_id: world.store_id.clone(),
        known: record.workspace().map(|(worktree, _)| worktree),
    };
    let git = world.git.clone();
    let worktree =
        world.write_repo(&task.repo_path, async move { git.ensure_worktree(&request).await }).await?;

    // From the operator's checkout, so that an agent cannot choose its own checks.
    let checks = match &options.checks {
        Checks::Configured(checks) => checks.clone(),
        Checks::FromManifest { timeout_ms } => {
            (implied_checks(&*world.host, &task.repo_path).await?.into_iter())
                .map(|check| Check { name: check.name, command: check.command, timeout_ms: *timeout_ms })
                .collect()
        }
    };
    let pr = match task.open_pr() {
        Some(pr) => world.forge.refresh(&task.repo_path, &[pr.number]).await?.pop(),
        None => None,
    };
    Ok(Preparation { issue, pr, worktree, base, start_point, checks })
}

fn default_worktree_root(repo: &Path) -> PathBuf {
    let mut root = repo.as_os_str().to_owned();
    root.push("-worktrees");
    root.into()
}

/// Hooks can take minutes and touch only this worktree, so this does not queue at the repository's actor.
async fn commit(record: &Record, world: &World) -> Result<Progress> {
    let (worktree, start_point) = record.workspace().ok_or_else(|| no_worktree(&record.task))?;
    let marker = commit_marker(&record.task.key);
    discard(&marker, world).await?;
    let git = world.git.marked(world.runners.dir_of(&marker));
    let committed = git.commit_leftovers(&worktree, &start_point, &draft::commit_message(record)).await?;
    Ok(Progress::Committed { committed, subtasks: read_checklist(&record.task, world).await })
}

async fn outward(id: &OperationId, record: &Record, world: &World) -> Result<Progress> {
    let task = &record.task;
    let intent =
        record.notes.intent(id).ok_or_else(|| ProviderError::NotFound(format!("No intent {id}.")))?;
    let pr = match intent.action {
        Action::MoveIssue(state) => {
            issues::follow_task(world, &task.key, state).await?;
            if !state.is_open() {
                // From here on its dependants go by the tracker, and not by this task.
                Source::Tracker.nudge(world).await;
            }
            return Ok(Progress::IssueMoved);
        }
        Action::FileSplit { ref items, dispatch } => {
            let filed = file_sub_issues(id, items, task, world).await?;
            if dispatch {
                for (link, item) in filed.iter().zip(items) {
                    dispatch_sub_issue(id, &link.key, item, task, world).await?;
                }
            }
            return Ok(Progress::SplitFiled(filed));
        }
        Action::MarkReady(number) => world.forge.mark_ready(&task.repo_path, number).await?,
        Action::Land(number) => {
            let (forge, repo) = (Arc::clone(&world.forge), task.repo_path.clone());
            world.write_repo(&task.repo_path, async move { forge.land(&repo, number).await }).await?
        }
    };
    Ok(Progress::PullRequest(Box::new(pr)))
}

async fn file_sub_issues(
    id: &OperationId,
    items: &[SplitItem],
    parent: &Task,
    world: &World,
) -> Result<Vec<IssueLink>> {
    let mut filed: Vec<IssueLink> = Vec::new();
    for (place, item) in items.iter().enumerate() {
        let blockers = filed.iter().zip(1..).filter(|(_, number)| item.blocked_by.contains(number));
        // The first items take over what the parent waits for, and the others wait for them.
        let inherited = parent.blockers.iter().filter(|blocker| blocker.open && item.blocked_by.is_empty());
        let issue = NewIssue::builder()
            .title(&item.title)
            .description(&item.description)
            .parent(parent.key.clone())
            .blocked_by(
                blockers
                    .map(|(link, _)| link.key.clone())
                    .chain(inherited.map(|it| it.key.clone()))
                    .collect(),
            )
            .build();
        let key = world.tracker.create_issue(&OperationId::new(format!("{id}.{place}")), &issue).await?;
        filed.push(IssueLink::new(key, &item.title, IssueState::Unstarted));
    }
    Ok(filed)
}

async fn dispatch_sub_issue(
    id: &OperationId,
    key: &IssueKey,
    item: &SplitItem,
    parent: &Task,
    world: &World,
) -> Result<()> {
    let order = Order::Dispatch {
        issue: Box::new(issues::require(world, key).await?),
        repo: Some(RepoChoice {
            name: parent.repo.clone(),
            path: parent.repo_path.clone(),
            pinned: parent.repo_pinned,
        }),
        options: DispatchOptions::builder()
            .maybe_model(parent.model.clone())
            .maybe_instructions(parent.instructions.clone())
            .build(),
    };
    let is_forced = item.blocked_by.is_empty() && parent.open_blockers(BlockerKind::Merge).next().is_some();
    for (order, step) in [order].into_iter().chain(is_forced.then_some(Order::Force)).zip(0..) {
        match world.order(key, &OperationId::new(format!("{id}.{step}")), order).await {
            // The operator got there first, by dispatching it or closing it.
            Err(error) if error.code == ErrorCode::WrongState => {}
            ordered => ordered.map_err(|error| ProviderError::unavailable(error.message))?,
        }
    }
    Ok(())
}

/// The checklist is for display, so one that cannot be read leaves the last in place.
async fn read_checklist(task: &Task, world: &World) -> Option<Vec<Subtask>> {
    let content = world.host.read(&task.worktree.as_ref()?.join(CHECKLIST_FILE), MAX_CHECKLIST_BYTES).await;
    let content =
        content.inspect_err(|error| tracing::debug!(task = %task.key, %error, "no checklist")).ok()??;
    Some(checklist::parse(&String::from_utf8_lossy(&content)))
}

/// In doubt a terminal counts as there, since its end lets an agent into the worktree.
async fn is_alive(client: ProcessId, world: &World) -> bool {
    let identity = world.host.identify(client.pid).await;
    identity
        .inspect_err(|error| tracing::warn!(%error, "cannot look for a terminal"))
        .map_or(true, |now| now == Some(client))
}

fn no_worktree(task: &Task) -> ProviderError {
    ProviderError::NotFound(format!("{} has no worktree.", task.key))
}
