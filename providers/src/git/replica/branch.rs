//! Naming a task's branch, and giving it to a replica that lacks it.

use std::path::Path;

use super::{Found, TaskReplica, WorktreeRequest};
use crate::git::names::{branch_name, free_branch_name, is_branch_name};
use crate::git::{Git, branch_ref};
use crate::host::Action;
use crate::{ProviderError, Result};

/// A name is lost only to a program that takes it in the same instant.
const NAMING_ATTEMPTS: usize = 10;

/// In the reflog of the branch at home, for each move that is coli's.
pub(super) const BY_COLI: &str = "by coli";

/// One entry of a reflog.
pub(super) struct Move {
    pub commit: String,
    pub reason: String,
}

impl TaskReplica {
    /// The operator's repository names the branch, so that it is free there when the work comes home. `start` is the
    /// commit for a task that has no branch yet.
    pub(super) async fn name_branch(
        &self,
        found: &mut Found,
        request: &WorktreeRequest,
        start: Option<&str>,
    ) -> Result<String> {
        let Some(start) = start else {
            let known = request.known.as_ref().map(|known| known.branch.clone());
            let name = found.deed.branch.clone().or(known).unwrap_or_else(|| self.wanted(request));
            if found.deed.branch.replace(name.clone()).is_none() {
                self.save_deed(found).await?;
            }
            return Ok(name);
        };
        let (home, repo) = (&self.home, self.repo());
        // By this, a repeat tells the branch that it made from a namesake.
        let reason = format!("branch: made {BY_COLI} for {}", self.owner.mark);
        if let Some(name) = found.deed.branch.clone()
            && let Some(first) = home.moves_of(repo, &name).await?.pop()
            && first.reason == reason
        {
            return self.take_name(found, name, &first.commit).await;
        }
        let mut refusal = None;
        for _ in 0..NAMING_ATTEMPTS {
            let refs = ["--format=%(refname:lstrip=2)", "refs/heads", "refs/tags"];
            let taken = home.command(repo, "for-each-ref").args(refs).run().await?.text();
            let name = free_branch_name(&self.wanted(request), &Vec::from_iter(taken.lines()));
            found.deed.branch = Some(name.clone());
            self.save_deed(found).await?;
            let create = home.command(repo, "update-ref").args(["--create-reflog", "-m", &reason]);
            let created = create.args([&branch_ref(&name), start, ""]).attempt().await?;
            if created.succeeded() {
                return self.take_name(found, name, start).await;
            }
            refusal = Some(created.refusal());
        }
        Err(refusal.unwrap_or_else(|| ProviderError::unavailable("No branch could be named.")))
    }

    fn wanted(&self, request: &WorktreeRequest) -> String {
        if is_branch_name(&request.branch) {
            request.branch.clone()
        } else {
            branch_name(&self.task_in_repo.key, "")
        }
    }

    async fn take_name(&self, found: &mut Found, name: String, commit: &str) -> Result<String> {
        found.deed.followed = vec![commit.to_owned()];
        self.save_deed(found).await.map(|()| name)
    }

    /// Gives the branch's tip in the replica. One that is missing there, or has lost its history, comes from home.
    pub(super) async fn seed_branch(
        &self,
        found: &mut Found,
        branch: &str,
        request: &WorktreeRequest,
        start: Option<String>,
    ) -> Result<String> {
        let (git, name) = (&self.there, branch_ref(branch));
        let tip = match start {
            Some(start) => found.deed.followed.first().cloned().unwrap_or(start),
            None => {
                let theirs = self.home.tip(self.repo(), branch).await?;
                if let Some(ours) = self.whole_tip(found, branch, theirs.as_deref()).await? {
                    return Ok(ours);
                }
                let (tip, followed) = self.tip_from_home(branch, theirs, request).await?;
                found.deed.followed = Vec::from_iter(followed);
                self.save_deed(found).await?;
                tip
            }
        };
        self.send(&[&tip]).await?;
        git.edit(vec![Action::put(format!("{tip}\n")).at(found.git_dir().join(&name))]).await?;
        // Its files stay, and count as changes to the new tip.
        if let Some(dir) = found.whole_worktree()
            && git.current_branch(dir).await?.as_deref() == Some(branch)
        {
            git.command(dir, "read-tree").arg(&tip).slow().run().await?;
        }
        Ok(tip)
    }

    /// The history goes only if the operator rewrites the task's own branch and checkpoints, and prunes the old ones.
    async fn whole_tip(&self, found: &Found, branch: &str, theirs: Option<&str>) -> Result<Option<String>> {
        let Some(ours) = self.there.own_tip(&found.dir, branch).await? else { return Ok(None) };
        if theirs == Some(&ours) || theirs.is_some_and(|tip| found.deed.followed.iter().any(|it| it == tip)) {
            return Ok(Some(ours));
        }
        let walk = self.there.command(&found.dir, "rev-list").args(["--quiet", &ours, "--"]);
        Ok(walk.slow().attempt().await?.succeeded().then_some(ours))
    }

    /// With the tip at home that it accounts for.
    async fn tip_from_home(
        &self,
        branch: &str,
        theirs: Option<String>,
        request: &WorktreeRequest,
    ) -> Result<(String, Option<String>)> {
        let (home, repo) = (&self.home, self.repo());
        let last = if request.known.is_some() {
            home.stored_checkpoints(&self.task_in_repo).await?.pop()
        } else {
            None
        };
        match (theirs, last.map(|last| last.content.branch_tip().to_owned())) {
            (None, None) => Ok((home.require_commit(repo, &request.start_point).await?, None)),
            (None, Some(kept)) => Ok((kept, None)),
            (Some(theirs), Some(kept)) if !home.is_ancestor(repo, &kept, &theirs).await? => {
                // If the branch was never at the checkpoint, that is because it was checked out.
                let moves = home.moves_of(repo, branch).await?;
                let has_been_there = moves.iter().any(|it| it.commit == kept);
                match moves.into_iter().find(|it| it.reason.contains(BY_COLI)) {
                    Some(last_followed) if !has_been_there => Ok((kept, Some(last_followed.commit))),
                    _ => Ok((theirs.clone(), Some(theirs))),
                }
            }
            (Some(theirs), _) => Ok((theirs.clone(), Some(theirs))),
        }
    }
}

impl Git {
    /// A branch's reflog, latest first. One that does not exist has none.
    pub(super) async fn moves_of(&self, dir: &Path, branch: &str) -> Result<Vec<Move>> {
        let flags = ["--walk-reflogs", "--no-show-signature", "--ignore-missing", "--format=%H %gs"];
        let log = self.command(dir, "log").args(flags).args([&branch_ref(branch), "--"]).run().await?.text();
        let moves = log.lines().filter_map(|line| line.split_once(' '));
        Ok(moves
            .map(|(commit, reason)| Move { commit: commit.to_owned(), reason: reason.to_owned() })
            .collect())
    }

    /// A branch's tip in a replica. Nearly always it has a file to itself, which is quicker to read than to ask for.
    pub(in crate::git) async fn own_tip(&self, dir: &Path, branch: &str) -> Result<Option<String>> {
        let name = branch_ref(branch);
        let file = self.read(&self.common_dir(dir).await?.join(&name)).await?;
        match str::from_utf8(file.trim_ascii_end()) {
            Ok(tip) if tip.len() >= 40 && tip.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
                Ok(Some(tip.to_owned()))
            }
            _ => self.commit_at(dir, &name).await,
        }
    }
}
