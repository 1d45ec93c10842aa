//! Giving an owner its worktree. Every step looks first, so a repeat finishes the job.

use std::path::{Path, PathBuf};

use tokio::try_join;

use super::deed::{Phase, replica_of};
use super::hooks::UNGREETED_FILE;
use super::loan::Loan;
use super::{Effort, Found, Replica, TaskReplica};
use crate::git::{Cut, CutFrom, Git, branch_ref};
use crate::host::Action;
use crate::{ProviderError, Result};

/// The agent's list of subtasks, at the root of its worktree. git is told to ignore it.
pub const CHECKLIST_FILE: &str = ".colinear-subtasks.md";

/// What an admin directory has of the lender's, and keeps when its worktree is made again.
const LENT_TO_ADMIN: [&str; 2] = ["git-crypt", "crypt"];

/// Where a task's work is.
#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Worktree {
    pub path: PathBuf,
    pub branch: String,
}

/// What a task needs a worktree for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WorktreeRequest {
    /// The name wanted for the branch, if it has none yet.
    pub branch: String,
    pub start_point: String,
    /// What the task has stored. Its path is checked like any other claim.
    pub known: Option<Worktree>,
}

impl TaskReplica {
    /// Finds the task's replica, branch and worktree, or makes whichever is missing. A name that belongs to anything
    /// else is left alone, and the task's gets a suffix. It runs no hook.
    pub async fn cut(&self, request: &WorktreeRequest) -> Result<Worktree> {
        let unhooked = self.clone().with_git(self.there.without_hooks());
        let worktree = unhooked.find_or_make(request).await?;
        unhooked.restore_branch_at_home(&worktree).await?;
        unhooked.take_in_from_home(&worktree, Effort::Full).await?;
        Ok(worktree)
    }

    /// Brings all that the replica borrows up to date. Nothing may run in it. Says whether its worktree is there.
    pub async fn renew(&self, worktree: &Worktree) -> Result<bool> {
        let Some(found) = self.settled_task(Some(worktree)).await? else { return Ok(false) };
        let _turn = self.turn().await;
        self.borrow(&found).await?;
        if let Err(error) = self.hold_history(&found).await {
            tracing::warn!(task = %self.task_in_repo.key, %error, "a replica does not hold the history of its own refs");
        }
        Ok(found.whole_worktree().is_some() && self.owns(&worktree.path).await?)
    }

    /// Like [`renew`](Self::renew), but it converts nothing, so an agent may be at work.
    pub async fn renew_loan(&self, worktree: &Path) -> Result<()> {
        let _turn = self.turn().await;
        let Some(found) = self.find_whole(Some(worktree)).await? else { return Ok(()) };
        self.borrow(&found).await.map(drop)
    }

    pub(super) async fn settled_task(&self, known: Option<&Worktree>) -> Result<Option<Found>> {
        let path = known.map(|known| known.path.as_path());
        let admin = match path {
            Some(path) => self.there.link_of(path).await?,
            None => None,
        };
        let found = {
            let _turn = self.turn().await;
            self.settled(path).await?
        };
        let was_converted = found.is_some() && admin.is_some_and(|admin| replica_of(&admin).is_none());
        let Some(known) = known else { return Ok(found) };
        if !was_converted {
            return Ok(found);
        }
        // Nothing at home holds its index or a detached HEAD any more, though their objects are there.
        if let Err(error) = self.checkpoint(known, "when it was converted").await {
            tracing::warn!(task = %self.task_in_repo.key, %error, "a converted worktree has no checkpoint");
        }
        self.find(path).await
    }

    async fn find_or_make(&self, request: &WorktreeRequest) -> Result<Worktree> {
        let known = request.known.as_ref().map(|known| known.path.as_path());
        let is_there = self.settled_task(request.known.as_ref()).await?.is_some();
        let _turn = self.turn().await;
        let found = if is_there { self.find(known).await? } else { None };
        let is_named =
            request.known.is_some() || found.as_ref().is_some_and(|it| !it.deed.followed.is_empty());
        let start = match is_named {
            true => None,
            false => Some(self.home.require_commit_at_home(self.repo(), &request.start_point).await?),
        };
        let mut found = match found {
            Some(found) => found,
            None => self.claim(&self.vacancy(known).await?, Phase::Making).await?,
        };
        self.send_base(&request.start_point).await?;
        let (branch, loan) =
            try_join!(self.name_branch(&mut found, request, start.as_deref()), self.survey_lender())?;
        self.lend(&loan, &found).await?;
        let tip = self.seed_branch(&mut found, &branch, request, start).await?;
        if let Some(path) = found.whole_worktree() {
            return Ok(Worktree { path: path.to_owned(), branch });
        }

        let path =
            self.begin_worktree(&mut found, known, &format!("ref: {}", branch_ref(&branch)), &loan).await?;
        let filling = async {
            let pointers = self.check_out(&path, &tip).await?;
            // A task that has had no worktree starts afresh, whatever an earlier one with its key left.
            let last = match &request.known {
                Some(_) => self.home.stored_checkpoints(&self.task_in_repo).await?.pop(),
                None => None,
            };
            let from = match last {
                Some(last) => self.recover(&path, &last).await?,
                None => CutFrom::Branch,
            };
            self.there.record_cut(&path, &Cut::new(from, pointers)).await
        };
        self.end_worktree(&mut found, filling.await).await?;
        Ok(Worktree { path, branch })
    }
}

impl Replica {
    /// Gives the replica a worktree with no files yet, whose HEAD reads `head`.
    pub(super) async fn begin_worktree(
        &self,
        found: &mut Found,
        known: Option<&Path>,
        head: &str,
        loan: &Loan,
    ) -> Result<PathBuf> {
        let git = &self.there;
        let path = match found.worktree.clone() {
            Some(unfinished) => unfinished,
            None => self.place_for(found, known).await?,
        };
        if found.deed.phase != Phase::Making {
            // The last one may only have been moved, and must not share the new one's HEAD and index.
            let last = found.admin();
            found.deed.worktrees += 1;
            if git.exists(&last).await? {
                git.edit(vec![Action::MoveFrom(last).at(found.admin())]).await?;
            }
            self.set_phase(found, Phase::Making).await?;
        }
        let admin = found.admin();
        let mut stale = git.list(&admin, 1).await?;
        stale.retain(|(name, _)| name != "gitdir" && !LENT_TO_ADMIN.iter().any(|lent| name == *lent));
        let mut edits = Vec::from_iter(stale.iter().map(|(name, _)| Action::Remove.at(admin.join(name))));
        edits.push(Action::put(format!("{head}\n")).at(admin.join("HEAD")));
        if git.may_have_checkout_hook(&loan.hooks).await? {
            edits.push(Action::put("").at(admin.join(UNGREETED_FILE)));
        }
        let patterns = git.copy_of(&loan.git_dir.join("info/sparse-checkout")).await?;
        edits.extend(patterns.map(|copy| copy.at(admin.join("info/sparse-checkout"))));
        edits.extend(found.links(&path));
        git.edit(edits).await?;
        found.worktree = Some(path.clone());
        Ok(path)
    }

    /// Writes the files of `commit`, which its HEAD is on. Names those that are only pointers of Git LFS.
    pub(super) async fn check_out(&self, dir: &Path, commit: &str) -> Result<Option<String>> {
        self.supply_large_files(commit).await?;
        let git = self.there.without_hooks().with_settings(&["checkout.workers=0"]);
        let flags = ["--reset", "-u", "--no-recurse-submodules", "HEAD"];
        git.command(dir, "read-tree").args(flags).slow().run().await?;
        self.lfs_pointers(dir).await
    }

    /// Passes on the `outcome` of filling the worktree. One that failed would be taken for whole, so it goes.
    pub(super) async fn end_worktree(&self, found: &mut Found, outcome: Result<()>) -> Result<()> {
        match (&outcome, found.worktree.clone()) {
            (Ok(()), _) => self.set_phase(found, Phase::Whole).await?,
            (Err(ProviderError::Unavailable { .. }), _) | (_, None) => {}
            (Err(_), Some(path)) => self.there.remove_dir(&path).await?,
        }
        outcome
    }

    /// Where it was, unless something else is there now.
    async fn place_for(&self, found: &Found, known: Option<&Path>) -> Result<PathBuf> {
        let (git, admin) = (&self.there, found.admin());
        let last = git.registered_worktree(&admin).await?;
        if let Some(last) = &last
            && found.deed.phase == Phase::Whole
        {
            require_remakable(git, &admin, last, &found.dir).await?;
        }
        // If its replica has moved, so has its place.
        let known = known.filter(|known| known.parent() == found.usual_worktree().parent());
        for path in known.map(Path::to_owned).into_iter().chain([found.usual_worktree()]) {
            let is_its_name = path == found.usual_worktree() || last.as_ref() == Some(&path);
            if is_its_name && git.is_empty_or_absent(&path).await? {
                return Ok(path);
            }
        }
        self.vacancy(None).await
    }
}

/// Refuses if a worktree that `repo` cannot find at `last` may still hold work.
pub(super) async fn require_remakable(git: &Git, admin: &Path, last: &Path, repo: &Path) -> Result<()> {
    let (place, repo) = (last.display(), repo.display());
    if !git.exists(last).await? && git.lock_in(admin).await?.is_some() {
        return Err(ProviderError::Refused(format!(
            "The worktree {place} is locked and missing. Mount its disk, or have it made again after \
             `git worktree unlock` with that path, in {repo}."
        )));
    }
    if !git.is_empty_or_absent(last).await? && !git.exists(&last.join(".git")).await? {
        return Err(ProviderError::Refused(format!(
            "The worktree {place} has lost its `.git`. If it still holds the project, run `git worktree repair` \
             in {repo}. Otherwise move it away, and it is made again from its last checkpoint."
        )));
    }
    Ok(())
}
