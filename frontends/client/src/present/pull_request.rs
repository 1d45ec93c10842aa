//! How a task's pull request stands.

use coli_protocol::{CiCause, CiState, DraftReply, Mergeability, PullRequest, ReviewDecision, Task};

use super::layout::{Field, comma_list, fields, labelled, spaced};
use super::{Text, Tone};

/// Empty while nothing has reported.
pub fn ci(pr: &PullRequest) -> Text {
    match pr.ci.state {
        CiState::None => Text::default(),
        CiState::Passing => Tone::Good.of(pr.ci.state),
        CiState::Failing => Tone::Bad.of(pr.ci.state),
        CiState::Pending => Tone::Busy.of(pr.ci.state),
        _ => Tone::Attention.of(pr.ci.state),
    }
}

pub fn review(pr: &PullRequest) -> Text {
    let tone = match pr.review {
        Some(ReviewDecision::Approved) => Tone::Good,
        Some(ReviewDecision::ChangesRequested) => Tone::Attention,
        _ => Tone::Plain,
    };
    pr.review.map(|decision| tone.of(spaced(decision))).into()
}

fn jobs(pr: &PullRequest) -> Text {
    if pr.ci.state == CiState::None && pr.url.is_some() {
        return Tone::Quiet.of("nothing has reported");
    }
    let failures = pr.ci.failures.iter().map(|job| {
        let cause = match job.cause {
            CiCause::NotStarted => "did not start",
            CiCause::Cancelled => "was cancelled",
            CiCause::RedOnBase => "fails on the base too",
            _ => "failed",
        };
        job.url.iter().fold(Text::from(format!("{} {cause}", job.name)), Text::aside).on_one_line()
    });
    let others = [("not ended", &pr.ci.pending), ("skipped", &pr.ci.skipped)];
    let others = others.into_iter().filter(|(_, jobs)| !jobs.is_empty());
    let others =
        others.map(|(label, jobs)| Tone::Quiet.of(format!("{label}: {}", comma_list(jobs))).on_one_line());
    Text::lines([ci(pr)].into_iter().chain(failures).chain(others))
}

fn merge(pr: &PullRequest) -> Text {
    match pr.mergeability {
        Mergeability::Mergeable => Tone::Good.of("no conflicts"),
        Mergeability::Conflicting => Tone::Bad.of(format!("conflicts with {}", pr.base)),
        _ if pr.url.is_some() => Tone::Quiet.of("not known yet"),
        _ => Text::default(),
    }
}

/// What the forge says of an open pull request.
pub fn facts(task: &Task) -> [Field; 3] {
    let pr = task.open_pr();
    [("CI", pr.map(jobs).into()), ("review", pr.map(review).into()), ("merge", pr.map(merge).into())]
}

pub fn in_full(task: &Task) -> Text {
    let Some(pr) = &task.pr else { return Text::default() };
    let notes = [
        Some(pr.state.to_string()),
        task.promotion_void.then(|| "changed since it was promoted".to_owned()),
        task.pr_pinned.then(|| "pinned".to_owned()),
        pr.opened_by.as_ref().map(|author| format!("opened by {author}")),
    ];
    let title = Text::from(pr.title.as_str()).aside(comma_list(notes.iter().flatten()));
    let head = Text::lines([title, pr.url.as_deref().into(), fields(facts(task)).indented(2)]);
    Text::paragraphs([head, pr.body.trim().into()])
}

/// By the numbers that `--drop` takes.
pub fn replies(replies: &[DraftReply], dropped: &[u32]) -> Text {
    labelled(replies.iter().zip(1..).map(|(reply, number)| {
        let about = Tone::Quiet.of(&reply.about).on_one_line();
        let words = if dropped.contains(&number) {
            about.with(Tone::Attention, " (dropped)")
        } else {
            Text::lines([about, reply.text.trim().into()])
        };
        (Tone::Command.of(number), words)
    }))
}
