//! How far the work in a worktree has got, as text for whoever takes it over.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Git;
use crate::Result;

/// The reader can ask git for the rest.
const MAX_LINES: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkSoFar {
    pub head: String,
    /// Newest first.
    pub commits: String,
    /// The files that those commits change, each with its status.
    pub committed: String,
    pub uncommitted: String,
}

impl Git {
    pub async fn work_so_far(&self, dir: &Path, start_point: &str) -> Result<WorkSoFar> {
        let (head, fork) =
            (self.require_commit(dir, "HEAD").await?, self.branch_point(dir, start_point).await?);
        let lines = async |subcommand, args: &[&str]| -> Result<String> {
            let printed = self.command(dir, subcommand).args(args).run_for_excerpt().await?.text();
            let more = printed.lines().nth(MAX_LINES).map(|_| "[and more]");
            Ok(printed.lines().take(MAX_LINES).chain(more).collect::<Vec<_>>().join("\n"))
        };
        Ok(WorkSoFar {
            commits: lines(
                "log",
                &["--format=%h %s", "--no-show-signature", &format!("{fork}..{head}"), "--"],
            )
            .await?,
            committed: lines("diff-tree", &["-r", "--name-status", &fork, &head, "--"]).await?,
            uncommitted: lines("status", &["--porcelain", "--untracked-files=normal"]).await?,
            head,
        })
    }
}
