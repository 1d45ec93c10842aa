//! Putting a checkpoint back: into a worktree that is made again, or over one that has moved on.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::checkpoint::{Content, Stored};
use super::{Checkpointed, Git, TaskReplica, Worktree, branch_ref, is_directory, nul_terminated, paths_in};
use crate::{ProviderError, Result};

const CUT_FILE: &str = "coli-cut";

/// One making of a worktree. What was set up in it lasts for as long as the id does.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cut {
    pub id: String,
    pub from: CutFrom,
    /// Names the files of Git LFS that it got only as pointers.
    #[serde(default)]
    pub pointers: Option<String>,
}

impl Cut {
    pub(super) fn new(from: CutFrom, pointers: Option<String>) -> Self {
        Self { id: uuid::Uuid::new_v4().to_string(), from, pointers }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CutFrom {
    #[default]
    Branch,
    Checkpoint(u32),
    /// From this checkpoint, but for some files, which the branch has changed since.
    PartOf(u32),
    /// From the branch, on which this checkpoint's uncommitted work no longer fits.
    BranchDespite(u32),
}

impl TaskReplica {
    /// Brings a checkpoint's uncommitted work into a fresh worktree. Where the branch has gained commits
    /// since, the files that those change are left as they have them.
    pub(super) async fn recover(&self, dir: &Path, last: &Stored) -> Result<CutFrom> {
        let (git, Stored { summary, content }) = (&self.there, last);
        self.send(&[&summary.commit]).await?;
        let mut tip = git.require_commit(dir, "HEAD").await?;
        if content.tip.as_ref() == Some(&tip) {
            git.leave_branch_for(dir, &content.head).await?;
            tip.clone_from(&content.head);
        } else if !git.is_ancestor(dir, &content.head, &tip).await? {
            self.keep_for_good(last).await?;
            let has_work = summary.uncommitted_files > 0 || content.tip.is_some();
            return Ok(if has_work { CutFrom::BranchDespite(summary.number) } else { CutFrom::Branch });
        }
        if content.nested.is_some() {
            git.ready_submodules(self.lender(), dir).await?;
        }
        if git.lay_over(dir, content, &tip).await? {
            return Ok(CutFrom::Checkpoint(summary.number));
        }
        self.keep_for_good(last).await.map(|()| CutFrom::PartOf(summary.number))
    }

    /// Takes a checkpoint, whose number it gives, and then goes back to the one with this `number`.
    pub async fn rewind(&self, worktree: &Worktree, number: u32) -> Result<u32> {
        let (git, dir, key) = (&self.there, &worktree.path, &self.task_in_repo.key);
        let stored = self.home.stored_checkpoints(&self.task_in_repo).await?;
        let Some(Stored { summary, content }) = stored.iter().find(|it| it.summary.number == number) else {
            return Err(ProviderError::NotFound(format!("{key} has no checkpoint {number}.")));
        };
        self.send(&[&summary.commit]).await?;
        let reason = format!("before the rewind to {number}");
        let added = git.differing(dir, &["--diff-filter=A", "HEAD", &content.tree]).run().await?;
        let added: Vec<_> = added.records().collect();
        let Checkpointed::As(before) = self.checkpoint_with(worktree, &reason, &added).await? else {
            return Err(ProviderError::NotFound(format!("The worktree {} is gone.", dir.display())));
        };
        if let Some(undoing) = self.home.stored_checkpoints(&self.task_in_repo).await?.last() {
            self.keep_for_good(undoing).await?;
        }
        self.make_way(dir, &summary.commit).await?;
        // It may be rewound before its setup has run.
        git.without_hooks().go_back(self.lender(), worktree, content).await?;
        self.follow(worktree).await.map(|_| before)
    }
}

impl Git {
    pub async fn cut_of(&self, dir: &Path) -> Result<Cut> {
        if let Some(cut) = self.load(&self.own_file(dir, CUT_FILE).await?).await? {
            return Ok(cut);
        }
        let cut = Cut::new(CutFrom::Branch, None);
        self.record_cut(dir, &cut).await.map(|()| cut)
    }

    /// After this, the worktree counts as one that has not been set up.
    pub async fn void_cut(&self, dir: &Path) -> Result<()> {
        self.remove_dir(&self.own_file(dir, CUT_FILE).await?).await
    }

    pub(super) async fn record_cut(&self, dir: &Path, cut: &Cut) -> Result<()> {
        self.save(&self.own_file(dir, CUT_FILE).await?, cut).await
    }

    async fn leave_branch_for(&self, dir: &Path, commit: &str) -> Result<()> {
        let flags = ["--quiet", "--force", "--no-recurse-submodules", "--detach", commit, "--"];
        self.command(dir, "checkout").args(flags).slow().run().await.map(drop)
    }

    /// Puts the files, the index and the branch as `content` has them.
    async fn go_back(&self, lender: &Path, worktree: &Worktree, content: &Content) -> Result<()> {
        let dir = &worktree.path;
        if let Some(operation) = self.unfinished_operation(dir).await? {
            self.command(dir, operation.trim_start_matches("git ")).arg("--quit").run().await?;
        }
        // Once they are in the index, the reset removes these with the rest.
        let untracked = self.untracked_work(dir).await?;
        let (repositories, files): (Vec<_>, Vec<_>) =
            paths_in(&untracked).partition(|path| is_directory(path));
        let add =
            self.command(dir, "update-index").args(["--add", "--replace", "--info-only", "-z", "--stdin"]);
        add.stdin(nul_terminated(files)).slow().run().await?;
        self.command(dir, "symbolic-ref").args(["HEAD", &branch_ref(&worktree.branch)]).run().await?;
        let reset = self.command(dir, "reset").args([
            "--hard",
            "--no-recurse-submodules",
            content.branch_tip(),
            "--",
        ]);
        reset.slow().run().await?;
        if content.tip.is_some() {
            self.leave_branch_for(dir, &content.head).await?;
        }
        self.follow_submodules(lender, dir).await?;
        self.lay_over(dir, content, &content.head).await?;

        // What was ignored until now has not become work.
        let written = self.differing(dir, &[&content.head, &content.tree]);
        let mut work = [&nul_terminated(repositories), written.run().await?.bytes()].concat();
        if let Some(nested) = &content.nested {
            let listing = self.command(dir, "ls-tree").args(["-r", "--name-only", "-z", nested]);
            work.extend(listing.run().await?.bytes());
        }
        self.set_aside_all_but(dir, &work).await.map(drop)
    }

    /// `dir` is clean, and on `tip`. Says whether it has all of the checkpoint's work afterwards.
    async fn lay_over(&self, dir: &Path, content: &Content, tip: &str) -> Result<bool> {
        let changes =
            async |to: &str, filter: &str| self.differing(dir, &[filter, &content.head, to]).run().await;
        let later = changes(tip, "--no-renames").await?;
        let later: HashSet<_> = later.records().collect();
        let is_wanted = |path: &&OsStr| !later.contains(path);

        let deleted = changes(&content.tree, "--diff-filter=D").await?;
        let deleted: Vec<_> = deleted.records().filter(is_wanted).collect();
        if !deleted.is_empty() {
            self.command(dir, "rm")
                .args(["--quiet", "--force", "--sparse"])
                .paths(deleted)
                .slow()
                .run()
                .await?;
        }
        let written = changes(&content.tree, "--diff-filter=d").await?;
        let (written, passed_over): (Vec<_>, Vec<_>) = written.records().partition(is_wanted);
        let raw = self.raw(dir, tip).await?;
        let mut outcome = raw.check_out(&content.tree, Some(&written)).await;
        if let (Ok(()), Some(nested)) = (&outcome, &content.nested) {
            outcome = raw.check_out(nested, None).await;
        }
        raw.close(outcome).await?;

        let index = if tip == content.head { content.staged.as_deref().unwrap_or(tip) } else { tip };
        let read = self.command(dir, "read-tree").args(["--reset", "--no-recurse-submodules", index]);
        read.slow().run().await?;
        if passed_over.is_empty() {
            return Ok(true);
        }
        // Work that was committed as it stood is not lost.
        let unlike = self.differing(dir, &[tip, &content.tree]);
        let passed_over: HashSet<_> = passed_over.into_iter().collect();
        Ok(!unlike.run().await?.records().any(|path| passed_over.contains(path)))
    }
}
