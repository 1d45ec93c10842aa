//! A task: how it stands, what it needs, and its parts.

use coli_protocol::{
    BlockerKind, ContextFill, Hold, MessageState, PORTS_PER_WORKTREE, Status, Task, Triage, Verification,
};

use super::layout::{Field, comma_list, entry, fields, section, spaced};
use super::{Clock, Text, Tone, integration, landing, pull_request, tracker, units};

pub const SPLIT_DISCARDED: &str = "The proposal is discarded.";

pub fn tone(status: Status) -> Tone {
    match status {
        Status::Triage | Status::Working | Status::Checks | Status::Tracking => Tone::Busy,
        Status::NeedsInput | Status::Interrupted => Tone::Attention,
        Status::PrOpen => Tone::Good,
        Status::Error => Tone::Bad,
        Status::Done | Status::Cancelled => Tone::Quiet,
        _ => Tone::Plain,
    }
}

/// How the operator has it in hand.
pub fn hold(task: &Task) -> Option<&'static str> {
    match task.hold? {
        Hold::AwaitingStart => Some("manual"),
        Hold::Attached => Some("attached"),
        _ => None,
    }
}

/// `2/5`, of its sub-issues or of its checklist.
pub fn progress(task: &Task) -> Option<String> {
    let (done, all) = match task.status {
        Status::Tracking => {
            (task.sub_issues.iter().filter(|it| !it.state.is_open()).count(), task.sub_issues.len())
        }
        status if status.is_in_flight() => {
            (task.subtasks.iter().filter(|it| it.done).count(), task.subtasks.len())
        }
        _ => return None,
    };
    (all > 0).then(|| format!("{done}/{all}"))
}

pub fn alerts(task: &Task) -> Text {
    let alerts = task.alerts.iter().map(|alert| Tone::Attention.of(&alert.text));
    Text::lines(alerts.chain(task.clashes.iter().map(|clash| Tone::Attention.of(clash))))
}

/// What is wrong, and what it waits for, other than an answer.
pub fn needs(task: &Task, clock: Clock<'_>) -> [Field; 5] {
    let retry =
        task.delay.as_ref().map(|delay| format!("at {}: {}", clock.time_of_day(delay.until), delay.reason));
    let blockers = task.blockers.iter().map(|blocker| {
        Text::from(format!("{} {}", blocker.key, blocker.title)).aside(match (blocker.open, blocker.kind) {
            (false, _) => "cleared",
            (true, BlockerKind::Merge) => "has to land first",
            (true, _) => "holds up the start",
        })
    });
    [
        ("error", task.error.as_ref().map(|error| Tone::Bad.of(error)).into()),
        ("needs you", alerts(task)),
        ("landing", landing::progress(task)),
        ("retry", retry.map(|words| Tone::Attention.of(words)).into()),
        ("blockers", Text::lines(blockers)),
    ]
}

pub fn facts(task: &Task) -> [Field; 15] {
    let switch = |setting: Option<bool>| Text::from(setting.map(|is_on| if is_on { "on" } else { "off" }));
    let ports = task.port.map(|port| format!("{port} to {}", port.saturating_add(PORTS_PER_WORKTREE - 1)));
    [
        ("url", task.url.as_deref().into()),
        ("parent", task.parent.as_ref().map(ToString::to_string).into()),
        ("reverts", task.reverts.as_ref().map(ToString::to_string).into()),
        ("sub-issues", tracker::links(&task.sub_issues)),
        ("repository", Text::from(task.repo.as_str()).aside(task.repo_path.display())),
        ("package", task.package.as_deref().into()),
        ("branch", branch(task)),
        ("worktree", worktree(task)),
        ("scope", task.scope.to_string().into()),
        ("ports", ports.into()),
        ("model", task.model.as_deref().into()),
        ("conversation", conversation(task)),
        ("instructions", task.instructions.as_deref().into()),
        ("auto-rebase", switch(task.auto_rebase)),
        ("auto-dispatch", switch(task.auto_dispatch_subs)),
    ]
}

pub fn branch(task: &Task) -> Text {
    let Some(branch) = task.branch.as_deref() else { return Text::default() };
    let base = task.base.as_ref().map(|base| Tone::Quiet.of(format!(" (from {base})")));
    let supports = comma_list(task.supports.iter().map(|support| &support.key));
    Text::from(branch).then(base).then((!supports.is_empty()).then(|| format!(", stacked on {supports}")))
}

pub fn worktree(task: &Task) -> Text {
    task.whereabouts().or(task.host().map(|host| format!("none yet, on {host}"))).into()
}

/// `62% full, of 400.0k tokens`
pub fn context(fill: ContextFill) -> String {
    format!("{}% full, of {}", fill.percent(), units::tokens(fill.size))
}

fn conversation(task: &Task) -> Text {
    let Some(conversation) = &task.conversation else { return Text::default() };
    let fill = task.context.map(|fill| format!(", {}", context(fill)));
    Text::from(format!("on {}", conversation.runtime)).then(fill).aside(&conversation.id)
}

/// What was planned, and what has come of it.
pub fn work(task: &Task) -> Text {
    let checklist = task.subtasks.iter().map(|item| {
        let (mark, tone) = if item.done { ("[x] ", Tone::Quiet) } else { ("[ ] ", Tone::Plain) };
        tone.of(mark).beside(tone.of(&item.text))
    });
    Text::paragraphs([
        section("Triage", task.triage.as_ref().map(triage)),
        section("Integration", task.integration.as_deref().map(integration::sources)),
        section("Checklist", Text::lines(checklist)),
        section("Change", pull_request::in_full(task)),
        section("Replies to post", pull_request::replies(&task.replies, &[])),
    ])
}

fn triage(triage: &Triage) -> Text {
    let verification = match triage.verification {
        Verification::Ci => "only by CI",
        Verification::NeedsEnvironment => "only in a deployed environment",
        _ => "in the worktree",
    };
    let criteria =
        triage.acceptance_criteria.iter().map(|criterion| Text::from("- ").beside(criterion.as_str()));
    fields([
        ("verdict", format!("{}: {}", spaced(triage.verdict), triage.reason.trim()).into()),
        ("plan", triage.plan.trim().into()),
        ("done when", Text::lines(criteria)),
        ("difficulty", triage.difficulty.map(|it| it.to_string()).into()),
        ("verifiable", verification.into()),
    ])
}

pub fn messages(task: &Task, clock: Clock<'_>) -> Text {
    Text::lines(task.messages.iter().map(|message| {
        let tone = if message.state == MessageState::Delivered { Tone::Good } else { Tone::Attention };
        let time = Tone::Quiet.of(clock.date_and_time(message.at));
        entry([time, Tone::Plain.of(&message.from), tone.of(message.state)], &message.text)
    }))
}
