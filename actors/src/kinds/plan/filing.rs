//! Gives a project what it lacks of an approved plan. Every step looks first.

use coli_protocol::{
    Issue, IssueKey, IssueLink, Milestone, NewIssue, OperationId, Plan, PlannedIssue, Project,
};
use coli_providers::{ProviderError, Result};
use serde_json::json;

use super::design;
use super::effects::{audited, issues_of, link};
use super::graph::{blockers_of, folded};
use crate::support::text::list;
use crate::support::waves::waves;
use crate::world::World;
use crate::world::mail::pollers::Source;

pub struct Filed {
    pub project: Project,
    /// One for each issue of the approval.
    pub keys: Vec<IssueKey>,
    pub created: usize,
    pub unmentioned: Vec<IssueLink>,
}

pub async fn file(
    plan: &Plan,
    issues: &[PlannedIssue],
    milestones: &[Milestone],
    id: &OperationId,
    world: &World,
) -> Result<Filed> {
    let project = design::project_for(plan, id, world).await?;
    let tracker = &world.tracker;
    let settings = world.settings();
    let existing = issues_of(&project.id, world).await?;
    let found = recognise(issues, &existing, |title| settings.secrets.redact(title));
    let blockers = blockers_of(issues);
    let mut keys = Vec::<IssueKey>::new();
    require_no_cycle(issues, &found, blockers.clone())?;
    for milestone in milestones
        .iter()
        .filter(|new| project.milestones.iter().all(|old| folded(&old.name) != folded(&new.name)))
    {
        audited(
            "add_milestone",
            json!({"name": milestone.name}),
            plan,
            world,
            tracker.save_milestone(&project.id, milestone),
        )
        .await?;
    }
    for (place, (issue, blockers)) in issues.iter().zip(blockers).enumerate() {
        let id = OperationId::new(format!("{id}.{place}"));
        let blocked_by = blockers.iter().map(|it| keys[*it].clone());
        let Some(old) = found[place] else {
            let new = NewIssue::builder()
                .title(settings.secrets.redact(&issue.title))
                .description(settings.secrets.redact(&issue.description))
                .project(project.id.as_str())
                .maybe_milestone(issue.milestone.clone())
                .priority(issue.priority)
                .blocked_by(blocked_by.collect())
                .build();
            keys.push(
                audited(
                    "create_issue",
                    json!({"title": new.title}),
                    plan,
                    world,
                    tracker.create_issue(&id, &new),
                )
                .await?,
            );
            continue;
        };
        for blocker in Vec::from_iter(
            blocked_by
                .filter(|key| old.state.is_open() && old.blocked_by.iter().all(|link| link.key != *key)),
        ) {
            let details = json!({"key": old.key, "blocker": blocker});
            audited("add_blocker", details, plan, world, tracker.add_blocker(&id, &old.key, &blocker))
                .await?;
        }
        keys.push(old.key.clone());
    }
    // A task that is queued may have gained a blocker.
    Source::Tracker.nudge(world).await;
    let unmentioned = existing.iter().filter(|it| {
        it.state.is_open()
            && !keys.contains(&it.key)
            && it.parent.as_ref().is_none_or(|parent| !keys.contains(&parent.key))
    });
    Ok(Filed {
        project,
        created: found.iter().filter(|it| it.is_none()).count(),
        unmentioned: unmentioned.map(link).collect(),
        keys,
    })
}

/// For each planned issue, the project's own: the one of its title, or else the one that was filed for it and
/// has been renamed.
fn recognise<'a>(
    issues: &[PlannedIssue],
    existing: &'a [Issue],
    as_filed: impl Fn(&str) -> String,
) -> Vec<Option<&'a Issue>> {
    let by_title = |issue: &PlannedIssue| {
        let title = folded(&as_filed(&issue.title));
        existing
            .iter()
            .filter(|it| folded(&it.title) == title)
            .min_by_key(|it| (!it.state.is_open(), &it.key))
    };
    let titled = Vec::from_iter(issues.iter().map(by_title));
    let renamed = |issue: &PlannedIssue| {
        existing.iter().find(|it| Some(&it.key) == issue.key.as_ref() && !titled.contains(&Some(*it)))
    };
    issues.iter().zip(&titled).map(|(issue, found)| found.or_else(|| renamed(issue))).collect()
}

/// No relation is ever removed, so those that the tracker has can close a cycle with the plan's.
fn require_no_cycle(
    issues: &[PlannedIssue],
    found: &[Option<&Issue>],
    mut blockers: Vec<Vec<usize>>,
) -> Result<()> {
    let place = |link: &IssueLink| {
        found.iter().position(|it| link.state.is_open() && it.is_some_and(|it| it.key == link.key))
    };
    for (blockers, old) in blockers.iter_mut().zip(found) {
        blockers.extend(old.iter().flat_map(|old| &old.blocked_by).filter_map(place));
    }
    waves(&blockers).map(drop).map_err(|cycle| {
        ProviderError::Refused(format!(
            "With the blockers that the tracker has, these would wait for each other: {}. Nothing was filed. Remove a blocker there, or in the plan.",
            list(cycle.iter().map(|place| format!("{:?}", issues[*place].title)))
        ))
    })
}
