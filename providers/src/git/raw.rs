//! Moving files between a worktree and git's objects byte for byte.
//!
//! git converts line endings and runs filters, and no option turns all that off. Only a repository's
//! `info/attributes` outranks a project's own, so this is a scratch repository that shares the objects. The only
//! filters that it knows are git-crypt's, since no object may hold what those hide.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::command::Invocation;
use super::{Git, nul_terminated};
use crate::Result;
use crate::host::Action;

const NO_CONVERSION: &str = "* -text -ident !eol !working-tree-encoding\n";
const SHA256_DIGITS: usize = 64;

/// By default, git leaves new objects and refs to the system's cache.
pub(super) const DURABLE: [&str; 2] = ["core.fsync=objects,reference", "core.fsyncMethod=batch"];

pub(super) struct Raw<'a> {
    git: &'a Git,
    dir: &'a Path,
    scratch: PathBuf,
    objects: PathBuf,
    /// The id that names no object.
    null: String,
}

impl Git {
    /// Call [`Raw::close`] when done. `commit` is any of the repository's.
    pub(super) async fn raw<'a>(&'a self, dir: &'a Path, commit: &str) -> Result<Raw<'a>> {
        let git_dir = self.git_dir(dir).await?;
        let scratch = git_dir.join(format!("coli-raw-{}", uuid::Uuid::new_v4()));
        let format = if commit.len() == SHA256_DIGITS { "sha256" } else { "sha1" };
        let init = self.command(dir, "init").args(["--quiet", "--bare", "--template=", "--object-format"]);
        let (_, common_dir) = tokio::try_join!(init.arg(format).arg(&scratch).run(), self.common_dir(dir))?;
        let mut edits = vec![Action::put(NO_CONVERSION).at(scratch.join("info/attributes"))];
        let keys = git_dir.join("git-crypt");
        if self.exists(&keys).await? {
            edits.push(Action::LinkTo(keys).at(scratch.join("git-crypt")));
            edits.push(Action::Append(self.encrypting_filters(dir).await?).at(scratch.join("config")));
        }
        self.edit(edits).await?;
        let objects = common_dir.join("objects");
        Ok(Raw { git: self, dir, scratch, objects, null: "0".repeat(commit.len()) })
    }
}

impl Raw<'_> {
    /// The tree of `base` with these `--index-info` entries, and then with these files as they are on disk.
    pub async fn tree(&self, base: Option<&str>, entries: &[OsString], files: &[OsString]) -> Result<String> {
        self.command("read-tree").arg(base.unwrap_or("--empty")).run().await?;
        if !entries.is_empty() {
            self.command("update-index")
                .args(["-z", "--index-info"])
                .stdin(nul_terminated(entries))
                .run()
                .await?;
        }
        if !files.is_empty() {
            let add = self.command("update-index").args(["--add", "--remove", "--replace", "-z", "--stdin"]);
            add.stdin(nul_terminated(files)).run().await?;
        }
        // A partial clone lacks the blobs that it has not needed.
        Ok(self.command("write-tree").arg("--missing-ok").run().await?.text())
    }

    /// The entry that takes `path` out of a tree.
    pub fn removal(&self, path: &OsStr) -> OsString {
        [OsStr::new(&format!("0 {}\t", self.null)), path].into_iter().collect()
    }

    /// Writes these files of `commit` to the worktree, or else all of them.
    pub async fn check_out(&self, commit: &str, files: Option<&[&OsStr]>) -> Result<()> {
        self.command("read-tree").arg(commit).run().await?;
        let write = self.command("checkout-index").arg("--force");
        match files {
            Some(files) => write.args(["-z", "--stdin"]).stdin(nul_terminated(files)).run().await.map(drop),
            None => write.arg("--all").run().await.map(drop),
        }
    }

    /// Passes on the `outcome` of the work that it was opened for.
    pub async fn close<T>(self, outcome: Result<T>) -> Result<T> {
        let removed = self.git.remove_dir(&self.scratch).await;
        outcome.and_then(|value| removed.map(|()| value))
    }

    fn command(&self, subcommand: &'static str) -> Invocation<'_> {
        let plain = ["core.fsmonitor=false", "core.hooksPath=/dev/null", "core.sparseCheckout=false"];
        self.git
            .command(self.dir, subcommand)
            .settings(&plain)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", &self.scratch)
            .env("GIT_WORK_TREE", self.dir)
            .env("GIT_OBJECT_DIRECTORY", &self.objects)
            .slow()
    }
}
