//! What an approval does: it gives the project what it lacks, and starts the tasks. Every step looks first.

use coli_protocol::{
    DispatchOptions, Issue, IssueKey, IssueLink, IssueState, Milestone, NewIssue, OperationId, Plan,
    PlannedIssue, Project, State,
};
use coli_providers::{ProviderError, Result};
use serde_json::json;

use super::effects::{audited, issues_of, link};
use super::graph::{blockers_of, folded};
use super::{Record, design};
use crate::pollers::Source;
use crate::task::{Order, RepoChoice};
use crate::text::list;
use crate::waves::waves;
use crate::world::World;
use crate::{issues, owner};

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
    let (project, tracker, settings) =
        (design::project_for(plan, id, world).await?, &world.tracker, world.settings());
    let existing = issues_of(&project.id, world).await?;
    let found = recognise(issues, &existing, |title| settings.secrets.redact(title));
    let (blockers, mut keys) = (blockers_of(issues), Vec::<IssueKey>::new());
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
        let (id, blocked_by) =
            (OperationId::new(format!("{id}.{place}")), blockers.iter().map(|it| keys[*it].clone()));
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

/// Each issue that nobody has taken up gets its task. Those of later waves wait as `blocked`.
pub async fn dispatch(plan: &Plan, id: &OperationId, world: &World) -> Result<()> {
    let keys = issues::never_dispatched(plan.filed().map(|(key, _)| key.clone()).collect(), world).await?;
    let mut issues = issues::read(world, &keys).await?;
    issues.retain(|it| {
        matches!(it.state, IssueState::Triage | IssueState::Backlog | IssueState::Unstarted)
            && it.assignee.as_ref().is_none_or(|who| who.is_me)
    });
    issues.sort_by_key(|issue| keys.iter().position(|key| *key == issue.key));
    for issue in issues {
        let (key, mut options) = (issue.key.clone(), DispatchOptions::builder().triage(false).build());
        let repo = follow_approval(world, &key, &mut options).await?;
        world
            .order_unless_overtaken(&key, id, Order::Dispatch { issue: Box::new(issue), repo, options })
            .await?;
    }
    Ok(())
}

/// Fills in what `options` leave open from the issue's approved plan, and gives the repository that it names.
pub async fn follow_approval(
    world: &World,
    key: &IssueKey,
    options: &mut DispatchOptions,
) -> Result<Option<RepoChoice>> {
    let key = key.clone();
    let found = world.registry.read(move |view| {
        approved(view.state(), &key).map(|(plan, issue)| (plan.repo_path.clone(), issue.clone()))
    });
    let Some((path, PlannedIssue { scope, model, repo, .. })) = found.await? else { return Ok(None) };
    options.model = options.model.take().or(model);
    if options.scope.is_empty() {
        options.scope = scope;
    }
    let listed = world.settings().repo_named(&repo).map(|listed| listed.choice(true));
    Ok(listed.or_else(|| {
        world.settings().repos.is_empty().then_some(RepoChoice { name: repo, path, pinned: true })
    }))
}

/// The design under which the issue was approved, whatever has been written since.
pub async fn approved_prose(world: &World, key: &IssueKey) -> Result<Option<String>> {
    let key = key.clone();
    let Some(id) = world.registry.read(move |view| Some(approved(view.state(), &key)?.0.id.clone())).await?
    else {
        return Ok(None);
    };
    Ok(owner::load::<Record>(world, &id).await?.map(|record| record.notes.approved_prose))
}

fn approved<'a>(state: &'a State, key: &IssueKey) -> Option<(&'a Plan, &'a PlannedIssue)> {
    let mentions =
        state.plans().filter_map(|plan| Some((plan, plan.filed().find(|(own, _)| *own == key)?.1)));
    mentions.max_by_key(|(plan, _)| plan.approval.as_ref().map(|it| it.at))
}
