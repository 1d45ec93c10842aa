//! The demo's issues. The script knows each by its title.

use coli_client::Client;
use coli_protocol::{DispatchOptions, IssueKey, Milestone, NewIssue, command};

use crate::failure::Result;

/// Its first attempt fails the check.
pub const FAHRENHEIT: &str = "Convert Celsius to Fahrenheit";
/// Blocked by [`FAHRENHEIT`].
pub const README: &str = "Explain Fahrenheit in the README";
/// Its agent has a question.
pub const KILOBYTES: &str = "Convert bytes to kilobytes";
/// Triage splits it into [`MINUTES`] and [`HOURS`].
pub const DURATIONS: &str = "Convert durations";
pub const MINUTES: &str = "Convert seconds to minutes";
pub const HOURS: &str = "Convert seconds to hours";

const PROJECT: &str = "More units";
const MILESTONE: &str = "Everyday units";
const PLAN: &str = "\
# Plan

Each unit is a script in `units/`, with its cases in `tests/`. `sh check.sh` runs them all.

1. Temperature, and an example in the README
2. Sizes
3. Durations
";
/// Waits for the operator's approval.
const DRAFT: &str = include_str!("plan.md");

/// Left for the operator to dispatch: a title, a description and a label.
const UNDISPATCHED: [(&str, &str, &str); 2] = [
    ("Decide how negative numbers round", "`sh` rounds towards zero. Is that what we want?", "bug"),
    ("List the units that are missing", "Miles and pounds, at least.", "docs"),
];

/// Fills the tracker for the TUI, and dispatches the scripted issues.
pub async fn stage(client: &mut Client) -> Result {
    let project = || PROJECT.to_owned();
    client
        .request(command::CreateProject::new(project()).description("Convert more than feet to inches."))
        .await?;
    client
        .request(command::AddMilestone::new(project(), Milestone::builder().name(MILESTONE).build()))
        .await?;
    client.request(command::SaveDocument::new(project(), "Plan".into(), PLAN.into())).await?;
    let in_project = |mut issue: NewIssue| {
        issue.labels = vec![if issue.title == README { "docs" } else { "unit" }.to_owned()];
        issue.project = Some(project());
        issue.milestone = Some(MILESTONE.to_owned());
        issue
    };
    let scripted = file(client, in_project).await?;
    for (title, description, label) in UNDISPATCHED {
        let issue = NewIssue::builder().title(title).description(description).labels(vec![label.to_owned()]);
        client.request(command::CreateIssue::new(issue.build())).await?;
    }
    client.request(command::NewPlan::new().draft(DRAFT.to_owned())).await?;
    for key in scripted {
        client.request(command::Dispatch::new(key, DispatchOptions::default())).await?;
    }
    Ok(())
}

/// Files the scripted issues, each as `dress` leaves it.
pub async fn file(client: &mut Client, dress: impl Fn(NewIssue) -> NewIssue) -> Result<Vec<IssueKey>> {
    let issue = |title: &str, description: &str| NewIssue::builder().title(title).description(description);
    let first = dress(issue(FAHRENHEIT, "Water boils at 212.").build());
    let fahrenheit = client.request(command::CreateIssue::new(first)).await?.key;
    let rest = [
        issue(README, "Show one example that works.").blocked_by(vec![fahrenheit.clone()]).build(),
        issue(KILOBYTES, "Round down.").build(),
        issue(DURATIONS, "From seconds to minutes, and to hours.").build(),
    ];
    let mut keys = vec![fahrenheit];
    for issue in rest {
        keys.push(client.request(command::CreateIssue::new(dress(issue))).await?.key);
    }
    Ok(keys)
}
