//! The parts of a plan, as rows of text.

use coli_client::plans::{self, number, terms, waves};
use coli_protocol::{Plan, PlanStatus, PlannedIssue, State};

use crate::text::{self, Row, span};
use crate::theme;
use crate::widgets::task;

pub fn standing(plan: &Plan) -> Row {
    let style = match plan.status {
        _ if plan.outside_edit.is_some() => theme::ATTENTION,
        PlanStatus::Draft if plan.hash.is_some() => theme::ATTENTION,
        PlanStatus::Draft => theme::PLAIN,
        PlanStatus::Approved => theme::GOOD,
        _ => theme::BUSY,
    };
    text::row(style, plans::standing(plan))
}

pub fn status_line(plan: &Plan, state: &State) -> Row {
    let detail = match (plan.session.as_ref().and_then(|id| state.session(id)?.activity.last()), &plan.hash) {
        (Some(line), _) => line.text.clone(),
        (None, Some(hash)) => format!("revision {}, sealed {hash:.12}", plan.revision),
        (None, None) => format!("revision {}", plan.revision),
    };
    let parts = [span(theme::STRONG, &plan.title)].into_iter().chain(standing(plan));
    text::join(parts.chain([span(theme::QUIET, detail)]), "  ")
}

pub fn graph(plan: &Plan, state: &State, width: u16) -> Vec<Row> {
    let marked = |style, words: &String| text::hang(text::row(style, "! "), style, words, width);
    let mut rows = Vec::from_iter(plan.error.iter().flat_map(|error| marked(theme::BAD, error)));
    if plan.draft.is_empty() {
        rows.extend(text::wrap(
            theme::PLAIN,
            "There is no draft yet. M talks to the planner, c does that in a terminal, and e writes one.",
            width,
        ));
        return rows;
    }
    rows.extend(plan.problems.iter().flat_map(|problem| marked(theme::BAD, problem)));
    for (wave, issues) in (1..).zip(waves(plan)) {
        rows.push(text::row(theme::STRONG, format!("Wave {wave}")));
        for (issue, left) in issues.iter().zip((0..issues.len()).rev()) {
            let (branch, trunk) = if left == 0 { (" └─", "   ") } else { (" ├─", " │ ") };
            rows.push(text::join(
                [span(theme::QUIET, branch)].into_iter().chain(heading(plan, issue, Some(state))),
                " ",
            ));
            rows.push(text::row(theme::QUIET, format!("{trunk}    {}", terms(plan, issue))));
        }
    }
    rows.push(Row::default());
    rows.extend(plan.overlaps.iter().flat_map(|overlap| marked(theme::ATTENTION, overlap)));
    let unmentioned = plan.approval.iter().flat_map(|it| &it.unmentioned);
    rows.extend(unmentioned.map(|link| {
        text::row(theme::QUIET, format!("Not in the plan, and left as it is: {} {}", link.key, link.title))
    }));
    rows
}

fn heading(plan: &Plan, issue: &PlannedIssue, state: Option<&State>) -> Row {
    let task = issue.key.as_ref().and_then(|key| state?.task(key));
    let parts =
        [span(theme::ACCENT, format!("{:>2}", number(plan, &issue.title))), span(theme::PLAIN, &issue.title)];
    text::join(
        parts
            .into_iter()
            .chain(issue.key.as_ref().map(|key| span(theme::STRONG, key)))
            .chain(task.map(task::status)),
        " ",
    )
}

pub fn design(plan: &Plan, width: u16) -> Vec<Row> {
    let mut rows =
        vec![text::row(theme::QUIET, format!("The prose: {}.", plans::design(plan))), Row::default()];
    rows.extend(text::wrap(theme::PLAIN, &plan.prose(), width));
    if let Some(theirs) = &plan.outside_edit {
        rows.extend([
            Row::default(),
            text::row(theme::ATTENTION, "The tracker's copy. u takes it, and K keeps yours."),
            Row::default(),
        ]);
        rows.extend(text::wrap(theme::PLAIN, theirs, width));
    }
    rows
}

pub fn issues(plan: &Plan, width: u16) -> Vec<Row> {
    let milestones = plan.milestones.iter().map(|it| {
        text::row(
            theme::QUIET,
            format!("Milestone {} {}", it.name, it.target_date.as_deref().unwrap_or_default()),
        )
    });
    let issues = plan.issues.iter().flat_map(|issue| {
        [heading(plan, issue, None)].into_iter().chain(text::hang(
            Row::from("   "),
            theme::PLAIN,
            &issue.description,
            width,
        ))
    });
    milestones.chain(issues).collect()
}

pub fn chat(plan: &Plan, width: u16) -> Vec<Row> {
    let lines = plan.chat.iter().flat_map(|it| [("you    ", &it.said), ("agent  ", &it.reply)]);
    let rows = lines.filter_map(|(who, words)| {
        Some(text::hang(text::row(theme::QUIET, who), theme::PLAIN, words.as_ref()?, width))
    });
    if plan.chat.is_empty() {
        vec![text::row(theme::QUIET, "Nothing has been said. M begins.")]
    } else {
        rows.flatten().collect()
    }
}
