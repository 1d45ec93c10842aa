//! Carries out a task's duties. Nothing here decides: each reports what happened to the rules.

mod outward;
mod prepare;
mod publish;

use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Subtask, Task, Timestamp};
use coli_providers::git::{CHECKLIST_FILE, Git, Worktree};
use coli_providers::host::ProcessId;
use coli_providers::{ProviderError, Result};
use tokio::time::sleep;

use super::duty::Duty;
use super::input::Progress;
use super::notes::{Leftover, commit_marker};
use super::{Record, checklist};
use crate::session;
use crate::world::World;

const CHECKLIST_INTERVAL: Duration = Duration::from_secs(2);
const MAX_CHECKLIST_BYTES: u64 = 256 << 10;
const TERMINAL_INTERVAL: Duration = Duration::from_millis(500);
/// Timers stand still while a laptop sleeps, so a long wait looks at the wall clock this often.
const ALARM_INTERVAL: Duration = Duration::from_secs(30);

pub async fn perform(duty: &Duty, record: &Record, world: &Arc<World>) -> Result<Progress> {
    match duty {
        Duty::Clear(leftover) => clear(leftover, world).await,
        Duty::Prepare => Ok(Progress::Prepared(Box::new(prepare::prepare(record, world).await?))),
        Duty::Sync => Ok(Progress::Synced(Box::new(prepare::sync(record, world).await?))),
        Duty::Commit => publish::commit(record, world).await,
        Duty::Push { head } => publish::push(head, record, world).await,
        Duty::Publish { head } => publish::open_draft(head, record, world).await,
        Duty::Outward(id) => outward::carry_out(id, record, world).await,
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
        Leftover::Session(id) => session::discard(world, &id).await?,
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

/// git for the task's own worktree, once any that an earlier attempt left there has been ended. Hooks
/// can take minutes, so this does not queue at the repository's actor.
async fn worktree_git(task: &Task, world: &World) -> Result<Git> {
    let marker = commit_marker(&task.key);
    session::discard(world, &marker).await?;
    Ok(world.git.marked(world.runners.dir_of(&marker)))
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
