//! Whether a worktree may go, as far as the store can tell.

use std::path::Path;
use std::time::Duration;

use coli_protocol::{IssueKey, Task, Timestamp, WorktreeStanding};
use coli_providers::git::{Condition, Listed};

const HALF_REMOVED: &str = "Its removal was not finished.";

/// What the store has for the key that a worktree is marked with.
#[derive(Clone, Copy)]
pub enum Known<'a> {
    Task(&'a Task),
    Removed,
    /// The store may be older than the worktree, as after a restore.
    Nothing,
}

/// Gives the reason too. One that may go has still to be searched for unsaved work.
pub fn standing(
    worktree: &Listed,
    repo: &Path,
    known: Known<'_>,
    keep: Duration,
    now: Timestamp,
) -> (WorktreeStanding, String) {
    if let Some(reason) = &worktree.lock {
        let reason = if reason.is_empty() { String::new() } else { format!(": {reason}") };
        return (WorktreeStanding::Locked, format!("It is locked{reason}."));
    }
    let Some(key) = &worktree.key else {
        return (WorktreeStanding::Foreign, "It was not made from this store.".to_owned());
    };
    let is_here = |task: &Task| task.repo_path == repo && task.workplace.is_none();
    match (standing_by_task(key, known, is_here, keep, now), &worktree.condition) {
        (found @ (WorktreeStanding::Live | WorktreeStanding::Unknown, _), _) => found,
        ((WorktreeStanding::Orphan, _), Condition::HalfRemoved) => {
            (WorktreeStanding::Orphan, HALF_REMOVED.to_owned())
        }
        (_, Condition::HalfRemoved) => (WorktreeStanding::Finished, HALF_REMOVED.to_owned()),
        (_, Condition::Unreadable(reason)) => (WorktreeStanding::Unknown, reason.clone()),
        (found, Condition::Whole | Condition::Absent) => found,
    }
}

/// `is_here` says whether a task's work belongs in the place that is being judged.
pub fn standing_by_task(
    key: &IssueKey,
    known: Known<'_>,
    is_here: impl Fn(&Task) -> bool,
    keep: Duration,
    now: Timestamp,
) -> (WorktreeStanding, String) {
    let task = match known {
        Known::Task(task) => task,
        Known::Removed => return (WorktreeStanding::Orphan, format!("The task {key} is gone.")),
        Known::Nothing => {
            return (WorktreeStanding::Unknown, format!("The store has never had a task {key}."));
        }
    };
    let is_busy = task.slot.is_some() || task.session.is_some() || task.hold.is_some();
    let is_its_own = is_here(task) && task.worktree.is_some();
    let status = task.status.phrase();
    let finished = match now.since(task.status_since).as_secs() / (24 * 60 * 60) {
        0 => format!("{key} has been {status} for less than a day."),
        1 => format!("{key} has been {status} for a day."),
        days => format!("{key} has been {status} for {days} days."),
    };
    let is_live = is_busy || !task.status.is_finished() && is_here(task);
    if is_live {
        (WorktreeStanding::Live, format!("{key} is {status}."))
    } else if !is_its_own {
        (WorktreeStanding::Orphan, format!("{key} has let go of it."))
    } else if now.since(task.status_since) < keep {
        (WorktreeStanding::Recent, finished)
    } else {
        (WorktreeStanding::Finished, finished)
    }
}
