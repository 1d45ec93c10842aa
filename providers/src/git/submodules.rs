//! A worktree's submodules. Each worktree has clones of its own, which go when it does.

use std::path::{Component, Path, PathBuf};

use super::Git;
use crate::{ProviderError, Result};

const BEHIND_FILE: &str = "coli-submodules";

/// Which submodules to check out at the commits that their parent records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Submodules {
    /// One that is there may hold work, so it is left alone.
    Missing,
    All,
}

struct Submodule {
    name: String,
    path: PathBuf,
}

impl Git {
    /// Checks out those that are missing. `source` is the operator's checkout. Gives a warning for each
    /// that cannot be had, and that the operator does without too.
    pub(super) async fn ready_submodules(&self, source: &Path, dir: &Path) -> Result<Vec<String>> {
        if !self.exists(&dir.join(".gitmodules")).await? {
            return Ok(Vec::new());
        }
        let mark = self.own_file(dir, BEHIND_FILE).await?;
        let which = if self.read(&mark).await?.is_empty() { Submodules::Missing } else { Submodules::All };
        let warnings = self.update_submodules(source, dir, which).await?;
        self.write(&mark, b"").await.map(|()| warnings)
    }

    /// For after HEAD has moved. One that stayed behind would be committed as a change, so if this
    /// fails, the next [`Self::add_extras`] does it.
    pub(super) async fn follow_submodules(&self, source: &Path, dir: &Path) -> Result<()> {
        self.write(&self.own_file(dir, BEHIND_FILE).await?, b"behind").await?;
        self.ready_submodules(source, dir).await.map(drop)
    }

    async fn update_submodules(&self, source: &Path, dir: &Path, which: Submodules) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for submodule in self.submodules(dir).await? {
            let (theirs, own) = (source.join(&submodule.path), dir.join(&submodule.path));
            let is_missing = !self.is_checked_out(&own).await?;
            if is_missing || which == Submodules::All {
                let theirs = self.is_checked_out(&theirs).await?.then_some(theirs.as_path());
                if let Some(words) = self.update_submodule(dir, &submodule, theirs, is_missing).await? {
                    let problem = format!("The submodule {} cannot be checked out: {words}", own.display());
                    if theirs.is_some() {
                        return Err(ProviderError::Refused(format!(
                            "{problem}\nMend that with `git submodule update --init` in {}.",
                            dir.display()
                        )));
                    }
                    warnings.push(problem);
                }
            }
            if self.is_checked_out(&own).await? {
                warnings.extend(Box::pin(self.update_submodules(&theirs, &own, which)).await?);
            }
        }
        Ok(warnings)
    }

    /// Takes what it can from the operator's own clone, which needs no network and no login. Gives git's
    /// words if it fails.
    async fn update_submodule(
        &self,
        dir: &Path,
        Submodule { name, path }: &Submodule,
        theirs: Option<&Path>,
        is_missing: bool,
    ) -> Result<Option<String>> {
        let update = |settings: &[&str]| {
            let update = self.command(dir, "submodule").settings(settings).env("GIT_LITERAL_PATHSPECS", "1");
            let update = update.args(["--quiet", "update", "--init"]).args(is_missing.then_some("--force"));
            update.arg("--").arg(path).over_network().attempt()
        };
        let own = dir.join(path);
        if let Some(theirs) = theirs {
            let local = if self.exists(&own.join(".git")).await? {
                // git goes to the network for a commit that no ref reaches, even one that it has.
                let refs = [
                    "+HEAD:refs/coli/theirs/HEAD",
                    "+refs/remotes/*:refs/coli/theirs/remotes/*",
                    "+refs/coli/kept/*:refs/coli/theirs/kept/*",
                ];
                self.command(&own, "fetch")
                    .args(["--quiet", "--"])
                    .arg(theirs)
                    .args(refs)
                    .slow()
                    .attempt()
                    .await?
            } else {
                update(&["protocol.file.allow=always", &format!("submodule.{name}.url={}", theirs.display())])
                    .await?
            };
            if !local.succeeded() {
                tracing::debug!(words = local.words(), "the operator's clone of a submodule did not suffice");
            }
            // Otherwise a push from there would go to the operator's clone.
            if is_missing && self.exists(&own.join(".git")).await? {
                let redirect = match self.main_remote_url(theirs).await? {
                    Some(url) => self.command(&own, "config").args(["--", "remote.origin.url", &url]),
                    None => {
                        let sync = self.command(dir, "submodule").env("GIT_LITERAL_PATHSPECS", "1");
                        sync.args(["--quiet", "sync", "--"]).arg(path)
                    }
                };
                redirect.run().await?;
            }
        }
        let updated = update(&[]).await?;
        Ok((!updated.succeeded()).then(|| updated.words()))
    }

    /// Has the operator's clone of each submodule hold the commit that the worktree's is on.
    pub(super) async fn keep_submodule_commits(&self, source: &Path, dir: &Path) -> Result<()> {
        for Submodule { path, .. } in self.submodules(dir).await? {
            let (theirs, own) = (source.join(&path), dir.join(&path));
            if !self.is_checked_out(&own).await? || !self.is_checked_out(&theirs).await? {
                continue;
            }
            if let Some(head) = self.commit_at(&own, "HEAD").await?
                && self.commit_at(&theirs, &head).await?.is_none()
            {
                let flags =
                    ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
                let fetch = self.command(&theirs, "fetch").args(flags).arg(&own);
                fetch.arg(format!("HEAD:refs/coli/kept/{head}")).slow().run().await?;
            }
            Box::pin(self.keep_submodule_commits(&theirs, &own)).await?;
        }
        Ok(())
    }

    /// A submodule with commits that exist only in this worktree's clone of it.
    pub(super) async fn unpushed_submodule(&self, source: &Path, dir: &Path) -> Result<Option<PathBuf>> {
        for Submodule { name, path } in self.submodules(dir).await? {
            let (theirs, own) = (source.join(&path), dir.join(&path));
            // `git submodule deinit` leaves the clone.
            let clone = self.git_dir(dir).await?.join("modules").join(name);
            let git = match self.is_checked_out(&own).await? {
                true => self.clone(),
                false if self.exists(&clone.join("index")).await? => self.in_repository(&clone),
                false => continue,
            };
            let tips = ["--no-walk", "HEAD", "--branches", "--glob=refs/stash*", "--"];
            for tip in git.command(&own, "rev-list").args(tips).run().await?.text().lines() {
                let holders = git.command(&own, "for-each-ref").args(["--count=1", "--contains", tip]);
                let is_kept = !holders.arg("refs/remotes").run().await?.bytes().is_empty()
                    || self.is_checked_out(&theirs).await? && self.commit_at(&theirs, tip).await?.is_some();
                if !is_kept {
                    return Ok(Some(path));
                }
            }
            if let Some(inner) = Box::pin(self.unpushed_submodule(&theirs, &own)).await? {
                return Ok(Some(path.join(inner)));
            }
        }
        Ok(None)
    }

    /// The paths of those that are checked out, at any depth.
    pub(super) async fn all_submodules(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let mut all = Vec::new();
        for Submodule { path, .. } in self.submodules(dir).await? {
            if self.is_checked_out(&dir.join(&path)).await? {
                let inner = Box::pin(self.all_submodules(&dir.join(&path))).await?;
                all.extend(inner.into_iter().map(|inner| path.join(inner)));
                all.push(path);
            }
        }
        Ok(all)
    }

    /// A clone that was cut short has a `.git`, and no index.
    async fn is_checked_out(&self, dir: &Path) -> Result<bool> {
        Ok(self.exists(&dir.join(".git")).await?
            && self.exists(&self.git_dir(dir).await?.join("index")).await?)
    }

    /// Those that `.gitmodules` names, the index has, and a sparse checkout has not left out.
    async fn submodules(&self, dir: &Path) -> Result<Vec<Submodule>> {
        if !self.exists(&dir.join(".gitmodules")).await? {
            return Ok(Vec::new());
        }
        let flags = ["--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"];
        let declared = self.command(dir, "config").args(flags).ask().await?;
        let mut submodules = Vec::new();
        for setting in declared.iter().flat_map(|declared| declared.records()) {
            let setting = setting.to_string_lossy();
            let Some((key, path)) = setting.split_once(".path\n") else { continue };
            let (name, path) =
                (key.strip_prefix("submodule.").unwrap_or(key).to_owned(), PathBuf::from(path));
            if !path.components().all(|part| matches!(part, Component::Normal(_))) {
                continue;
            }
            let entry =
                self.command(dir, "ls-files").env("GIT_LITERAL_PATHSPECS", "1").args(["--stage", "--"]);
            if entry.arg(&path).run().await?.bytes().starts_with(b"160000")
                && self.exists(&dir.join(&path)).await?
            {
                submodules.push(Submodule { name, path });
            }
        }
        Ok(submodules)
    }
}
