//! Giving a worktree what git leaves out: its submodules, and the operator's ignored files.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::checkout::name_files;
use super::{FILE_LIMIT, Git, is_directory, nul_terminated, paths_in};
use crate::{ProviderError, Result};

/// Names files to copy, in the syntax of `.gitignore`.
pub(super) const INCLUDE_FILE: &str = ".worktreeinclude";

impl Git {
    /// Refuses a repository in which no worktree can be made, and says how to mend it.
    pub async fn require_usable(&self, repo: &Path) -> Result<()> {
        let problem = if !self.exists(repo).await? {
            "is gone. Move it back, or mount its disk. If it has moved for good, link the old path to the new"
        } else if !self.exists(&repo.join(".git")).await? {
            "is no longer a git repository: it has no `.git`. Restore that, or clone it there again"
        } else {
            let head = self.command(repo, "rev-parse").arg("--git-dir").attempt().await?;
            if head.succeeded() {
                return Ok(());
            }
            &format!(
                "cannot be read by git. Mend it until `git status` works there. git says: {}",
                head.words()
            )
        };
        Err(ProviderError::Refused(format!(
            "The repository {} {}.",
            repo.display(),
            problem.trim_end_matches('.')
        )))
    }

    /// Safe to repeat. `copy` has paths and globs from the repository's root. Gives warnings.
    pub async fn furnish(&self, repo: &Path, dir: &Path, copy: &[String]) -> Result<Vec<String>> {
        let mut warnings = self.ready_submodules(repo, dir).await?;
        let named = self.files_to_copy(repo, copy, &mut warnings).await?;
        if !named.is_empty() {
            warnings.extend(self.copy_ignored(repo, dir, named).await?);
        }
        Ok(warnings)
    }

    pub(super) async fn files_to_copy(
        &self,
        repo: &Path,
        copy: &[String],
        warnings: &mut Vec<String>,
    ) -> Result<BTreeSet<OsString>> {
        let mut named = BTreeSet::new();
        for pattern in copy {
            let found = self.command(repo, "ls-files").args(["--others", "-z", "--"]);
            let found = found
                .arg(format!(":(glob){pattern}"))
                .arg(format!(":(glob){}/**", pattern.trim_end_matches('/')));
            let found = found.slow().run().await?;
            if found.bytes().is_empty() {
                warnings.push(format!(
                    "`copy` names {pattern}, and {} has no such ignored file.",
                    repo.display()
                ));
            }
            named.extend(found.records().map(OsString::from));
        }
        if self.exists(&repo.join(INCLUDE_FILE)).await? {
            let flags = ["--others", "--ignored", "-z", "--exclude-from", INCLUDE_FILE];
            named.extend(
                self.command(repo, "ls-files").args(flags).slow().run().await?.records().map(OsString::from),
            );
        }
        named.retain(|path| !is_directory(path));
        Ok(named)
    }

    /// What the worktree does not ignore would be committed, so it is not copied.
    async fn copy_ignored(
        &self,
        repo: &Path,
        dir: &Path,
        mut named: BTreeSet<OsString>,
    ) -> Result<Option<String>> {
        // The prefix keeps a name that starts with a colon from being read as a pathspec's magic.
        let asked = nul_terminated(named.iter().map(|path| Path::new(".").join(path)));
        let ignored =
            self.command(dir, "check-ignore").args(["-z", "--stdin"]).stdin(asked).slow().ask().await?;
        let ignored = ignored.iter().flat_map(|found| found.records());
        let files: Vec<PathBuf> =
            ignored.filter_map(|path| Some(Path::new(path).strip_prefix(".").ok()?.into())).collect();

        // Recorded first, so that no file is ever there unguarded. If the list is too long, the files
        // nearest the root are the ones that matter.
        let mut guarded = self.copied_files(dir).await?;
        guarded.extend(files.iter().cloned());
        guarded.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        guarded.dedup();
        let mut listing = nul_terminated(&guarded);
        listing.truncate(FILE_LIMIT as usize);
        self.write(&self.copied_file(dir).await?, &listing).await?;
        self.write(&self.source_file(dir).await?, repo.as_os_str().as_bytes()).await?;
        let copied = self.host.copy(repo, dir, &files).await;
        copied.map_err(|cause| ProviderError::file("copy the ignored files to", dir, &cause))?;

        files.iter().for_each(|file| _ = named.remove(file.as_os_str()));
        let left: Vec<_> = named.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        Ok((!left.is_empty()).then(|| {
            format!("Not copied, since git would commit them: {}. Add them to .gitignore.", name_files(&left))
        }))
    }

    /// Those nearest the root come first.
    pub(super) async fn copied_files(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        Ok(paths_in(&self.read(&self.copied_file(dir).await?).await?).map(PathBuf::from).collect())
    }

    /// The checkout that files were copied from.
    pub(super) async fn source_of_copies(&self, dir: &Path) -> Result<PathBuf> {
        Ok(OsStr::from_bytes(&self.read(&self.source_file(dir).await?).await?).into())
    }

    async fn source_file(&self, dir: &Path) -> Result<PathBuf> {
        Ok(self.git_dir(dir).await?.join("coli-copied-from"))
    }

    async fn copied_file(&self, dir: &Path) -> Result<PathBuf> {
        Ok(self.git_dir(dir).await?.join("coli-copied"))
    }

    /// Without its filter, git checks out pointers in place of large files, and commits new ones whole.
    pub(super) async fn require_lfs(&self, dir: &Path) -> Result<()> {
        let Some(example) = self.file_in_lfs(dir).await? else { return Ok(()) };
        let filter = self.command(dir, "config").args(["--get-regexp", r"^filter\.lfs\.(process|smudge)$"]);
        filter.ask().await?.map(drop).ok_or_else(|| {
            ProviderError::Refused(format!(
                "The repository keeps files such as {} in Git LFS, which is not set up here. Install git-lfs, \
                 and run `git lfs install`.",
                example.display()
            ))
        })
    }

    pub(super) async fn file_in_lfs(&self, dir: &Path) -> Result<Option<PathBuf>> {
        let large =
            self.command(dir, "ls-files").args(["-z", "--", ":(attr:filter=lfs)"]).slow().run().await?;
        Ok(large.records().next().map(PathBuf::from))
    }
}
