//! Of several pull requests that overlap, only the next to land is rebased. Its landing would put
//! the others in conflict again.

use coli_protocol::{BlockerKind, Mergeability, PullRequestState, ReviewDecision, Status, Task};

use super::Record;
use crate::settings::Settings;
use crate::world::mail::task::{News, RebaseTurn};

/// Whether the task has a conflict that it is to rebase by itself, when its turn comes.
pub fn is_in_line(task: &Task, settings: &Settings) -> bool {
    task.status == Status::PrOpen
        && task.auto_rebase.unwrap_or(settings.auto_rebase)
        && task
            .open_pr()
            .is_some_and(|pr| pr.mergeability == Mergeability::Conflicting && pr.opened_by.is_none())
}

/// What a task that is in line has yet to hear, given every task with an open pull request.
pub fn news(record: &Record, open: &[Record]) -> Option<News> {
    let overlaps = |other: &&Record| {
        (&other.task.repo_path, &other.task.base) == (&record.task.repo_path, &record.task.base)
            && other.state.files.iter().any(|file| record.state.files.contains(file))
    };
    let next = open.iter().filter(overlaps).min_by_key(|other| landing_order(&other.task));
    let turn = match next.filter(|next| next.task.key != record.task.key) {
        Some(next) => RebaseTurn::After(next.task.key.clone()),
        None => RebaseTurn::Now,
    };
    (record.state.upkeep()?.rebase_turn.as_ref() != Some(&turn)).then_some(News::RebaseTurn(turn))
}

/// What nothing holds back lands first, then what is promoted, what is approved, and the oldest.
fn landing_order(task: &Task) -> impl Ord {
    let is_held_back =
        task.status != Status::PrOpen || task.open_blockers(BlockerKind::Merge).next().is_some();
    let progress = task.open_pr().map(|pr| {
        (pr.state != PullRequestState::Ready, pr.review != Some(ReviewDecision::Approved), pr.number)
    });
    (is_held_back, progress)
}
