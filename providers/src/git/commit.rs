//! Committing what an agent left in its worktree.

use std::path::Path;

use super::checkout::name_files;
use super::{Effort, Git, Intake, TaskReplica, Worktree, is_directory, paths_in};
use crate::host::Action;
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

impl TaskReplica {
    /// Commits every change that is neither ignored nor set aside, through the repository's hooks, and then takes in
    /// what the operator has committed at home.
    pub async fn commit_leftovers(
        &self,
        worktree: &Worktree,
        start_point: &str,
        message: &str,
    ) -> Result<Committed> {
        let (git, dir) = (&self.there, &worktree.path);
        if !self.renew(worktree).await? {
            return Err(ProviderError::NotFound(format!(
                "The worktree {} is gone. Resume the task to have it made again from its last checkpoint.",
                dir.display()
            )));
        }
        let (start, mut obstruction) =
            tokio::try_join!(self.commit_of(start_point), git.obstruction(worktree))?;
        if obstruction.is_none() {
            obstruction = self.commit_everything(dir, message).await?;
        }
        if let Some(reason) = obstruction {
            return Ok(Committed::Obstructed { reason });
        }
        if let Intake::Left { tip } = self.take_in_from_home(worktree, Effort::Full).await? {
            let reason = format!(
                "The operator has committed to this branch too, and git could not bring that in by itself. Run \
                 `git merge {tip}`, and resolve the conflicts so that both changes hold."
            );
            return Ok(Committed::Obstructed { reason });
        }
        let head = git.require_commit(dir, "HEAD").await?;
        let has_changes = git.has_own_changes(dir, &head, &start).await?;
        Ok(if has_changes { Committed::Changes { head } } else { Committed::NoChanges })
    }

    /// Gives the reason if something that the agent can mend was in the way.
    async fn commit_everything(&self, dir: &Path, message: &str) -> Result<Option<String>> {
        // A repository that is dissolved may turn out to hold another.
        loop {
            let new_files = self.there.untracked_work(dir).await?;
            let Some(inner) = paths_in(&new_files).find(|path| is_directory(path)) else {
                return self.there.commit_files(dir, &new_files, message).await;
            };
            if let Some(reason) = self.dissolve(dir, inner.as_ref()).await? {
                return Ok(Some(reason));
            }
        }
    }

    /// Turns a repository that a scaffolder made into plain files. git would commit only the id of its commit.
    async fn dissolve(&self, dir: &Path, inner: &Path) -> Result<Option<String>> {
        let (git, root) = (&self.there, dir.join(inner));
        let is_a_clone = git.link_of(&root).await?.is_some()
            || !git.command(&root, "remote").run().await?.bytes().is_empty();
        if is_a_clone {
            return Ok(Some(format!(
                "{} is a checkout of a repository, and its files would not be in the change. If they belong there, \
                 move its `.git` out of the worktree, or make it a submodule. Otherwise move all of it out.",
                inner.display()
            )));
        }
        if git.commit_at(&root, "HEAD").await?.is_some() {
            self.rescue_dir(dir, &inner.join(".git"), "before it committed that repository as files").await?;
        }
        // In one step, since git would take what a crash left of it for files to commit.
        let trash = git.git_dir(dir).await?.join("coli-dissolved");
        git.remove_dir(&trash).await?;
        if git.edit(vec![Action::MoveFrom(root.join(".git")).at(&trash)]).await.is_err() {
            git.remove_dir(&root.join(".git")).await?;
        }
        git.remove_dir(&trash).await.map(|()| None)
    }
}

impl Git {
    async fn obstruction(&self, Worktree { path, branch }: &Worktree) -> Result<Option<String>> {
        if let Some(operation) = self.unfinished_operation(path).await? {
            return Ok(Some(format!(
                "The worktree is in the middle of a `{operation}`. Resolve any conflicts and run \
                 `{operation} --continue`, or give it up with `{operation} --abort`."
            )));
        }
        let (unmerged, current) = tokio::try_join!(self.unmerged_files(path), self.current_branch(path))?;
        if !unmerged.is_empty() {
            let files = name_files(&unmerged);
            return Ok(Some(format!(
                "There are unresolved conflicts in {files}. Resolve them and `git add` each file."
            )));
        }
        let place = match current {
            Some(current) if current == *branch => return Ok(None),
            Some(current) => format!("the branch {current}"),
            None => "a detached HEAD".to_owned(),
        };
        Ok(Some(format!(
            "The worktree is on {place}, but the work belongs on {branch}. Switch back to {branch}, and bring \
             over any commits made elsewhere."
        )))
    }

    /// `new_files` are each followed by a NUL.
    async fn commit_files(&self, dir: &Path, new_files: &[u8], message: &str) -> Result<Option<String>> {
        let mut staged = self.command(dir, "add").args(["--update", "--sparse"]).slow().attempt().await?;
        if staged.succeeded() && !new_files.is_empty() {
            // In a sparse checkout, a new file may lie outside what is checked out.
            let add = self.command(dir, "add").arg("--sparse").paths(paths_in(new_files));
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
        if !has_email && self.variable(dir, "EMAIL").is_none() {
            settings.push("user.email=coli@localhost");
        }
        Ok(settings)
    }
}
