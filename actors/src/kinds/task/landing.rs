//! What a task offers to its landing queue, and what it has landed.

use coli_protocol::{
    Error, IssueKey, LandingStage, Maintenance, OperationId, PullRequest, PullRequestState, Status,
};
use coli_providers::{ProviderError, Result};

use super::state::Promotion;
use super::{Record, draft, no_task};
use crate::entity;
use crate::world::World;
use crate::world::mail::queue::{Promoted, Span};

/// The inner error says why it cannot land.
pub async fn promoted(key: &IssueKey, world: &World) -> Result<Result<Promoted, Error>> {
    let Some(record) = entity::load::<Record>(world, key).await? else { return Ok(Err(no_task(key))) };
    let Record { task, state } = &record;
    let (pr, promotion) = match record.promotion_at_rest() {
        Ok(found) => found,
        Err(refusal) => return Ok(Err(refusal)),
    };
    if task.maintenance.is_none() && !state.is_held() {
        let unoffered = record.unoffered_work(world).await?;
        if unoffered.is_some() && unoffered != promotion.unoffered {
            return Ok(Err(Error::wrong_state(format!(
                "{key} has changed since it was promoted: its worktree has work that #{} lacks. `coli resume {key}` \
                 commits and checks that.",
                pr.number
            ))));
        }
    }
    let is_stacked = state.is_stacked() || state.workspace.fork_point.is_some();
    let base = match &task.base {
        _ if is_stacked => world.default_base(&task.repo_path).await?,
        // A restack has its new base before its pull request does.
        Some(base) => base.clone(),
        None => pr.base.clone(),
    };
    Ok(Ok(Promoted {
        task: task.clone(),
        pr: pr.clone(),
        base,
        fork_point: promotion.fork_point.clone(),
        description: draft::description(&pr.body),
        is_forced: promotion.is_forced,
        maintenance: task.maintenance,
    }))
}

impl Record {
    fn promotion_at_rest(&self) -> Result<(&PullRequest, &Promotion), Error> {
        let Self { task, state } = self;
        let key = &task.key;
        let refusal = |words: String| Err(Error::wrong_state(format!("{key} {words}.")));
        let is_waiting = state.landing_stage() == Some(LandingStage::Waiting);
        let pr = match (task.open_pr(), task.maintenance) {
            (Some(pr), Some(maintenance)) if is_waiting || maintenance == Maintenance::Rebase => pr,
            (_, Some(maintenance)) => {
                return refusal(format!("is {maintenance}. Wait for that, or `coli cancel {key}`"));
            }
            _ if task.status == Status::Done && task.pr.is_some() => {
                return refusal("has landed already".to_owned());
            }
            (Some(pr), None) if task.status == Status::PrOpen => pr,
            _ => {
                let status = task.status.phrase();
                return refusal(format!("is {status}, and this needs a pull request that waits for review"));
            }
        };
        let is_moving = task.maintenance.is_none() && task.base.as_ref().is_some_and(|base| *base != pr.base);
        let failure = state.upkeep().and_then(|upkeep| upkeep.failure.as_ref());
        match state.promotion() {
            _ if let (true, Some(failure)) = (is_moving, failure) => refusal(format!(
                "would still merge into {}. {failure} Once that is mended, `coli rebase {key}` moves it",
                pr.base
            )),
            None if pr.state == PullRequestState::Draft => {
                refusal(format!("is still a draft. `coli ready {key}` promotes it"))
            }
            None => refusal(format!(
                "has changed since it was promoted. Look at it again, and then run `coli ready {key}`"
            )),
            Some(_) if is_moving => {
                refusal(format!("would still merge into {}. `coli rebase {key}` moves it first", pr.base))
            }
            Some(promotion) => Ok((pr, promotion)),
        }
    }

    /// Whether a landing queue has told it of this order.
    pub fn has_joined_by(&self, order: &OperationId) -> bool {
        self.state.agenda.has_taken(order)
    }

    /// `None` unless its change has landed. For one that its queue did not land, this is its branch's own change.
    pub async fn landed(&self, world: &World) -> Result<Option<Span>> {
        let Self { task, state } = self;
        let (Some(offer), Status::Done) = (&state.offer, task.status) else { return Ok(None) };
        let git = &world.here.git;
        let repo = &task.repo_path;
        let is_there = async |commit: &str| git.commit_at_home(repo, commit).await.map(|it| it.is_some());
        if let Some(span) = &offer.landed
            && is_there(&span.after).await?
        {
            return Ok(Some(span.clone()));
        }
        let after = offer.pr.head.clone();
        let before = match &state.workspace.fork_point {
            _ if !is_there(&after).await? => None,
            Some(fork_point) => Some(fork_point.clone()),
            None => {
                let base = world.start_point(world.forge_for(repo)?, repo, &offer.pr.base).await?;
                git.fork_before_merge(repo, &after, &base).await?
            }
        };
        let before = before.ok_or_else(|| {
            ProviderError::NotFound(format!(
                "git can no longer tell what {} has landed. Look for #{} in the history of {}.",
                task.key, offer.pr.number, offer.pr.base
            ))
        })?;
        Ok(Some(Span { before, after }))
    }
}
