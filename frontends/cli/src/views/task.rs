//! Tasks: a row each, or one in full.

use coli_client::present::costs::{self, Sum};
use coli_client::present::evidence::{self, Output};
use coli_client::present::layout::{self, comma_list, headline, section};
use coli_client::present::{Text, Tone, landing, pull_request, task, tracker, units};
use coli_protocol::{BlockerKind, Hold, Mergeability, Status, Task, Timestamp};

use super::pull_request::alerts_by_key;
use super::{clock, details, next_steps, question};
use crate::app::App;

/// What the status alone does not tell.
fn remark(task: &Task) -> Option<String> {
    let blockers = comma_list(task.open_blockers(BlockerKind::Start).map(|blocker| &blocker.key));
    match task.status {
        _ if task.hold.is_some() => task::hold(task).map(str::to_owned),
        _ if task.delay.is_some() => Some("will retry".to_owned()),
        Status::Blocked if !blockers.is_empty() => Some(format!("by {blockers}")),
        Status::PrOpen => task.pr.as_ref().map(|pr| {
            let remarks = [
                Some(pr.state.to_string()),
                (pr.mergeability == Mergeability::Conflicting).then(|| pr.mergeability.to_string()),
                task.promotion_void.then(|| "changed since".to_owned()),
                landing::stage(task).map(str::to_owned),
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
        Status::Working | Status::Tracking => task::progress(task),
        _ => None,
    }
}

/// By the name that `--json` and `wait --until` have for it.
pub fn status(task: &Task) -> Text {
    remark(task).into_iter().fold(task::tone(task.status).of(task.status), Text::aside)
}

/// Where a task stands after a command.
pub fn one_line(task: &Task) -> Text {
    Tone::Strong.of(&task.key).plain("  ").then(status(task)).plain("  ").plain(&task.title).on_one_line()
}

pub fn table(tasks: &[Task], now: Timestamp) -> Text {
    let rows = tasks.iter().map(|task| {
        [
            Tone::Strong.of(&task.key),
            status(task),
            units::age(task.status_since, now).into(),
            task.repo.as_str().into(),
            Sum::of(&task.spend).cost().into(),
            task.open_pr().map(pull_request::ci).into(),
            task.open_pr().map(pull_request::review).into(),
            task.pr.as_ref().and_then(|pr| pr.url.clone()).into(),
            task.title.as_str().into(),
        ]
    });
    let table = layout::table(["KEY", "STATUS", "FOR", "REPO", "COST", "CI", "REVIEW", "PR", "TITLE"], rows);
    Text::paragraphs([table, alerts_by_key(tasks)])
}

pub fn in_full(app: &App, task: &Task, now: Timestamp) -> Text {
    let status = ("status", status(task).quiet(format!(" for {}", units::age(task.status_since, now))));
    let facts = details([status].into_iter().chain(task::needs(task, clock())).chain(task::facts(task)));
    Text::paragraphs([
        Text::lines([headline(&task.key, &task.title), facts]),
        task::work(task),
        section("Messages", task::messages(task, clock())),
        section("Setup", evidence::checks(task.setup.as_deref(), Output::TailOfFailures)),
        section("Checks", checks(app, task)),
        section("Spend", costs::ledger(&task.spend)),
        next(app, task),
    ])
}

/// What came of a task that has stopped moving.
pub fn outcome(app: &App, task: &Task) -> Text {
    let spent = Sum::of(&task.spend);
    let [ci, review, merge] = pull_request::facts(task);
    let facts = details([
        ("status", status(task)),
        ("needs you", task::alerts(task)),
        ("change", task.pr.as_ref().map(|pr| Text::lines([Some(pr.title.clone()), pr.url.clone()])).into()),
        ci,
        review,
        merge,
        ("sub-issues", tracker::links(&task.sub_issues)),
        ("branch", task::branch(task)),
        ("worktree", task::worktree(task)),
        ("checks", checks(app, task)),
        (
            "spend",
            Text::joined([(spent.tokens > 0).then(|| units::tokens(spent.tokens)), Some(spent.cost())], ", "),
        ),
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
    let steps: &[_] = match task.status {
        _ if task.hold == Some(Hold::AwaitingStart) => {
            &[SHELL, ("resume KEY", "hand the worktree to an agent")]
        }
        _ if task.queued_landing().is_some() => &[("cancel KEY", "take it out of the landing queue")],
        Status::Done if task.pr.is_some() => {
            &[("diff KEY", "read what has landed"), ("revert KEY", "undo it")]
        }
        Status::PrOpen if !task.is_promoted() => &[DIFF, SEND, ("ready KEY", "promote the draft"), LAND],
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

fn checks(app: &App, task: &Task) -> Text {
    if task.checked_commit.is_none() {
        return Text::default();
    }
    let none = (task.checks.is_empty() && task.pr.is_some() && task.session.is_none())
        .then(|| Tone::Attention.of("none ran").aside(format!("`{}` sets some", app.command("init"))));
    Text::lines([
        evidence::commit(task, &format!("`{}`", app.command(format!("resume {}", task.key)))),
        none.into(),
        evidence::checks(&task.checks, Output::TailOfFailures),
        task.evidence.as_deref().map(evidence::findings).into(),
    ])
}
