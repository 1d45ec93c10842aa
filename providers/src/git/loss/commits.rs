//! Finding the commits that only a replica has: its stash, and branches, notes and tags that were made there.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::git::replica::Found;
use crate::git::{Replica, branch_ref};
use crate::host::Entry;

/// The commit that coli checked out in a worktree which is on no branch.
pub(in crate::git) const STAGED_REF: &str = "refs/coli/staged";
const BUNDLE: &str = "commits.bundle";
const DETACHED_REF: &str = "refs/coli/detached-head";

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
        let refs = ["--format=%(refname) %(objectname)", "refs/heads", "refs/notes", "refs/tags"];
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
            tips.push((DETACHED_REF.to_owned(), String::from_utf8_lossy(head.trim_ascii()).into()));
        }

        let (mut loose, branch) = (Vec::new(), found.deed.branch.as_deref().map(branch_ref));
        for (name, id) in tips {
            // Checkpoints are dropped in the end, unless the last is all that holds the task's own work.
            let holders: &[&str] = match name == DETACHED_REF || Some(&name) == branch.as_ref() {
                true => &["--all"],
                false => &["--exclude=refs/coli/*", "--all"],
            };
            if !self.is_held_at_home(&id, holders).await? && git.commit_at(dir, &id).await?.is_some() {
                loose.push(LooseCommit { name, id });
            }
        }
        Ok(loose)
    }

    /// Gives the files that hold them, by their paths from the replica's git directory.
    pub(super) async fn pack_up(
        &self,
        found: &Found,
        commits: &[LooseCommit],
    ) -> Result<Vec<(PathBuf, Entry)>> {
        let (git, dir, git_dir) = (self.there.without_hooks(), &found.dir, found.git_dir());
        let updates = String::from_iter(commits.iter().map(|it| format!("update {} {}\n", it.name, it.id)));
        git.command(dir, "update-ref").arg("--stdin").stdin(updates).run().await?;
        let known = self.lasting_tips(found).await?;
        let revisions =
            commits.iter().map(|it| it.name.clone()).chain(known.iter().map(|id| format!("^{id}")));
        let create = git.command(dir, "bundle").args(["create", "--quiet"]).arg(git_dir.join(BUNDLE));
        let created = create.arg("--stdin").stdin(lines(revisions)).slow().attempt().await?;

        let mut files = self.own_large_files(&git_dir).await?;
        if created.succeeded() {
            files.push(BUNDLE.into());
        } else {
            // No bundle takes commits whose history the operator has pruned, so their objects are kept as they lie.
            tracing::warn!(words = created.words(), "some commits cannot be bundled");
            files.extend(["HEAD", "packed-refs"].map(PathBuf::from));
            for name in ["objects", "refs"].map(Path::new) {
                let inside = git.list(&git_dir.join(name), usize::MAX).await?;
                files.extend(inside.into_iter().map(|(path, _)| name.join(path)));
            }
        }
        git.entries(&git_dir, files).await
    }

    /// The default branch as it was lent. A bundle leaves its history out, and any other branch may be deleted.
    async fn lasting_tips(&self, found: &Found) -> Result<Vec<String>> {
        let ending = format!("/{}", self.home.discover(self.repo()).await?.default_branch);
        let mut tips = Vec::new();
        for (name, id) in self.there.lent_to(&found.git_dir()).await?.refs {
            if name.ends_with(&ending) {
                tips.extend(self.there.commit_at(&found.dir, &id).await?);
            }
        }
        Ok(tips)
    }

    async fn is_held_at_home(&self, id: &str, holders: &[&str]) -> Result<bool> {
        let (home, repo) = (&self.home, self.repo());
        let Some(commit) = home.commit_at(repo, id).await? else { return Ok(false) };
        let walk = home.command(repo, "rev-list").args(["--max-count=1", &commit, "--not"]).args(holders);
        Ok(walk.arg("--").run().await?.bytes().is_empty())
    }
}

fn lines(items: impl Iterator<Item = impl fmt::Display>) -> String {
    items.map(|item| format!("{item}\n")).collect()
}
