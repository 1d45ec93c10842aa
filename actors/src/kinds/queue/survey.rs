//! Finding out which entries can land now, and merging those on trial.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use coli_protocol::{IssueKey, PullRequestState, State, Status, Task};
use coli_providers::git::{Applied, OwnWork};
use coli_providers::{ProviderError, Result};
use futures::future::join_all;

use super::admission::{Ahead, Verdict, admit, predecessors};
use super::notes::{Batch, Entry, Member, Phase, Suite};
use super::{Progress, Record};
use crate::records::Topic;
use crate::settings::recipe::Recipe;
use crate::support::text::list;
use crate::world::World;
use crate::world::mail::queue::{Promoted, Standing};
use crate::world::mail::task::Query;

pub const IN_MERGE_QUEUE: &str = "It is in the forge's merge queue.";
pub const ITS_TURN: &str = "It waits for its turn.";
/// A forge needs a moment to judge a pull request that has just changed. The wait doubles, up to `pollSeconds`.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const MAX_NAMED_FILES: usize = 10;

type Standings = Vec<(IssueKey, Standing)>;

/// Returns once there is a batch, or news for some entry.
pub async fn survey(record: &Record, world: &World) -> Result<Progress> {
    let entries = &record.notes.entries;
    let keys = Vec::from_iter(entries.iter().map(|entry| entry.key.clone()));
    let mut patience = FIRST_WAIT;
    loop {
        let state = world.registry.read(|view| view.state().clone()).await?;
        let looks = join_all(entries.iter().map(|entry| look(entry, record, &state, world))).await;
        let mut fit = Vec::new();
        let mut standings = Standings::new();
        for (entry, look) in entries.iter().zip(looks) {
            match look {
                Ok(Ok(promoted)) => fit.push(promoted),
                Ok(Err(standing)) => standings.push((entry.key.clone(), standing)),
                Err(outage @ ProviderError::Unavailable { .. }) => return Err(outage),
                Err(refusal) => standings.push((entry.key.clone(), Standing::Refused(refusal.to_string()))),
            }
        }
        // The base is about to move, so a batch would be checked on the wrong tree.
        let is_forge_busy = entries.iter().any(|entry| entry.is_in_merge_queue);
        let batch = if is_forge_busy { None } else { compose(&fit, record, &mut standings, world).await? };
        for key in fit.iter().map(|promoted| &promoted.task.key) {
            let is_member = batch.iter().flat_map(|batch| &batch.members).any(|member| member.key == *key);
            if !is_member && standings.iter().all(|(other, _)| other != key) {
                standings.push((key.clone(), Standing::Waiting(ITS_TURN.to_owned())));
            }
        }
        let is_known = |(key, standing): &(IssueKey, Standing)| {
            entries.iter().any(|entry| entry.key == *key && entry.bulletin.standing == *standing)
        };
        if batch.is_some() || !standings.iter().all(is_known) {
            return Ok(Progress::Surveyed { standings, batch: batch.map(Box::new) });
        }
        let keys = keys.clone();
        let change =
            world.registry.wait_for(Topic::Demand, move |now| has_changed(&keys, &state, now).then_some(()));
        patience = patience.min(world.settings().poll_interval);
        match tokio::time::timeout(patience, change).await {
            Ok(changed) => changed?,
            Err(_elapsed) => patience = patience.saturating_mul(2),
        }
    }
}

/// Whether anything has happened to these tasks, or to those that they land after, that bears on their landing.
fn has_changed(keys: &[IssueKey], was: &State, now: &State) -> bool {
    fn facts(task: &Task) -> impl PartialEq {
        (
            task.status,
            task.maintenance,
            &task.pr,
            task.promotion_void,
            task.lands_after(),
            task.queued_landing().is_some(),
        )
    }
    let ahead = keys.iter().filter_map(|key| was.task(key)).flat_map(Task::lands_after);
    keys.iter().chain(ahead).any(|key| was.task(key).map(facts) != now.task(key).map(facts))
}

/// Gives the change if it may land now, and else how it stands.
async fn look(
    entry: &Entry,
    record: &Record,
    state: &State,
    world: &World,
) -> Result<Result<Promoted, Standing>> {
    let Some(task) = state.task(&entry.key) else { return Ok(Err(Standing::Withdrawn)) };
    let landed = |pr| Ok(Err(Standing::Landed { pr, span: None, is_unchecked: false }));
    if let (Status::Done, Some(pr)) = (task.status, &task.pr) {
        return if pr.state == PullRequestState::Merged {
            landed(pr.clone())
        } else {
            Ok(Err(Standing::Withdrawn))
        };
    }
    if let (true, Some(pr)) = (entry.is_in_merge_queue, task.open_pr()) {
        let clearance = world.forge_of(task)?.clearance(&task.repo_path, pr.number).await?;
        return match clearance.pr.state {
            PullRequestState::Merged => landed(Box::new(clearance.pr)),
            _ if clearance.is_in_merge_queue => Ok(Err(Standing::Waiting(IN_MERGE_QUEUE.to_owned()))),
            _ => Ok(Err(Standing::Refused(format!(
                "The merge queue of {} has dropped #{}.",
                pr.forge, pr.number
            )))),
        };
    }
    let promoted = match world.ask(&entry.key, Query::Promoted).await? {
        Ok(promoted) if promoted.base == record.queue.base => promoted,
        Ok(Promoted { base, .. }) => return Ok(Err(Standing::Refused(format!("It is now for {base}.")))),
        Err(refusal) => return Ok(Err(Standing::Refused(refusal.message))),
    };
    let ahead = |key: &IssueKey| match state.task(key) {
        Some(other) if other.status == Status::Done => Ahead::Landed,
        _ if record.queue.keys.contains(key) => Ahead::Beside,
        Some(other) if other.queued_landing().is_some() => Ahead::Queued,
        _ => Ahead::Elsewhere,
    };
    match admit(&promoted, entry.terms, ahead, world).await? {
        Verdict::Go => Ok(Ok(promoted)),
        Verdict::Wait(words) => Ok(Err(Standing::Waiting(words))),
        Verdict::Refuse(refusal) => Ok(Err(Standing::Refused(refusal.message))),
        Verdict::Merged(pr) => landed(pr),
    }
}

/// Merges as many as may be in a batch, each after those that it lands after.
async fn compose(
    fit: &[Promoted],
    Record { queue, notes }: &Record,
    standings: &mut Standings,
    world: &World,
) -> Result<Option<Batch>> {
    let Some(Promoted { task, .. }) = fit.first() else { return Ok(None) };
    let git = &world.here.git;
    let repo = &task.repo_path;
    let onto =
        git.require_commit(repo, &world.start_point(world.forge_of(task)?, repo, &queue.base).await?).await?;
    let onto_tree = git.tree_of(repo, &onto).await?;
    let mut batch = Batch {
        commit: onto.clone(),
        onto,
        onto_tree,
        members: Vec::new(),
        suites: Vec::new(),
        phase: Phase::Holding,
    };
    let mut starts = BTreeSet::new();
    let is_possible_cure = |promoted: &&Promoted| {
        notes.possible_cures.iter().flatten().any(|key| *key == promoted.task.key)
            && predecessors(promoted).into_iter().all(|key| !queue.keys.contains(key))
    };
    let mut untried =
        fit.iter().find(is_possible_cure).map_or_else(|| Vec::from_iter(fit), |cure| vec![cure]);
    while batch.members.len() < notes.room() {
        let is_in_batch = |key: &IssueKey| batch.members.iter().any(|member| member.key == *key);
        let is_free = |promoted: &&Promoted| {
            predecessors(promoted).into_iter().all(|key| is_in_batch(key) || !queue.keys.contains(key))
        };
        let Some(promoted) = untried.iter().position(is_free).map(|place| untried.remove(place)) else {
            break;
        };
        let Promoted { task, pr, fork_point, .. } = promoted;
        let key = task.key.clone();
        let (commit, tree) = match apply(promoted, &batch.commit, world).await {
            Ok(Applied::Clean { commit, tree }) => (commit, tree),
            Ok(Applied::Conflicts(files)) if batch.members.is_empty() => {
                let words = format!(
                    "It conflicts with {} in {}.",
                    queue.base,
                    list(files.iter().take(MAX_NAMED_FILES))
                );
                standings
                    .push((key, Standing::SentBack { words, head: pr.head.clone(), failures: Vec::new() }));
                continue;
            }
            // What it conflicts with may yet fail its checks.
            Ok(Applied::Conflicts(_)) => continue,
            Err(outage @ ProviderError::Unavailable { .. }) => return Err(outage),
            Err(refusal) => {
                standings.push((key, Standing::Refused(refusal.to_string())));
                continue;
            }
        };
        // As for the task itself, the manifests are those from before its own change.
        let start = fork_point.clone().unwrap_or_else(|| batch.onto.clone());
        if starts.insert((task.package.clone(), start.clone())) {
            let recipe = read_recipe(task, repo, &batch.onto, &start, world).await?;
            if let Some(problem) = &recipe.problem {
                starts.remove(&(task.package.clone(), start));
                standings.push((key, Standing::Refused(format!("Its checks are not known. {problem}"))));
                continue;
            }
            if !recipe.checks.is_empty()
                && batch.suites.iter().all(|suite| !runs_the_same(&suite.recipe, &recipe))
            {
                batch.suites.push(Suite { key: key.clone(), recipe });
            }
        }
        batch.commit = commit;
        batch.members.push(Member {
            key,
            number: pr.number,
            head: pr.head.clone(),
            fork_point: fork_point.clone(),
            description: promoted.description.clone(),
            is_forced: promoted.is_forced,
            tree,
        });
    }
    Ok((!batch.members.is_empty()).then_some(batch))
}

async fn read_recipe(task: &Task, repo: &Path, tip: &str, start: &str, world: &World) -> Result<Recipe> {
    let package = task.package.as_deref().unwrap_or_default();
    world.here.recipes(repo, &world.settings()).read(package, tip, start).await
}

fn runs_the_same(one: &Recipe, other: &Recipe) -> bool {
    (&one.setup, &one.checks, &one.layout) == (&other.setup, &other.checks, &other.layout)
}

async fn apply(
    Promoted { task, pr, fork_point, .. }: &Promoted,
    onto: &str,
    world: &World,
) -> Result<Applied> {
    let git = &world.here.git;
    let repo = &task.repo_path;
    if git.commit_at_home(repo, &pr.head).await?.is_none() {
        let forge = world.forge_of(task)?;
        let at = repo.clone();
        let wanted = pr.clone();
        if world.write_repo(repo, async move { forge.fetch(&at, &wanted).await }).await?.is_none() {
            return Err(ProviderError::Refused(format!(
                "The branch of #{} is in a fork whose code coli does not run, so it cannot be checked. Merge it on {}.",
                pr.number, pr.forge
            )));
        }
    }
    git.apply(repo, onto, OwnWork { head: &pr.head, fork_point: fork_point.as_deref() }).await
}
