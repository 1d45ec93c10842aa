//! Finding the files of a worktree that no commit and no checkpoint holds.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use tokio::try_join;

use super::{Held, disposable};
use crate::Result;
use crate::git::{Git, Replica, is_directory, paths_in};
use crate::host::{Entry, EntryKind};

type Files = Vec<(PathBuf, Entry)>;

impl Replica {
    /// All that would be lost with the worktree.
    pub(super) async fn files_at_stake(&self, dir: &Path, held: Held) -> Result<Files> {
        let git = &self.there;
        let (mut files, edited) = self.overlooked_files(dir).await?;
        files.extend(edited);
        // A checkpoint has the files of a repository that lies untracked, and neither its commits nor what it ignores.
        let untracked = git.untracked_work(dir).await?;
        let mut strays =
            Vec::from_iter(paths_in(&untracked).filter(|it| is_directory(it)).map(PathBuf::from));
        strays.extend(git.stray_gitlinks(dir).await?);
        if held == Held::Nowhere {
            let modified = git.command(dir, "ls-files").args(["--modified", "-z"]).slow().run().await?;
            let staged = git.command(dir, "diff-index").args(["--cached", "--name-only", "-z", "HEAD", "--"]);
            let staged = staged.slow().run().await?;
            let work = modified.records().chain(staged.records()).chain(paths_in(&untracked));
            let work = work.filter(|path| !is_directory(path));
            files.extend(git.entries(dir, work.map(PathBuf::from).collect()).await?);
        }
        files.extend(git.unfold(dir, strays).await?);
        Ok(BTreeMap::from_iter(files).into_iter().collect())
    }

    /// What git does not look at: the files that it ignores or that are set aside, and the edits that it was told to
    /// overlook. Submodules are included.
    pub(super) async fn overlooked_files(&self, dir: &Path) -> Result<(Files, Files)> {
        let git = &self.there;
        let (mut files, mut edited) = (Vec::new(), Vec::new());
        for inner in [PathBuf::new()].into_iter().chain(git.all_submodules(dir).await?) {
            let (root, original) = (dir.join(&inner), self.lender().join(&inner));
            let (loose, hidden) = try_join!(git.loose_files(&root, &original), git.hidden_edits(&root))?;
            let from_top = |(path, entry): (PathBuf, Entry)| (inner.join(path), entry);
            files.extend(loose.into_iter().map(from_top));
            edited.extend(git.entries(&root, hidden).await?.into_iter().map(from_top));
        }
        Ok((files, edited))
    }
}

impl Git {
    /// The ignored files and those that are set aside, less what is disposable. `original` is what they were copied from.
    async fn loose_files(&self, dir: &Path, original: &Path) -> Result<Files> {
        let (ignored, aside, built) = try_join!(
            self.untracked(dir, &["--ignored", "--directory"]),
            self.left_by_checks(dir),
            self.built(dir)
        )?;
        let aside = paths_in(&aside).filter(|path| !disposable::is_output(path.as_ref()));
        let mut tops = BTreeSet::from_iter(paths_in(&ignored).chain(aside).map(PathBuf::from));
        tops.retain(|path| !disposable::is_colis(path));
        // git lists a directory that has only ignored files, and then those too.
        let outermost =
            tops.iter().filter(|path| !path.ancestors().skip(1).any(|above| tops.contains(above)));

        let mut files = self.unfold(dir, outermost.cloned().collect()).await?;
        files.retain(|(path, entry)| !built.has(path, entry.stamp) && !disposable::is_huskys(path));
        let copies = self.unedited_copies(dir, original, &files).await?;
        files.retain(|(path, _)| !copies.contains(path));
        Ok(files)
    }

    /// The files at and below these paths, less build output and dependencies.
    async fn unfold(&self, dir: &Path, tops: Vec<PathBuf>) -> Result<Files> {
        let mut files = Vec::new();
        // Without the slash that git puts after a directory, a link to one stays a link.
        let tops = tops.iter().map(PathBuf::from_iter).collect();
        for (top, entry) in self.entries(dir, tops).await? {
            let name = Path::new(top.file_name().unwrap_or_default());
            if !entry.is_dir() {
                let is_linked_output =
                    matches!(entry.kind, EntryKind::Link(_)) && disposable::is_output_dir(name);
                files.extend((!disposable::is_output(name) && !is_linked_output).then_some((top, entry)));
            } else if !disposable::is_output_dir(name) {
                let inside = self.list(&dir.join(&top), usize::MAX).await?;
                let marked = disposable::marked_dirs(inside.iter().map(|(path, _)| path.as_path()));
                let kept = inside.into_iter().filter(|(path, entry)| {
                    // A repository needs its empty directories.
                    (!entry.is_dir() || disposable::repository_of(path).is_some())
                        && !disposable::is_output_anywhere(path)
                        && !marked.iter().any(|dir| path.starts_with(dir))
                });
                files.extend(kept.map(|(path, entry)| (top.join(path), entry)));
            }
        }
        Ok(files)
    }

    /// `--skip-worktree` and `--assume-unchanged` hide an edit from everything but another index.
    pub(super) async fn hidden_edits(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let tagged =
            self.command(dir, "ls-files").args(["-v", "-z", "--sparse"]).slow().run_for_excerpt().await?;
        let flagged = tagged.records().filter_map(|record| match record.as_bytes() {
            [b'S' | b'a'..=b'z', b' ', path @ ..] => Some(PathBuf::from(OsStr::from_bytes(path))),
            _ => None,
        });
        let flagged = self.entries(dir, flagged.collect()).await?;
        if flagged.is_empty() && !tagged.is_cut() {
            return Ok(Vec::new());
        }
        let index = self.git_dir(dir).await?.join(format!("coli-plain-index-{}", uuid::Uuid::new_v4()));
        let plain = [
            "core.sparseCheckout=false",
            "index.sparse=false",
            "core.splitIndex=false",
            "core.ignoreStat=false",
        ];
        let git =
            |subcommand| self.command(dir, subcommand).settings(&plain).env("GIT_INDEX_FILE", &index).slow();
        let comparing = async {
            git("read-tree").arg("HEAD").run().await?;
            git("update-index").args(["-q", "--ignore-submodules", "--refresh"]).run().await?;
            git("diff-files")
                .args(["--name-only", "-z", "--diff-filter=d", "--ignore-submodules=all"])
                .run()
                .await
        };
        let edited = comparing.await;
        self.remove_dir(&index).await?;
        let flagged = HashSet::<PathBuf>::from_iter(flagged.into_iter().map(|(path, _)| path));
        let is_hidden = |path: &PathBuf| tagged.is_cut() || path.ancestors().any(|it| flagged.contains(it));
        Ok(edited?.records().map(PathBuf::from).filter(is_hidden).collect())
    }

    /// The directories that HEAD has as a commit, and that are no submodule which is checked out.
    async fn stray_gitlinks(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let dirs = self.command(dir, "ls-tree").args(["-r", "-d", "-z", "HEAD"]).slow().run().await?;
        let gitlinks = dirs.records().filter(|record| record.as_bytes().starts_with(b"160000"));
        let paths = gitlinks.filter_map(|record| record.as_bytes().splitn(2, |byte| *byte == b'\t').nth(1));
        let mut strays = Vec::new();
        for path in paths.map(|path| PathBuf::from(OsStr::from_bytes(path))).collect::<Vec<_>>() {
            // A submodule that coli checked out has its repository elsewhere.
            if self.link_of(&dir.join(&path)).await?.is_none() {
                strays.push(path);
            }
        }
        Ok(strays)
    }

    /// The paths that differ between HEAD and `commit`, or in any commit that only one of them has.
    pub(super) async fn paths_between(&self, dir: &Path, commit: &str) -> Result<HashSet<PathBuf>> {
        let flags = ["-r", "--name-only", "-z", "--no-renames", "--no-commit-id"];
        let apart = self.command(dir, "rev-list").args([&format!("HEAD...{commit}"), "--"]).run().await?;
        let each =
            self.command(dir, "diff-tree").args(flags).args(["--root", "--stdin"]).stdin(apart.bytes());
        let whole = self.command(dir, "diff-tree").args(flags).args(["HEAD", commit, "--"]);
        let (each, whole) = try_join!(each.slow().run(), whole.slow().run())?;
        Ok(each.records().chain(whole.records()).map(PathBuf::from).collect())
    }
}
