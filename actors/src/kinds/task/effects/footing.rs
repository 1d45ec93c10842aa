//! What a task's work starts from: its base, or the drafts that it is built on.

use std::collections::BTreeSet;
use std::path::Path;

use coli_protocol::{ErrorCode, IssueKey, OperationId, PullRequest, State, Support, Task};
use coli_providers::git::{Applied, OwnWork};
use coli_providers::{ProviderError, Result};

use super::prepare::branch_tip;
use crate::kinds::task::Record;
use crate::kinds::task::state::Footing;
use crate::support::text::list;
use crate::world::World;
use crate::world::mail::task::Order;

pub struct Start {
    /// The branch that its pull request is opened against.
    pub base: String,
    pub start_point: String,
    pub footing: Option<Footing>,
}

/// The inner error says which supports conflict. `pr` is the task's pull request as it stands now.
pub async fn start(
    record: &Record,
    pr: Option<&PullRequest>,
    world: &World,
) -> Result<Result<Start, String>> {
    let Record { task, state } = record;
    let workspace = &state.workspace;
    let repo = &task.repo_path;
    let is_in_place = !state.is_due_to_restack() && !workspace.wants_rebase;
    if let (Some(footing), Some(base), Some(start_point), true) =
        (&workspace.footing, &workspace.base, &workspace.start_point, is_in_place)
        && world.here.git.commit_at_home(repo, start_point).await?.is_some()
    {
        let footing = Some(footing.clone());
        return Ok(Ok(Start { base: base.clone(), start_point: start_point.clone(), footing }));
    }
    // A pull request's base is followed when it is adopted, or when somebody changes it on the forge.
    let new_base = pr.map(|pr| &pr.base).filter(|base| task.open_pr().is_none_or(|was| was.base != **base));
    let base = match new_base.or(task.base.as_ref()) {
        Some(base) if !state.is_stacked() => base.clone(),
        _ => world.default_base(repo).await?,
    };
    let start_point = world.start_point(world.forge_of(task)?, repo, &base).await?;
    let on_base = Start { base, start_point, footing: None };
    if workspace.supports.is_empty() { Ok(Ok(on_base)) } else { on_supports(record, on_base, world).await }
}

/// One draft that has all the others is built on as it is. Several are merged, and the pull request is then
/// opened against the base.
async fn on_supports(record: &Record, on_base: Start, world: &World) -> Result<Result<Start, String>> {
    let Record { task, state } = record;
    let supports = &state.workspace.supports;
    let git = &world.here.git;
    let repo = &task.repo_path;
    for support in supports {
        require_at_home(support, task, world).await?;
    }
    let base_tip = git.require_commit(repo, &on_base.start_point).await?;
    let needs_base = state.workspace.needs_base || task.blockers.iter().any(|blocker| !blocker.open);
    let mut by_key = Vec::from_iter(supports);
    by_key.sort_by_key(|support| &support.key);
    let mut heads = Vec::from_iter(needs_base.then_some(base_tip.as_str()));
    heads.extend(by_key.iter().map(|support| support.head.as_str()));
    let mut independent = BTreeSet::from_iter(git.independent(repo, &heads).await?);
    heads.retain(|head| independent.remove(*head));
    let support_at = |head: &str| supports.iter().find(|support| support.head == head);

    let footing = Some(Footing { supports: supports.clone(), base_ref: Some(on_base.start_point) });
    if let [only] = heads[..] {
        let its_task = match support_at(only) {
            Some(support) => world.task(&support.key).await?,
            None => None,
        };
        let pr = its_task.as_ref().and_then(Task::open_pr).filter(|pr| !pr.from_fork);
        let base = pr.map_or(on_base.base, |pr| pr.branch.clone());
        return Ok(Ok(Start { base, start_point: only.to_owned(), footing }));
    }
    match merge(repo, &heads, world).await? {
        Ok(tree) => {
            let message = format!("Merge {} for {}", list(by_key.iter().map(|it| &it.key)), task.key);
            let start_point = git.author(repo).await?.join(&tree, &heads, &message).await?;
            Ok(Ok(Start { base: on_base.base, start_point, footing }))
        }
        Err((place, files)) => {
            let earlier = Vec::from_iter(heads[..place].iter().filter_map(|head| support_at(head)).cloned());
            let later = support_at(heads[place]).map_or(&task.key, |support| &support.key);
            let with = if earlier.is_empty() { on_base.base } else { list(earlier.iter().map(|it| &it.key)) };
            let next = match have_restacked(later, earlier, world).await? {
                true => format!("{later} is rebased on that first"),
                false => format!("Land {with}, or else `coli rebase {later}`"),
            };
            Ok(Err(format!("It builds on {later}, which conflicts with {with} in {}. {next}.", list(files))))
        }
    }
}

/// Gives the tree, or the place of the first head that conflicts with those before it, and the files.
async fn merge(repo: &Path, heads: &[&str], world: &World) -> Result<Result<String, (usize, Vec<String>)>> {
    let mut tip = heads.first().copied().unwrap_or_default().to_owned();
    for (place, head) in heads.iter().enumerate().skip(1) {
        match world.here.git.apply(repo, &tip, OwnWork { head, fork_point: None }).await? {
            Applied::Clean { commit, .. } => tip = commit,
            Applied::Conflicts(files) => return Ok(Err((place, files))),
        }
    }
    world.here.git.tree_of(repo, &tip).await.map(Ok)
}

/// Says whether `later` is now being put on `earlier`.
async fn have_restacked(later: &IssueKey, earlier: Vec<Support>, world: &World) -> Result<bool> {
    // Two tasks must not each stack one of their supports on the other.
    let _turn = world.turns.take("restack").await;
    let key = later.clone();
    let below = earlier.clone();
    let look = world.registry.read(move |view| {
        let is_rebasing = view.state().task(&key).is_some_and(|task| task.maintenance.is_some());
        (is_rebasing, lands_after(view.state(), &below, &key))
    });
    match look.await? {
        (_, true) => return Ok(false),
        (true, _) => return Ok(true),
        _ => {}
    }
    let id = OperationId::new(uuid::Uuid::new_v4());
    match world.order(later, &id, Order::Restack(earlier)).await {
        Ok(()) => Ok(true),
        Err(error) if error.code == ErrorCode::Unavailable => Err(ProviderError::unavailable(error.message)),
        Err(refusal) => {
            tracing::debug!(task = %later, %refusal, "a support is left to the operator");
            Ok(false)
        }
    }
}

/// Whether any of `supports` has to land after `key`, however indirectly.
fn lands_after(state: &State, supports: &[Support], key: &IssueKey) -> bool {
    let mut seen = BTreeSet::new();
    let mut next = Vec::from_iter(supports.iter().map(|support| &support.key));
    while let Some(other) = next.pop() {
        if seen.insert(other) {
            next.extend(state.task(other).into_iter().flat_map(Task::lands_after));
        }
    }
    seen.contains(key)
}

/// A pull request that somebody else has pushed to has to be fetched.
async fn require_at_home(Support { key, head, .. }: &Support, task: &Task, world: &World) -> Result<()> {
    let is_there = async || {
        Ok::<_, ProviderError>(world.here.git.commit_at_home(&task.repo_path, head).await?.is_some())
    };
    if is_there().await? {
        return Ok(());
    }
    if let Some(other) = world.task(key).await?
        && let Some(pr) = other.open_pr()
    {
        branch_tip(&other, pr, world).await?;
    }
    if is_there().await? {
        return Ok(());
    }
    Err(ProviderError::Refused(format!(
        "The commit of {key}, on which it is stacked, is gone. Finish or close {key}, and then resume {}.",
        task.key
    )))
}
