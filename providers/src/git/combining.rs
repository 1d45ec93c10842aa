//! Putting the work of several branches together: on trial, which leaves no trace, or for good.

use std::collections::BTreeSet;
use std::path::Path;

use super::{CHECKLIST_FILE, Git, TaskReplica, Worktree};
use crate::Result;

/// In a worktree's git directory, from before the first merge on.
const BEGUN_FILE: &str = "coli-integration";
const MAX_LISTED_COMMITS: &str = "--max-count=50";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TrialMerge {
    /// The tree of the result, which is not kept.
    Clean(String),
    Conflicts(Vec<String>),
}

impl TrialMerge {
    pub fn conflicts(self) -> Vec<String> {
        match self {
            Self::Clean(_) => Vec::new(),
            Self::Conflicts(files) if files.is_empty() => vec!["a directory that has moved".to_owned()],
            Self::Conflicts(files) => files,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Combined {
    Whole,
    /// The commit in this place did not merge. Those before it have, and the worktree is clean.
    StoppedAt(usize),
    /// An earlier attempt was cut short, and nothing more was done.
    Interrupted,
}

impl Git {
    pub async fn trial_merge(&self, repo: &Path, ours: &str, theirs: &str) -> Result<TrialMerge> {
        let quarantine = self.quarantine(repo).await?;
        quarantine.git.merge_trees(repo, ours, theirs).await
    }

    /// It writes objects, so in the operator's repository it needs a quarantine.
    pub(super) async fn merge_trees(&self, repo: &Path, ours: &str, theirs: &str) -> Result<TrialMerge> {
        let flags = ["--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z"];
        let merged = self.command(repo, "merge-tree").args(flags).args([ours, theirs]).attempt().await?;
        let mut records = merged.names();
        match (merged.code(), records.next()) {
            (Some(0), Some(tree)) => Ok(TrialMerge::Clean(tree)),
            (Some(1), Some(_)) => Ok(TrialMerge::Conflicts(records.collect())),
            _ => Err(merged.refusal()),
        }
    }

    /// For each of `heads`, the files in which it conflicts with `base` and those before it.
    pub async fn conflicts_in_turn(
        &self,
        repo: &Path,
        base: &str,
        heads: &[&str],
    ) -> Result<Vec<Vec<String>>> {
        let quarantine = self.quarantine(repo).await?;
        let git = &quarantine.git;
        let (mut tip, mut unmerged, mut conflicts) = (base.to_owned(), Vec::new(), Vec::new());
        for head in heads {
            let (merge, mut files) = (git.merge_trees(repo, &tip, head).await?, BTreeSet::new());
            // Those that did not merge are not in the tip.
            for earlier in unmerged.clone() {
                files.extend(git.merge_trees(repo, earlier, head).await?.conflicts());
            }
            match &merge {
                TrialMerge::Conflicts(_) => unmerged.push(*head),
                TrialMerge::Clean(tree) => {
                    let commit =
                        git.commit_tree(repo, tree).args(["-m", "A trial merge", "-p", &tip, "-p", head]);
                    tip = commit.run().await?.text();
                }
            }
            files.extend(merge.conflicts());
            conflicts.push(Vec::from_iter(files));
        }
        Ok(conflicts)
    }

    /// The files that differ between `tip` and where it left `start`. A checkpoint's checklist is no work.
    pub async fn touched_files(&self, repo: &Path, tip: &str, start: &str) -> Result<Vec<String>> {
        let fork = self.fork_point(repo, tip, &self.require_commit_at_home(repo, start).await?).await?;
        Ok(self
            .differing(repo, &[&fork, tip])
            .run()
            .await?
            .names()
            .filter(|path| path != CHECKLIST_FILE)
            .collect())
    }

    /// The latest commits of `tip` that `base` lacks, a line each and oldest first.
    pub async fn commit_lines(&self, repo: &Path, tip: &str, base: &str) -> Result<Vec<String>> {
        let log = self.command(repo, "log").args([
            MAX_LISTED_COMMITS,
            "--reverse",
            "--no-show-signature",
            "--abbrev=10",
            "--format=%h %<(200,trunc)%s",
        ]);
        Ok(log
            .args([tip, "--not", base, "--"])
            .run()
            .await?
            .text()
            .lines()
            .map(|line| line.trim_end().to_owned())
            .collect())
    }
}

impl TaskReplica {
    /// Merges each commit with its message. It is done once in a worktree: a repeat only looks.
    pub async fn combine(&self, worktree: &Worktree, merges: &[(String, String)]) -> Result<Combined> {
        let (git, dir) = (&self.there, &worktree.path);
        let begun = git.git_dir(dir).await?.join(BEGUN_FILE);
        if git.exists(&begun).await? {
            let mut is_whole = git.is_settled(worktree).await?;
            for (commit, _) in merges {
                is_whole = is_whole && git.contains(dir, commit).await?;
            }
            return Ok(if is_whole { Combined::Whole } else { Combined::Interrupted });
        }
        git.write(&begun, &[]).await?;
        for (place, (commit, message)) in merges.iter().enumerate() {
            let commit = self.commit_of(commit).await?;
            let args = ["--no-ff", "--no-edit", "--no-autostash", "-m", message, &commit];
            if !self.shift(dir, &commit, "merge", &args).await? {
                return Ok(Combined::StoppedAt(place));
            }
        }
        Ok(Combined::Whole)
    }
}
