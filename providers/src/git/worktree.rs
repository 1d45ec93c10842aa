//! Giving a task its branch and its worktree. Every step looks first, so a repeat finishes the job.

use std::path::{Path, PathBuf};

use coli_protocol::IssueKey;
use tokio::sync::OnceCell;

use super::checkout::Checkout;
use super::checkpoint::Stored;
use super::marks::Owner;
use super::names::{branch_name, clash, free_branch_name, is_branch_name, numbered};
use super::{CutFrom, Git, Tenant, branch_ref};
use crate::{ProviderError, Result};

/// The agent's list of subtasks, at the root of its worktree. git is told to ignore it.
pub const CHECKLIST_FILE: &str = ".colinear-subtasks.md";

/// A name is lost only to another store that marks it in the same instant.
const NAMING_ATTEMPTS: usize = 10;

/// Where a task's work is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
}

/// What a task needs a worktree for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorktreeRequest {
    pub repo: PathBuf,
    /// The directory that holds worktrees.
    pub root: PathBuf,
    pub key: IssueKey,
    /// The name wanted for the branch.
    pub branch: String,
    pub start_point: String,
    pub store_id: String,
    /// What the task has stored. It is checked like any other claim.
    pub known: Option<Worktree>,
}

impl WorktreeRequest {
    fn wanted_branch(&self) -> String {
        let known = self.known.as_ref().map(|known| &known.branch);
        let valid = known.into_iter().chain([&self.branch]).find(|name| is_branch_name(name));
        valid.cloned().unwrap_or_else(|| branch_name(&self.key, ""))
    }

    /// git lists a path with its links resolved, so only the ends are compared.
    fn knows(&self, path: &Path) -> bool {
        self.known.as_ref().is_some_and(|known| known.path.iter().rev().take(2).eq(path.iter().rev().take(2)))
    }

    /// Whether this is a name that the task's directory could have been given.
    fn could_have_named(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = name.rsplit_once('-').map_or("", |(stem, _suffix)| stem);
        [&name, stem].iter().any(|name| name.eq_ignore_ascii_case(self.key.as_str()))
    }
}

impl Git {
    /// Finds the task's own worktree and branch, or makes whichever is missing. A name that belongs to
    /// anything else is left alone, and the task's gets a suffix.
    pub async fn ensure_worktree(&self, request: &WorktreeRequest) -> Result<Worktree> {
        let owner = Owner::new(&request.store_id, &request.key);
        let (excluded, branch) =
            tokio::join!(self.exclude(&request.repo, CHECKLIST_FILE), self.ensure_branch(request));
        let branch = excluded.and(branch)?;
        let checkouts = self.clear_remains(request, &owner, &branch).await?;
        let path = match self.own_directory(request, &owner, &branch, &checkouts).await? {
            Some(path) => path,
            None => self.cut(request, &owner, &branch, &checkouts).await?,
        };
        Ok(Worktree { path, branch })
    }

    /// Marks a name first and creates the branch second.
    pub async fn ensure_branch(&self, request: &WorktreeRequest) -> Result<String> {
        let owner = &Owner::new(&request.store_id, &request.key);
        let (repo, start) = (&request.repo, OnceCell::new());
        for _ in 0..NAMING_ATTEMPTS {
            let listing =
                self.command(repo, "for-each-ref").args(["--format=%(refname)", "refs/heads", "refs/tags"]);
            let (refs, owners) = tokio::try_join!(listing.run(), self.branch_owners(repo))?;
            let refs = refs.text();
            let mut own: Vec<_> = owners.iter().filter(|mark| mark.1 == owner).map(|mark| mark.0).collect();
            // `git branch --copy` copies the mark.
            own.sort_by_key(|name| request.known.as_ref().is_none_or(|known| known.branch != **name));
            if let Some(&name) = own.iter().find(|name| refs.lines().any(|full| full == branch_ref(name))) {
                return Ok(name.clone());
            }

            let start = start.get_or_try_init(|| self.require_commit(repo, &request.start_point)).await?;
            let mut taken: Vec<_> = refs.lines().filter_map(|full| full.splitn(3, '/').nth(2)).collect();
            if let Some(&name) = own.iter().find(|name| !taken.iter().any(|other| clash(name, other))) {
                let last = self.last_checkpoint(request).await?;
                let tip = last.as_ref().map_or(start.as_str(), |last| last.content.branch_tip());
                self.command(repo, "branch").args(["--no-track", "--", name, tip]).run().await?;
                return Ok(name.clone());
            }
            taken.extend(owners.keys().map(String::as_str));
            self.mark_branch(repo, &free_branch_name(&request.wanted_branch(), &taken), owner).await?;
        }
        Err(ProviderError::unavailable(format!(
            "Other programs keep taking branch names in {}.",
            repo.display()
        )))
    }

    /// Forgets the task's worktree if it was never finished, or if its directory has been deleted. Gives
    /// the checkouts that are left.
    async fn clear_remains(
        &self,
        request: &WorktreeRequest,
        owner: &Owner,
        branch: &str,
    ) -> Result<Vec<Checkout>> {
        let mut left = Vec::new();
        for checkout in self.checkouts(&request.repo).await? {
            let is_remnant = match &checkout.lock {
                Some(reason) => *reason == owner.unfinished_lock(),
                None => {
                    let is_own = checkout.is_on(branch) && request.could_have_named(&checkout.path);
                    (is_own || request.knows(&checkout.path)) && !self.exists(&checkout.path).await?
                }
            };
            if is_remnant {
                self.discard(&request.repo, &checkout.path).await?;
            } else {
                left.push(checkout);
            }
        }
        Ok(left)
    }

    async fn own_directory(
        &self,
        request: &WorktreeRequest,
        owner: &Owner,
        branch: &str,
        checkouts: &[Checkout],
    ) -> Result<Option<PathBuf>> {
        let mut candidates: Vec<_> = request.known.iter().map(|known| known.path.clone()).collect();
        for checkout in checkouts {
            if checkout.is_on(branch) || request.could_have_named(&checkout.path) {
                // git lists a path with its links resolved. The caller's spelling comes first.
                candidates.extend(checkout.path.file_name().map(|name| request.root.join(name)));
                candidates.push(checkout.path.clone());
            }
        }
        for path in candidates {
            if self.worktree_owner(&request.repo, &path).await?.as_ref() == Some(owner) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    async fn cut(
        &self,
        request: &WorktreeRequest,
        owner: &Owner,
        branch: &str,
        checkouts: &[Checkout],
    ) -> Result<PathBuf> {
        if let Some(holder) = checkouts.iter().find(|checkout| checkout.is_on(branch)) {
            let (place, is_there) = (holder.path.display(), self.exists(&holder.path).await?);
            return Err(ProviderError::Refused(match holder.lock {
                Some(_) if !is_there => format!(
                    "The task's worktree {place} is locked and missing. Mount its disk, or have it made again \
                     after `git worktree unlock` with that path."
                ),
                _ if holder.is_prunable && is_there => format!(
                    "The task's worktree {place} has lost its `.git`. If it still holds the project, run \
                     `git worktree repair`. Otherwise move it away, and it is made again from its last checkpoint."
                ),
                _ => format!(
                    "The task's branch {branch} is checked out in {place}. Switch that checkout to another \
                     branch; if it or the repository was moved, run `git worktree repair`."
                ),
            }));
        }
        let path = self.free_directory(request, checkouts).await?;
        if let Err(error) = self.check_out(request, owner, branch, &path).await {
            // git keeps the worktree when its post-checkout hook fails.
            self.clear_remains(request, owner, branch).await?;
            return Err(error);
        }
        self.mark_worktree(&path, owner).await?;
        self.command(&request.repo, "worktree").args(["unlock", "--"]).arg(&path).run().await?;
        Ok(path)
    }

    async fn check_out(
        &self,
        request: &WorktreeRequest,
        owner: &Owner,
        branch: &str,
        path: &Path,
    ) -> Result<()> {
        let add = self.command(&request.repo, "worktree").args(["add", "--quiet", "--lock", "--reason"]);
        add.arg(owner.unfinished_lock()).arg("--").arg(path).arg(branch).slow().run().await?;
        self.require_lfs(path).await?;
        let from = match self.last_checkpoint(request).await? {
            Some(last) => self.recover(&request.repo, path, &last).await?,
            None => CutFrom::Branch,
        };
        self.begin_cut(path, from).await.map(drop)
    }

    /// A task that has had no worktree starts afresh, whatever an earlier one with its key left.
    async fn last_checkpoint(&self, request: &WorktreeRequest) -> Result<Option<Stored>> {
        let WorktreeRequest { repo, store_id, key, known: Some(_), .. } = request.clone() else {
            return Ok(None);
        };
        Ok(self.stored_checkpoints(&Tenant { repo, store_id, key }).await?.pop())
    }

    async fn free_directory(&self, request: &WorktreeRequest, checkouts: &[Checkout]) -> Result<PathBuf> {
        // An agent's conversations are filed by directory, so the one that the task knows comes first.
        if let Some(known) = &request.known
            && self.is_free(&known.path, checkouts).await?
        {
            return Ok(known.path.clone());
        }
        let mut number = 1;
        loop {
            let path = request.root.join(numbered(request.key.as_str(), number));
            if self.is_free(&path, checkouts).await? {
                return Ok(path);
            }
            number += 1;
        }
    }

    async fn is_free(&self, path: &Path, checkouts: &[Checkout]) -> Result<bool> {
        // A deleted directory may still be registered, under a spelling that can no longer be resolved.
        for namesake in checkouts.iter().filter(|checkout| checkout.path.file_name() == path.file_name()) {
            if !self.exists(&namesake.path).await? {
                return Ok(false);
            }
        }
        Ok(!self.exists(path).await?)
    }

    /// All the worktrees of a repository share one `info/exclude`.
    pub(super) async fn exclude(&self, repo: &Path, name: &str) -> Result<()> {
        let file = self.common_dir(repo).await?.join("info/exclude");
        let pattern = format!("/{name}");
        let mut content = self.read(&file).await?;
        if content.split(|byte| *byte == b'\n').any(|line| line.trim_ascii_end() == pattern.as_bytes()) {
            return Ok(());
        }
        if content.last().is_some_and(|byte| *byte != b'\n') {
            content.push(b'\n');
        }
        content.extend(pattern.bytes().chain(*b"\n"));
        self.write(&file, &content).await
    }
}
