//! Telling coli's branches and worktrees from everyone else's.
//!
//! A branch's mark is in its section of the repository's config, and a worktree's is a file in its git
//! directory. So git removes each mark with the thing that it marks, and a namesake is never ours.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use coli_protocol::IssueKey;

use super::Git;
use crate::Result;

/// git reports a config key in lower case.
const BRANCH_KEY: &str = "coli-owner";
const WORKTREE_FILE: &str = "coli-owner";

/// git does not wait for the lock on its config file, which anything else holds for milliseconds.
const LOCK_RETRIES: usize = 40;
const LOCK_PAUSE: Duration = Duration::from_millis(50);

/// One task of one store, in one repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tenant {
    pub repo: PathBuf,
    pub store_id: String,
    pub key: IssueKey,
}

impl Tenant {
    pub(super) fn owner(&self) -> Owner {
        Owner::new(&self.store_id, &self.key)
    }
}

/// One task of one store, as `STORE KEY`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Owner(String);

impl Owner {
    pub fn new(store_id: &str, key: &IssueKey) -> Self {
        Self(format!("{store_id} {}", key.as_str().to_ascii_uppercase()))
    }

    pub fn is_of_store(&self, store_id: &str) -> bool {
        self.key_in(store_id).is_some()
    }

    pub fn key_in(&self, store_id: &str) -> Option<IssueKey> {
        self.0.rsplit_once(' ').filter(|(store, _)| *store == store_id)?.1.parse().ok()
    }

    /// The reason on the lock that marks the worktree in which a task's tests are tried on its base.
    pub fn trial_lock(&self) -> String {
        format!("coli is trying tests on the base for {}", self.0)
    }

    /// The reason on the lock that marks a worktree from its first moment until it is complete.
    pub fn unfinished_lock(&self) -> String {
        format!("coli is creating this for {}", self.0)
    }
}

impl Git {
    /// Whether `dir` is still the worktree that was made for this task. A stored path is only a claim.
    pub async fn owns(&self, tenant: &Tenant, dir: &Path) -> Result<bool> {
        Ok(self.worktree_owner(&tenant.repo, dir).await? == Some(tenant.owner()))
    }

    /// The tasks of this store that have a branch in `repo`.
    pub async fn marked_keys(&self, repo: &Path, store_id: &str) -> Result<Vec<IssueKey>> {
        Ok(self.branch_owners(repo).await?.values().filter_map(|owner| owner.key_in(store_id)).collect())
    }

    /// The owner of each marked branch name. The branch itself may not exist yet.
    pub(super) async fn branch_owners(&self, repo: &Path) -> Result<BTreeMap<String, Owner>> {
        let pattern = format!(r"^branch\..*\.{BRANCH_KEY}$");
        let marks =
            self.command(repo, "config").args(["--local", "-z", "--get-regexp", &pattern]).ask().await?;
        let mut owners = BTreeMap::new();
        for mark in marks.iter().flat_map(|marks| marks.records()) {
            if let Some((key, owner)) = mark.to_string_lossy().split_once('\n')
                && let Some((branch, _)) = key.strip_prefix("branch.").and_then(|key| key.rsplit_once('.'))
            {
                // When two stores mark a name at once, it belongs to the first.
                owners.entry(branch.to_owned()).or_insert_with(|| Owner(owner.to_owned()));
            }
        }
        Ok(owners)
    }

    pub(super) async fn mark_branch(&self, repo: &Path, branch: &str, owner: &Owner) -> Result<()> {
        self.edit_config(repo, &["--add", &format!("branch.{branch}.{BRANCH_KEY}"), &owner.0]).await
    }

    pub(super) async fn unmark_branch(&self, repo: &Path, branch: &str) -> Result<()> {
        self.edit_config(repo, &["--unset-all", &format!("branch.{branch}.{BRANCH_KEY}")]).await
    }

    /// The owner of `dir`, if it is a marked worktree of `repo`.
    pub(super) async fn worktree_owner(&self, repo: &Path, dir: &Path) -> Result<Option<Owner>> {
        let Some(git_dir) = self.linked_git_dir(repo, dir).await? else { return Ok(None) };
        let mark = self.read(&git_dir.join(WORKTREE_FILE)).await?;
        Ok((!mark.is_empty()).then(|| Owner(String::from_utf8_lossy(&mark).into_owned())))
    }

    pub(super) async fn mark_worktree(&self, dir: &Path, owner: &Owner) -> Result<()> {
        self.write(&self.git_dir(dir).await?.join(WORKTREE_FILE), owner.0.as_bytes()).await
    }

    async fn edit_config(&self, repo: &Path, edit: &[&str]) -> Result<()> {
        let attempt = || self.command(repo, "config").arg("--local").args(edit).attempt();
        let mut edited = attempt().await?;
        for _ in 0..LOCK_RETRIES {
            if edited.succeeded() || !edited.words().contains("could not lock config file") {
                break;
            }
            tokio::time::sleep(LOCK_PAUSE).await;
            edited = attempt().await?;
        }
        edited.checked().map(drop)
    }
}
