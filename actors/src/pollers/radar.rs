//! The conflict radar: trial merges of the live tasks' last checkpoints. It changes no worktree and no ref.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use coli_protocol::{Clash, IssueKey};
use coli_providers::Result;

use crate::entity;
use crate::kinds::task::Record;
use crate::world::World;
use crate::world::mail::task::News;

/// Enough to tell where the trouble is. Each is in every snapshot.
const MAX_FILES: usize = 10;
const MAX_CLASHES: usize = 10;

/// What the last sweep found out about commits, so that only new checkpoints cost any work.
#[derive(Default)]
pub struct Memory {
    changes: HashMap<String, Change>,
    conflicts: HashMap<(String, String), Vec<String>>,
}

/// A checkpoint's own work.
#[derive(Clone)]
struct Change {
    fork_point: String,
    files: BTreeSet<String>,
}

type Clashes = BTreeMap<IssueKey, Vec<Clash>>;

pub async fn sweep(world: &World, memory: &mut Memory) -> Result<()> {
    let survey = world.registry.read(|view| {
        let mut live = BTreeMap::<PathBuf, Vec<IssueKey>>::new();
        let mut known = Clashes::new();
        for task in view.state().tasks().filter(|task| !task.status.is_finished()) {
            if task.branch.is_some() {
                live.entry(task.repo_path.clone()).or_default().push(task.key.clone());
            }
            known.insert(task.key.clone(), task.clashes.clone());
        }
        (live, known)
    });
    let (live, known) = survey.await?;
    let last = std::mem::take(memory);
    let mut found = Clashes::new();
    for (repo, keys) in live.iter().filter(|(_, keys)| keys.len() > 1) {
        // A repository or a base that is gone fails its own tasks, with the reason.
        match clashes_in(repo, keys, &last, memory, world).await {
            Ok(clashes) => found.extend(clashes),
            Err(error) => tracing::warn!(repo = %repo.display(), %error, "cannot look for conflicts"),
        }
    }
    for (key, known) in known {
        let clashes = Vec::from_iter(found.remove(&key).into_iter().flatten().take(MAX_CLASHES));
        if clashes != known {
            world.inform(&key, News::Clashes(clashes)).await?;
        }
    }
    Ok(())
}

async fn clashes_in(
    repo: &Path,
    keys: &[IssueKey],
    last: &Memory,
    memory: &mut Memory,
    world: &World,
) -> Result<Clashes> {
    let checkpoints = world.here.git.last_checkpoints(repo, &world.store_id).await?;
    let mut live = Vec::new();
    for (key, commit) in keys.iter().filter_map(|key| Some((key, checkpoints.get(key)?))) {
        let change = match last.changes.get(commit) {
            Some(change) => change.clone(),
            None => match change_of(key, commit, repo, world).await? {
                Some(change) => change,
                None => continue,
            },
        };
        memory.changes.insert(commit.clone(), change);
        live.push((key, commit));
    }
    let mut clashes = Clashes::new();
    for (place, (one, ours)) in live.iter().enumerate() {
        for (other, theirs) in &live[place + 1..] {
            let (our_change, their_change) = (&memory.changes[*ours], &memory.changes[*theirs]);
            if our_change.files.is_disjoint(&their_change.files) {
                continue;
            }
            let pair = ((*ours).clone(), (*theirs).clone());
            let files = match last.conflicts.get(&pair) {
                Some(files) => files.clone(),
                None => conflicts(repo, [(ours, our_change), (theirs, their_change)], world).await?,
            };
            if !files.is_empty() {
                for (key, with) in [(one, other), (other, one)] {
                    clashes
                        .entry((*key).clone())
                        .or_default()
                        .push(Clash::new((*with).clone(), files.clone()));
                }
            }
            memory.conflicts.insert(pair, files);
        }
    }
    Ok(clashes)
}

async fn change_of(key: &IssueKey, commit: &str, repo: &Path, world: &World) -> Result<Option<Change>> {
    let record = entity::load::<Record>(world, key).await?;
    let Some(start) = record.as_ref().and_then(Record::start) else { return Ok(None) };
    let git = &world.here.git;
    let fork_point = git.fork_point(repo, commit, &git.require_commit(repo, start).await?).await?;
    let files = git.touched_files(repo, commit, &fork_point).await?.into_iter().collect();
    Ok(Some(Change { fork_point, files }))
}

/// The files in which the two changes conflict. What conflicts with the commit that the other starts from is no doing
/// of the other's, but of the base.
async fn conflicts(
    repo: &Path,
    [(ours, our_change), (theirs, their_change)]: [(&String, &Change); 2],
    world: &World,
) -> Result<Vec<String>> {
    let git = &world.here.git;
    let mut files = git.trial_merge(repo, ours, theirs).await?.conflicts();
    files.retain(|file| our_change.files.contains(file) && their_change.files.contains(file));
    if !files.is_empty() && our_change.fork_point != their_change.fork_point {
        for (commit, start) in [(ours, &their_change.fork_point), (theirs, &our_change.fork_point)] {
            let with_base = git.trial_merge(repo, commit, start).await?.conflicts();
            files.retain(|file| !with_base.contains(file));
        }
    }
    files.truncate(MAX_FILES);
    Ok(files)
}
