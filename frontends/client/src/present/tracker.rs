//! Issues and projects.

use coli_protocol::{Comment, Issue, IssueLink, Priority, Project, ProjectHealth, ProjectUpdate};

use super::layout::{Field, comma_list, entry, fields, headline, section, spaced};
use super::{Clock, Text, Tone};

pub fn issue(issue: &Issue, comments: &[Comment], clock: Clock<'_>) -> Text {
    let facts = fields([
        ("state", state(issue).into()),
        ("assignee", assignee(issue).into()),
        ("priority", priority(issue.priority).into()),
        ("labels", comma_list(&issue.labels).into()),
        ("project", issue.project.as_deref().into()),
        ("milestone", issue.milestone.as_deref().into()),
        ("parent", links(issue.parent.as_slice())),
        ("blocked by", links(&issue.blocked_by)),
        ("sub-issues", links(&issue.sub_issues)),
        ("url", issue.url.as_deref().into()),
        ("filed", clock.date_and_time(issue.created_at).into()),
    ]);
    let comments = comments.iter().map(|comment| {
        let author = comment.author.as_ref().map(|author| Tone::Strong.of(author));
        entry([Tone::Quiet.of(clock.date_and_time(comment.at)), author.into()], &comment.body)
    });
    Text::paragraphs([
        Text::lines([headline(&issue.key, &issue.title), facts.indented(2)]),
        section("Description", issue.description.trim()),
        section("Comments", Text::paragraphs(comments)),
    ])
}

pub fn links(links: &[IssueLink]) -> Text {
    let link =
        |link: &IssueLink| Text::from(format!("{} {}", link.key, link.title)).aside(spaced(link.state));
    Text::lines(links.iter().map(link).map(Text::on_one_line))
}

/// In the tracker's own word, if it has one.
pub fn state(issue: &Issue) -> String {
    issue.state_name.clone().unwrap_or_else(|| spaced(issue.state))
}

pub fn assignee(issue: &Issue) -> &str {
    issue.assignee.as_ref().map_or("", |who| if who.is_me { "you" } else { &who.name })
}

pub fn priority(priority: Priority) -> &'static str {
    ["", "urgent", "high", "normal", "low"].get(usize::from(u8::from(priority))).unwrap_or(&"")
}

pub fn health(health: Option<ProjectHealth>) -> Text {
    let tone = match health {
        Some(ProjectHealth::OnTrack) => Tone::Good,
        Some(ProjectHealth::OffTrack) => Tone::Bad,
        _ => Tone::Attention,
    };
    health.map(|health| tone.of(spaced(health))).into()
}

pub fn milestone(name: &str, target_date: Option<&str>) -> Text {
    target_date.into_iter().fold(Text::from(name), Text::aside)
}

/// Its name, status, health, milestones and the start of its description.
pub fn project_cells(project: &Project) -> [Text; 5] {
    [
        Tone::Strong.of(&project.name),
        project.status.as_deref().into(),
        health(project.health),
        comma_list(project.milestones.iter().map(|milestone| &milestone.name)).into(),
        project.description.lines().next().map(|line| Tone::Quiet.of(line)).into(),
    ]
}

pub fn project_facts(project: &Project) -> [Field; 5] {
    let milestones = project.milestones.iter().map(|it| milestone(&it.name, it.target_date.as_deref()));
    [
        ("status", project.status.as_deref().into()),
        ("health", health(project.health)),
        ("description", project.description.trim().into()),
        ("milestones", Text::lines(milestones)),
        ("url", project.url.as_deref().into()),
    ]
}

pub fn updates(updates: &[ProjectUpdate], clock: Clock<'_>) -> Text {
    let update =
        |it: &ProjectUpdate| entry([Tone::Quiet.of(clock.date_and_time(it.at)), health(it.health)], &it.body);
    Text::paragraphs(updates.iter().map(update))
}
