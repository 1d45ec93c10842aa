//! Keeping the history of a replica's own refs whole, whatever the operator prunes.
//!
//! The task's branch and its checkpoints hold their history at home. Nothing there holds that of another branch, a tag
//! or a stash, so the replica takes a copy of it.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Found, TaskReplica};
use crate::Result;
use crate::git::{Git, branch_ref};

/// The commit that coli checked out in a worktree which is on no branch.
pub(super) const STAGED_REF: &str = "refs/coli/staged";
pub(in crate::git) const DETACHED_REF: &str = "refs/coli/detached-head";
/// In a replica's git directory: the tips whose history it has copied.
const HELD_FILE: &str = "coli-held";

impl TaskReplica {
    /// Copies what its own refs reach and its checkpoints do not, each object once. It must be the replica's turn.
    pub(super) async fn hold_history(&self, found: &Found) -> Result<()> {
        // A depot prunes nothing.
        if self.depot.is_some() {
            return Ok(());
        }
        let (git, record) = (&self.there, found.git_dir().join(HELD_FILE));
        let branch = found.deed.branch.as_deref().map(branch_ref);
        let own = git.own_tips(found).await?.into_iter().filter(|(name, _)| Some(name) != branch.as_ref());
        let tips = BTreeSet::from_iter(own.map(|(_, id)| id));
        let held: BTreeSet<String> = git.load(&record).await?.unwrap_or_default();
        if tips.is_subset(&held) {
            return Ok(());
        }
        // With nothing at home to build on, the copy would be of the whole repository.
        let Some(followed) = found.deed.followed.first() else { return Ok(()) };
        let lasting = self.lasting_commits(followed).await?;
        let known =
            git.commits_among(&found.dir, &Vec::from_iter(held.iter().cloned().chain(lasting))).await?;
        git.pack(found, &Vec::from_iter(tips.difference(&held)), &known).await?;
        git.save(&record, &tips).await
    }
}

impl Git {
    /// The name and the object of each ref that was made, moved or checked out in a replica. Its stashes and a detached
    /// HEAD get names here.
    pub(in crate::git) async fn own_tips(&self, found: &Found) -> Result<Vec<(String, String)>> {
        let (git_dir, head_file) = (found.git_dir(), found.admin().join("HEAD"));
        let (stash_file, staged_file) = (git_dir.join("logs/refs/stash"), git_dir.join(STAGED_REF));
        let refs = ["--format=%(refname) %(objectname)", "refs/heads", "refs/notes", "refs/tags"];
        let (refs, lent, head, stash, staged) = tokio::try_join!(
            self.command(&found.dir, "for-each-ref").args(refs).run(),
            self.lent_to(&git_dir),
            self.read(&head_file),
            self.read(&stash_file),
            self.read(&staged_file)
        )?;
        let is_own = |&(name, id): &(&str, &str)| {
            lent.refs.get(name).is_none_or(|lent| lent != id) || head == format!("ref: {name}\n").as_bytes()
        };
        let refs = refs.text();
        let own = refs.lines().filter_map(|line| line.split_once(' ')).filter(is_own);
        let mut tips = Vec::from_iter(own.map(|(name, id)| (name.to_owned(), id.to_owned())));

        let stash = String::from_utf8_lossy(&stash);
        let entries = stash.lines().rev().filter_map(|line| line.split(' ').nth(1)).enumerate();
        tips.extend(entries.map(|(place, id)| (format!("refs/coli/stash-{place}"), id.to_owned())));
        if !head.is_empty() && !head.starts_with(b"ref:") && head != staged {
            tips.push((DETACHED_REF.to_owned(), String::from_utf8_lossy(head.trim_ascii()).into()));
        }
        Ok(tips)
    }

    /// Packs what `tips` reach and `known` do not.
    async fn pack(&self, found: &Found, tips: &[&String], known: &[String]) -> Result<()> {
        let packs = found.git_dir().join("objects/pack");
        let revisions =
            tips.iter().map(|id| format!("{id}\n")).chain(known.iter().map(|id| format!("^{id}\n")));
        let flags = ["--quiet", "--revs", "--non-empty", "--missing=allow-any", "--window=0"];
        let pack = self.command(&found.dir, "pack-objects").args(flags).arg(packs.join("pack"));
        let packed = pack.stdin(String::from_iter(revisions)).slow().attempt().await?;
        if packed.succeeded() {
            for name in packed.text().lines() {
                // A repack would drop the objects that home has too.
                self.write(&packs.join(format!("pack-{name}.keep")), b"").await?;
            }
        } else if let [tip] = tips {
            // Its history is gone already. A removal still keeps the objects that are left.
            tracing::warn!(tip, words = packed.words(), "a replica cannot hold the history of a ref");
        } else {
            let (first, second) = tips.split_at(tips.len() / 2);
            Box::pin(self.pack(found, first, known)).await?;
            Box::pin(self.pack(found, second, known)).await?;
        }
        Ok(())
    }

    /// The commits that these name, less those that the repository lacks.
    pub(in crate::git) async fn commits_among(&self, dir: &Path, ids: &[String]) -> Result<Vec<String>> {
        let asked = String::from_iter(ids.iter().map(|id| format!("{id}^{{commit}}\n")));
        let found =
            self.command(dir, "cat-file").arg("--batch-check=%(objectname)").stdin(asked).run().await?;
        Ok(found.text().lines().filter(|line| !line.ends_with(" missing")).map(str::to_owned).collect())
    }
}
