//! Commands that promote drafts and put them in landing queues.

use async_trait::async_trait;
use coli_protocol::command::handler::LandingHandler;
use coli_protocol::reply::{self, Accepted, Done};
use coli_protocol::{
    Error, ErrorCode, IssueKey, OperationId, QueueId, Refusal, State, Status, Task, command,
};
use coli_providers::ProviderError;
use futures::future::join_all;

use super::{Gateway, Result};
use crate::kinds::queue::{Ahead, Verdict, admit};
use crate::kinds::task::{no_task, refresh_pull_request};
use crate::records::Topic;
use crate::support::waves::waves;
use crate::world::mail::queue::{self, Bulletin, Promoted, Standing, Terms, queue_of};
use crate::world::mail::task::{News, Order, Query};

#[async_trait]
impl LandingHandler for Gateway {
    async fn ready(&self, id: &OperationId, command: command::Ready) -> Result<Done> {
        self.promote_one(&command.key, id, command.force).await.map(|()| Done::default())
    }

    async fn promote(&self, id: &OperationId, command: command::Promote) -> Result<Accepted> {
        let mut reply = Accepted::new(Vec::new(), Vec::new());
        for wave in self.in_waves(command.keys).await? {
            let outcomes = join_all(wave.iter().map(|key| self.promote_one(key, id, command.force))).await;
            wave.into_iter().zip(outcomes).for_each(|(key, outcome)| enter(&mut reply, key, outcome));
        }
        Ok(reply)
    }

    async fn land(&self, id: &OperationId, command: command::Land) -> Result<Done> {
        let key = command.key;
        let mut reply = self.queue(vec![key.clone()], id, Terms::default()).await?;
        if let Some(refusal) = reply.refused.pop() {
            return Err(refusal.error);
        }
        self.world.registry.wait_for(Topic::Demand, move |state| end_of_landing(&key, state)).await?
    }

    async fn queue_landing(&self, id: &OperationId, command: command::QueueLanding) -> Result<Accepted> {
        self.queue(command.keys, id, Terms { is_admin: command.admin, when_green: command.when_green }).await
    }

    async fn discard(&self, id: &OperationId, command: command::Discard) -> Result<Done> {
        let command::Discard { key, reason, .. } = command;
        if let Some(landing) = self.task(&key).await?.queued_landing() {
            self.withdraw(&key, &landing.queue, &OperationId::new(format!("{id}.withdraw"))).await?;
        }
        self.order(&key, id, Order::Discard { reason }).await
    }

    async fn revert(&self, id: &OperationId, command: command::Revert) -> Result<reply::Key> {
        self.start_revert(&command.key, id).await.map(reply::Key::new)
    }
}

impl Gateway {
    pub(super) async fn withdraw(&self, key: &IssueKey, queue: &QueueId, id: &OperationId) -> Result<Done> {
        self.world.order(queue, id, queue::Order::Withdraw(key.clone())).await?;
        // A queue whose record was damaged no longer knows the task.
        if self.task(key).await?.queued_landing().is_some() {
            let order = OperationId::new(format!("{id}.left"));
            let bulletin =
                Bulletin { queue: queue.clone(), order, standing: Standing::Withdrawn, delay: None };
            self.world.inform(key, News::Landing(Box::new(bulletin))).await?;
        }
        Ok(Done::default())
    }

    /// Each key once, and after those that it lands after.
    async fn in_waves(&self, given: Vec<IssueKey>) -> Result<Vec<Vec<IssueKey>>> {
        let ordering = self.world.registry.read(move |view| {
            let state = view.state();
            let mut keys = Vec::new();
            for key in given.into_iter().map(|key| state.task(&key).map_or(key, |task| task.key.clone())) {
                if !keys.contains(&key) {
                    keys.push(key);
                }
            }
            let places = |key| {
                let ahead = state.task(key).into_iter().flat_map(Task::lands_after);
                ahead.filter_map(|other| keys.iter().position(|key| key == other)).collect()
            };
            // Tasks that wait for each other in a circle are each refused, unless they are forced.
            let waves =
                waves(&Vec::from_iter(keys.iter().map(places))).unwrap_or_else(|_cycle| vec![1; keys.len()]);
            let wave = |number| {
                keys.iter().zip(&waves).filter(move |(_, its)| **its == number).map(|(key, _)| key.clone())
            };
            (1..=waves.iter().copied().max().unwrap_or_default())
                .map(|number| wave(number).collect())
                .collect()
        });
        Ok(ordering.await?)
    }

    /// Has the task see its branch and its pull request as they stand now.
    async fn catch_up(&self, key: &IssueKey) -> Result<()> {
        let record = self.record(key).await?;
        record.require_whole_pull_request(&self.world).await?;
        if let Err(error) = refresh_pull_request(&self.world, &record.task).await {
            tracing::warn!(task = %key, %error, "deciding on the pull request as it was last seen");
        }
        Ok(())
    }

    async fn promote_one(&self, key: &IssueKey, id: &OperationId, force: bool) -> Result<()> {
        self.catch_up(key).await?;
        let record = self.record(key).await?;
        let unoffered = match record.unoffered_work(&self.world).await {
            Err(error) if force => {
                tracing::warn!(task = %key, %error, "promoting without a look at the worktree");
                None
            }
            unoffered => unoffered?,
        };
        let mut promoted = Vec::new();
        for other in record.task.lands_after() {
            let task = self.world.task(other).await?;
            promoted.extend(task.filter(|it| it.is_promoted() || it.status == Status::Done).map(|it| it.key));
        }
        self.world.order(key, id, Order::Ready { force, unoffered, promoted }).await
    }

    async fn queue(&self, keys: Vec<IssueKey>, id: &OperationId, terms: Terms) -> Result<Accepted> {
        let mut reply = Accepted::new(Vec::new(), Vec::new());
        let mut joins: Vec<(QueueId, queue::Order)> = Vec::new();
        for wave in self.in_waves(keys).await? {
            let state = self.world.registry.read(|view| view.state().clone()).await?;
            let accepted = reply.accepted.clone();
            let looks = wave.iter().map(|key| self.admit_one(key, id, terms, &accepted, &state));
            let outcomes = join_all(looks).await;
            for (key, outcome) in wave.into_iter().zip(outcomes) {
                if let Ok(Some(promoted)) = &outcome {
                    add_to_join(&mut joins, promoted, terms);
                }
                enter(&mut reply, key, outcome.map(drop));
            }
        }
        for (queue, join) in joins {
            self.world.order(&queue, id, join).await?;
        }
        Ok(reply)
    }

    /// Gives `None` if this very command has put the task in its queue before.
    async fn admit_one(
        &self,
        key: &IssueKey,
        id: &OperationId,
        terms: Terms,
        accepted: &[IssueKey],
        state: &State,
    ) -> Result<Option<Promoted>> {
        let record = self.record(key).await?;
        if record.has_joined_by(id) {
            return Ok(None);
        }
        self.catch_up(key).await?;
        let promoted = self.world.ask(key, Query::Promoted).await??;
        let ahead = |other: &IssueKey| match state.task(other) {
            Some(task) if task.status == Status::Done => Ahead::Landed,
            Some(task) if task.queued_landing().is_some() || accepted.contains(other) => Ahead::Queued,
            _ => Ahead::Elsewhere,
        };
        match admit(&promoted, terms, ahead, &self.world).await {
            Ok(Verdict::Refuse(refusal)) => Err(refusal),
            // The queue waits an outage out.
            Ok(_) | Err(ProviderError::Unavailable { .. }) => {
                self.heed_shell(&record.task).await?;
                Ok(Some(promoted))
            }
            Err(refusal) => Err(refusal.into()),
        }
    }
}

fn enter(reply: &mut Accepted, key: IssueKey, outcome: Result<()>) {
    match outcome {
        Ok(()) => reply.accepted.push(key),
        Err(error) => reply.refused.push(Refusal::new(key, error)),
    }
}

fn add_to_join(
    joins: &mut Vec<(QueueId, queue::Order)>,
    Promoted { task, base, .. }: &Promoted,
    terms: Terms,
) {
    let id = queue_of(&task.repo_path, base);
    match joins.iter_mut().find(|(known, _)| *known == id) {
        Some((_, queue::Order::Join { keys, .. })) => keys.push(task.key.clone()),
        _ => {
            let keys = vec![task.key.clone()];
            joins.push((id, queue::Order::Join { repo: task.repo.clone(), base: base.clone(), keys, terms }));
        }
    }
}

/// `None` while the task is in its queue, and that is getting on.
fn end_of_landing(key: &IssueKey, state: &State) -> Option<Result<Done>> {
    let Some(task) = state.task(key) else { return Some(Err(no_task(key))) };
    let delay = task.queued_landing().and_then(|landing| landing.delay.as_ref());
    match (&task.landing, delay) {
        (_, Some(delay)) if task.status != Status::Done => {
            let words = format!("{} coli keeps trying, so there is no need to repeat this.", delay.reason);
            Some(Err(Error::unavailable(words)))
        }
        (Some(landing), _) if landing.stage.is_queued() => None,
        _ if task.status == Status::Done => Some(Ok(Done::default())),
        (Some(landing), _) => {
            Some(Err(Error::new(ErrorCode::Refused, format!("{key} has not landed. {}", landing.words))))
        }
        (None, _) => Some(Err(Error::wrong_state(format!("{key} has left the landing queue.")))),
    }
}
