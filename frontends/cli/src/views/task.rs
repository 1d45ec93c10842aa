//! Tasks: a row each, or one in full.

use coli_client::restraints;
use coli_protocol::{
    BlockerKind, Hold, Mergeability, PullRequestState, Spend, Status, Task, Timestamp, Triage, Verification,
};

use super::{
    comma_list, details, evidence, headline, integration, next_steps, pull_request, question, section,
    tracker, units,
};
use crate::app::App;
use crate::terminal::{self, Text, fields, style};

pub fn status(status: Status) -> Text {
    let style = match status {
        Status::Triage | Status::Working | Status::Checks | Status::Tracking => style::BUSY,
        Status::NeedsInput | Status::Interrupted => style::ATTENTION,
        Status::PrOpen | Status::Done => style::GOOD,
        Status::Error => style::BAD,
        _ => style::PLAIN,
    };
    Text::styled(style, status)
}

/// What the status alone does not tell.
fn remark(task: &Task) -> Option<String> {
    let blockers = comma_list(task.open_blockers(BlockerKind::Start).map(|blocker| &blocker.key));
    let progress = |done: usize, all: usize| (all > 0).then(|| format!("{done}/{all}"));
    match (task.hold, task.status) {
        (Some(Hold::AwaitingStart), _) => Some("manual".to_owned()),
        (Some(Hold::Attached), _) => Some("attached".to_owned()),
        _ if task.delay.is_some() => Some("will retry".to_owned()),
        (_, Status::Blocked) if !blockers.is_empty() => Some(format!("by {blockers}")),
        (_, Status::PrOpen) => task.pr.as_ref().map(|pr| {
            let remarks = [
                Some(pr.state.to_string()),
                (pr.mergeability == Mergeability::Conflicting).then(|| pr.mergeability.to_string()),
                task.maintenance.map(|work| work.to_string()),
                task.question.as_ref().map(|_| "has a question".to_owned()),
                match task.replies.len() {
                    0 => None,
                    1 => Some("1 reply to post".to_owned()),
                    many => Some(format!("{many} replies to post")),
                },
            ];
            comma_list(remarks.iter().flatten())
        }),
        (_, Status::Working) => {
            progress(task.subtasks.iter().filter(|item| item.done).count(), task.subtasks.len())
        }
        (_, Status::Tracking) => {
            progress(task.sub_issues.iter().filter(|sub| !sub.state.is_open()).count(), task.sub_issues.len())
        }
        _ => None,
    }
}

pub fn standing(task: &Task) -> Text {
    status(task.status).then(remark(task).map(|remark| Text::styled(style::QUIET, format!(" ({remark})"))))
}

/// Where a task stands after a command.
pub fn one_line(task: &Task) -> Text {
    Text::styled(style::STRONG, &task.key)
        .plain("  ")
        .then(standing(task))
        .plain("  ")
        .plain(&task.title)
        .on_one_line()
}

pub fn table(tasks: &[Task], now: Timestamp) -> Text {
    let rows = tasks.iter().map(|task| {
        [
            Text::styled(style::STRONG, &task.key),
            standing(task),
            units::age(task.status_since, now).into(),
            task.repo.as_str().into(),
            cost(&task.spend).into(),
            task.open_pr().map(pull_request::ci).into(),
            task.open_pr().map(pull_request::review).into(),
            task.pr.as_ref().and_then(|pr| pr.url.clone()).into(),
            task.title.as_str().into(),
        ]
    });
    let table =
        terminal::table(["KEY", "STATUS", "FOR", "REPO", "COST", "CI", "REVIEW", "PR", "TITLE"], rows);
    Text::paragraphs([table, pull_request::alerts_by_key(tasks)])
}

pub fn in_full(app: &App, task: &Task, now: Timestamp) -> Text {
    let blockers = task.blockers.iter().map(|blocker| {
        let effect = match (blocker.open, blocker.kind) {
            (false, _) => "cleared",
            (true, BlockerKind::Merge) => "has to land first",
            (true, _) => "holds up the start",
        };
        Text::from(format!("{} {}", blocker.key, blocker.title)).quiet(format!(" ({effect})"))
    });
    let retry =
        task.delay.as_ref().map(|delay| format!("at {}: {}", units::time_of_day(delay.until), delay.reason));
    let facts = details([
        ("status", standing(task).quiet(format!(" for {}", units::age(task.status_since, now)))),
        ("error", task.error.as_ref().map(|error| Text::styled(style::BAD, error)).into()),
        ("needs you", pull_request::alerts(task)),
        ("retry", retry.into()),
        ("url", task.url.clone().into()),
        ("parent", task.parent.as_ref().map(ToString::to_string).into()),
        ("blockers", Text::lines(blockers)),
        ("sub-issues", tracker::links(&task.sub_issues)),
        ("repository", Text::from(task.repo.as_str()).quiet(format!(" ({})", task.repo_path.display()))),
        ("package", task.package.as_deref().into()),
        ("branch", branch(task)),
        ("worktree", worktree(task)),
        ("scope", task.scope.to_string().into()),
        ("ports", task.port.map(|port| format!("{port} to {}", port.saturating_add(9))).into()),
        ("model", task.model.clone().into()),
        ("conversation", conversation(task)),
        ("instructions", task.instructions.clone().into()),
        ("auto-rebase", switch(task.auto_rebase)),
        ("auto-dispatch", switch(task.auto_dispatch_subs)),
    ]);
    let subtasks =
        task.subtasks.iter().map(|item| format!("[{}] {}", if item.done { 'x' } else { ' ' }, item.text));
    let messages = task.messages.iter().map(|message| {
        (
            Text::styled(style::QUIET, format!("{}, {}", message.from, message.state)),
            Text::from(&*message.text),
        )
    });
    Text::paragraphs([
        Text::lines([headline(&task.key, &task.title), facts]),
        section("Triage", task.triage.as_ref().map(triage).into()),
        section("Integration", task.integration.as_deref().map(integration::sources).into()),
        section("Checklist", Text::lines(subtasks)),
        section("Messages", fields(messages)),
        section("Change", pull_request::in_full(task)),
        section("Replies to post", pull_request::replies(&task.replies, &[])),
        section("Setup", evidence::checks(task.setup.as_deref().map_or(&[], std::slice::from_ref))),
        section("Checks", evidence::in_full(app, task)),
        section("Spend", fields(task.spend.iter().map(spend))),
        next(app, task),
    ])
}

/// What came of a task that has stopped moving.
pub fn outcome(app: &App, task: &Task) -> Text {
    let used: u64 = task.spend.iter().map(|entry| entry.tokens.fresh()).sum();
    let [ci, review, merge] = pull_request::facts(task);
    let facts = details([
        ("status", standing(task)),
        ("needs you", pull_request::alerts(task)),
        ("change", task.pr.as_ref().map(|pr| Text::lines([Some(pr.title.clone()), pr.url.clone()])).into()),
        ci,
        review,
        merge,
        ("sub-issues", tracker::links(&task.sub_issues)),
        ("branch", branch(task)),
        ("worktree", worktree(task)),
        ("checks", evidence::in_full(app, task)),
        ("spend", Text::joined([(used > 0).then(|| units::tokens(used)), cost(&task.spend)], ", ")),
    ]);
    Text::paragraphs([Text::lines([headline(&task.key, &task.title), facts]), next(app, task)])
}

/// The commands that usually follow from where a task stands.
fn next(app: &App, task: &Task) -> Text {
    if let Some(set) = &task.question {
        return question::with_commands(app, task, set);
    }
    const DIFF: (&str, &str) = ("diff KEY", "read the change");
    const SEND: (&str, &str) = ("send KEY TEXT", "ask the agent for changes");
    const LAND: (&str, &str) = ("land KEY", "merge it");
    const SHELL: (&str, &str) = ("shell KEY", "open a shell in the worktree");
    let is_draft = task.pr.as_ref().is_some_and(|pr| pr.state == PullRequestState::Draft);
    let steps: &[_] = match task.status {
        _ if task.hold == Some(Hold::AwaitingStart) => {
            &[SHELL, ("resume KEY", "hand the worktree to an agent")]
        }
        Status::PrOpen if is_draft => &[DIFF, SEND, ("ready KEY", "promote the draft"), LAND],
        Status::PrOpen => &[DIFF, SEND, LAND],
        Status::Error => &[("logs KEY", "see what happened"), ("resume KEY", "try again")],
        Status::Interrupted if task.hold.is_none() => &[("resume KEY", "carry on")],
        Status::Blocked => &[("force KEY", "start it ahead of its blockers")],
        Status::Tracking => &[("why KEY", "see which sub-issues it waits for"), ("ls", "see how they stand")],
        _ => &[],
    };
    let is_conflicting = task.open_pr().is_some_and(|pr| pr.mergeability == Mergeability::Conflicting);
    let pressing = [
        (!task.replies.is_empty()).then_some(("replies KEY --post", "post the agent's replies")),
        (is_conflicting && task.maintenance.is_none()).then_some(("rebase KEY", "resolve the conflict")),
    ];
    let steps = pressing
        .iter()
        .flatten()
        .chain(steps)
        .map(|(command, effect)| (app.command(command.replace("KEY", task.key.as_str())), *effect));
    next_steps(steps)
}

fn branch(task: &Task) -> Text {
    let base = task.base.as_ref().map(|base| Text::styled(style::QUIET, format!(" (from {base})")));
    let stack = task.stacked_on.as_ref().map(|key| format!(", stacked on {key}"));
    task.branch.as_deref().map(|branch| Text::from(branch).then(base).then(stack)).into()
}

fn conversation(task: &Task) -> Text {
    let runtime = task.conversation.as_ref().map(|it| format!("on {}", it.runtime));
    Text::joined([runtime, task.context.map(restraints::context)], ", ")
}

fn switch(setting: Option<bool>) -> Text {
    setting.map(|is_on| if is_on { "on" } else { "off" }).into()
}

fn worktree(task: &Task) -> Text {
    task.whereabouts().or(task.host().map(|host| format!("none yet, on {host}"))).into()
}

fn triage(triage: &Triage) -> Text {
    let verification = match triage.verification {
        Verification::Ci => "only by CI",
        Verification::NeedsEnvironment => "only in a deployed environment",
        _ => "in the worktree",
    };
    let criteria = triage.acceptance_criteria.iter().map(|criterion| format!("- {criterion}"));
    let values = [
        ("verdict", format!("{}: {}", triage.verdict, triage.reason.trim()).into()),
        ("plan", triage.plan.trim().into()),
        ("done when", Text::lines(criteria)),
        ("difficulty", triage.difficulty.map(|it| it.to_string()).into()),
        ("verifiable", verification.into()),
    ];
    fields(values.map(|(name, value)| (Text::styled(style::QUIET, name), value)))
}

fn spend(entry: &Spend) -> (Text, Text) {
    let model =
        entry.model.as_ref().map_or(entry.runtime.clone(), |model| format!("{}/{model}", entry.runtime));
    let parts = [
        Some(model),
        Some(units::tokens(entry.tokens.fresh())),
        entry
            .cost_micro_usd
            .map(units::dollars)
            .or_else(|| is_unpriced(entry).then(|| "unpriced".to_owned())),
        match entry.ended_at {
            None => Some("as reported so far".to_owned()),
            Some(_) => entry.incomplete.then(|| "some went unreported".to_owned()),
        },
    ];
    (Text::styled(style::QUIET, entry.kind), Text::joined(parts, ", "))
}

fn is_unpriced(entry: &Spend) -> bool {
    entry.cost_micro_usd.is_none() && entry.tokens.fresh() > 0
}

/// The ledger's total. A plus says that part of the work has no price.
fn cost(ledger: &[Spend]) -> Option<String> {
    let total = ledger.iter().filter_map(|entry| entry.cost_micro_usd).reduce(u64::saturating_add)?;
    let is_partial = ledger.iter().any(|entry| entry.incomplete || is_unpriced(entry));
    Some(format!("{}{}", units::dollars(total), if is_partial { "+" } else { "" }))
}
