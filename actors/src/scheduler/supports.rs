//! Which drafts each task is to be built on.

use coli_protocol::{BlockerKind, IssueKey, State, Status, Support, Task};

/// What the task has yet to hear. `contending` has every task with an open pull request.
pub fn news(task: &Task, state: &State, contending: &[&Task]) -> Option<Vec<Support>> {
    if task.status.is_finished() || !task.stacks && task.supports.is_empty() {
        return None;
    }
    let mut supports = present(task, state).unwrap_or_else(|| task.supports.clone());
    let is_blocked = task.stacks && task.status == Status::Blocked;
    let mut added = Vec::new();
    if is_blocked {
        for blocker in task.open_blockers(BlockerKind::Start) {
            let other = state.task(&blocker.key)?;
            let support = settled_draft(other, state)?;
            // Its draft lets the work start, though it is no part of this repository.
            added.extend((other.repo_path == task.repo_path).then_some(support));
        }
    }
    if task.stacks && task.branch.is_none() && (is_blocked || task.status == Status::Queued) {
        added.extend(
            contending.iter().filter(|other| had_its_scope(other, task)).filter_map(|it| checked_draft(it)),
        );
    }
    for support in added {
        if supports.iter().all(|known| known.key != support.key) {
            supports.push(support);
        }
    }
    (is_blocked || supports != task.supports).then_some(supports)
}

/// Its supports as they are now. `None` while one of them is on the move, so that a stack is rebased from the bottom
/// up, and each task in it once.
fn present(task: &Task, state: &State) -> Option<Vec<Support>> {
    let mut supports = Vec::new();
    for support in task.supports.iter().filter(|support| is_awaited(&support.key, task, state)) {
        supports.push(match state.task(&support.key) {
            Some(other) if is_at_rest(other) && !is_behind(other, state) => {
                checked_draft(other).unwrap_or_else(|| support.clone())
            }
            Some(other) if other.open_pr().is_some() && !other.status.is_finished() => return None,
            _ => support.clone(),
        });
    }
    Some(supports)
}

/// A blocker counts until it is closed, even if its draft is discarded. Any other support goes with its draft.
fn is_awaited(key: &IssueKey, task: &Task, state: &State) -> bool {
    let other = state.task(key);
    match task.blockers.iter().find(|blocker| blocker.key == *key) {
        _ if other.is_some_and(|other| other.status == Status::Done) => false,
        Some(blocker) => blocker.open,
        None => other.is_some_and(|other| other.open_pr().is_some() && !other.status.is_finished()),
    }
}

fn is_at_rest(task: &Task) -> bool {
    task.status == Status::PrOpen && task.maintenance.is_none()
}

/// Whether it is about to be restacked itself.
fn is_behind(task: &Task, state: &State) -> bool {
    task.supports.iter().any(|support| {
        let now = state.task(&support.key).filter(|other| is_at_rest(other)).and_then(checked_draft);
        !is_awaited(&support.key, task, state) || now.is_some_and(|now| now != *support)
    })
}

fn settled_draft(task: &Task, state: &State) -> Option<Support> {
    if is_at_rest(task) && !is_behind(task, state) { checked_draft(task) } else { None }
}

fn checked_draft(task: &Task) -> Option<Support> {
    let pr = task.open_pr().filter(|pr| task.checked_commit.as_ref() == Some(&pr.head))?;
    let has_red_base = task.evidence.iter().flat_map(|evidence| &evidence.base).any(|base| base.is_to_blame);
    let holds = has_red_base || task.checks.iter().all(|check| check.passed);
    (holds && !task.status.is_finished()).then(|| Support::new(task.key.clone(), &pr.head))
}

/// Whether `other` is of the same plan, and has had a turn with the task's scope.
fn had_its_scope(other: &Task, task: &Task) -> bool {
    other.stacks
        && (&other.project, &other.repo_path) == (&task.project, &task.repo_path)
        && other.scope.overlap(&task.scope).is_some()
        && !other.lands_after().contains(&&task.key)
}
