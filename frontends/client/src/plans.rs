//! Words for plans and integrations that the command line and the TUI share.

use coli_protocol::{Integration, IntegrationSource, Plan, PlanStatus, PlannedIssue, State};

use crate::wording::count;

/// What is said to the planner after a terminal has had its conversation.
pub const CATCH_UP: &str = "Bring the draft up to date with what we settled in the terminal.";

/// Its status, and what that alone does not tell.
pub fn standing(plan: &Plan) -> String {
    let remark = match plan.status {
        _ if plan.outside_edit.is_some() => ", edited outside",
        PlanStatus::Draft if plan.hash.is_some() => ", valid",
        PlanStatus::Draft if !plan.draft.is_empty() => ", not valid",
        _ => "",
    };
    format!("{}{remark}", plan.status)
}

/// How the prose stands to the tracker's copy.
pub fn design(plan: &Plan) -> &'static str {
    match plan.project {
        _ if plan.outside_edit.is_some() => "somebody else has changed the tracker's copy",
        Some(_) if plan.is_published => "as in the tracker",
        Some(_) => "not published",
        None => "not published; that or an approval makes the project",
    }
}

pub fn waves(plan: &Plan) -> impl Iterator<Item = &[PlannedIssue]> {
    plan.issues.chunk_by(|a, b| a.wave == b.wave)
}

/// Its place in the graph, from 1.
pub fn number(plan: &Plan, title: &str) -> usize {
    plan.issues.iter().position(|issue| issue.title == title).map_or(0, |place| place + 1)
}

/// Its edges and its terms, such as `after 1, 2 · in src/a`.
pub fn terms(plan: &Plan, issue: &PlannedIssue) -> String {
    let blockers = Vec::from_iter(issue.blocked_by.iter().map(|title| number(plan, title).to_string()));
    let terms = [
        (!blockers.is_empty()).then(|| format!("after {}", blockers.join(", "))),
        Some(if issue.scope.is_empty() { "no scope".to_owned() } else { format!("in {}", issue.scope) }),
        (issue.repo != plan.repo).then(|| format!("repository {}", issue.repo)),
        issue.model.as_ref().map(|model| format!("model {model}")),
        issue.milestone.as_ref().map(|name| format!("for {name}")),
    ];
    Vec::from_iter(terms.into_iter().flatten()).join(" · ")
}

pub fn approval_question(plan: &Plan, dispatch: bool) -> String {
    let (issues, rest) =
        (count(plan.issues.len(), "issue"), if dispatch { ", and start the work" } else { "" });
    format!("Approve revision {} of {:?}: file what it lacks of {issues}{rest}?", plan.revision, plan.title)
}

/// What goes with the plan, beside its draft.
pub fn loss(plan: &Plan, state: &State) -> String {
    match Vec::from_iter(
        plan.filed().filter(|(key, _)| state.task(key).is_none()).map(|(key, _)| key.to_string()),
    ) {
        keys if keys.is_empty() => String::new(),
        keys => format!(" The approved scope, repository and model of {} go with it.", keys.join(", ")),
    }
}

pub fn integration_heading(integration: &Integration) -> String {
    format!(
        "Into {} of {}, at {:.10}, in this order:",
        integration.base, integration.repo, integration.base_commit
    )
}

pub fn checks(source: &IntegrationSource) -> String {
    match Vec::from_iter(source.checks.iter().map(|check| check.name.as_str())).join(", ") {
        names if names.is_empty() => "No checks are configured.".to_owned(),
        names => format!("Passed alone: {names}."),
    }
}
