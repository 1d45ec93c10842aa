//! What a worktree holds beyond its HEAD, sorted by how a checkpoint keeps it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tokio::try_join;

use super::{Git, is_directory, paths_in};
use crate::{ProviderError, Result};

#[derive(Default)]
pub(super) struct Uncommitted {
    pub head: String,
    /// How the index differs from `head`, as `update-index --index-info` reads it.
    pub staged: Vec<OsString>,
    pub deleted: Vec<OsString>,
    pub written: Vec<OsString>,
    /// Files inside submodules, and inside repositories that lie untracked.
    pub nested: Vec<OsString>,
}

impl Git {
    pub(super) async fn uncommitted(&self, dir: &Path) -> Result<Uncommitted> {
        let flags = ["--porcelain=v2", "--branch", "--no-ahead-behind", "--no-renames", "-z"];
        let status = self.command(dir, "status").args(flags);
        let status = status.args(["--untracked-files=no", "--ignore-submodules=none"]).slow();
        let (status, untracked) = try_join!(status.run(), self.untracked_work(dir))?;
        let mut found = Uncommitted::default();
        for record in status.records() {
            let count = if record.as_bytes().starts_with(b"u") { 11 } else { 9 };
            match record.as_bytes().splitn(count, |byte| *byte == b' ').collect::<Vec<_>>()[..] {
                [b"#", b"branch.oid", head] => found.head = String::from_utf8_lossy(head).into_owned(),
                [b"u", _, [b'N', ..], .., path] => found.written.push(OsStr::from_bytes(path).into()),
                [b"1", [staged, _], kind, _, index_mode, disk_mode, in_head, in_index, path] => {
                    if *staged != b'.' {
                        let entry = [index_mode, b" ", in_index, b"\t", path].concat();
                        found.staged.push(OsStr::from_bytes(&entry).into());
                    }
                    let path = OsStr::from_bytes(path);
                    match disk_mode {
                        b"160000" => {
                            let is_new = in_head.iter().all(|digit| *digit == b'0');
                            let since = (!is_new).then(|| OsStr::from_bytes(in_head));
                            found.nested.extend(self.files_inside(dir, path, since).await?);
                        }
                        b"000000" if kind.starts_with(b"S") => {}
                        b"000000" => found.deleted.push(path.into()),
                        _ => found.written.push(path.into()),
                    }
                }
                _ => {}
            }
        }
        if found.head == "(initial)" {
            return Err(ProviderError::Refused(format!(
                "{} is on a branch that has no commit. Switch it back to the task's branch.",
                dir.display()
            )));
        }
        for path in paths_in(&untracked) {
            if is_directory(path) {
                found.nested.extend(self.files_inside(dir, path, None).await?);
            } else {
                found.written.push(path.into());
            }
        }
        Ok(found)
    }

    /// The files of the repository at `inner`, as paths from `dir`: those that differ from the commit
    /// `since`, or else all.
    async fn files_inside(&self, dir: &Path, inner: &OsStr, since: Option<&OsStr>) -> Result<Vec<OsString>> {
        let root = dir.join(inner);
        if !self.exists(&root.join(".git")).await? {
            return Ok(Vec::new());
        }
        let tracked = match since {
            Some(commit) => {
                let flags = ["--name-only", "-z", "--diff-filter=d", "--ignore-submodules=all"];
                self.command(&root, "diff-index").args(flags).arg(commit).arg("--")
            }
            None => self.command(&root, "ls-files").arg("-z"),
        };
        let (tracked, untracked) = (tracked.run().await?, self.untracked(&root, &[]).await?);
        let files = tracked.records().chain(paths_in(&untracked)).filter(|path| !is_directory(path));
        Ok(files.map(|path| Path::new(inner).join(path).into()).collect())
    }
}
