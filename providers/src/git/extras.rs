//! Giving a worktree what git leaves out: its submodules, and the operator's ignored files.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::checkout::name_files;
use super::repository::with_git2;
use super::{FILE_LIMIT, Git, Replica, is_directory, nul_terminated, paths_in};
use crate::host::Stamp;
use crate::{ProviderError, Result};

/// Names files to copy, in the syntax of `.gitignore`.
pub(super) const INCLUDE_FILE: &str = ".worktreeinclude";
const COPIED_FILE: &str = "coli-copied";
const SOURCE_FILE: &str = "coli-copied-from";

impl Replica {
    /// Safe to repeat. `copy` has paths and globs from the repository's root. Gives warnings.
    pub async fn add_extras(&self, dir: &Path, copy: &[String]) -> Result<Vec<String>> {
        let (git, lender) = (&self.there, self.lender());
        let mut warnings = Vec::from_iter(self.send_files(copy).await?);
        warnings.extend(git.without_hooks().ready_submodules(lender, dir).await?);
        let mut named = git.files_to_copy(lender, copy, &mut warnings).await?;
        let lent = git.lent_to(&git.common_dir(dir).await?).await?;
        named.extend(lent.hook_files.into_iter().map(OsString::from));
        if !named.is_empty() {
            warnings.extend(self.copy_ignored(dir, named).await?);
        }
        Ok(warnings)
    }

    /// What the worktree does not ignore would be committed, so it is not copied.
    async fn copy_ignored(&self, dir: &Path, mut named: BTreeSet<OsString>) -> Result<Option<String>> {
        let git = &self.there;
        // The prefix keeps a name that starts with a colon from being read as a pathspec's magic.
        let asked = nul_terminated(named.iter().map(|path| Path::new(".").join(path)));
        let ignored =
            git.command(dir, "check-ignore").args(["-z", "--stdin"]).stdin(asked).slow().ask().await?;
        let ignored = ignored.iter().flat_map(|found| found.records());
        let files: Vec<PathBuf> =
            ignored.filter_map(|path| Some(Path::new(path).strip_prefix(".").ok()?.into())).collect();

        // Recorded first, so that no file is ever there unguarded. If the list is too long, the files
        // nearest the root are the ones that matter.
        let mut guarded = git.copied_files(dir).await?;
        guarded.extend(files.iter().cloned());
        guarded.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        guarded.dedup();
        let mut listing = nul_terminated(&guarded);
        listing.truncate(FILE_LIMIT as usize);
        git.write(&git.own_file(dir, COPIED_FILE).await?, &listing).await?;
        git.write(&git.own_file(dir, SOURCE_FILE).await?, self.lender().as_os_str().as_bytes()).await?;
        self.refresh_copies(dir, &files).await?;

        files.iter().for_each(|file| _ = named.remove(file.as_os_str()));
        let left: Vec<_> = named.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        Ok((!left.is_empty()).then(|| {
            format!("Not copied, since git would commit them: {}. Add them to .gitignore.", name_files(&left))
        }))
    }
}

impl Git {
    /// Refuses a repository of the operator's in which no worktree can be made, and says how to mend it.
    pub async fn require_usable(&self, repo: &Path) -> Result<()> {
        let dir = repo.to_owned();
        if with_git2(move || Ok(!git2::Repository::open(dir)?.is_bare())).await == Some(true) {
            return Ok(());
        }
        let problem = if !self.exists(repo).await? {
            "is gone. Move it back, or mount its disk. If it has moved for good, give its new path under `repos`"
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
        // A virtualenv's scripts and editable installs name the checkout in which it was made.
        let marks = named.iter().map(Path::new).filter(|path| path.ends_with("pyvenv.cfg"));
        for virtualenv in Vec::from_iter(marks.map(|mark| mark.with_file_name(""))) {
            named.retain(|path| !Path::new(path).starts_with(&virtualenv));
            warnings.push(format!(
                "Not copied, since each checkout has a virtualenv of its own: {}",
                virtualenv.display()
            ));
        }
        Ok(named)
    }

    /// The files that a checkout of `repo` gets, as they stand now.
    pub async fn stamps_to_copy(
        &self,
        repo: &Path,
        copy: &[String],
    ) -> Result<Vec<(PathBuf, Option<Stamp>)>> {
        let files = self.files_to_copy(repo, copy, &mut Vec::new()).await?;
        let files = Vec::from_iter(files.iter().map(|file| repo.join(file)));
        let found = self.inspect_targets(&files).await?;
        Ok(files.into_iter().zip(found.into_iter().map(|entry| Some(entry?.stamp))).collect())
    }

    /// Those nearest the root come first.
    pub(super) async fn copied_files(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        Ok(paths_in(&self.read(&self.own_file(dir, COPIED_FILE).await?).await?).map(PathBuf::from).collect())
    }

    /// The checkout that files were copied from.
    pub(super) async fn source_of_copies(&self, dir: &Path) -> Result<PathBuf> {
        Ok(OsStr::from_bytes(&self.read(&self.own_file(dir, SOURCE_FILE).await?).await?).into())
    }
}
