//! Worktrees that are on no branch: a plan's, a trial's and a landing's.

use std::path::{Path, PathBuf};

use super::deed::Phase;
use super::holding::STAGED_REF;
use super::{Found, Replica};
use crate::{ProviderError, Result};

/// Beside the task's own worktree, so that paths which lead out of it lead to the same places.
pub fn trial_dir(worktree: &Path) -> PathBuf {
    worktree.with_added_extension("base")
}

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

    /// Makes `dir` a new worktree of `base`, with the files `tests` as `head` has them.
    pub async fn stage_trial(&self, dir: &Path, base: &str, head: &str, tests: &[String]) -> Result<()> {
        self.discard(Some(dir)).await?;
        if !self.is_vacant(dir).await? {
            return Err(ProviderError::Refused(format!("{} is in the way. Move it.", dir.display())));
        }
        self.stage(Some(dir), base).await?;
        let head = self.commit_of(head).await?;
        self.supply_large_files(&head).await?;
        let flags = ["--staged", "--worktree", "--ignore-skip-worktree-bits", "--source", &head];
        self.there
            .without_hooks()
            .command(dir, "restore")
            .args(flags)
            .paths(tests)
            .slow()
            .run()
            .await
            .map(drop)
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
