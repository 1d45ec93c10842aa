//! Carries out a task's duties. Nothing here decides: each reports what happened to the rules.

mod cutting;
mod examining;
mod footing;
mod leftovers;
mod outward;
mod prepare;
mod publish;
mod survey;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Subtask, Task};
use coli_providers::forge::Pushed;
use coli_providers::git::{CHECKLIST_FILE, Git, TaskReplica};
use coli_providers::{ProviderError, Result};
use serde_json::{Value, json};
use tokio::time::sleep;

pub use self::outward::refresh_pull_request;
use super::duty::Duty;
use super::progress::Progress;
use super::state::commit_marker;
use super::{Record, checklist};
use crate::session::{self, Terminal};
use crate::support::text::list;
use crate::world::World;
use crate::world::mail::pollers::Source;
use crate::world::site::Site;

const CHECKLIST_INTERVAL: Duration = Duration::from_secs(2);
const MAX_CHECKLIST_BYTES: u64 = 256 << 10;
/// Most turns are their session's last, and its end takes the checkpoint.
const LAST_TURN_GRACE: Duration = Duration::from_secs(1);

pub async fn perform(duty: &Duty, record: &Record, world: &Arc<World>) -> Result<Progress> {
    let task = &record.task;
    let workplace = record.task.workplace.as_ref();
    let site = || world.provision(workplace);
    match duty {
        Duty::Clear(leftover) => leftovers::clear(leftover, record, world).await,
        Duty::Prepare => {
            let site = site().await?;
            match waiting::for_room(task, &site, world).await? {
                Some(wait) => Ok(Progress::MustWait(wait)),
                None => prepare::prepare(record, &site, world).await,
            }
        }
        Duty::MakeScratchDir => world.empty_dir().await.map(Progress::ScratchDir),
        Duty::Watch(cause) => waiting::until_over(*cause, task, world).await.map(|()| Progress::Done),
        Duty::Claim => waiting::claim(task, world).await.map(Progress::Claimed),
        Duty::Seed => examining::seed(record, world).await,
        Duty::PrepareBase(commit) => {
            record.examiner(world).prepare_base(commit).await.map(|()| Progress::Done)
        }
        Duty::Examine(session) => examining::examine(session, record, world).await,
        Duty::Scout(session) => record.examiner(world).stage(session).await.map(|()| Progress::Done),
        Duty::Checkpoint(_) => {
            sleep(LAST_TURN_GRACE).await;
            let (worktree, _) = record.workspace().ok_or_else(|| no_worktree(task))?;
            let replica = world.replica(&world.connect(workplace).await?, &task.key, &task.repo_path).await?;
            replica.checkpoint(&worktree, "after a turn").await?;
            Source::Radar.nudge(world).await;
            Ok(Progress::Done)
        }
        Duty::Sync => Ok(Progress::Synced(Box::new(prepare::sync(record, &site().await?, world).await?))),
        Duty::Combine => prepare::combine(record, &site().await?, world).await.map(Progress::Combined),
        Duty::Bundle => {
            let (worktree, start_point) = record.workspace().ok_or_else(|| no_worktree(task))?;
            let replica = world.replica(&site().await?, &task.key, &task.repo_path).await?;
            let start = replica.commit_of(&start_point).await?;
            Ok(Progress::Bundled(replica.git().work_so_far(&worktree.path, &start).await?))
        }
        Duty::Commit => publish::commit(record, &site().await?, world).await,
        Duty::Push { head } => publish::push(head, record, world).await,
        Duty::Publish { head } => publish::open_draft(head, record, world).await,
        Duty::LeaveHost => leave_host(task, world).await.map(|()| Progress::Done),
        Duty::Outward(id) => outward::carry_out(id, record, world).await,
        Duty::WatchChecklist => loop {
            sleep(CHECKLIST_INTERVAL).await;
            if let Some(items) =
                read_checklist(&record.task, world).await.filter(|it| *it != record.task.subtasks)
            {
                break Ok(Progress::Checklist(items));
            }
        },
        Duty::WatchTerminal(client) | Duty::WatchVisitor(client) => {
            Terminal::gone(*client).await;
            Ok(Progress::Done)
        }
    }
}

/// git for the task's own worktree, once any that an earlier attempt left there has been ended. Hooks
/// can take minutes, so this does not queue at the repository's actor.
async fn worktree_git(task: &Task, site: &Site, world: &World) -> Result<Git> {
    let marker = commit_marker(&task.key);
    session::end_at(site, world, &marker).await?;
    Ok(site.git.marked(site.dir_of(&marker)))
}

/// The task's replica, with that git. Its hooks stay off until the setup that they may need has run, and then get
/// the worktree's own environment.
async fn replica_to_change(record: &Record, site: &Site, world: &World) -> Result<TaskReplica> {
    let Record { task, state } = record;
    let replica = world.replica(site, &task.key, &task.repo_path).await?;
    let git = worktree_git(task, site, world).await?;
    let git = match &task.worktree {
        Some(dir) if !state.is_setup_due() && replica.owns(dir).await? => {
            git.inheriting(record.checkout(dir).outfit(site).await?.environment)
        }
        _ => git.without_hooks(),
    };
    Ok(replica.with_git(git))
}

async fn leave_host(task: &Task, world: &World) -> Result<()> {
    let Some(workplace) = &task.workplace else { return Ok(()) };
    world.handle_of(workplace)?.rest().await
}

/// The checklist is for display, so one that cannot be read leaves the last in place.
async fn read_checklist(task: &Task, world: &World) -> Option<Vec<Subtask>> {
    let site = world.connect(task.workplace.as_ref()).await.ok()?;
    let content = site.host.read(&task.worktree.as_ref()?.join(CHECKLIST_FILE), MAX_CHECKLIST_BYTES).await;
    let content =
        content.inspect_err(|error| tracing::debug!(task = %task.key, %error, "no checklist")).ok()??;
    Some(checklist::parse(&String::from_utf8_lossy(&content)))
}

/// Writes to a tracker or a forge, with that in the audit log.
async fn audited(
    action: &str,
    mut details: Value,
    task: &Task,
    world: &World,
    write: impl Future<Output = Result<Progress>>,
) -> Result<Progress> {
    details["key"] = task.key.as_str().into();
    let result = |progress: &Progress| match progress {
        Progress::PullRequest(pr) | Progress::Published { pr, .. } => {
            json!({"number": pr.number, "state": pr.state, "url": pr.url})
        }
        Progress::Pushed(Pushed::BranchMoved) => json!("Nothing was pushed: the branch has moved."),
        Progress::SplitFiled(filed) => json!(list(filed.iter().map(|link| &link.key))),
        _ => Value::Null,
    };
    world.audit().effect(action, details, write, result).await
}

fn no_worktree(task: &Task) -> ProviderError {
    ProviderError::NotFound(format!("{} has no worktree.", task.key))
}
