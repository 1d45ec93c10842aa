//! How a task's pull request stands, and what about it waits for the operator.

use coli_protocol::{
    AlertKind, CiCause, CiState, DraftReply, Mergeability, PullRequest, ReviewDecision, Task,
};

use super::details;
use crate::terminal::{Text, fields, style};

/// Empty while nothing has reported.
pub fn ci(pr: &PullRequest) -> Text {
    let style = match pr.ci.state {
        CiState::None => return Text::default(),
        CiState::Passing => style::GOOD,
        CiState::Failing => style::BAD,
        _ => style::BUSY,
    };
    Text::styled(style, pr.ci.state)
}

pub fn review(pr: &PullRequest) -> Text {
    let style = match pr.review {
        Some(ReviewDecision::Approved) => style::GOOD,
        Some(ReviewDecision::ChangesRequested) => style::ATTENTION,
        _ => style::PLAIN,
    };
    pr.review.map(|decision| Text::styled(style, decision.to_string().replace('_', " "))).into()
}

fn jobs(pr: &PullRequest) -> Text {
    Text::lines(pr.ci.failures.iter().map(|job| {
        let cause = match job.cause {
            CiCause::NotStarted => "did not start",
            CiCause::Cancelled => "was cancelled",
            CiCause::RedOnBase => "fails on the base too",
            _ => "failed",
        };
        let url = job.url.as_ref().map(|url| Text::styled(style::QUIET, format!(" ({url})")));
        Text::from(format!("{} {cause}", job.name)).then(url).on_one_line()
    }))
}

/// What the forge says of an open pull request, as named values.
pub fn facts(task: &Task) -> [(&'static str, Text); 3] {
    let of = |view: fn(&PullRequest) -> Text| Text::from(task.open_pr().map(view));
    [
        (
            "CI",
            of(|pr| match pr.ci.state {
                CiState::None if pr.url.is_some() => Text::styled(style::QUIET, "nothing has reported"),
                _ => Text::lines([ci(pr), jobs(pr)]),
            }),
        ),
        ("review", of(review)),
        (
            "merge",
            of(|pr| match pr.mergeability {
                Mergeability::Mergeable => Text::styled(style::GOOD, "no conflicts"),
                Mergeability::Conflicting => Text::styled(style::BAD, format!("conflicts with {}", pr.base)),
                _ => pr.url.as_ref().map(|_| Text::styled(style::QUIET, "not known yet")).into(),
            }),
        ),
    ]
}

pub fn in_full(task: &Task) -> Text {
    let Some(pr) = &task.pr else { return Text::default() };
    let notes = [
        Some(pr.state.to_string()),
        task.pr_pinned.then(|| "pinned".to_owned()),
        pr.opened_by.as_ref().map(|author| format!("opened by {author}")),
    ];
    let title =
        Text::from(pr.title.as_str()).quiet(format!(" ({})", super::comma_list(notes.iter().flatten())));
    Text::paragraphs([
        Text::lines([title, pr.url.clone().into(), details(facts(task))]),
        pr.body.trim().into(),
    ])
}

/// Where a follower leaves off.
pub fn summary(task: &Task) -> Text {
    let [ci, review, merge] = facts(task);
    let url = task.pr.as_ref().and_then(|pr| pr.url.clone());
    details([("change", url.into()), ci, review, merge, ("needs you", alerts(task))])
}

pub fn alerts(task: &Task) -> Text {
    Text::lines(warnings(task, |_| true))
}

/// For under a table of tasks, whose rows already count the replies.
pub fn alerts_by_key(tasks: &[Task]) -> Text {
    fields(tasks.iter().flat_map(|task| {
        warnings(task, |kind| kind != AlertKind::Replies)
            .map(|words| (Text::styled(style::STRONG, &task.key), words))
    }))
}

fn warnings(task: &Task, is_wanted: fn(AlertKind) -> bool) -> impl Iterator<Item = Text> {
    let alerts =
        task.alerts.iter().filter(move |alert| is_wanted(alert.kind)).map(|alert| alert.text.clone());
    alerts
        .chain(task.clashes.iter().map(ToString::to_string))
        .map(|words| Text::styled(style::ATTENTION, words))
}

/// By the numbers that `--drop` takes.
pub fn replies(replies: &[DraftReply], dropped: &[u32]) -> Text {
    fields(replies.iter().zip(1..).map(|(reply, number)| {
        let about = Text::styled(style::QUIET, &reply.about).on_one_line();
        let words = if dropped.contains(&number) {
            about.with(style::ATTENTION, " (dropped)")
        } else {
            Text::lines([about, reply.text.trim().into()])
        };
        (Text::styled(style::COMMAND, number), words)
    }))
}
