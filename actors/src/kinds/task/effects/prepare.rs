//! Readying a task's worktree: finding or cutting it, and bringing it up to date.

use coli_protocol::{Issue, Maintenance, PullRequest, Task};
use coli_providers::forge::Forge;
use coli_providers::git::{Combined, CutFrom, branch_name};
use coli_providers::{ProviderError, Result};

use super::cutting::cut;
use super::footing::{self, Start};
use super::{no_worktree, replica_to_change, worktree_git};
use crate::kinds::task::progress::{Preparation, Progress, Sync};
use crate::kinds::task::state::{
    Errand, Footing, Mending, Obstacle, Phase, Stage, Wait, WaitCause, commit_marker,
};
use crate::kinds::task::{Record, adoption};
use crate::session;
use crate::settings::recipe::Recipe;
use crate::support::text::one_line;
use crate::world::environment::{Checkout, lack_of};
use crate::world::issues::{self, Background};
use crate::world::site::Site;
use crate::world::{World, moves, ports};

/// Past this many branches of one name on the forge, the push says what is wrong.
const NAMING_ATTEMPTS: u32 = 10;

pub async fn prepare(record: &Record, site: &Site, world: &World) -> Result<Progress> {
    let task = &record.task;
    let forge = world.forge_of(task)?;
    if let Some(moved) = moves::destination(&task.repo_path, world).await? {
        return Err(ProviderError::unavailable(format!("Its repository is now at {}.", moved.to.display())));
    }
    world.here.git.require_usable(&task.repo_path).await?;
    let issue = read_issue(task, world).await;
    let pr = match task.open_pr() {
        Some(pr) => Some(forge.pull_request(&task.repo_path, pr.number).await?),
        None => existing_pull_request(record, &*forge).await?,
    };

    let Start { base, start_point, footing } = match footing::start(record, pr.as_ref(), world).await? {
        Ok(start) => start,
        Err(words) => return Ok(Progress::Unsupported { supports: task.supports.clone(), words }),
    };
    let is_stacked = footing.is_some();
    // A forge looks for a merge only in a pull request's own base, which for stacked work is another draft.
    if let (Some(pr), Some(_), false) = (task.open_pr(), &record.state.workspace.footing, is_stacked)
        && task.maintenance == Some(Maintenance::Rebase)
        && has_reached(&pr.head, &start_point, task, world).await?
    {
        return Ok(Progress::Absorbed(base));
    }
    let branch = wanted_branch(record, pr.as_ref(), world).await?;
    let cut_at = first_commit(record).unwrap_or(&start_point).clone();
    let (replica, worktree, mut warnings) = cut(record, branch, cut_at, site, world).await?;
    replica.commits_of(&revisions_in_use(record)).await?;
    let cut = site.git.cut_of(&worktree.path).await?;
    let port = ports::assign(task, site, world).await?;
    let saved = save_answer(record, world).await?;
    let tip = replica.commit_of(&start_point).await?;
    let branch_point = site.git.branch_point(&worktree.path, &tip).await;
    // An agent may have left the branch with nothing in common with its base, which the commit will then say.
    let start = match &branch_point {
        Ok(branch_point) if !record.state.workspace.wants_rebase => branch_point,
        Ok(_) | Err(_) => &tip,
    };
    let recipe = read_recipe(task, footing.as_ref(), &tip, start, world).await?;
    let checkout = Checkout { port: Some(port), ..Checkout::of(task, &worktree.path, &recipe.layout) };
    let outfit = checkout.outfit(site).await?;
    if !outfit.lacking.is_empty() {
        return Ok(Progress::MustWait(Wait {
            cause: WaitCause::Secret,
            words: lack_of(&outfit.lacking, &task.repo_path),
        }));
    }
    warnings.extend(outfit.warnings);
    let is_of_use = !recipe.checks.is_empty() || recipe.has_something_to_reuse();
    let is_shareable = match &task.workplace {
        Some(workplace) => !world.handle_of(workplace)?.workplaces.closes_at_rest(),
        None => true,
    };
    let base_to_prepare = (*start == tip && !is_stacked && is_of_use && is_shareable).then(|| tip.clone());
    let known = record.state.worktree();
    let is_setup_due =
        recipe.setup.as_ref().is_some_and(|it| !known.is_some_and(|known| known.has_run(it, &cut.id)));
    if is_setup_due {
        site.git.spare_untracked(&worktree.path).await?;
    }
    let is_hook_due = replica.is_checkout_hook_due(&worktree.path).await?;
    if is_hook_due && !is_setup_due {
        let git = worktree_git(task, site, world).await?.inheriting(outfit.environment);
        let ran = replica.with_git(git).run_checkout_hook(&worktree.path).await;
        // It may have left something running.
        session::end_at(site, world, &commit_marker(&task.key)).await.and(ran)?;
    }
    let is_bare_branch = cut.from == CutFrom::Branch && known.and_then(|it| it.cut.as_ref()) != Some(&cut.id);
    let lacks_pushed = match &record.state.workspace.remote_tip {
        Some(pushed) if is_bare_branch => !site.git.contains(&worktree.path, pushed).await?,
        _ => false,
    };
    let fork_point = if is_stacked { Some(branch_point?) } else { None };
    let has_uncommitted_work =
        task.maintenance.is_some() && site.git.has_uncommitted_work(&worktree.path).await?;

    Ok(Progress::Prepared(Box::new(Preparation {
        issue,
        pr,
        worktree,
        base,
        start_point,
        footing,
        fork_point,
        has_uncommitted_work,
        recipe,
        base_to_prepare,
        saved,
        port,
        cut,
        is_hook_due: is_hook_due && is_setup_due,
        lacks_pushed,
        warnings,
    })))
}

async fn has_reached(head: &str, base: &str, task: &Task, world: &World) -> Result<bool> {
    let git = &world.here.git;
    let repo = &task.repo_path;
    Ok(git.commit_at_home(repo, head).await?.is_some()
        && git.has_absorbed(repo, &git.require_commit(repo, base).await?, head, None).await?)
}

/// The commit at which its branch is cut, if that is not its start point.
fn first_commit(Record { state, .. }: &Record) -> Option<&String> {
    match (&state.work.integration, &state.work.revert) {
        // An integration is of the base that was previewed, wherever that has got to during the wait for a slot.
        (Some(integration), _) if state.work.is_merge_due => Some(&integration.base_commit),
        (_, Some(revert)) if state.workspace.branch.is_none() => Some(&revert.commit),
        _ => None,
    }
}

/// `tip` is that of the start point, and `start` the commit at which the work leaves it.
pub async fn read_recipe(
    task: &Task,
    footing: Option<&Footing>,
    tip: &str,
    start: &str,
    world: &World,
) -> Result<Recipe> {
    // A draft is an agent's work too, so its `.coli.toml` counts only once it has landed.
    let tip = &match footing.and_then(|footing| footing.base_ref.as_ref()) {
        Some(base_ref) => world.here.git.require_commit(&task.repo_path, base_ref).await?,
        None => tip.to_owned(),
    };
    let dir = task.package.as_deref().unwrap_or_default();
    world.here.recipes(&task.repo_path, &world.settings()).read(dir, tip, start).await
}

/// Gives words for what it did about `.coli.toml`.
async fn save_answer(Record { task, state }: &Record, world: &World) -> Result<Option<String>> {
    let Some(Mending { phase: Phase::Saving { answered, file }, .. }) = &state.mending else {
        return Ok(None);
    };
    let settings = world.settings();
    let recipes = world.here.recipes(&task.repo_path, &settings);
    let package = &state.recipe.layout.package;
    recipes.save(package, answered).await?;
    match file {
        Some(text) => recipes.write_file(package, text).await.map(Some),
        None => Ok(None),
    }
}

/// What the task's steps and its agent may name in its worktree.
fn revisions_in_use(Record { task, state }: &Record) -> Vec<&str> {
    let taken_in = state.taken_in().into_iter().flat_map(|it| it.after.iter().chain([&it.tip]));
    let commits = state.workspace.fork_point.iter().chain(&state.workspace.remote_tip).chain(taken_in);
    let commits = commits.chain(task.sources().iter().map(|source| &source.head)).map(String::as_str);
    commits.chain(state.workspace.obstacle.iter().map(Obstacle::commit)).collect()
}

pub async fn combine(record: &Record, site: &Site, world: &World) -> Result<Combined> {
    let (worktree, _) = record.workspace().ok_or_else(|| no_worktree(&record.task))?;
    let sources = record.task.sources().iter();
    let merges = Vec::from_iter(
        sources.map(|it| (it.head.clone(), format!("Merge {}: {}", it.key, one_line(&it.title)))),
    );
    let replica = replica_to_change(record, site, world).await?;
    replica.renew(&worktree).await?;
    replica.combine(&worktree, &merges).await
}

/// Takes in what others pushed, rebases if that is wanted, and gathers what the errand needs.
pub async fn sync(record: &Record, site: &Site, world: &World) -> Result<Sync> {
    let Record { task, state } = record;
    let (worktree, own_start) = record.workspace().ok_or_else(|| no_worktree(task))?;
    let replica = replica_to_change(record, site, world).await?;
    let forge = world.forge_of(task)?;
    let mut sync = Sync::default();
    // Everything that can be delayed comes first, so that the worktree is changed only once.
    let tip = match task.open_pr() {
        Some(pr) => {
            branch_tip(task, pr, world).await?.filter(|tip| state.workspace.remote_tip.as_ref() != Some(tip))
        }
        None => None,
    };
    match (task.open_pr(), &state.work.errand) {
        _ if state.stage == Stage::Deliver => {}
        (Some(pr), Errand::FixCi) => sync.failed_jobs = forge.failed_jobs(&task.repo_path, pr.number).await?,
        (Some(pr), Errand::Review) => sync.feedback = forge.feedback(&task.repo_path, pr.number).await?,
        _ => {}
    }

    if let Some(tip) = tip {
        let is_taken_in = if state.offer.as_ref().is_some_and(|offer| offer.is_superseded) {
            replica.start_over_at(&worktree, &tip).await?
        } else {
            replica.take_in(&worktree, &tip, state.workspace.remote_tip.as_deref(), &own_start).await?
        };
        if !is_taken_in {
            return Ok(Sync { obstacle: Some(Obstacle::TakeIn { tip }), ..sync });
        }
        sync.taken_in = Some(tip);
    }
    if state.workspace.wants_rebase
        && let Some(start_point) = &state.workspace.start_point
    {
        let onto = replica.commit_of(start_point).await?;
        let from = state.workspace.fork_point.clone();
        let (is_done, obstacle) = if replica.git().has_merges(&worktree.path, &onto, from.as_deref()).await? {
            (replica.merge_in(&worktree, &onto).await?, Obstacle::MergeBase { onto: onto.clone() })
        } else {
            (
                replica.rebase(&worktree, &onto, from.as_deref()).await?,
                Obstacle::Rebase { onto: onto.clone(), from },
            )
        };
        if is_done {
            sync.rebased_on = Some(onto);
        } else {
            sync.obstacle = Some(obstacle);
        }
    }
    Ok(sync)
}

pub async fn existing_pull_request(record: &Record, forge: &dyn Forge) -> Result<Option<PullRequest>> {
    let repo = &record.task.repo_path;
    match adoption::pick(record, &forge.candidates(repo).await?) {
        Some(found) => forge.pull_request(repo, found.number).await.map(Some),
        None => Ok(None),
    }
}

/// Work that has been dispatched does not depend on the tracker, so it goes ahead on what is stored.
async fn read_issue(task: &Task, world: &World) -> Option<(Issue, Background)> {
    let reading = async {
        let issue = issues::require(world, &task.key).await?;
        let background = issues::background(world, &issue).await?;
        Ok::<_, ProviderError>((issue, background))
    };
    reading
        .await
        .inspect_err(|error| tracing::warn!(task = %task.key, %error, "going ahead on the stored issue"))
        .ok()
}

/// A name that the forge has already belongs to somebody else, unless its pull request is adopted.
async fn wanted_branch(
    Record { task, state }: &Record,
    pr: Option<&PullRequest>,
    world: &World,
) -> Result<String> {
    if let Some(branch) = &task.branch {
        return Ok(branch.clone());
    }
    let wanted = state.issue.branch_name.clone().unwrap_or_else(|| branch_name(&task.key, &task.title));
    if pr.is_some() {
        return Ok(wanted);
    }
    let mut name = wanted.clone();
    for number in 2..NAMING_ATTEMPTS {
        match world.forge_of(task)?.has_branch(&task.repo_path, &name).await {
            Ok(true) => name = format!("{wanted}-{number}"),
            // A suggestion that git cannot take is replaced when the branch is made.
            Ok(false) | Err(ProviderError::Refused(_)) => break,
            Err(error) => return Err(error),
        }
    }
    Ok(name)
}

/// `None` on the local forge, where the task's own branch is the pull request's.
pub async fn branch_tip(task: &Task, pr: &PullRequest, world: &World) -> Result<Option<String>> {
    if pr.forge == world.local_forge.name() {
        return Ok(None);
    }
    let forge = world.forge_of(task)?;
    let repo = task.repo_path.clone();
    let wanted = pr.clone();
    let tip = world.write_repo(&task.repo_path, async move { forge.fetch(&repo, &wanted).await }).await?;
    tip.map(Some).ok_or_else(|| {
        ProviderError::Refused(format!(
            "The branch {} of #{} is not on the remote that coli pushes to. Set the repository's `pushRemote`.",
            pr.branch, pr.number
        ))
    })
}
