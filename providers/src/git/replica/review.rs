//! A worktree of code that nobody has vouched for. Nothing in it runs, and nothing in it configures
//! git or an agent.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::deed::Phase;
use super::{Replica, Replicas};
use crate::Result;
use crate::git::loss::Held;
use crate::git::{ReplicaOwner, nul_terminated};
use crate::host::Action;

/// coli's own files in the worktree all start so.
pub const REVIEW_FILES: &str = ".colinear-review";

/// What an agent or git would obey. At any depth, and in any letter case, these are only in the diff.
const WITHHELD: [&str; 17] = [
    ".agents",
    ".claude",
    ".codex",
    ".env",
    ".gemini",
    ".geminiignore",
    ".gitattributes",
    ".gitignore",
    ".ignore",
    ".lfsconfig",
    ".mcp.json",
    ".rgignore",
    "agents.md",
    "agents.override.md",
    "claude.local.md",
    "claude.md",
    "gemini.md",
];

/// A link could lead a read or a write out of the worktree, so each becomes a file that names its target.
const INERT: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.symlinks=false",
    "core.sparseCheckout=false",
    "submodule.recurse=false",
];

impl Replicas {
    pub fn of_review(mut self, owner: ReplicaOwner) -> Replica {
        self.there = self.there.with_settings(&INERT);
        self.of(owner)
    }
}

impl Replica {
    /// Makes its repository if need be, and gives that. A stranger's commits are fetched there, and never home.
    pub async fn open(&self, known: Option<&Path>) -> Result<PathBuf> {
        let _turn = self.turn().await;
        let found = self.found_or_claimed(known).await?;
        self.borrow(&found).await?;
        Ok(found.dir)
    }

    /// The repository in which its commits can be read: its own if it has one, or else the operator's.
    pub async fn history(&self, known: Option<&Path>) -> Result<PathBuf> {
        Ok(self.find_whole(known).await?.map_or_else(|| self.repo().to_owned(), |found| found.dir))
    }

    /// Gives the review's worktree at `commit`. One that is at another is made afresh.
    pub async fn stage_review(&self, known: Option<&Path>, commit: &str) -> Result<PathBuf> {
        let (git, _turn) = (&self.there, self.turn().await);
        let mut found = self.found_or_claimed(known).await?;
        let loan = self.borrow(&found).await?;
        if let Some(dir) = found.whole_worktree()
            && git.commit_at(dir, "HEAD").await?.as_deref() == Some(commit)
        {
            return Ok(dir.to_owned());
        }
        self.rescue(&found, Held::Nowhere).await?;
        if let Some(dir) = &found.worktree.clone() {
            self.set_phase(&mut found, Phase::Making).await?;
            // Its `.git` stays, by which a repeat knows it.
            let files = git.list(dir, 1).await?.into_iter().filter(|(name, _)| name != ".git");
            git.edit(files.map(|(name, _)| Action::Remove.at(dir.join(name))).collect()).await?;
        }
        self.note_staged(&found, commit).await?;
        let dir = self.begin_worktree(&mut found, known, commit, &loan).await?;
        let filling = async {
            let git = |subcommand| git.command(&dir, subcommand).slow();
            git("read-tree").arg("HEAD").run().await?;
            let files = git("ls-files").arg("-z").run().await?;
            let withheld = nul_terminated(files.records().filter(|path| is_withheld(path)));
            git("update-index").args(["--force-remove", "-z", "--stdin"]).stdin(withheld).run().await?;
            git("checkout-index").args(["--all", "--index"]).run().await.map(drop)
        };
        self.end_worktree(&mut found, filling.await).await.map(|()| dir)
    }
}

fn is_withheld(path: &OsStr) -> bool {
    // Through upper case, as a file system that ignores case takes `ſ` for `s`.
    let path = path.to_string_lossy().to_uppercase().to_lowercase();
    path.starts_with(REVIEW_FILES) || path.split('/').any(|name| WITHHELD.contains(&name))
}
