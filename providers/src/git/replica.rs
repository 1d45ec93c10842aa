//! A task's own copy of its repository on a host, and the commits that travel to it and back.
//!
//! The daemon's git starts every transfer, so a host reaches neither the forge nor the operator's machine.
//! Work comes back as checkpoints, and the branch at home follows the last of them.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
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

/// In the reflog of the branch at home. To the local forge, a move that starts so is more work on it.
const FOLLOWED: &str = "commit: on its host";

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
        self.send_excludes().await?;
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
        let Self { home, tenant, .. } = self;
        let flags =
            ["--quiet", "--no-write-fetch-head", "--no-tags", "--no-prune", "--no-recurse-submodules"];
        let refspec = format!("+{0}/*:{0}/*", tenant.checkpoint_refs());
        let args = [self.address("upload-pack", &self.dir)?, refspec];
        self.transfer("fetch", &[&flags[..], &["--no-auto-maintenance"]].concat(), &args).await?;

        home.follow_last_checkpoint(tenant, branch).await
    }

    /// Takes in what the operator has done to the branch at home. Says whether that changed the worktree.
    pub async fn take_in_from_home(&self, worktree: &Worktree, start_point: &str) -> Result<bool> {
        let (Self { home, there, tenant, .. }, Worktree { path, branch }) = (self, worktree);
        let Some(tip) = home.operators_tip(tenant, branch).await? else { return Ok(false) };
        self.send(&[&tip]).await?;
        if there.contains(path, &tip).await? {
            return Ok(false);
        }
        let reflog = home.command(&tenant.repo, "log").args([
            "--walk-reflogs",
            "--no-show-signature",
            "--format=%H %gs",
        ]);
        let reflog = reflog.args([&branch_ref(branch), "--"]).run().await?.text();
        let last_followed = reflog.lines().find_map(|line| line.strip_suffix(FOLLOWED)).map(str::trim);
        if there.take_in(worktree, &tip, last_followed, start_point).await? {
            return Ok(true);
        }
        Err(ProviderError::Refused(format!(
            "The branch {branch} has commits of yours that do not merge by themselves on its host. Run `git merge {tip}` in `coli shell {}`.",
            tenant.key
        )))
    }

    /// Refuses work that no checkpoint can bring home.
    pub async fn require_all_to_travel(&self, worktree: &Worktree) -> Result<()> {
        let Some(path) = self.there.unpushed_submodule(&self.dir, &worktree.path).await? else {
            return Ok(());
        };
        Err(ProviderError::Refused(format!(
            "The submodule {} has commits that are only on its host. Push them from `coli shell {}`, and try again.",
            path.display(),
            self.tenant.key
        )))
    }

    /// What the operator has git ignore would otherwise be committed there.
    async fn send_excludes(&self) -> Result<()> {
        let (home, repo) = (&self.home, &self.tenant.repo);
        let configured =
            home.command(repo, "config").args(["--path", "--get", "core.excludesFile"]).ask().await?;
        let environment = HashMap::<_, _>::from_iter(home.host.environment());
        let under = |name: &str, rest| Some(Path::new(environment.get(OsStr::new(name))?).join(rest));
        let default =
            || under("XDG_CONFIG_HOME", "git/ignore").or_else(|| under("HOME", ".config/git/ignore"));
        let mut patterns = Vec::new();
        for file in configured
            .map(|it| repo.join(it.path()))
            .or_else(default)
            .into_iter()
            .chain([home.common_dir(repo).await?.join("info/exclude")])
        {
            patterns.extend(home.read(&file).await?.into_iter().chain(*b"\n"));
        }
        self.there.write(&self.dir.join(".git/info/exclude"), &patterns).await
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
        let flags =
            ["--quiet", "--force", "--no-verify", "--no-signed", "--follow-tags", "--recurse-submodules=no"];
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

impl Git {
    /// Moves the task's branch to where its last checkpoint has it. Says why, if it has to stay behind.
    pub async fn follow_last_checkpoint(&self, tenant: &Tenant, branch: &str) -> Result<Option<String>> {
        let (repo, Some(last)) = (&tenant.repo, self.stored_checkpoints(tenant).await?.pop()) else {
            return Ok(None);
        };
        let (tip, name) = (last.content.branch_tip(), branch_ref(branch));
        let was = self.commit_at(repo, &name).await?;
        if was.as_deref() == Some(tip) {
            return Ok(None);
        }
        if let Some(own) = self.operators_tip(tenant, branch).await?
            && !self.is_ancestor(repo, &own, tip).await?
        {
            return Ok(Some(format!(
                "The branch {branch} has commits of yours that its host has not taken in."
            )));
        }
        if let Some(holder) = self.checkouts(repo).await?.iter().find(|checkout| checkout.is_on(branch)) {
            let place = holder.path.display();
            return Ok(Some(format!(
                "The branch {branch} is checked out in {place}. Switch that to another branch."
            )));
        }
        let update = self.command(repo, "update-ref").args(["-m", FOLLOWED, &name, tip]);
        update.arg(was.unwrap_or_default()).run().await.map(|_| None)
    }

    /// For a task that has moved, whose next worktree is made from its branch.
    pub async fn require_branch_current(&self, tenant: &Tenant, branch: &str) -> Result<()> {
        let Some(lag) = self.follow_last_checkpoint(tenant, branch).await? else { return Ok(()) };
        let Some(last) = self.stored_checkpoints(tenant).await?.pop() else { return Ok(()) };
        let tip = last.content.branch_tip();
        if self.is_ancestor(&tenant.repo, tip, &branch_ref(branch)).await? {
            return Ok(());
        }
        Err(ProviderError::Refused(format!(
            "{lag} It lacks the work that was fetched, which `git merge {tip}` brings in. `coli resume {}` then carries on.",
            tenant.key
        )))
    }

    /// The tip of the task's branch, unless a checkpoint put it there.
    async fn operators_tip(&self, tenant: &Tenant, branch: &str) -> Result<Option<String>> {
        let tip = self.commit_at(&tenant.repo, &branch_ref(branch)).await?;
        let checkpoints = self.stored_checkpoints(tenant).await?;
        Ok(tip.filter(|tip| checkpoints.iter().all(|it| it.content.branch_tip() != tip)))
    }
}
