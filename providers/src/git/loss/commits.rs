//! Finding the commits that only a replica has: its stash, and branches and tags that were made there.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use crate::Result;
use crate::git::Replica;
use crate::git::replica::Found;

/// The commit that coli checked out in a worktree which is on no branch.
pub(in crate::git) const STAGED_REF: &str = "refs/coli/staged";

/// The tip of some commits that no ref at home reaches.
pub(super) struct LooseCommit {
    /// The full name that it has in a bundle.
    name: String,
    id: String,
}

impl fmt::Display for LooseCommit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the commits of {}", self.name.splitn(3, '/').nth(2).unwrap_or(&self.name))
    }
}

impl Replica {
    pub(super) async fn loose_commits(&self, found: &Found) -> Result<Vec<LooseCommit>> {
        let (git, dir, git_dir) = (&self.there, &found.dir, found.git_dir());
        if !git.exists(&git_dir.join("HEAD")).await? {
            return Ok(Vec::new());
        }
        let lent = git.lent_to(&git_dir).await?.refs;
        let refs = ["--format=%(refname) %(objectname)", "refs/heads", "refs/tags"];
        let refs = git.command(dir, "for-each-ref").args(refs).run().await?.text();
        let refs = refs.lines().filter_map(|line| line.split_once(' '));
        let own = refs.filter(|(name, id)| lent.get(*name).is_none_or(|lent| lent != id));
        let mut tips = Vec::from_iter(own.map(|(name, id)| (name.to_owned(), id.to_owned())));

        let stash = git.read(&git_dir.join("logs/refs/stash")).await?;
        let stash = String::from_utf8_lossy(&stash);
        let entries = stash.lines().rev().filter_map(|line| line.split(' ').nth(1)).enumerate();
        tips.extend(entries.map(|(place, id)| (format!("refs/coli/stash-{place}"), id.to_owned())));
        let head = git.read(&found.admin().join("HEAD")).await?;
        if !head.is_empty()
            && !head.starts_with(b"ref:")
            && head != git.read(&git_dir.join(STAGED_REF)).await?
        {
            tips.push((
                "refs/coli/detached-head".to_owned(),
                String::from_utf8_lossy(head.trim_ascii()).into(),
            ));
        }

        let mut loose = Vec::new();
        for (name, id) in tips {
            if !self.is_held_at_home(&id).await? && git.commit_at(dir, &id).await?.is_some() {
                loose.push(LooseCommit { name, id });
            }
        }
        Ok(loose)
    }

    /// Writes them to a file in the replica's git directory, and gives its name.
    pub(super) async fn bundle(&self, found: &Found, commits: &[LooseCommit]) -> Result<PathBuf> {
        let (git, dir, name) = (self.there.without_hooks(), &found.dir, "commits.bundle");
        let updates = String::from_iter(commits.iter().map(|it| format!("update {} {}\n", it.name, it.id)));
        git.command(dir, "update-ref").arg("--stdin").stdin(updates).run().await?;
        // It leaves out the history that the operator has, as far as that is still there.
        let lent = BTreeSet::from_iter(git.lent_to(&found.git_dir()).await?.refs.into_values());
        let lent = git.command(dir, "cat-file").arg("--batch-check=^%(objectname)").stdin(lines(lent.iter()));
        let lent = lent.run().await?.text();
        let known = lent.lines().filter(|line| line.starts_with('^'));
        let revisions = lines(commits.iter().map(|it| it.name.as_str()).chain(known));
        let create = git.command(dir, "bundle").args(["create", "--quiet"]).arg(found.git_dir().join(name));
        create.arg("--stdin").stdin(revisions).slow().run().await.map(|_| name.into())
    }

    async fn is_held_at_home(&self, id: &str) -> Result<bool> {
        let (home, repo) = (&self.home, self.repo());
        let Some(commit) = home.commit_at(repo, id).await? else { return Ok(false) };
        let walk = home.command(repo, "rev-list").args(["--max-count=1", &commit, "--not", "--all", "--"]);
        Ok(walk.run().await?.bytes().is_empty())
    }
}

fn lines(items: impl Iterator<Item = impl fmt::Display>) -> String {
    items.map(|item| format!("{item}\n")).collect()
}
