//! Converting a worktree of format 1, which was a linked worktree of the lender itself.
//!
//! Its files stay where they are. Its admin directory, with its index, an unfinished rebase and its submodules, is
//! copied into a new replica. One write of its `.git` then hands it over.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::cutting::require_remakable;
use super::deed::{Phase, replica_beside};
use super::{Found, Replica};
use crate::git::branch_ref;
use crate::git::carrying::Purpose;
use crate::host::{Action, Entry};
use crate::{ProviderError, Result};

impl Replica {
    /// Whether `dir`, whose `.git` names `admin`, is a linked worktree of this lender and of no other repository.
    pub(super) async fn is_linked_to_lender(&self, dir: &Path, admin: &Path) -> Result<bool> {
        let Some(linked) = self.linked_dir().await? else { return Ok(false) };
        self.there.leads_to(dir, &linked.join(admin.file_name().unwrap_or_default())).await
    }

    /// Claims a replica for the owner's linked worktree, if it has one. The remains of one are cleared away.
    pub(super) async fn begin_conversion(&self, known: Option<&Path>) -> Result<Option<Found>> {
        let (git, mark) = (&self.there, &self.owner.mark);
        let Some(linked) = self.linked_dir().await? else { return Ok(None) };
        for (name, _) in git.list(&linked, 1).await? {
            let admin = linked.join(name);
            if !self.owner.could_have_named(&admin) {
                continue;
            }
            // A task's had a mark, and the others a lock with their mark for its reason.
            let lock = git.lock_in(&admin).await?.unwrap_or_default();
            let is_unfinished = lock == format!("coli is creating this for {mark}");
            if !is_unfinished && lock != *mark && git.mark_in(&admin).await? != *mark {
                continue;
            }
            let last = git.registered_worktree(&admin).await?;
            let moved = last.as_ref().and_then(|last| Some(self.root.join(last.file_name()?)));
            let mut worktree = None;
            for path in known.map(Path::to_owned).into_iter().chain(last.clone()).chain(moved) {
                if worktree.is_none() && git.leads_to(&path, &admin).await? {
                    worktree = Some(path);
                }
            }
            match (worktree, last) {
                (Some(worktree), _) if is_unfinished => git.remove_dir(&worktree).await?,
                (Some(worktree), _) => return self.claim_for(admin, worktree).await.map(Some),
                (None, Some(last)) if !is_unfinished && lock != *mark => {
                    require_remakable(git, &admin, &last, self.lender()).await?;
                }
                (None, _) => {}
            }
            git.remove_dir(&admin).await?;
        }
        Ok(None)
    }

    /// Finishes it, however far it had got.
    pub(super) async fn convert(&self, found: &mut Found, old: &Path, worktree: PathBuf) -> Result<()> {
        let (git, admin) = (&self.there, found.admin());
        if git.link_of(&worktree).await?.as_ref() != Some(&admin) {
            found.deed.branch = self.marked_branch().await?;
            self.save_deed(found).await?;
            git.remove_dir(&found.dir).await?;
            let loan = self.borrow(found).await?;
            let mut entries = git.list(old, usize::MAX).await?;
            if git.lock_in(old).await?.as_ref() == Some(&self.owner.mark) {
                entries.retain(|(name, _)| name != "locked");
            }
            // A replica keeps its refs in files, whatever the lender does.
            entries.retain(|(name, _)| !name.starts_with("reftable") && !name.starts_with("refs/heads"));
            git.carry(old, &entries, git, &admin, Purpose::Copy).await?;

            let mut edits = vec![Action::put(self.head_in(old).await?).at(admin.join("HEAD"))];
            let branch = found.deed.branch.as_deref().map(branch_ref);
            if let Some((name, tip)) = branch.and_then(|name| loan.refs.get_key_value(&name)) {
                edits.push(Action::put(format!("{tip}\n")).at(found.git_dir().join(name)));
            }
            git.edit(edits).await?;
            if entries.iter().any(|(name, _)| name == "config.worktree") {
                git.command(&found.dir, "config").args(["extensions.worktreeConfig", "true"]).run().await?;
            }
            self.hand_over_submodules(&entries, &admin, &worktree).await?;
            git.edit(found.links(&worktree)).await?;
        }
        git.remove_dir(old).await?;
        found.worktree = Some(worktree);
        self.set_phase(found, Phase::Whole).await
    }

    async fn claim_for(&self, admin: PathBuf, worktree: PathBuf) -> Result<Found> {
        let dir = replica_beside(&worktree);
        if self.there.replica_at(dir.clone()).await?.is_some() || self.there.exists(&dir).await? {
            return Err(ProviderError::Refused(format!("{} is in the way. Move it.", dir.display())));
        }
        self.claim(&worktree.clone(), Phase::Converting { admin, worktree }).await
    }

    /// Where the lender has the admin directories of its linked worktrees, if it is there.
    async fn linked_dir(&self) -> Result<Option<PathBuf>> {
        if !self.there.is_repository(self.lender()).await? {
            return Ok(None);
        }
        Ok(Some(self.there.common_dir(self.lender()).await?.join("worktrees")))
    }

    /// A task's branch had its mark in the lender's config. git removes that with the branch.
    async fn marked_branch(&self) -> Result<Option<String>> {
        let flags = ["--local", "-z", "--get-regexp", r"^branch\..*\.coli-owner$"];
        let marks = self.there.command(self.lender(), "config").args(flags).ask().await?;
        let ending = format!(".coli-owner\n{}", self.owner.mark);
        let mut marks = marks.iter().flat_map(|marks| marks.records());
        Ok(marks.find_map(|it| Some(it.to_str()?.strip_prefix("branch.")?.strip_suffix(&ending)?.to_owned())))
    }

    async fn head_in(&self, admin: &Path) -> Result<String> {
        let git = self.there.in_repository(admin);
        match git.current_branch(self.lender()).await? {
            Some(branch) => Ok(format!("ref: {}\n", branch_ref(&branch))),
            None => Ok(git.require_commit(self.lender(), "HEAD").await? + "\n"),
        }
    }

    /// A submodule and its repository, which is in the admin directory, name each other by relative paths.
    async fn hand_over_submodules(
        &self,
        entries: &[(PathBuf, Entry)],
        admin: &Path,
        worktree: &Path,
    ) -> Result<()> {
        let git = &self.there;
        for (name, _) in
            entries.iter().filter(|(name, _)| name.starts_with("modules") && name.ends_with("config"))
        {
            let config = admin.join(name);
            let setting =
                || git.command(Path::new("/"), "config").arg("--file").arg(&config).arg("core.worktree");
            let (Some(module), Some(was)) = (config.parent(), setting().attempt().await?.if_succeeded())
            else {
                continue;
            };
            let was = was.path();
            let inside = was.iter().skip_while(|part| Some(*part) != worktree.file_name()).skip(1);
            let dir = worktree.join(PathBuf::from_iter(inside));
            if dir != worktree && git.link_of(&dir).await?.is_some() {
                setting().arg(relative(module, &dir)).run().await?;
                let link = [b"gitdir: ", relative(&dir, module).as_os_str().as_bytes(), b"\n"].concat();
                git.edit(vec![Action::put(link).at(dir.join(".git"))]).await?;
            }
        }
        Ok(())
    }
}

/// The path that leads from one directory to another.
fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    from.iter().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared)).collect()
}
