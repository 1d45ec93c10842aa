//! What an approval means for the tasks of its issues.

use std::collections::BTreeSet;

use coli_protocol::{DispatchOptions, IssueKey, IssueState, OperationId, Plan, PlannedIssue};
use coli_providers::Result;

use crate::settings::RepoChoice;
use crate::world::World;
use crate::world::issues::{self, approved};
use crate::world::mail::task::{News, Order};

pub async fn revise(plan: &Plan, revised: &BTreeSet<IssueKey>, world: &World) -> Result<()> {
    for key in revised {
        let news = if plan.filed().any(|(filed, _)| filed == key) {
            let mut options = DispatchOptions::default();
            let repo = follow_approval(world, key, &mut options).await?;
            News::Replanned { repo, scope: options.scope, model: options.model }
        } else {
            News::Unplanned
        };
        world.inform(key, news).await?;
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
        let key = issue.key.clone();
        let mut options = DispatchOptions::builder().triage(false).build();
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
        let (plan, issue) = approved(view.state(), &key)?;
        Some((plan.repo_path.clone(), plan.approval.as_ref()?.stacks, issue.clone()))
    });
    let Some((path, stacks, PlannedIssue { scope, model, repo, .. })) = found.await? else { return Ok(None) };
    if stacks {
        options.stack = true;
    }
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
