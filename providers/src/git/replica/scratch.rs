//! Worktrees that are on no branch: a plan's, a landing's, and those in which checks run.

use std::path::{Path, PathBuf};

use super::deed::Phase;
use super::holding::STAGED_REF;
use super::{Found, Replica};
use crate::host::{Action, EntryKind};
use crate::{ProviderError, Result};

/// Enough for a script's first line.
const START_BYTES: u64 = 256;

impl Replica {
    /// Brings its worktree to `revision`, and gives its path: where it was, or else one that is free. It runs no hook.
    pub async fn stage(&self, known: Option<&Path>, revision: &str) -> Result<PathBuf> {
        let (commit, _turn) = (self.commit_of(revision).await?, self.turn().await);
        let mut found = self.found_or_claimed(known).await?;
        let loan = self.borrow(&found).await?;
        self.note_staged(&found, &commit).await?;
        if let Some(dir) = found.whole_worktree() {
            self.make_way(dir, &commit).await?;
            let checkout = ["--quiet", "--no-recurse-submodules", "--detach", &commit];
            self.there.without_hooks().command(dir, "checkout").args(checkout).slow().run().await?;
            return Ok(dir.to_owned());
        }
        let dir = self.begin_worktree(&mut found, known, &commit, &loan).await?;
        let filled = self.check_out(&dir, &commit).await.map(drop);
        self.end_worktree(&mut found, filled).await.map(|()| dir)
    }

    /// Makes `dir` a new worktree of `commit`, with nothing left of an earlier one.
    pub async fn stage_afresh(&self, dir: &Path, commit: &str) -> Result<()> {
        self.discard(Some(dir)).await?;
        if !self.is_vacant(dir).await? {
            return Err(ProviderError::Refused(format!("{} is in the way. Move it.", dir.display())));
        }
        self.stage(Some(dir), commit).await.map(drop)
    }

    /// Gives its worktree these files as `head` has them.
    pub async fn overlay(&self, dir: &Path, head: &str, files: &[String]) -> Result<()> {
        let head = self.commit_of(head).await?;
        self.supply_large_files(&head).await?;
        let flags = ["--staged", "--worktree", "--ignore-skip-worktree-bits", "--source", &head];
        self.there
            .without_hooks()
            .command(dir, "restore")
            .args(flags)
            .paths(files)
            .slow()
            .run()
            .await
            .map(drop)
    }

    /// Gives each of these files the content that `replacement` makes of its path and its first bytes, in the index too.
    pub async fn rewrite(
        &self,
        dir: &Path,
        files: &[String],
        replacement: fn(&str, &[u8]) -> Option<Vec<u8>>,
    ) -> Result<()> {
        let git = &self.there;
        let mut edits = Vec::new();
        for (name, entry) in git.entries(dir, files.iter().map(PathBuf::from).collect()).await? {
            let EntryKind::File { mode } = entry.kind else { continue };
            let path = dir.join(&name);
            let start = git.read_part(&path, 0, START_BYTES).await?;
            edits.extend(
                replacement(&name.to_string_lossy(), &start)
                    .map(|content| Action::Put { content, mode }.at(path)),
            );
        }
        let rewritten = Vec::from_iter(edits.iter().map(|edit| edit.path.clone()));
        git.edit(edits).await?;
        git.without_hooks()
            .command(dir, "add")
            .args(["--update", "--sparse"])
            .paths(rewritten)
            .slow()
            .run()
            .await
            .map(drop)
    }

    /// Commits its worktree's index, so that a check which wants a clean checkout finds one.
    pub async fn seal(&self, dir: &Path) -> Result<()> {
        let git = self.there.without_hooks();
        let tree = git.command(dir, "write-tree").arg("--missing-ok").slow().run().await?.text();
        let commit =
            git.commit_tree(dir, &tree).args(["-p", "HEAD", "-m", "Try the checks"]).run().await?.text();
        let updates = format!("update {STAGED_REF} {commit}\nupdate HEAD {commit}\n");
        git.command(dir, "update-ref").arg("--stdin").stdin(updates).run().await.map(drop)
    }

    /// Its worktree, if it has one. Nothing may run there.
    pub async fn worktree(&self, known: Option<&Path>) -> Result<Option<PathBuf>> {
        let _turn = self.turn().await;
        Ok(self.settled(known).await?.and_then(|found| Some(found.whole_worktree()?.to_owned())))
    }

    /// A commit that coli has put its worktree on is nobody's work.
    pub(super) async fn note_staged(&self, found: &Found, commit: &str) -> Result<()> {
        self.there.write(&found.git_dir().join(STAGED_REF), format!("{commit}\n").as_bytes()).await
    }

    pub(super) async fn found_or_claimed(&self, known: Option<&Path>) -> Result<Found> {
        match self.settled(known).await? {
            Some(found) => Ok(found),
            None => self.claim(&self.vacancy(known).await?, Phase::Making).await,
        }
    }
}
