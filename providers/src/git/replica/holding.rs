//! Keeping the history of a replica's own refs whole, whatever the operator prunes.
//!
//! The task's branch and its checkpoints hold their history at home. Nothing there holds that of another branch, a tag
//! or a stash, so the replica takes a copy of it.

use std::collections::BTreeSet;
use std::path::Path;

use super::Found;
use crate::Result;
use crate::git::{Git, branch_ref};

/// The commit that coli checked out in a worktree which is on no branch.
pub(super) const STAGED_REF: &str = "refs/coli/staged";
pub(in crate::git) const DETACHED_REF: &str = "refs/coli/detached-head";
/// In a replica's git directory: the tips whose history it has copied.
const HELD_FILE: &str = "coli-held";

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

    /// Copies what a task's own refs reach and its branch at home does not, each object once. An agent may be at work.
    pub(super) async fn hold_history(&self, found: &Found) -> Result<()> {
        let (git_dir, branch) = (found.git_dir(), found.deed.branch.as_deref().map(branch_ref));
        let own = self.own_tips(found).await?.into_iter().filter(|(name, _)| Some(name) != branch.as_ref());
        let tips = BTreeSet::from_iter(own.map(|(_, id)| id));
        let held: BTreeSet<String> = self.load(&git_dir.join(HELD_FILE)).await?.unwrap_or_default();
        if tips.is_subset(&held) {
            return Ok(());
        }
        let followed = self.commits_among(&found.dir, &found.deed.followed).await?;
        // With no branch at home to build on, the copy would be of the whole repository.
        if followed.is_empty() {
            return Ok(());
        }
        let known = self.commits_among(&found.dir, &held).await?.into_iter().chain(followed);
        let revisions =
            tips.difference(&held).map(|id| format!("{id}\n")).chain(known.map(|id| format!("^{id}\n")));
        let flags = ["--quiet", "--revs", "--non-empty", "--missing=allow-any", "--window=0"];
        let pack =
            self.command(&found.dir, "pack-objects").args(flags).arg(git_dir.join("objects/pack/pack"));
        let packed = pack.stdin(String::from_iter(revisions)).slow().attempt().await?;
        if !packed.succeeded() {
            // Their history is gone already. A removal still keeps the objects that are left.
            tracing::warn!(words = packed.words(), "a replica cannot hold the history of its own refs");
        }
        for name in packed.text().lines() {
            // A repack would drop the objects that home has too.
            self.write(&git_dir.join(format!("objects/pack/pack-{name}.keep")), b"").await?;
        }
        self.save(&git_dir.join(HELD_FILE), &tips).await
    }

    /// The commits that these name, less those that the repository lacks.
    pub(in crate::git) async fn commits_among(
        &self,
        dir: &Path,
        ids: impl IntoIterator<Item = &String>,
    ) -> Result<Vec<String>> {
        let asked = String::from_iter(ids.into_iter().map(|id| format!("{id}^{{commit}}\n")));
        let found =
            self.command(dir, "cat-file").arg("--batch-check=%(objectname)").stdin(asked).run().await?;
        Ok(found.text().lines().filter(|line| !line.ends_with(" missing")).map(str::to_owned).collect())
    }
}
