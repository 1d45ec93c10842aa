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
    touched: HashMap<String, BTreeSet<String>>,
    conflicts: HashMap<(String, String), Vec<String>>,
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
        let files = match last.touched.get(commit) {
            Some(files) => files.clone(),
            None => {
                match entity::load::<Record>(world, key).await?.and_then(|record| record.start().cloned()) {
                    Some(start) => {
                        world.here.git.touched_files(repo, commit, &start).await?.into_iter().collect()
                    }
                    None => continue,
                }
            }
        };
        memory.touched.insert(commit.clone(), files);
        live.push((key, commit));
    }
    let mut clashes = Clashes::new();
    for (place, (one, ours)) in live.iter().enumerate() {
        for (other, theirs) in &live[place + 1..] {
            let shared = Vec::from_iter(memory.touched[*ours].intersection(&memory.touched[*theirs]));
            if shared.is_empty() {
                continue;
            }
            let pair = ((*ours).clone(), (*theirs).clone());
            let files = match last.conflicts.get(&pair) {
                Some(files) => files.clone(),
                None => {
                    let files = world.here.git.trial_merge(repo, ours, theirs).await?.conflicts();
                    // A conflict in any other file is with the base that one of them has.
                    files.into_iter().filter(|file| shared.contains(&file)).take(MAX_FILES).collect()
                }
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
