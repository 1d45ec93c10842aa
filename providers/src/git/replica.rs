//! A task's own copy of its repository on a host, and the commits that travel to it and back.
//!
//! The daemon's git starts every transfer, so a host reaches neither the forge nor the operator's machine.
//! Work comes back as checkpoints, and the branch at home follows the last of them.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use coli_os::Passage;

use super::checkout::name_files;
use super::furnish::INCLUDE_FILE;
use super::transfer::failure_on_link;
use super::{FILE_LIMIT, Git, Tenant, Worktree, branch_ref};
use crate::{ProviderError, Result};

/// Each takes a round trip, so `copy` is for settings and not for `node_modules`.
const MAX_COPIED_FILES: usize = 500;

/// A replica checks nothing out itself, so its HEAD is on a branch that never exists.
const UNBORN: &str = "--initial-branch=coli-replica";

pub struct Replica {
    pub home: Git,
    pub there: Git,
    pub passage: Passage,
    /// In the operator's repository.
    pub tenant: Tenant,
    pub dir: PathBuf,
}

impl Replica {
    /// Puts the history of `start_point` where the replicas on a host all find it, so that it travels once.
    /// Gives `false` for a shallow clone, whose history cannot be shared.
    pub async fn share(&self, shared: &Path, start_point: &str) -> Result<bool> {
        if self.ask_home("--is-shallow-repository").await? == "true" {
            return Ok(false);
        }
        self.init(shared).await?;
        // The replicas need its objects, whatever its own refs say.
        self.there.command(shared, "config").args(["gc.pruneExpire", "never"]).run().await?;
        let commit = self.home.require_commit(&self.tenant.repo, start_point).await?;
        self.push(shared, &[format!("{commit}:refs/coli/shared")]).await.map(|()| true)
    }

    /// Makes the replica if need be, and gives it the task's branch and checkpoints unless it has that branch.
    pub async fn seed(&self, branch: &str, shared: Option<&Path>) -> Result<()> {
        let (Self { home, there, tenant, dir, .. }, repo) = (self, &self.tenant.repo);
        if let Some(example) = home.file_in_lfs(repo).await? {
            return Err(ProviderError::Refused(format!(
                "The repository keeps files such as {} in Git LFS, and those do not travel to a host. \
                 `coli move {} --host local` has the work done here.",
                example.display(),
                tenant.key
            )));
        }
        self.init(dir).await?;
        if let Some(shared) = shared {
            let objects = shared.join(".git/objects");
            there
                .write(&dir.join(".git/objects/info/alternates"), objects.as_os_str().as_encoded_bytes())
                .await?;
        }
        for key in ["user.name", "user.email"] {
            if let Some(value) = home.command(repo, "config").args(["--get", key]).ask().await? {
                there.command(dir, "config").args(["--", key, &value.text()]).run().await?;
            }
        }
        if !there.branch_owners(dir).await?.contains_key(branch) {
            let (branch_ref, checkpoints) = (branch_ref(branch), tenant.checkpoint_refs());
            self.push(
                dir,
                &[format!("{branch_ref}:{branch_ref}"), format!("{checkpoints}/*:{checkpoints}/*")],
            )
            .await?;
            there.mark_branch(dir, branch, &tenant.owner()).await?;
        }
        Ok(())
    }

    /// Makes each of these mean there what it means at home. One that means nothing at home is passed over.
    pub async fn send(&self, revisions: &[&str]) -> Result<()> {
        let mut refspecs = Vec::new();
        for revision in revisions {
            let Some(commit) = self.home.commit_at(&self.tenant.repo, revision).await? else { continue };
            let name =
                if revision.starts_with("refs/") { revision } else { &*format!("refs/coli/sent/{commit}") };
            if self.there.commit_at(&self.dir, name).await?.as_ref() != Some(&commit) {
                refspecs.push(format!("{commit}:{name}"));
            }
        }
        refspecs.sort();
        refspecs.dedup();
        if refspecs.is_empty() { Ok(()) } else { self.push(&self.dir, &refspecs).await }
    }

    /// Puts the ignored files that worktrees get where the replica's worktrees look for them. Gives a warning.
    pub async fn send_files(&self, copy: &[String]) -> Result<Option<String>> {
        let (repo, mut left) = (&self.tenant.repo, Vec::new());
        let mut files = Vec::from_iter(self.home.files_to_copy(repo, copy, &mut Vec::new()).await?);
        files.sort_by_key(|file| Path::new(file).components().count());
        for (file, place) in [OsString::from(INCLUDE_FILE)].iter().chain(&files).zip(0..) {
            let (original, replica) = (repo.join(file), self.dir.join(file));
            let content = match place {
                0..=MAX_COPIED_FILES => self.home.host.read(&original, FILE_LIMIT).await,
                _ => Err(ErrorKind::FileTooLarge.into()),
            };
            match content {
                // One that is written again would count as newer than the agent's edits to its copy.
                Ok(Some(content)) if content.is_empty() || content != self.there.read(&replica).await? => {
                    self.there.write(&replica, &content).await?;
                }
                Ok(_) => {}
                Err(cause) if cause.kind() == ErrorKind::FileTooLarge => {
                    left.push(file.to_string_lossy().into_owned())
                }
                Err(cause) => return Err(ProviderError::file("read", &original, &cause)),
            }
        }
        Ok((!left.is_empty()).then(|| {
            let (megabytes, left) = (FILE_LIMIT >> 20, name_files(&left));
            format!("A host gets {MAX_COPIED_FILES} files of up to {megabytes} MiB each, so it lacks {left}.")
        }))
    }

    /// Fetches the checkpoints, and moves the branch at home along. Says why, if that has to stay behind.
    pub async fn bring_home(&self, branch: &str) -> Result<Option<String>> {
        let (Self { home, tenant, .. }, repo) = (self, &self.tenant.repo);
        let flags =
            ["--quiet", "--no-write-fetch-head", "--no-tags", "--no-prune", "--no-recurse-submodules"];
        let refspec = format!("+{0}/*:{0}/*", tenant.checkpoint_refs());
        let args = [self.address("upload-pack", &self.dir)?, refspec];
        self.transfer("fetch", &[&flags[..], &["--no-auto-maintenance"]].concat(), &args).await?;

        let Some(last) = home.stored_checkpoints(tenant).await?.pop() else { return Ok(None) };
        let (tip, name) = (last.content.branch_tip(), branch_ref(branch));
        let was = home.commit_at(repo, &name).await?;
        if was.as_deref() == Some(tip) {
            return Ok(None);
        }
        if let Some(holder) = home.checkouts(repo).await?.iter().find(|checkout| checkout.is_on(branch)) {
            let place = holder.path.display();
            return Ok(Some(format!(
                "The branch {branch} is checked out in {place}. Switch that to another branch."
            )));
        }
        if let Some(own) = self.operators_tip(branch).await?
            && !home.is_ancestor(repo, &own, tip).await?
        {
            return Ok(Some(format!(
                "The branch {branch} has commits of yours that its host has not taken in."
            )));
        }
        let update = home.command(repo, "update-ref").args(["-m", "commit: on its host", &name, tip]);
        update.arg(was.unwrap_or_default()).run().await.map(|_| None)
    }

    /// Merges what the operator has committed to the branch at home.
    pub async fn take_in_from_home(&self, worktree: &Worktree, start_point: &str) -> Result<()> {
        let Some(tip) = self.operators_tip(&worktree.branch).await? else { return Ok(()) };
        self.send(&[&tip]).await?;
        if self.there.take_in(worktree, &tip, None, start_point).await? {
            return Ok(());
        }
        Err(ProviderError::Refused(format!(
            "The branch {} has commits of yours that do not merge by themselves on its host. Run `git merge {tip}` \
             in `coli shell {}`.",
            worktree.branch, self.tenant.key
        )))
    }

    /// The tip of the branch at home, unless a checkpoint put it there.
    async fn operators_tip(&self, branch: &str) -> Result<Option<String>> {
        let tip = self.home.commit_at(&self.tenant.repo, &branch_ref(branch)).await?;
        let checkpoints = self.home.stored_checkpoints(&self.tenant).await?;
        Ok(tip.filter(|tip| checkpoints.iter().all(|it| it.content.branch_tip() != tip)))
    }

    async fn ask_home(&self, flag: &str) -> Result<String> {
        Ok(self.home.command(&self.tenant.repo, "rev-parse").arg(flag).run().await?.text())
    }

    /// It changes nothing in a repository that is complete.
    async fn init(&self, dir: &Path) -> Result<()> {
        self.there.require_version().await?;
        let format = format!("--object-format={}", self.ask_home("--show-object-format").await?);
        let init = self.there.command(Path::new("/"), "init").args(["--quiet", UNBORN, &format, "--"]);
        init.arg(dir).run().await?;
        self.there.command(dir, "config").args(["receive.shallowUpdate", "true"]).run().await.map(drop)
    }

    async fn push(&self, to: &Path, refspecs: &[String]) -> Result<()> {
        // The operator's hooks and settings are for pushes to the forge.
        let flags = [
            "--quiet",
            "--force",
            "--no-verify",
            "--no-signed",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ];
        self.transfer("push", &flags, &[&[self.address("receive-pack", to)?], refspecs].concat()).await
    }

    async fn transfer(&self, verb: &'static str, flags: &[&str], args: &[String]) -> Result<()> {
        let command = self.home.command(&self.tenant.repo, verb).settings(&["protocol.ext.allow=always"]);
        let finished = command.args(flags).arg("--").args(args).over_network().attempt().await?;
        if finished.succeeded() { Ok(()) } else { Err(failure_on_link(&finished)) }
    }

    /// git's `ext` transport, which runs a command line with no shell.
    fn address(&self, service: &str, dir: &Path) -> Result<String> {
        let line = self.passage.piped(&["git", service, &dir.to_string_lossy()]);
        let line = line.map_err(|cause| ProviderError::file("reach", dir, &cause))?;
        let words = line.iter().map(|word| word.replace('%', "%%").replace(' ', "% "));
        Ok(format!("ext::{}", Vec::from_iter(words).join(" ")))
    }
}
