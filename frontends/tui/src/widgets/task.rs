//! A task in a few words, the same in every view.

use coli_client::wording;
use coli_protocol::{
    Activity, ActivityKind, Change, CiState, Hold, IssueKey, Mergeability, PullRequestState, ReviewDecision,
    State, Status, Task, TaskChange, Timestamp, Update,
};
use ratatui::text::Span;

use crate::filter::Filter;
use crate::text::{self, Row, span};
use crate::theme;

/// Whether a list of tasks has to be sorted or filtered again. Most deltas are only activity.
pub fn reorders(update: &Update) -> bool {
    match update {
        Update::Snapshot(_) => true,
        Update::Delta(delta) => {
            matches!(&delta.change, Change::Task { change, .. } if !matches!(change, TaskChange::Activity(_)))
        }
    }
}

/// The task that has been created, or whose status has changed.
pub fn with_new_status(update: &Update) -> Option<&IssueKey> {
    let Update::Delta(delta) = update else { return None };
    match &delta.change {
        Change::Task { key, change: TaskChange::Created { .. } | TaskChange::Status { .. } } => Some(key),
        _ => None,
    }
}

pub fn is_kept(task: &Task, filter: &Filter) -> bool {
    filter.is_empty() || filter.keeps_keyed(&task.key, &[&task.title, &task.repo, &task.status.to_string()])
}

pub fn status(task: &Task) -> Span<'static> {
    match (task.maintenance, task.hold) {
        (Some(maintenance), _) if task.question.is_none() => span(theme::BUSY, format!("* {maintenance}")),
        (_, Some(Hold::Attached)) => span(theme::ATTENTION, "attached"),
        (_, Some(_)) if task.status == Status::Working => span(theme::ATTENTION, "manual"),
        _ => span(theme::status(task.status), task.status.to_string().replace('_', " ")),
    }
}

/// The time that its agents have run. It stands still while none does, so an idle board never redraws.
pub fn time(task: &Task, now: Timestamp) -> Span<'static> {
    let worked = task
        .spend
        .iter()
        .map(|entry| entry.ended_at.unwrap_or(now).since(entry.started_at))
        .sum::<std::time::Duration>();
    let shown = wording::age(Timestamp::default(), Timestamp::default() + worked);
    span(theme::QUIET, if task.spend.is_empty() { String::new() } else { shown })
}

/// The ledger's figure, or the running count of a session that is ahead of its entry.
pub fn token_count(task: &Task, state: &State) -> u64 {
    let live = |entry: &coli_protocol::Spend| {
        state.session(&entry.session).map_or(0, |session| session.tokens.fresh())
    };
    task.spend.iter().map(|entry| entry.tokens.fresh().max(live(entry))).sum()
}

pub fn tokens(count: u64) -> Span<'static> {
    span(
        theme::QUIET,
        if count == 0 { String::new() } else { wording::tokens(count).replace(" tokens", " tok") },
    )
}

pub fn progress(task: &Task) -> Span<'static> {
    let (done, all) = (task.subtasks.iter().filter(|item| item.done).count(), task.subtasks.len());
    let closed = task.sub_issues.iter().filter(|sub| !sub.state.is_open()).count();
    match task.status {
        Status::Tracking => span(theme::PLAIN, format!("{closed}/{}", task.sub_issues.len())),
        _ if all > 0 && task.status.is_in_flight() => span(theme::PLAIN, format!("{done}/{all}")),
        _ => Span::default(),
    }
}

/// `#12 draft · CI red · approved`
pub fn pull_request(task: &Task) -> Row {
    let Some(pr) = &task.pr else { return Row::default() };
    let state = if pr.state == PullRequestState::Ready { theme::GOOD } else { theme::PLAIN };
    let ci = match pr.ci.state {
        CiState::Passing => span(theme::GOOD, "CI ok"),
        CiState::Failing => span(theme::BAD, "CI red"),
        CiState::Pending => span(theme::BUSY, "CI running"),
        _ => Span::default(),
    };
    let review = match pr.review {
        Some(ReviewDecision::Approved) => span(theme::GOOD, "approved"),
        Some(ReviewDecision::ChangesRequested) => span(theme::ATTENTION, "changes asked"),
        _ => Span::default(),
    };
    let conflict =
        span(theme::BAD, if pr.mergeability == Mergeability::Conflicting { "conflict" } else { "" });
    let news = [conflict, ci, review].into_iter().filter(|_| pr.state.is_open());
    text::join([span(state, format!("#{} {}", pr.number, pr.state))].into_iter().chain(news), " · ")
}

/// The one thing most worth knowing about it now.
pub fn headline(task: &Task, state: &State) -> Row {
    let keys = |keys: Vec<&IssueKey>| keys.iter().map(|key| key.as_str()).collect::<Vec<_>>().join(", ");
    let blockers =
        keys(task.blockers.iter().filter(|blocker| blocker.open).map(|blocker| &blocker.key).collect());
    match (task.question.iter().flat_map(|set| &set.questions).next(), &task.error, &task.delay) {
        (Some(question), ..) => text::row(theme::ATTENTION, format!("? {}", question.text)),
        (_, Some(error), _) => text::row(theme::BAD, format!("! {error}")),
        _ if task.status == Status::Blocked => text::row(theme::PLAIN, format!("blocked by {blockers}")),
        (.., Some(delay)) => text::row(theme::ATTENTION, format!("retrying: {}", delay.reason)),
        _ if let Some(clash) = task.clashes.first() => {
            text::row(theme::ATTENTION, format!("≠ {} {}", clash.with, clash.files.join(", ")))
        }
        _ if task.status == Status::PrOpen && task.session.is_none() => pull_request(task),
        _ if !task.proposed_split.is_empty() => text::row(
            theme::ATTENTION,
            format!("proposes {}", wording::count(task.proposed_split.len(), "sub-issue")),
        ),
        _ if task.status == Status::Tracking && task.session.is_none() => {
            let open = task.sub_issues.iter().filter(|sub| sub.state.is_open()).map(|sub| &sub.key);
            text::row(theme::QUIET, format!("tracks {}", keys(open.collect())))
        }
        _ => recent_activity(task, state)
            .last()
            .map(|line| text::row(theme::QUIET, &line.text))
            .unwrap_or_default(),
    }
}

/// The engine's last notes and the agent's last lines, oldest first.
pub fn recent_activity<'a>(task: &'a Task, state: &'a State) -> Vec<&'a Activity> {
    let session = task.session.as_ref().and_then(|id| state.session(id));
    let mut lines: Vec<_> =
        task.activity.iter().chain(session.into_iter().flat_map(|it| &it.activity)).collect();
    lines.sort_by_key(|line| line.at);
    lines
}

/// A line of the log with its time, wrapped to `width`.
pub fn activity(line: &Activity, time: String, width: u16) -> Vec<Row> {
    let (mark, style) = match line.kind {
        ActivityKind::Said => (" > ", theme::PLAIN),
        ActivityKind::Tool => (" $ ", theme::QUIET),
        ActivityKind::Warning => (" ! ", theme::BAD),
        _ => (" · ", theme::PLAIN),
    };
    text::hang(vec![span(theme::QUIET, time), span(style, mark)].into(), style, &line.text, width)
}
