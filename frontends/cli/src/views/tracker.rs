//! Issues and projects.

use coli_protocol::{
    Comment, Document, Issue, IssueLink, Priority, Project, ProjectHealth, ProjectUpdate, Team,
};

use super::{comma_list, details, headline, section, units};
use crate::terminal::{Text, style, table};

pub fn issues(issues: &[Issue]) -> Text {
    let rows = issues.iter().map(|issue| {
        let blockers = issue.blocked_by.iter().filter(|link| link.state.is_open()).map(|link| &link.key);
        [
            Text::styled(style::STRONG, &issue.key),
            state(issue),
            priority(issue.priority),
            assignee(issue),
            issue.parent.as_ref().map(|parent| parent.key.to_string()).into(),
            comma_list(blockers).into(),
            comma_list(&issue.labels).into(),
            issue.title.as_str().into(),
        ]
    });
    table(["KEY", "STATE", "PRIORITY", "ASSIGNEE", "PARENT", "BLOCKED BY", "LABELS", "TITLE"], rows)
}

pub fn issue(issue: &Issue, comments: &[Comment]) -> Text {
    let facts = details([
        ("state", state(issue)),
        ("assignee", assignee(issue)),
        ("priority", priority(issue.priority)),
        ("labels", comma_list(&issue.labels).into()),
        ("project", issue.project.clone().into()),
        ("milestone", issue.milestone.clone().into()),
        ("parent", links(issue.parent.as_slice())),
        ("blocked by", links(&issue.blocked_by)),
        ("sub-issues", links(&issue.sub_issues)),
        ("url", issue.url.clone().into()),
        ("filed", units::date_and_time(issue.created_at).into()),
    ]);
    let comments = comments.iter().map(|comment| {
        let byline = comma_list(comment.author.iter().chain([&units::date_and_time(comment.at)]));
        Text::styled(style::QUIET, byline).newline().then(Text::from(comment.body.trim()).indented(2))
    });
    Text::paragraphs([
        Text::lines([headline(&issue.key, &issue.title), facts]),
        section("Description", issue.description.trim().into()),
        section("Comments", Text::paragraphs(comments)),
    ])
}

pub fn links(links: &[IssueLink]) -> Text {
    Text::lines(links.iter().map(|link| {
        Text::from(format!("{} {}", link.key, link.title)).quiet(format!(" ({})", link.state)).on_one_line()
    }))
}

/// In the tracker's own word, if it has one.
fn state(issue: &Issue) -> Text {
    issue.state_name.clone().unwrap_or_else(|| issue.state.to_string()).into()
}

fn assignee(issue: &Issue) -> Text {
    issue.assignee.as_ref().map(|who| if who.is_me { "you" } else { &who.name }).into()
}

pub fn teams(teams: &[Team]) -> Text {
    let row = |team: &Team| [Text::styled(style::STRONG, &team.key), team.name.as_str().into()];
    table(["KEY", "NAME"], teams.iter().map(row))
}

pub fn health(health: Option<ProjectHealth>) -> Text {
    let style = match health {
        Some(ProjectHealth::OnTrack) => style::GOOD,
        Some(ProjectHealth::OffTrack) => style::BAD,
        _ => style::ATTENTION,
    };
    health.map(|health| Text::styled(style, health)).into()
}

pub fn priority(priority: Priority) -> Text {
    ["", "urgent", "high", "normal", "low"].get(usize::from(u8::from(priority))).copied().into()
}

pub fn projects(projects: &[Project]) -> Text {
    let rows = projects.iter().map(|project| {
        [
            Text::styled(style::STRONG, &project.name),
            project.status.clone().into(),
            health(project.health),
            comma_list(project.milestones.iter().map(|milestone| &milestone.name)).into(),
            project.description.lines().next().into(),
        ]
    });
    table(["NAME", "STATUS", "HEALTH", "MILESTONES", "DESCRIPTION"], rows)
}

pub fn project(project: &Project, documents: &[Document], updates: &[ProjectUpdate]) -> Text {
    let milestones = project.milestones.iter().map(|milestone| {
        Text::from(milestone.name.as_str())
            .then(milestone.target_date.as_ref().map(|day| format!(" ({day})")))
    });
    let documents = documents.iter().map(|document| {
        Text::from(document.title.as_str()).quiet(format!(" ({})", units::date_and_time(document.updated_at)))
    });
    let facts = details([
        ("status", project.status.clone().into()),
        ("health", health(project.health)),
        ("description", project.description.trim().into()),
        ("milestones", Text::lines(milestones)),
        ("documents", Text::lines(documents)),
        ("url", project.url.clone().into()),
    ]);
    let updates = updates.iter().map(|update| {
        let byline = [Text::styled(style::QUIET, units::date_and_time(update.at)), health(update.health)];
        Text::joined(byline, ", ").newline().then(Text::from(update.body.trim()).indented(2))
    });
    Text::paragraphs([
        Text::lines([Text::styled(style::STRONG, &project.name), facts]),
        section("Updates", Text::paragraphs(updates)),
    ])
}
