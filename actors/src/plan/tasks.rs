//! What an approval means for the tasks of its issues.

use std::collections::BTreeSet;

use coli_protocol::{DispatchOptions, IssueKey, IssueState, OperationId, Plan, PlannedIssue, State};
use coli_providers::{ProviderError, Result};

use super::Record;
use crate::task::{News, Order, RepoChoice};
use crate::world::World;
use crate::{issues, owner};

pub async fn revise(plan: &Plan, revised: &BTreeSet<IssueKey>, world: &World) -> Result<()> {
    for key in revised {
        let news = if plan.filed().any(|(filed, _)| filed == key) {
            let mut options = DispatchOptions::default();
            let repo = follow_approval(world, key, &mut options).await?;
            News::Replanned { repo, scope: options.scope, model: options.model }
        } else {
            News::Unplanned
        };
        world.inform(key, news).await.map_err(|error| ProviderError::unavailable(error.message))?;
    }
    Ok(())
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
        world.settings().repos.is_empty().then_some(RepoChoice {
            name: repo,
            path,
            pinned: true,
            package: None,
        })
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
