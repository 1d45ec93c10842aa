//! A plan: how it stands, its graph, and what is asked before it is changed.

use coli_protocol::{Plan, PlanStatus, PlannedIssue, State, Task};

use super::layout::{Field, comma_list, section, warnings};
use super::units::count;
use super::{Text, Tone, tracker};

pub const CATCH_UP_QUESTION: &str = "Have the planner bring the draft up to date?";
/// What is said to the planner after a terminal has had its conversation.
pub const CATCH_UP: &str = "Bring the draft up to date with what we settled in the terminal.";
pub const PULL_QUESTION: &str = "Replace your unpublished prose by the tracker's?";

/// Its status, and what that alone does not tell.
pub fn status(plan: &Plan) -> Text {
    let (tone, remark) = match plan.status {
        _ if plan.outside_edit.is_some() => (Tone::Attention, ", edited outside"),
        PlanStatus::Draft if plan.hash.is_some() => (Tone::Attention, ", valid"),
        PlanStatus::Draft if plan.draft.is_empty() => (Tone::Plain, ""),
        PlanStatus::Draft => (Tone::Plain, ", not valid"),
        PlanStatus::Approved => (Tone::Good, ""),
        _ => (Tone::Busy, ""),
    };
    tone.of(format!("{}{remark}", plan.status))
}

pub fn facts(plan: &Plan) -> [Field; 4] {
    let design = match plan.project {
        _ if plan.outside_edit.is_some() => "somebody else has changed the tracker's copy",
        Some(_) if plan.is_published => "as in the tracker",
        Some(_) => "not published",
        None => "not published; that or an approval makes the project",
    };
    let milestones = plan.milestones.iter().map(|it| tracker::milestone(&it.name, it.target_date.as_deref()));
    [
        ("design", design.into()),
        ("repository", plan.repo.as_str().into()),
        ("milestones", Text::joined(milestones, ", ")),
        ("approved", plan.approval.as_ref().map(|it| format!("revision {}", it.revision)).into()),
    ]
}

pub fn design(plan: &Plan) -> Text {
    Text::paragraphs([
        section("Design", plan.prose()),
        section("The tracker's copy", plan.outside_edit.as_deref()),
    ])
}

/// Its issues in their waves. `status` words that of an issue's task.
pub fn graph(plan: &Plan, state: &State, status: fn(&Task) -> Text, has_descriptions: bool) -> Text {
    let node = |issue: &PlannedIssue| {
        let key = issue.key.as_ref().map(|key| Tone::Strong.of(key));
        let task = issue.key.as_ref().and_then(|key| state.task(key)).map(status);
        let lines = [
            Text::joined([Text::from(issue.title.as_str()), key.into(), task.into()], "  "),
            Tone::Quiet.of(terms(plan, issue)),
            has_descriptions.then(|| issue.description.trim()).into(),
        ];
        Text::from(format!("{:>2}  ", number(plan, &issue.title))).beside(Text::lines(lines))
    };
    let waves = (1..).zip(plan.issues.chunk_by(|a, b| a.wave == b.wave));
    Text::lines(
        waves.map(|(wave, issues)| section(&format!("Wave {wave}"), Text::lines(issues.iter().map(node)))),
    )
}

/// Its place in the graph, from 1.
fn number(plan: &Plan, title: &str) -> usize {
    plan.issues.iter().position(|issue| issue.title == title).map_or(0, |place| place + 1)
}

/// Its edges and its terms, such as `after 1, 2 · in src/a`.
fn terms(plan: &Plan, issue: &PlannedIssue) -> String {
    let blockers = comma_list(issue.blocked_by.iter().map(|title| number(plan, title)));
    let terms = [
        (!blockers.is_empty()).then(|| format!("after {blockers}")),
        Some(if issue.scope.is_empty() { "no scope".to_owned() } else { format!("in {}", issue.scope) }),
        (issue.repo != plan.repo).then(|| format!("repository {}", issue.repo)),
        issue.model.as_ref().map(|model| format!("model {model}")),
        issue.milestone.as_ref().map(|name| format!("for {name}")),
    ];
    Vec::from_iter(terms.into_iter().flatten()).join(" · ")
}

pub fn problems(plan: &Plan) -> Text {
    section("Problems", warnings(Tone::Bad, &plan.problems))
}

/// What to know before an approval, though it does not stand in the way.
pub fn caveats(plan: &Plan) -> Text {
    let unmentioned = tracker::links(plan.approval.as_ref().map_or(&[], |it| &it.unmentioned));
    Text::paragraphs([
        section("Overlaps", warnings(Tone::Attention, &plan.overlaps)),
        section("In the project, and not in the approved plan", unmentioned),
    ])
}

pub fn approval_question(plan: &Plan, dispatch: bool) -> String {
    let issues = count(plan.issues.len(), "issue");
    let rest = if dispatch { ", and start the work" } else { "" };
    format!("Approve revision {} of {:?}: file what it lacks of {issues}{rest}?", plan.revision, plan.title)
}

pub fn publish_question(plan: &Plan) -> String {
    format!("Publish revision {} as the design of {:?}?", plan.revision, plan.title)
}

pub fn forget_question(name: &str, loss: &str) -> String {
    format!("Remove the plan {name:?}, with its draft?{loss}")
}

/// What goes with the plan, beside its draft.
pub fn loss(plan: &Plan, state: &State) -> String {
    match comma_list(plan.filed().map(|(key, _)| key).filter(|key| state.task(key).is_none())) {
        keys if keys.is_empty() => keys,
        keys => format!(" The approved scope, repository and model of {keys} go with it."),
    }
}
