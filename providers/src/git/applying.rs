//! Putting one change on top of a commit, in the operator's repository. It makes objects, and moves no ref.

use std::path::Path;

use super::{Git, TrialMerge};
use crate::{ProviderError, Result};

/// The change that leads to `head`: from `fork_point`, or else from where it left whatever it is put on.
#[derive(Debug, Clone, Copy)]
pub struct OwnWork<'a> {
    pub head: &'a str,
    pub fork_point: Option<&'a str>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Applied {
    /// `commit` has the tree, and both sides as its parents. It is for trying things on, and is not signed.
    Clean {
        commit: String,
        tree: String,
    },
    Conflicts(Vec<String>),
}

impl Git {
    pub async fn apply(&self, repo: &Path, onto: &str, work: OwnWork<'_>) -> Result<Applied> {
        let related = self.command(repo, "merge-base").args([onto, work.head]).ask();
        let (related, merged) = tokio::try_join!(related, self.merge_own_work(repo, onto, work))?;
        if related.is_none() {
            return Err(ProviderError::Refused(format!(
                "The commits {:.10} and {onto:.10} have unrelated histories.",
                work.head
            )));
        }
        let TrialMerge::Clean(tree) = merged else { return Ok(Applied::Conflicts(merged.conflicts())) };
        let commit = self.join(repo, &tree, [onto, work.head]).await?;
        Ok(Applied::Clean { commit, tree })
    }

    /// Whether `rebased` has just what putting `work` on `onto` gives.
    pub async fn is_clean_rebase(
        &self,
        repo: &Path,
        work: OwnWork<'_>,
        onto: &str,
        rebased: &str,
    ) -> Result<bool> {
        let quarantine = self.quarantine(repo).await?;
        let merged = quarantine.git.merge_own_work(repo, onto, work).await?;
        Ok(merged == TrialMerge::Clean(self.tree_of(repo, rebased).await?))
    }

    pub(super) async fn merge_own_work(
        &self,
        repo: &Path,
        onto: &str,
        work: OwnWork<'_>,
    ) -> Result<TrialMerge> {
        // `merge-tree` takes a base only from git 2.40 on, so one side is made to descend from it.
        let ours = match work.fork_point {
            Some(fork_point) if fork_point != onto => {
                self.join(repo, &format!("{onto}^{{tree}}"), [onto, fork_point]).await?
            }
            _ => onto.to_owned(),
        };
        self.merge_trees(repo, &ours, work.head).await
    }

    /// The same tree and parents always give the same commit.
    async fn join(&self, repo: &Path, tree: &str, [first, second]: [&str; 2]) -> Result<String> {
        const DATE: &str = "2000-01-01T00:00:00Z";
        let commit =
            self.commit_tree(repo, tree).env("GIT_AUTHOR_DATE", DATE).env("GIT_COMMITTER_DATE", DATE);
        Ok(commit.args(["-m", "Put two changes together", "-p", first, "-p", second]).run().await?.text())
    }
}
