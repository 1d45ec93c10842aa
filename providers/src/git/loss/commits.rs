//! Finding the commits that only a replica has: its stash, and branches, notes and tags that were made there.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::git::replica::{DETACHED_REF, Found};
use crate::git::{Replica, branch_ref};
use crate::host::Entry;

const BUNDLE: &str = "commits.bundle";

/// The tip of some commits that no ref at home reaches.
pub(super) struct LooseCommit {
    /// The full name that it has in a bundle.
    pub name: String,
    id: String,
}

impl Replica {
    pub(super) async fn loose_commits(&self, found: &Found) -> Result<Vec<LooseCommit>> {
        let (git, dir) = (&self.there, &found.dir);
        let (mut loose, branch) = (Vec::new(), found.deed.branch.as_deref().map(branch_ref));
        for (name, id) in git.own_tips(found).await? {
            // Checkpoints are dropped in the end, unless the last is all that holds the task's own work.
            let holders: &[&str] = match name == DETACHED_REF || Some(&name) == branch.as_ref() {
                true => &["--all"],
                false => &["--exclude=refs/coli/*", "--all"],
            };
            let is_held = self.home.commit_at(self.repo(), &id).await?.is_some()
                && self.home.is_held_by(self.repo(), &id, holders).await?;
            if !is_held && git.commit_at(dir, &id).await?.is_some() {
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
        let revisions = commits
            .iter()
            .map(|it| format!("{}\n", it.name))
            .chain(known.iter().map(|id| format!("^{id}\n")));
        let create = git.command(dir, "bundle").args(["create", "--quiet"]).arg(git_dir.join(BUNDLE));
        let created = create.arg("--stdin").stdin(String::from_iter(revisions)).slow().attempt().await?;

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
        let lent = self.there.lent_to(&found.git_dir()).await?.refs;
        let tips =
            Vec::from_iter(lent.into_iter().filter(|(name, _)| name.ends_with(&ending)).map(|(_, id)| id));
        self.there.commits_among(&found.dir, &tips).await
    }
}
