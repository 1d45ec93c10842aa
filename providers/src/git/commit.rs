//! Committing what an agent left in its worktree.

use std::path::Path;

use super::checkout::name_files;
use super::{Git, Worktree, paths_in};
use crate::{ProviderError, Result};

/// What a branch holds once the leftovers are committed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Committed {
    Changes {
        head: String,
    },
    /// Its files are as they were where it left the start point.
    NoChanges,
    /// Nothing was committed. The reason is addressed to the agent, which can put it right.
    Obstructed {
        reason: String,
    },
}

impl Git {
    /// Commits every change that is neither ignored nor set aside, through the repository's hooks.
    pub async fn commit_leftovers(
        &self,
        worktree: &Worktree,
        start_point: &str,
        message: &str,
    ) -> Result<Committed> {
        let dir = &worktree.path;
        if !self.exists(dir).await? {
            return Err(ProviderError::NotFound(format!(
                "The worktree {} is gone. Resume the task to have it made again from its last checkpoint.",
                dir.display()
            )));
        }
        let (start, obstruction) =
            tokio::join!(self.require_commit(dir, start_point), self.obstruction(worktree));
        let start = start?;
        if let Some(reason) = obstruction? {
            return Ok(Committed::Obstructed { reason });
        }
        if let Some(reason) = self.commit_everything(dir, message).await? {
            return Ok(Committed::Obstructed { reason });
        }
        let head = self.require_commit(dir, "HEAD").await?;
        let has_changes = self.has_own_changes(dir, &head, &start).await?;
        Ok(if has_changes { Committed::Changes { head } } else { Committed::NoChanges })
    }

    async fn obstruction(&self, Worktree { path, branch }: &Worktree) -> Result<Option<String>> {
        if let Some(operation) = self.unfinished_operation(path).await? {
            return Ok(Some(format!(
                "The worktree is in the middle of a `{operation}`. Resolve any conflicts and run \
                 `{operation} --continue`, or give it up with `{operation} --abort`."
            )));
        }
        let unmerged = self.unmerged_files(path).await?;
        if !unmerged.is_empty() {
            let files = name_files(&unmerged);
            return Ok(Some(format!(
                "There are unresolved conflicts in {files}. Resolve them and `git add` each file."
            )));
        }
        let place = match self.current_branch(path).await? {
            Some(current) if current == *branch => return Ok(None),
            Some(current) => format!("the branch {current}"),
            None => "a detached HEAD".to_owned(),
        };
        Ok(Some(format!(
            "The worktree is on {place}, but the work belongs on {branch}. Switch back to {branch}, and bring \
             over any commits made elsewhere."
        )))
    }

    /// Gives the reason if something that the agent can mend was in the way.
    async fn commit_everything(&self, dir: &Path, message: &str) -> Result<Option<String>> {
        let mut staged = self.command(dir, "add").args(["--update", "--sparse"]).slow().attempt().await?;
        let new_files = self.untracked_work(dir).await?;
        if staged.succeeded() && !new_files.is_empty() {
            // In a sparse checkout, a new file may lie outside what is checked out.
            let add = self.command(dir, "add").arg("--sparse").paths(paths_in(&new_files));
            staged = add.slow().attempt().await?;
        }
        if !staged.succeeded() {
            return Ok(Some(format!("`git add` failed. Mend what it reports:\n\n{}", staged.words())));
        }
        let is_unchanged = self.command(dir, "diff-index").args(["--cached", "--quiet", "HEAD", "--"]).ask();
        let (is_unchanged, identity) = tokio::try_join!(is_unchanged, self.missing_identity(dir))?;
        if is_unchanged.is_some() {
            return Ok(None);
        }
        let commit = self.command(dir, "commit").settings(&identity).stdin(message.replace('\0', ""));
        let flags = ["--quiet", "--cleanup=whitespace", "--allow-empty-message", "--file=-"];
        let commit = commit.args(flags).slow().attempt().await?;
        // A hook's refusal is 1. git's own failures, such as a missing signing key, are the operator's.
        if commit.code() == Some(1) {
            return Ok(Some(format!(
                "A git hook refused the commit. Mend what it reports, and commit again:\n\n{}",
                commit.words()
            )));
        }
        commit.checked().map(|_| None)
    }

    /// Settings that stand in for whatever part of an identity git lacks. `GIT_AUTHOR_NAME` and its
    /// like outrank them.
    pub(super) async fn missing_identity(&self, dir: &Path) -> Result<Vec<&'static str>> {
        let is_set = async |key| {
            let value = self.command(dir, "config").args(["--get", key]).ask().await?;
            Ok::<_, ProviderError>(value.is_some_and(|value| !value.text().is_empty()))
        };
        let (has_name, has_email) = tokio::try_join!(is_set("user.name"), is_set("user.email"))?;
        let mut settings = Vec::new();
        if !has_name {
            settings.push("user.name=coli");
        }
        if !has_email && !self.host.environment().iter().any(|(name, _)| name == "EMAIL") {
            settings.push("user.email=coli@localhost");
        }
        Ok(settings)
    }
}
