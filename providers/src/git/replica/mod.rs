//! A replica: the repository that one of coli's worktrees belongs to.
//!
//! It borrows objects, config and hooks from its *lender*. That is the operator's repository, or on a host a depot
//! which the daemon stocks from there. Its refs, stash, config and locks are its own. Only a task's branch and its
//! checkpoints go *home*, to the operator's repository, and the daemon's git fetches those.

mod additions;
mod branch;
mod config;
mod cutting;
mod deed;
mod depot;
mod following;
mod holding;
mod hooks;
mod lending;
mod lfs;
mod lines;
mod listing;
mod loan;
mod removal;
mod review;
mod scratch;
mod settings;
mod signing;
mod upgrade;

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tokio::sync::OwnedMutexGuard;

pub(super) use self::additions::{Addition, Moment};
pub use self::cutting::{CHECKLIST_FILE, Worktree, WorktreeRequest};
use self::deed::Phase;
pub(super) use self::deed::{Found, home_of};
pub use self::depot::Depot;
pub use self::following::{Drift, Effort, Intake, Lag};
pub(super) use self::holding::DETACHED_REF;
pub use self::listing::{Condition, Listed};
pub(super) use self::review::REVIEW_FILES;
use super::{Git, Keeper, ReplicaOwner, TaskInRepo};
use crate::Result;

/// What the replicas of one repository have in common on one machine.
#[derive(Clone)]
pub struct Replicas {
    /// git on the daemon's machine.
    pub home: Git,
    /// git where the replicas are.
    pub there: Git,
    /// Absent on the daemon's machine.
    pub depot: Option<Depot>,
    /// The directory in which new worktrees are made.
    pub root: PathBuf,
    pub keeper: Keeper,
}

/// One owner's replica, which need not exist yet.
#[derive(Clone, derive_more::Deref)]
pub struct Replica {
    #[deref]
    replicas: Replicas,
    pub(super) owner: ReplicaOwner,
}

/// A replica that has a branch and checkpoints at home.
#[derive(Clone, derive_more::Deref)]
pub struct TaskReplica {
    #[deref]
    replica: Replica,
    pub task_in_repo: TaskInRepo,
}

impl Replicas {
    pub fn of(mut self, owner: ReplicaOwner) -> Replica {
        self.home = self.home.for_repo(&owner.repo);
        self.there = self.there.for_repo(&owner.repo);
        Replica { replicas: self, owner }
    }

    pub fn of_task(self, task_in_repo: TaskInRepo) -> TaskReplica {
        TaskReplica { replica: self.of(ReplicaOwner::task(&task_in_repo)), task_in_repo }
    }
}

impl TaskReplica {
    /// Runs its git as `git`, which is marked or has its hooks off.
    #[must_use]
    pub fn with_git(mut self, git: Git) -> Self {
        self.replica.replicas.there = git.for_repo(&self.task_in_repo.repo);
        self
    }
}

impl Replica {
    /// git where it is.
    pub fn git(&self) -> &Git {
        &self.there
    }

    pub fn lender(&self) -> &Path {
        self.depot.as_ref().map_or(&self.owner.repo, |depot| &depot.dir)
    }

    pub(super) fn repo(&self) -> &Path {
        &self.owner.repo
    }

    /// The commit that `revision` names at home, which the replica then has. An agent can move the replica's own
    /// refs, so coli goes by none of those but the task's branch.
    pub async fn commit_of(&self, revision: &str) -> Result<String> {
        let commit = self.home.require_commit_at_home(self.repo(), revision).await?;
        self.send(&[&commit]).await?;
        Ok(commit)
    }

    /// Like [`commit_of`](Self::commit_of) for each. One that means nothing at home is passed over.
    pub async fn commits_of(&self, revisions: &[&str]) -> Result<Vec<String>> {
        let mut revisions = revisions.to_vec();
        revisions.sort_unstable();
        revisions.dedup();
        let mut commits = Vec::new();
        for revision in revisions {
            commits.extend(self.home.commit_at_home(self.repo(), revision).await?);
        }
        self.send(&Vec::from_iter(commits.iter().map(String::as_str))).await?;
        Ok(commits)
    }

    /// Held while its deed or its refs at home are changed.
    pub(super) async fn turn(&self) -> OwnedMutexGuard<()> {
        self.home.turns.take(&self.owner.mark).await
    }

    /// The replica, once a conversion or a removal that it was in the middle of is over. Nothing may run in it.
    async fn settled(&self, known: Option<&Path>) -> Result<Option<Found>> {
        let found = match self.find(known).await? {
            Some(found) => Some(found),
            None => self.begin_conversion(known).await?,
        };
        let Some(mut found) = found else { return Ok(None) };
        match found.deed.phase.clone() {
            Phase::Converting { admin, worktree } => self.convert(&mut found, &admin, worktree).await?,
            Phase::Removing { .. } => return self.finish_removal(found).await.map(|()| None),
            Phase::Making | Phase::Whole => self.relink(&mut found).await?,
        }
        Ok(Some(found))
    }
}

fn digest(parts: &[&[u8]]) -> String {
    let sum = parts.iter().fold(Sha256::new(), |sum, part| sum.chain_update(part).chain_update([0]));
    hex::encode(&sum.finalize()[..16])
}
