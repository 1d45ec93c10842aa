//! The preview of an integration: which commits would be merged, in which order, and what stands in the way.
//!
//! It changes no worktree and no branch. An ordinary task carries it out.

use coli_protocol::{Error, FlagKind, Integration, IntegrationSource, IssueKey, Status, Task};
use coli_providers::git::Lag;
use serde_json::json;

use crate::entity;
use crate::kinds::task::Record;
use crate::support::digest::Digest;
use crate::support::text::list;
use crate::support::waves::waves;
use crate::world::World;

const MAX_CONFLICTS: usize = 50;

pub async fn preview(mut tasks: Vec<Task>, world: &World) -> Result<Integration, Error> {
    put_in_order(&mut tasks)?;
    let first = tasks.first().ok_or_else(|| Error::bad_request("Name a task to integrate."))?;
    let repo = &first.repo_path;
    let git = &world.here.git;
    if let Some(other) = tasks.iter().find(|task| task.repo_path != *repo) {
        return Err(Error::wrong_state(format!(
            "{} is in {} and {} in {}. One change has one repository.",
            first.key, first.repo, other.key, other.repo
        )));
    }
    git.require_usable(repo).await?;
    let base = match &first.base {
        Some(base) if first.stacked_on.is_none() => base.clone(),
        _ => world.default_base(repo).await?,
    };
    let base_commit =
        git.require_commit(repo, &world.start_point(world.forge_for(repo)?, repo, &base).await?).await?;
    let mut sources = Vec::new();
    let mut problems = Vec::new();
    for task in &tasks {
        let problem = match (objection(task, &tasks, &base), &task.checked_commit, &task.branch) {
            (None, Some(head), Some(branch)) => {
                sources.push(source(task, head, branch, git.commit_lines(repo, head, &base_commit).await?));
                drift(task, head, branch, world).await?
            }
            (objection, ..) => objection.or_else(|| {
                Some(format!("has no commit that coli has checked. `coli resume {}` has that done", task.key))
            }),
        };
        problems.extend(problem.map(|problem| format!("{} {problem}.", task.key)));
    }
    let conflicts = git
        .conflicts_in_turn(repo, &base_commit, &Vec::from_iter(sources.iter().map(|it| it.head.as_str())))
        .await?;
    for (source, files) in sources.iter_mut().zip(conflicts) {
        source.conflicts = files.into_iter().take(MAX_CONFLICTS).collect();
    }
    let mut integration = Integration::builder()
        .repo(&first.repo)
        .base(base)
        .base_commit(base_commit)
        .sources(sources)
        .problems(problems)
        .build();
    integration.hash = integration
        .problems
        .is_empty()
        .then(|| Digest::of(&json!([world.store_id, integration]).to_string()).0);
    Ok(integration)
}

/// Each after its blockers, and otherwise by key, so that the order in which they were named does not matter.
fn put_in_order(tasks: &mut Vec<Task>) -> Result<(), Error> {
    tasks.sort_by(|a, b| a.key.cmp(&b.key));
    tasks.dedup_by(|a, b| a.key == b.key);
    let keys = Vec::from_iter(tasks.iter().map(|task| task.key.clone()));
    let place = |key: &IssueKey| keys.iter().position(|it| it == key);
    let blockers = Vec::from_iter(
        tasks.iter().map(|task| task.blockers.iter().filter_map(|it| place(&it.key)).collect()),
    );
    let waves = waves(&blockers).map_err(|cycle| {
        Error::wrong_state(format!("{} wait for each other.", list(cycle.iter().map(|it| &keys[*it]))))
    })?;
    tasks.sort_by_key(|task| place(&task.key).map(|place| waves[place]));
    Ok(())
}

/// In words that go on from the task's key.
fn objection(task: &Task, all: &[Task], base: &str) -> Option<String> {
    let left_out =
        list(task.lands_after().into_iter().filter(|key| all.iter().all(|task| task.key != **key)));
    let (Some(pr), Status::PrOpen) = (task.open_pr(), task.status) else {
        return Some(format!(
            "is {}, and only a task that is up for review can be integrated",
            task.status.phrase()
        ));
    };
    match (task.maintenance, &pr.opened_by) {
        (Some(maintenance), _) => Some(format!("is {maintenance}. Wait for that")),
        (_, Some(author)) => Some(format!("has a pull request of {author}'s")),
        _ if !left_out.is_empty() => {
            Some(format!("has to merge after {left_out}. Name that too, or land it first"))
        }
        _ if task.stacked_on.is_none() && pr.base != base => {
            Some(format!("is for {}, and not for {base}", pr.base))
        }
        // Failures that are the base's are no reason to keep it out, and the integration's own checks will show them.
        _ if task.checked_commit.as_ref() != Some(&pr.head)
            || task.checks.iter().any(|check| !check.passed) && !has_red_base(task) =>
        {
            Some(unchecked(task))
        }
        _ => None,
    }
}

fn has_red_base(task: &Task) -> bool {
    task.evidence.iter().flat_map(|evidence| &evidence.base).any(|base| base.is_to_blame)
}

fn unchecked(task: &Task) -> String {
    format!("has work that coli has not checked. `coli resume {}` has that done", task.key)
}

/// The record may not know yet of what was done in the worktree.
async fn drift(task: &Task, head: &str, branch: &str, world: &World) -> Result<Option<String>, Error> {
    let Some(record) = entity::load::<Record>(world, &task.key).await? else {
        return Ok(Some(unchecked(task)));
    };
    let tip = match record.lag(world).await? {
        Some(Lag::CheckedOut { ahead, .. }) => ahead,
        _ => world.here.git.require_commit(&task.repo_path, &format!("refs/heads/{branch}")).await?,
    };
    let has_moved = tip != head;
    let has_uncommitted_work = record.unoffered_work(world).await?.is_some();
    Ok((has_moved || has_uncommitted_work).then(|| unchecked(task)))
}

fn source(task: &Task, head: &str, branch: &str, commits: Vec<String>) -> IntegrationSource {
    let mut checks = task.checks.clone();
    checks.iter_mut().for_each(|check| check.output.clear());
    let flags = task.evidence.iter().flat_map(|evidence| &evidence.flags);
    IntegrationSource::builder()
        .key(task.key.clone())
        .title(&task.title)
        .branch(branch)
        .head(head)
        .commits(commits)
        .checks(checks)
        .out_of_scope(flags.filter(|it| it.kind == FlagKind::OutOfScope).map(|it| it.path.clone()).collect())
        .maybe_concerns(task.evidence.as_ref().map(|evidence| evidence.concerns()))
        .build()
}
