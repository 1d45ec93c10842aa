//! Where a replica is, whose it is, and how far it has got.
//!
//! ```text
//! ROOT/NAME/                                  the worktree
//! ROOT/.replicas/NAME/.git/                   the replica, which checks nothing out itself
//! ROOT/.replicas/NAME/.git/worktrees/NAME/    the worktree's admin directory, with its HEAD and its index
//! ROOT/.replicas/NAME.json                    the deed, which is written first and removed last
//! ```

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Replica;
use crate::Result;
use crate::git::Git;
use crate::git::names::numbered;
use crate::host::{Action, Edit};

const REPLICAS: &str = ".replicas";
/// In an admin directory. It has the owner's mark.
pub(super) const OWNER_FILE: &str = "coli-owner";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::git) struct Deed {
    /// The owner's mark.
    pub owner: String,
    /// The operator's repository.
    pub repo: PathBuf,
    pub phase: Phase,
    /// How many worktrees it has had, which numbers the admin directory.
    pub worktrees: usize,
    /// A task's.
    pub branch: Option<String>,
    /// The tip of the branch at home that the replica accounts for, and during a move its next one.
    pub followed: Vec<String>,
    /// The operator's tip that was last taken in.
    pub taken_in: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::git) enum Phase {
    /// Its worktree, if it has one, is incomplete and holds no work.
    Making,
    /// It is taking over a linked worktree of the lender's, which has this admin directory.
    Converting {
        admin: PathBuf,
        worktree: PathBuf,
    },
    Whole,
    /// All that mattered in it has been kept.
    Removing {
        worktree: Option<PathBuf>,
    },
}

/// A replica that exists.
#[derive(Debug, Clone)]
pub(in crate::git) struct Found {
    pub dir: PathBuf,
    pub deed: Deed,
    /// Absent if it has none, or that was deleted.
    pub worktree: Option<PathBuf>,
}

impl Found {
    pub fn git_dir(&self) -> PathBuf {
        self.dir.join(".git")
    }

    pub fn admin(&self) -> PathBuf {
        self.git_dir().join(self.admin_from_git_dir())
    }

    pub(super) fn admin_from_git_dir(&self) -> String {
        let name = self.dir.file_name().unwrap_or_default().to_string_lossy();
        format!("worktrees/{}", numbered(&name, self.deed.worktrees))
    }

    /// Where its worktree is, unless that was moved or its name was taken.
    pub fn usual_worktree(&self) -> PathBuf {
        let root = self.dir.ancestors().nth(2).unwrap_or(&self.dir);
        root.join(self.dir.file_name().unwrap_or_default())
    }

    pub fn deed_file(&self) -> PathBuf {
        deed_file(&self.dir)
    }

    /// Its worktree, if work may have been done there.
    pub fn whole_worktree(&self) -> Option<&Path> {
        if matches!(self.deed.phase, Phase::Whole | Phase::Converting { .. }) {
            self.worktree.as_deref()
        } else {
            None
        }
    }

    /// What ties a worktree and its admin directory together. The worktree's own file comes last.
    pub(super) fn links(&self, worktree: &Path) -> Vec<Edit> {
        let line = |start: &str, path: &Path| [start.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat();
        let (admin, link) = (self.admin(), worktree.join(".git"));
        vec![
            Action::put("../..\n").at(admin.join("commondir")),
            Action::put(line("", &link)).at(admin.join("gitdir")),
            Action::put(self.deed.owner.as_str()).at(admin.join(OWNER_FILE)),
            Action::put(line("gitdir: ", &admin)).at(link),
        ]
    }
}

fn deed_file(dir: &Path) -> PathBuf {
    dir.with_added_extension("json")
}

/// Where the replica of a worktree at this path is made.
pub(super) fn replica_beside(worktree: &Path) -> PathBuf {
    worktree.with_file_name(REPLICAS).join(worktree.file_name().unwrap_or_default())
}

/// The replica that an admin directory is in, if it is in one.
pub(super) fn replica_of(admin: &Path) -> Option<&Path> {
    admin.ancestors().nth(3).filter(|dir| dir.parent().is_some_and(|parent| parent.ends_with(REPLICAS)))
}

/// The operator's repository, if `dir` is a replica of one.
pub(in crate::git) async fn home_of(git: &Git, dir: &Path) -> Result<Option<PathBuf>> {
    if !dir.parent().is_some_and(|parent| parent.ends_with(REPLICAS)) {
        return Ok(None);
    }
    Ok(git.load::<Deed>(&deed_file(dir)).await?.map(|deed| deed.repo))
}

impl Git {
    pub(super) async fn replicas_under(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let dir = root.join(REPLICAS);
        let names = self.list(&dir, 1).await?.into_iter().map(|(name, _)| name);
        let deeds = names.filter(|name| name.extension().is_some_and(|ending| ending == "json"));
        Ok(deeds.map(|name| dir.join(name.with_extension(""))).collect())
    }

    pub(super) async fn replica_at(&self, dir: PathBuf) -> Result<Option<Found>> {
        let Some(deed) = self.load(&deed_file(&dir)).await? else { return Ok(None) };
        let mut found = Found { dir, deed, worktree: None };
        let last = self.registered_worktree(&found.admin()).await?;
        for worktree in [found.usual_worktree()].into_iter().chain(last) {
            if self.leads_to(&worktree, &found.admin()).await? {
                found.worktree = Some(worktree);
                break;
            }
        }
        Ok(Some(found))
    }

    /// Whether this is the worktree of `admin`, even if that has been moved or is spelled in another way.
    pub(super) async fn leads_to(&self, worktree: &Path, admin: &Path) -> Result<bool> {
        let Some(link) = self.link_of(worktree).await? else { return Ok(false) };
        if link == admin {
            return Ok(true);
        }
        match self.registered_worktree(&link).await? {
            None => Ok(link.iter().rev().take(2).eq(admin.iter().rev().take(2))
                && replica_of(&link).is_some() == replica_of(admin).is_some()),
            registered => Ok(replica_of(&link).is_some() == replica_of(admin).is_some()
                && registered == self.registered_worktree(admin).await?),
        }
    }

    /// Where an admin directory says that its worktree is.
    pub(super) async fn registered_worktree(&self, admin: &Path) -> Result<Option<PathBuf>> {
        let link = self.read(&admin.join("gitdir")).await?;
        if link.is_empty() {
            return Ok(None);
        }
        Ok(admin.join(OsStr::from_bytes(link.trim_ascii_end())).parent().map(Path::to_owned))
    }

    pub(super) async fn mark_in(&self, admin: &Path) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read(&admin.join(OWNER_FILE)).await?).into_owned())
    }

    /// The reason given, if the worktree of `admin` is under `git worktree lock`.
    pub(super) async fn lock_in(&self, admin: &Path) -> Result<Option<String>> {
        let file = admin.join("locked");
        if !self.exists(&file).await? {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&self.read(&file).await?).trim_end().to_owned()))
    }
}

impl Replica {
    /// Whether `dir` is still the worktree that was made for this owner. A stored path is only a claim.
    pub async fn owns(&self, dir: &Path) -> Result<bool> {
        let Some(admin) = self.there.link_of(dir).await? else { return Ok(false) };
        if self.there.mark_in(&admin).await? != self.owner.mark {
            return Ok(false);
        }
        match replica_of(&admin) {
            Some(replica) => {
                Ok(self.own(replica.to_owned()).await?.is_some_and(|it| it.whole_worktree().is_some()))
            }
            None => self.is_linked_to_lender(dir, &admin).await,
        }
    }

    /// Whether it has a replica, or a worktree of 0.1.0 at `known`.
    pub async fn exists(&self, known: &Path) -> Result<bool> {
        Ok(self.find(Some(known)).await?.is_some() || self.owns(known).await?)
    }

    /// `known` is where its owner last had its worktree.
    pub(in crate::git) async fn find(&self, known: Option<&Path>) -> Result<Option<Found>> {
        if let Some(known) = known {
            let admin = self.there.link_of(known).await?;
            let linked = admin.as_deref().and_then(replica_of).map(Path::to_owned);
            for dir in [replica_beside(known)].into_iter().chain(linked) {
                if let Some(found) = self.own(dir).await? {
                    return Ok(Some(found));
                }
            }
        }
        let earlier_root = known.and_then(Path::parent).filter(|root| *root != self.root);
        for root in earlier_root.into_iter().chain([&*self.root]) {
            for dir in self.there.replicas_under(root).await? {
                if self.owner.could_have_named(&dir)
                    && let Some(found) = self.own(dir).await?
                {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }

    pub(super) async fn find_whole(&self, known: Option<&Path>) -> Result<Option<Found>> {
        Ok(self.find(known).await?.filter(|found| found.deed.phase == Phase::Whole))
    }

    async fn own(&self, dir: PathBuf) -> Result<Option<Found>> {
        let found = self.there.replica_at(dir).await?;
        let Some(found) = found.filter(|found| found.deed.owner == self.owner.mark) else { return Ok(None) };
        let is_of_this_repo = found.deed.repo == self.repo() || self.has_moved_here(&found.deed).await?;
        Ok(is_of_this_repo.then_some(found))
    }

    /// Two repositories may share a root, so one that is gone has not always become this one.
    async fn has_moved_here(&self, deed: &Deed) -> Result<bool> {
        if self.home.is_repository(&deed.repo).await? {
            return Ok(false);
        }
        match deed.followed.first() {
            Some(commit) => Ok(self.home.commit_at(self.repo(), commit).await?.is_some()),
            None => Ok(true),
        }
    }

    /// Takes the name of a worktree that is free, and makes nothing but the deed.
    pub(super) async fn claim(&self, worktree: &Path, phase: Phase) -> Result<Found> {
        let (owner, repo) = (self.owner.mark.clone(), self.repo().to_owned());
        let deed =
            Deed { owner, repo, phase, worktrees: 1, branch: None, followed: Vec::new(), taken_in: None };
        let found = Found { dir: replica_beside(worktree), deed, worktree: None };
        self.save_deed(&found).await?;
        Ok(found)
    }

    /// An agent's conversations are filed by directory, so the one that the owner knows comes first.
    pub(super) async fn vacancy(&self, known: Option<&Path>) -> Result<PathBuf> {
        if let Some(known) = known
            && self.is_vacant(known).await?
        {
            return Ok(known.to_owned());
        }
        let mut number = 1;
        loop {
            let path = self.root.join(numbered(&self.owner.name, number));
            if self.is_vacant(&path).await? {
                return Ok(path);
            }
            number += 1;
        }
    }

    pub(super) async fn is_vacant(&self, worktree: &Path) -> Result<bool> {
        let dir = replica_beside(worktree);
        let taken = self.there.inspect(&[worktree.to_owned(), deed_file(&dir), dir]).await?;
        Ok(taken.iter().all(Option::is_none))
    }

    pub(super) async fn save_deed(&self, found: &Found) -> Result<()> {
        self.there.save(&found.deed_file(), &found.deed).await
    }

    pub(super) async fn set_phase(&self, found: &mut Found, phase: Phase) -> Result<()> {
        found.deed.phase = phase;
        self.save_deed(found).await
    }

    /// Mends what names a place from which the repository, or the worktree with its replica, has moved.
    pub(super) async fn relink(&self, found: &mut Found) -> Result<()> {
        if let Some(worktree) = &found.worktree
            && self.there.link_of(worktree).await? != Some(found.admin())
        {
            self.there.edit(found.links(worktree)).await?;
        }
        if found.deed.repo != self.repo() {
            self.borrow(found).await?;
            self.repo().clone_into(&mut found.deed.repo);
            self.save_deed(found).await?;
        }
        Ok(())
    }
}
