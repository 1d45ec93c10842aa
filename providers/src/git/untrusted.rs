//! A worktree of code that nobody has vouched for. Nothing in it runs, and nothing in it configures
//! git or an agent.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use coli_protocol::ReviewKey;

use super::{Git, nul_terminated};
use crate::{ProviderError, Result};

/// coli's own files in the worktree all start so.
const OWN_FILES: &str = ".colinear-review";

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

const NAMING_ATTEMPTS: usize = 100;

/// One review of one store, in one repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReviewTenant {
    pub repo: PathBuf,
    pub store_id: String,
    pub key: ReviewKey,
}

impl ReviewTenant {
    /// The reason on the lock that marks its worktree.
    fn lock(&self) -> String {
        format!("coli's review of {}, in store {}", self.key.to_string().to_lowercase(), self.store_id)
    }
}

impl Git {
    /// Makes the review's worktree afresh at `commit`, and gives its path: where it was, or else at
    /// `wanted` or beside that.
    pub async fn stage_review(&self, tenant: &ReviewTenant, wanted: &Path, commit: &str) -> Result<PathBuf> {
        let repo = &tenant.repo;
        self.exclude(repo, &format!("{OWN_FILES}*")).await?;
        let dir = match self.clear_review(tenant).await? {
            Some(dir) => dir,
            None => self.vacancy(repo, wanted).await?,
        };
        let add = self.command(repo, "worktree").settings(&INERT);
        let add = add.args(["add", "--quiet", "--no-checkout", "--detach", "--lock", "--reason"]);
        add.arg(tenant.lock()).arg("--").arg(&dir).arg(commit).run().await?;

        let git = |subcommand| self.command(&dir, subcommand).settings(&INERT).slow();
        git("read-tree").arg("HEAD").run().await?;
        let files = git("ls-files").arg("-z").run().await?;
        let withheld = nul_terminated(files.records().filter(|path| is_withheld(path)));
        git("update-index").args(["--force-remove", "-z", "--stdin"]).stdin(withheld).run().await?;
        git("checkout-index").args(["--all", "--index"]).run().await?;
        Ok(dir)
    }

    /// Whether `dir` is still the review's worktree, at `commit`.
    pub async fn is_review_staged(&self, tenant: &ReviewTenant, dir: &Path, commit: &str) -> Result<bool> {
        let is_there = self.locked_as(&tenant.repo, &tenant.lock()).await?.is_some()
            && self.linked_git_dir(&tenant.repo, dir).await?.is_some();
        Ok(is_there && self.commit_at(dir, "HEAD").await?.is_some_and(|head| head == commit))
    }

    /// Removes the review's worktree, and gives where that was.
    pub async fn clear_review(&self, tenant: &ReviewTenant) -> Result<Option<PathBuf>> {
        let Some(dir) = self.locked_as(&tenant.repo, &tenant.lock()).await? else { return Ok(None) };
        self.discard(&tenant.repo, &dir).await.map(|()| Some(dir))
    }

    /// The worktree whose lock has this reason.
    pub(super) async fn locked_as(&self, repo: &Path, reason: &str) -> Result<Option<PathBuf>> {
        let mut checkouts = self.checkouts(repo).await?.into_iter();
        Ok(checkouts.find(|checkout| checkout.lock.as_deref() == Some(reason)).map(|checkout| checkout.path))
    }

    pub(super) async fn vacancy(&self, repo: &Path, wanted: &Path) -> Result<PathBuf> {
        let checkouts = self.checkouts(repo).await?;
        let suffixed = (2..NAMING_ATTEMPTS).map(|number| wanted.with_added_extension(number.to_string()));
        for path in std::iter::once(wanted.to_owned()).chain(suffixed) {
            if checkouts.iter().all(|checkout| checkout.path != path) && !self.exists(&path).await? {
                return Ok(path);
            }
        }
        Err(ProviderError::Refused(format!("{} is in the way. Move it.", wanted.display())))
    }
}

fn is_withheld(path: &OsStr) -> bool {
    // Through upper case, as a file system that ignores case takes `ſ` for `s`.
    let path = path.to_string_lossy().to_uppercase().to_lowercase();
    path.starts_with(OWN_FILES) || path.split('/').any(|name| WITHHELD.contains(&name))
}
