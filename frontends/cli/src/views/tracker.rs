//! Issues and projects.

use coli_client::present::layout::{comma_list, section, table};
use coli_client::present::tracker::{self, assignee, priority, state};
use coli_client::present::{Text, Tone};
use coli_protocol::{Document, Issue, Project, ProjectUpdate, Team};

use super::{clock, details};

pub fn issues(issues: &[Issue]) -> Text {
    let rows = issues.iter().map(|issue| {
        let blockers = issue.blocked_by.iter().filter(|link| link.state.is_open()).map(|link| &link.key);
        [
            Tone::Strong.of(&issue.key),
            state(issue).into(),
            priority(issue.priority).into(),
            assignee(issue).into(),
            issue.parent.as_ref().map(|parent| parent.key.to_string()).into(),
            comma_list(blockers).into(),
            comma_list(&issue.labels).into(),
            issue.title.as_str().into(),
        ]
    });
    table(["KEY", "STATE", "PRIORITY", "ASSIGNEE", "PARENT", "BLOCKED BY", "LABELS", "TITLE"], rows)
}

pub fn teams(teams: &[Team]) -> Text {
    let row = |team: &Team| [Tone::Strong.of(&team.key), team.name.as_str().into()];
    table(["KEY", "NAME"], teams.iter().map(row))
}

pub fn projects(projects: &[Project]) -> Text {
    table(
        ["NAME", "STATUS", "HEALTH", "MILESTONES", "DESCRIPTION"],
        projects.iter().map(tracker::project_cells),
    )
}

pub fn project(project: &Project, documents: &[Document], updates: &[ProjectUpdate]) -> Text {
    let documents =
        documents.iter().map(|it| Text::from(it.title.as_str()).aside(clock().date_and_time(it.updated_at)));
    let facts = tracker::project_facts(project).into_iter().chain([("documents", Text::lines(documents))]);
    Text::paragraphs([
        Text::lines([Tone::Strong.of(&project.name), details(facts)]),
        section("Updates", tracker::updates(updates, clock())),
    ])
}
