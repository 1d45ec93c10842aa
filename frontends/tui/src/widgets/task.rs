//! A task in a few words, the same in every view.

use coli_client::present::layout::{comma_list, dotted, spaced};
use coli_client::present::{Text, Tone, landing, pull_request, task, units};
use coli_protocol::{
    Activity, Change, CiState, Hold, IssueKey, Mergeability, ReviewDecision, State, Status, Task, TaskChange,
    Timestamp, Update,
};

use crate::filter::Filter;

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

pub fn status(task: &Task) -> Text {
    match (task.maintenance, task::hold(task)) {
        (Some(maintenance), _) if task.question.is_none() => Tone::Busy.of(format!("* {maintenance}")),
        _ if let (Some(_), Some(stage)) = (task.queued_landing(), landing::stage(task)) => {
            Tone::Busy.of(format!("* {stage}"))
        }
        (_, Some(hold)) if task.hold == Some(Hold::Attached) || task.status == Status::Working => {
            Tone::Attention.of(hold)
        }
        _ => task::tone(task.status).of(spaced(task.status)),
    }
}

/// The time that its agents have run. It stands still while none does, so an idle board never redraws.
pub fn time(task: &Task, now: Timestamp) -> Text {
    let worked = task
        .spend
        .iter()
        .map(|entry| entry.ended_at.unwrap_or(now).since(entry.started_at))
        .sum::<std::time::Duration>();
    let shown = units::age(Timestamp::default(), Timestamp::default() + worked);
    if task.spend.is_empty() { Text::default() } else { Tone::Quiet.of(shown) }
}

/// The ledger's figure, or the running count of a session that is ahead of its entry.
pub fn token_count(task: &Task, state: &State) -> u64 {
    let live = |entry: &coli_protocol::Spend| {
        state.session(&entry.session).map_or(0, |session| session.tokens.fresh())
    };
    task.spend.iter().map(|entry| entry.tokens.fresh().max(live(entry))).sum()
}

pub fn tokens(count: u64) -> Text {
    if count == 0 { Text::default() } else { Tone::Quiet.of(units::tokens(count).replace(" tokens", " tok")) }
}

/// `#12 draft · CI red · approved`, short enough for a card.
pub fn pull_request(task: &Task) -> Text {
    let Some(pr) = &task.pr else { return Text::default() };
    let tone = if task.is_promoted() { Tone::Good } else { Tone::Plain };
    let mut parts = vec![tone.of(format!("#{} {}", pr.number, pr.state))];
    if pr.state.is_open() {
        parts.extend((pr.mergeability == Mergeability::Conflicting).then(|| Tone::Bad.of("conflict")));
        parts.push(match pr.ci.state {
            CiState::Passing => Tone::Good.of("CI ok"),
            CiState::Failing => Tone::Bad.of("CI red"),
            CiState::Pending => Tone::Busy.of("CI running"),
            CiState::None => Text::default(),
            state => Tone::Attention.of(format!("CI {state}")),
        });
        parts.extend((pr.review != Some(ReviewDecision::ReviewRequired)).then(|| pull_request::review(pr)));
    }
    dotted(parts)
}

/// The one thing most worth knowing about it now.
pub fn headline(task: &Task, state: &State) -> Text {
    let blockers = task.blockers.iter().filter(|blocker| blocker.open).map(|blocker| &blocker.key);
    match (task.question.iter().flat_map(|set| &set.questions).next(), &task.error, &task.delay) {
        (Some(question), ..) => Tone::Attention.of(format!("? {}", question.text)),
        (_, Some(error), _) => Tone::Bad.of(format!("! {error}")),
        _ if task.status == Status::Blocked => format!("blocked by {}", comma_list(blockers)).into(),
        (.., Some(delay)) => Tone::Attention.of(format!("retrying: {}", delay.reason)),
        _ if task.queued_landing().is_some() => landing::progress(task),
        _ if let Some(clash) = task.clashes.first() => {
            Tone::Attention.of(format!("≠ {} {}", clash.with, clash.files.join(", ")))
        }
        _ if task.status == Status::PrOpen && task.session.is_none() => pull_request(task),
        _ if !task.proposed_split.is_empty() => {
            Tone::Attention.of(format!("proposes {}", units::count(task.proposed_split.len(), "sub-issue")))
        }
        _ if task.status == Status::Tracking && task.session.is_none() => {
            let open = task.sub_issues.iter().filter(|sub| sub.state.is_open()).map(|sub| &sub.key);
            Tone::Quiet.of(format!("tracks {}", comma_list(open)))
        }
        _ => recent_activity(task, state).last().map(|line| Tone::Quiet.of(&line.text)).into(),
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
