//! Looking at a task's work from outside. If it rests on a host that is out of reach, its last checkpoint is asked.

use coli_protocol::{Checkpoint, Error, IssueKey};
use coli_providers::git::{Checkpointed, Lag, TaskReplica, Worktree};
use coli_providers::{ProviderError, Result};

use super::Record;
use crate::entity;
use crate::support::digest::Digest;
use crate::world::World;
use crate::world::mail::queue::Span;
use crate::world::mail::task::Snapshot;

impl Record {
    /// The revision that its own work starts from.
    pub fn start(&self) -> Option<&String> {
        self.state.workspace.fork_point.as_ref().or(self.state.workspace.start_point.as_ref())
    }

    pub async fn diff(&self, world: &World) -> Result<Option<String>> {
        if let Some(Span { before, after }) = self.landed(world).await? {
            return world.here.git.diff_between(&self.task.repo_path, &before, &after).await.map(Some);
        }
        let (repo, Some(start)) = (&self.task.repo_path, self.start()) else { return Ok(None) };
        if let Some((replica, worktree)) = self.live_worktree(world).await? {
            return replica.diff(&worktree, start).await.map(Some);
        }
        let Some(commit) = self.last_checkpoint(world).await?.map(content_of) else {
            return Ok(Some(String::new()));
        };
        let fork = world.here.git.fork_point(repo, &commit, start).await?;
        world.here.git.diff_between(repo, &fork, &commit).await.map(Some)
    }

    /// If its worktree has work that its pull request lacks, committed or not, this stands for its whole change.
    pub async fn unoffered_work(&self, world: &World) -> Result<Option<Digest>> {
        let (is_dirty, head) = match self.live_worktree(world).await? {
            Some((replica, Worktree { path, .. })) if replica.owns(&path).await? => {
                let git = replica.git();
                let head = async { git.require_commit(&path, "HEAD").await.map(Some) };
                tokio::try_join!(git.has_uncommitted_work(&path), head)?
            }
            Some((replica, worktree)) => (replica.git().has_uncommitted_work(&worktree.path).await?, None),
            None => match self.last_checkpoint(world).await? {
                Some(last) => (last.uncommitted_files > 0, Some(last.head)),
                None => (false, None),
            },
        };
        // The pull request may be ahead of the worktree, by commits of somebody else's.
        let is_ahead = match (head, &self.state.workspace.remote_tip, self.task.open_pr()) {
            (Some(head), Some(pushed), Some(pr)) => head != *pushed && head != pr.head,
            _ => false,
        };
        if !is_dirty && !is_ahead {
            return Ok(None);
        }
        Ok(Some(Digest::of(&self.diff(world).await?.unwrap_or_default())))
    }

    /// Has its branch at home follow, and says why that stays behind, if it does.
    pub async fn lag(&self, world: &World) -> Result<Option<Lag>> {
        let Some((replica, worktree)) = self.live_worktree(world).await? else { return Ok(None) };
        replica.follow(&worktree).await
    }

    /// Has its branch at home follow. Refuses if that keeps commits of its worktree from its pull request.
    pub async fn require_whole_pull_request(&self, world: &World) -> Result<(), Error> {
        let lag = self.lag(world).await?;
        let key = &self.task.key;
        match (lag.as_ref().and_then(Lag::ahead), self.task.open_pr()) {
            (Some(ahead), Some(pr)) if ahead != pr.head || self.is_overtaken_at_home(lag.as_ref(), world) => {
                Err(Error::wrong_state(format!(
                    "#{} would lack commits of {key}'s worktree, since you have used its branch meanwhile. \
                     `coli resume {key}` brings them together, and checks them.",
                    pr.number
                )))
            }
            _ => Ok(()),
        }
    }

    /// On the local forge, a commit of the operator's becomes the pull request's head at the next look.
    fn is_overtaken_at_home(&self, lag: Option<&Lag>, world: &World) -> bool {
        matches!(lag, Some(Lag::Operators { .. })) && world.forge_name(&self.task) == world.local_forge.name()
    }

    async fn live_worktree(&self, world: &World) -> Result<Option<(TaskReplica, Worktree)>> {
        let (Some((worktree, _)), workplace) = (self.workspace(), self.task.workplace.as_ref()) else {
            return Ok(None);
        };
        // Its pod may be gone before the record says that it has left.
        let is_leaving = self.state.is_quiet() && !self.state.needs_its_site();
        let resting = if !self.state.is_workplace_in_use() || is_leaving { workplace } else { None };
        if resting
            .is_some_and(|it| world.handle_of(it).is_ok_and(|handle| handle.workplaces.closes_at_rest()))
        {
            return Ok(None);
        }
        match world.connect(workplace).await {
            Err(ProviderError::Unavailable { .. }) if resting.is_some() => Ok(None),
            site => Ok(Some((world.replica(&site?, &self.task.key, &self.task.repo_path).await?, worktree))),
        }
    }

    async fn last_checkpoint(&self, world: &World) -> Result<Option<Checkpoint>> {
        let all =
            world.here.git.checkpoints(&world.task_in_repo(&self.task.key, &self.task.repo_path)).await?;
        Ok(if self.task.branch.is_some() { all.into_iter().next_back() } else { None })
    }
}

/// The commit is a checkpoint, so it has what is uncommitted too, and the task's agent can carry on.
pub async fn snapshot_for_review(key: &IssueKey, world: &World) -> Result<Snapshot> {
    let gone = || ProviderError::NotFound(format!("{key} has no worktree any more."));
    let record = entity::load::<Record>(world, key).await?.ok_or_else(gone)?;
    let start = record.start().ok_or_else(gone)?.clone();
    if let Some((replica, worktree)) = record.live_worktree(world).await? {
        let lender = replica.lender().to_owned();
        let taking = async move { replica.checkpoint(&worktree, "for a review").await };
        if world.write_repo(&lender, taking).await? == Checkpointed::Gone {
            return Err(gone());
        }
    }
    let commit = record.last_checkpoint(world).await?.map(content_of).ok_or_else(gone)?;
    Ok(Snapshot { commit, start })
}

fn content_of(checkpoint: Checkpoint) -> String {
    if checkpoint.uncommitted_files == 0 { checkpoint.head } else { checkpoint.commit }
}
