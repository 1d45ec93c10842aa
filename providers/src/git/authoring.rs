//! Commits that are made at home in the operator's name, from trees: those of a landing, a revert and a footing.

use std::path::Path;

use super::{Git, OwnWork, TrialMerge};
use crate::forge::MergeMethod;
use crate::{ProviderError, Result};

/// Commits as the operator's git would, signature included. As on any forge, no hook runs.
pub struct Author<'a> {
    git: &'a Git,
    repo: &'a Path,
    identity: Vec<&'static str>,
    signs: bool,
}

/// One change, as it is to stand in its base.
pub(crate) struct Addition<'a> {
    pub work: OwnWork<'a>,
    pub tree: &'a str,
    pub title: &'a str,
    pub description: &'a str,
}

/// A commit of a branch, with its parent unless it is a merge.
struct Own {
    id: String,
    parent: Option<String>,
}

impl Git {
    pub async fn author<'a>(&'a self, repo: &'a Path) -> Result<Author<'a>> {
        let signs = self.command(repo, "config").args(["--type=bool", "--get", "commit.gpgSign"]).ask();
        let (identity, signs) = tokio::try_join!(self.missing_identity(repo), signs)?;
        Ok(Author { git: self, repo, identity, signs: signs.is_some_and(|answer| answer.text() == "true") })
    }
}

impl Author<'_> {
    /// A child of `after` that has the files of `before`.
    pub async fn undo(&self, before: &str, after: &str, message: &str) -> Result<String> {
        self.commit(&format!("{before}^{{tree}}"), &[after], message, &[]).await
    }

    /// A merge of `parents` that has this tree.
    pub async fn join(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        self.commit(tree, parents, message, &[]).await
    }

    /// Gives the tip that the base has with this addition, or `None` if its commits cannot be rebased one by one.
    pub(crate) async fn add(
        &self,
        onto: &str,
        Addition { work, tree, title, description }: Addition<'_>,
        method: MergeMethod,
    ) -> Result<Option<String>> {
        let message = &format!("{title}\n\n{description}");
        if method == MergeMethod::Merge {
            return self.commit(tree, &[onto, work.head], message, &[]).await.map(Some);
        }
        match &self.own_commits(onto, work).await?[..] {
            [only @ Own { parent: Some(_), .. }] => self.copy(only, tree, onto, description).await.map(Some),
            commits if method == MergeMethod::Rebase => self.replay(commits, tree, onto).await,
            _ => self.commit(tree, &[onto], message, &[]).await.map(Some),
        }
    }

    /// Oldest first.
    async fn own_commits(&self, onto: &str, work: OwnWork<'_>) -> Result<Vec<Own>> {
        let walk = self.git.command(self.repo, "rev-list").args(["--reverse", "--topo-order", "--parents"]);
        let listed =
            walk.args([work.head, "--not", onto]).args(work.fork_point).arg("--").run().await?.text();
        let own = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [id, parent] => Own { id: id.to_owned(), parent: Some(parent.to_owned()) },
            _ => Own { id: line.split(' ').take(1).collect(), parent: None },
        };
        Ok(listed.lines().map(own).collect())
    }

    async fn replay(&self, commits: &[Own], expected_tree: &str, onto: &str) -> Result<Option<String>> {
        let mut tip = onto.to_owned();
        for commit in commits {
            let Some(parent) = &commit.parent else { return Ok(None) };
            let work = OwnWork { head: &commit.id, fork_point: Some(parent) };
            let TrialMerge::Clean(tree) = self.git.merge_own_work(self.repo, &tip, work).await? else {
                return Ok(None);
            };
            tip = self.copy(commit, &tree, &tip, "").await?;
        }
        Ok((self.git.tree_of(self.repo, &tip).await? == expected_tree).then_some(tip))
    }

    /// Keeps the author and the message. A commit that needs no change stays as it is.
    async fn copy(&self, original: &Own, tree: &str, parent: &str, description: &str) -> Result<String> {
        let flags = ["--max-count=1", "--no-show-signature", "--encoding=UTF-8", "--date=raw"];
        let log = self.git.command(self.repo, "log").args(flags).arg("--format=format:%an%n%ae%n%ad%n%B");
        let printed = log.args([&original.id, "--"]).run().await?.text();
        let mut lines = printed.splitn(4, '\n');
        let author = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"];
        let author = author.map(|name| (name, lines.next().unwrap_or_default()));
        let own = lines.next().unwrap_or_default();
        match filled_in(own, description) {
            None if original.parent.as_deref() == Some(parent) => Ok(original.id.clone()),
            message => self.commit(tree, &[parent], message.as_deref().unwrap_or(own), &author).await,
        }
    }

    async fn commit(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
        author: &[(&str, &str)],
    ) -> Result<String> {
        let mut commit = (self.git.command(self.repo, "commit-tree"))
            .settings(&self.identity)
            .settings(&["i18n.commitEncoding=UTF-8"])
            .args([if self.signs { "--gpg-sign" } else { "--no-gpg-sign" }, tree])
            .args(parents.iter().flat_map(|parent| ["-p", parent]));
        for (name, value) in author {
            commit = commit.env(name, value);
        }
        let message = format!("{}\n", message.replace('\0', "").trim_end());
        let made = commit.stdin(message).slow().attempt().await?;
        if !made.succeeded() {
            return Err(ProviderError::Refused(format!("git cannot make the commit: {}", made.words())));
        }
        Ok(made.text())
    }
}

/// The message that coli gives what an agent left uncommitted only names the issue, and so gets the description.
fn filled_in(message: &str, description: &str) -> Option<String> {
    let (subject, body) = message.trim_end().split_once("\n\n")?;
    let is_bare = body.starts_with("Issue: ") && !body.contains('\n');
    (is_bare && !description.is_empty() && description != body).then(|| format!("{subject}\n\n{description}"))
}
