//! A project update, composed from the record with no agent.

use coli_protocol::{Issue, IssueState, Plan, ProjectHealth, ProjectUpdate, State, Status, Timestamp};

use crate::support::text::one_line;

const DONE: &str = "Done";
const IN_REVIEW: &str = "In review";
const IN_PROGRESS: &str = "In progress";
const HELD_UP: &str = "Held up";
const NOT_STARTED: &str = "Not started";
const CANCELLED: &str = "Cancelled";

/// `issues` are those that the plan's approval filed, as the tracker has them now.
pub fn report(plan: &Plan, issues: &[Issue], state: &State, now: Timestamp) -> ProjectUpdate {
    let issues = Vec::from_iter(plan.filed().filter_map(|(key, _)| issues.iter().find(|it| it.key == *key)));
    let under = |wanted: &str| {
        let members = issues
            .iter()
            .filter(|issue| heading(issue.state, state.task(&issue.key).map(|task| task.status)) == wanted);
        Vec::from_iter(members.map(|issue| {
            let url = state
                .task(&issue.key)
                .and_then(|task| task.pr.as_ref()?.url.as_ref())
                .map(|url| format!(" ({url})"));
            format!("- {} {}{}", issue.key, one_line(&issue.title), url.unwrap_or_default())
        }))
    };
    let mut parts = vec![format!("Done: {} of {} planned issues.", under(DONE).len(), issues.len())];
    let groups = [DONE, IN_REVIEW, IN_PROGRESS, HELD_UP, NOT_STARTED, CANCELLED]
        .map(|heading| (heading, under(heading)));
    parts.extend(
        groups
            .iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(heading, lines)| format!("**{heading}**\n\n{}", lines.join("\n"))),
    );
    let health = if under(HELD_UP).is_empty() { ProjectHealth::OnTrack } else { ProjectHealth::AtRisk };
    ProjectUpdate::builder().body(parts.join("\n\n")).health(health).at(now).build()
}

fn heading(issue: IssueState, task: Option<Status>) -> &'static str {
    match (issue, task) {
        (IssueState::Completed, _) | (_, Some(Status::Done)) => DONE,
        (IssueState::Cancelled, _) => CANCELLED,
        (_, Some(Status::Error | Status::NeedsInput | Status::Interrupted | Status::Cancelled)) => HELD_UP,
        (_, Some(Status::PrOpen)) | (IssueState::InReview, None) => IN_REVIEW,
        (_, Some(Status::Queued | Status::Blocked)) => NOT_STARTED,
        (_, Some(_)) | (IssueState::Started, None) => IN_PROGRESS,
        _ => NOT_STARTED,
    }
}
