//! The worktrees that a repository has on one machine, whoever made them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use coli_protocol::IssueKey;

use super::cutting::require_remakable;
use super::deed::{Phase, replica_beside};
use super::{Found, Replicas};
use crate::git::owner::{base_in, key_in};
use crate::git::{Git, ReplicaOwner};
use crate::{ProviderError, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listed {
    /// The worktree, or its replica if that is all that is left.
    pub path: PathBuf,
    /// Where the worktree is, or was.
    pub worktree: PathBuf,
    /// The task's, or else the one that it is on.
    pub branch: Option<String>,
    /// Why it has to stay: the reason on its lock, or what of coli's is using it.
    pub lock: Option<String>,
    /// The task of this store's that it was made for.
    pub key: Option<IssueKey>,
    /// Its name, if it is a prepared base of this store's.
    pub base: Option<String>,
    pub condition: Condition,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Condition {
    Whole,
    /// It was deleted, or was never complete.
    Absent,
    HalfRemoved,
    /// It may hold work that cannot be looked at, for this reason.
    Unreadable(String),
}

impl Git {
    /// The replicas of `repo` under these roots, and then its own linked worktrees.
    pub async fn worktrees_of(&self, repo: &Path, roots: &[PathBuf], store_id: &str) -> Result<Vec<Listed>> {
        let mut listed = Vec::<Listed>::new();
        for root in BTreeSet::from_iter(roots) {
            for dir in self.replicas_under(root).await? {
                listed.extend(self.listed(repo, dir, store_id).await?);
            }
        }
        for checkout in self.checkouts(repo).await?.into_iter().skip(1) {
            let is_listed = checkout.path == repo || listed.iter().any(|it| it.path == checkout.path);
            if is_listed || !self.exists(&checkout.path).await? {
                continue;
            }
            let key = match self.link_of(&checkout.path).await? {
                Some(admin) => key_in(&self.mark_in(&admin).await?, store_id),
                None => None,
            };
            let (path, branch, lock) = (checkout.path, checkout.branch, checkout.lock);
            listed.push(Listed {
                worktree: path.clone(),
                path,
                branch,
                lock,
                key,
                base: None,
                condition: Condition::Whole,
            });
        }
        Ok(listed)
    }

    /// Like one of [`worktrees_of`](Self::worktrees_of), if it is where it was made. It reads no other.
    pub async fn worktree_at(&self, repo: &Path, path: &Path, store_id: &str) -> Result<Option<Listed>> {
        Ok(self.listed(repo, replica_beside(path), store_id).await?.filter(|listed| listed.path == path))
    }

    async fn listed(&self, repo: &Path, dir: PathBuf, store_id: &str) -> Result<Option<Listed>> {
        let found = self.replica_at(dir).await?.filter(|found| found.deed.repo == repo);
        let Some(found) = found else { return Ok(None) };
        let (key, admin) = (key_in(&found.deed.owner, store_id), found.admin());
        let last = self.registered_worktree(&admin).await?.unwrap_or_else(|| found.usual_worktree());
        let (path, condition) = match (found.deed.phase.clone(), found.worktree.clone()) {
            (Phase::Removing { worktree }, _) => (worktree, Condition::HalfRemoved),
            (Phase::Converting { worktree, .. }, _) | (Phase::Whole, Some(worktree)) => {
                (Some(worktree), Condition::Whole)
            }
            (Phase::Making, worktree) => (worktree, Condition::Absent),
            (Phase::Whole, None) => match require_remakable(self, &admin, &last, &found.dir).await {
                Err(ProviderError::Refused(reason)) => (Some(last.clone()), Condition::Unreadable(reason)),
                outcome => outcome.map(|()| (None, Condition::Absent))?,
            },
        };
        let base = base_in(&found.deed.owner, store_id);
        let is_in_use = key.is_none() && base.is_none() && found.deed.owner.contains(store_id);
        let lock = self.lock_in(&admin).await?.or(is_in_use.then_some(found.deed.owner));
        let (worktree, branch) = (path.clone().unwrap_or(last), found.deed.branch);
        Ok(Some(Listed { path: path.unwrap_or(found.dir), worktree, branch, lock, key, base, condition }))
    }
}

impl Replicas {
    /// Has each replica under its root that borrowed from a repository at `from` borrow from `to`. Agents may be at work.
    pub async fn follow_move(&self, from: &Path, to: &Path) -> Result<()> {
        for dir in self.there.replicas_under(&self.root).await? {
            let found = self.there.replica_at(dir).await?;
            let is_lent = |found: &Found| found.deed.repo == from && found.deed.phase == Phase::Whole;
            let Some(Found { dir, deed, .. }) = found.filter(is_lent) else { continue };
            let replica =
                self.clone().of(ReplicaOwner { repo: to.to_owned(), mark: deed.owner, name: String::new() });
            let _turn = replica.turn().await;
            if let Some(mut found) = self.there.replica_at(dir).await? {
                replica.relink(&mut found).await?;
            }
        }
        Ok(())
    }
}
