//! Pollers ask the outside world for news, and tell the tasks that it concerns. One that finds
//! none writes nothing and starts no actor.

mod branches;
mod forge;
pub mod moves;
mod radar;
mod retention;
mod reviews;
mod sweep;
mod tracker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Change, Error, HealthChange, Outage, Timestamp, Trouble};
use coli_providers::ProviderError;
use futures::{FutureExt, TryFutureExt};
use tokio_util::task::AbortOnDropHandle;

use crate::kinds::plan;
use crate::records::Entity;
use crate::registry::{Publication, RegistryError};
use crate::support::actor::{Actor, Handled, Mailbox};
use crate::support::supervision::Backoff;
use crate::world::World;
use crate::world::mail::Addressee;
use crate::world::mail::pollers::{Message, Source};

/// A search is dear, and a request for a review can wait a few minutes.
const POLLS_PER_SEARCH: u32 = 5;
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);

#[derive(derive_new::new)]
pub struct Poller {
    myself: Mailbox<Message>,
    world: Arc<World>,
    source: Source,
    #[new(default)]
    failures: u32,
    #[new(default)]
    next_poll: Option<AbortOnDropHandle<()>>,
    #[new(default)]
    branches: branches::Memory,
    #[new(default)]
    radar: radar::Memory,
}

impl Actor for Poller {
    type Message = Message;

    async fn prepare(&mut self) -> Handled {
        self.myself.tell(Message::Poll);
        Ok(())
    }

    async fn handle(&mut self, message: Message) -> Handled {
        let reply = match message {
            Message::Poll => None,
            Message::Refresh(reply) => Some(reply),
        };
        let services = self.poll(reply.is_some()).await?;
        self.publish_health(&services).await?;
        // Only an outage is waited out, and only one of every service: no failure slows the others' news.
        let outages = services.iter().map(|(_, outcome)| match outcome {
            Err(ProviderError::Unavailable { retry_after, .. }) => Some(*retry_after),
            _ => None,
        });
        let outage = outages.collect::<Option<Vec<_>>>().and_then(|waits| waits.into_iter().min());
        self.failures = if outage.is_some() { self.failures.saturating_add(1) } else { 0 };

        // Armed when a poll ends, so that polls never pile up behind a slow one.
        let usual = self.world.settings().poll_interval;
        let interval = match self.source {
            Source::Reviews => usual.saturating_mul(POLLS_PER_SEARCH),
            Source::Branches => branches::INTERVAL,
            _ => usual,
        };
        let backoff = Backoff { first: interval, longest: LONGEST_BACKOFF.max(interval) };
        let wait = outage.flatten().map_or(backoff.after(self.failures), |wait| wait.max(interval));
        self.next_poll = Some(self.myself.beside(tokio::time::sleep(wait).map(|()| Message::Poll)));
        if let Some(reply) = reply {
            reply.send(services.into_iter().try_for_each(|(_, outcome)| outcome.map_err(Error::from)));
        }
        Ok(())
    }
}

/// How each service fared, by its name.
type Services = Vec<(String, Result<(), ProviderError>)>;

impl Poller {
    async fn poll(&mut self, is_asked_for: bool) -> Result<Services, ProviderError> {
        let world = &self.world;
        let named = |name: &str, outcome| (name.to_owned(), outcome);
        Ok(match self.source {
            Source::Tracker => {
                let outcome = tracker::poll(world).and_then(|()| sweep::sweep(world)).await;
                vec![named(world.tracker.name(), outcome)]
            }
            Source::Forge => forge::poll(world).await?,
            Source::Reviews => {
                let mut services = reviews::poll(world).await?;
                let plans = plan::reconsider(world).await.and(plan::look_for_outside_edits(world).await);
                services.push(named("plans", plans));
                services
            }
            Source::Branches => {
                vec![named("git", branches::look(world, &mut self.branches, is_asked_for).await)]
            }
            Source::Radar => vec![named("git", radar::sweep(world, &mut self.radar).await)],
            Source::Retention => vec![
                named("store", world.registry.require_all_readable()),
                named("moves", moves::follow(world).await),
                named("retention", retention::sweep(world).await),
                named("todo", crate::kinds::todo::refresh_if_due(world).await),
            ],
        })
    }

    /// Each service has a record of its own, such as `forge:github.com`.
    async fn publish_health(&self, services: &Services) -> Result<(), RegistryError> {
        let registry = &self.world.registry;
        let prefix = format!("{}:", self.source);
        let failing = registry.read(|view| view.state().health().to_vec()).await?;
        let mut problems: BTreeMap<String, Option<&ProviderError>> = failing
            .iter()
            .filter(|it| it.poller.starts_with(&prefix))
            .map(|it| (it.poller.clone(), None))
            .collect();
        problems.extend(
            services.iter().map(|(name, outcome)| (format!("{prefix}{name}"), outcome.as_ref().err())),
        );
        for (key, problem) in problems {
            let known = failing.iter().find(|health| health.poller == key).map(|health| &health.trouble);
            let Some(change) = health_change(known, problem, Timestamp::now()) else { continue };
            tracing::info!(poller = key, ?change, "a poller's health changed");
            let entity = Entity::Health(key.clone());
            let revision = registry.load(entity.clone()).await?.revision;
            registry.publish(Publication::new(entity, revision, [Change::Health { key, change }])).await?;
        }
        Ok(())
    }
}

fn health_change(
    known: Option<&Trouble>,
    problem: Option<&ProviderError>,
    now: Timestamp,
) -> Option<HealthChange> {
    let Some(problem) = problem else { return known.map(|_| HealthChange::Recovered) };
    let (cause, until) = match problem {
        ProviderError::Unavailable { cause, retry_after, .. } => (*cause, retry_after.map(|wait| now + wait)),
        _ => (Outage::Failing, None),
    };
    let since = known.map_or(now, |known| known.since);
    let trouble =
        Trouble::builder().cause(cause).problem(problem.to_string()).since(since).maybe_until(until).build();
    // One wait, worked out at two moments, gives two slightly different times.
    let is_known = known.is_some_and(|known| {
        (known.cause, &known.problem) == (cause, &trouble.problem)
            && known.until.map_or(until.is_none(), |until| until > now)
    });
    (!is_known).then_some(HealthChange::Failing(trouble))
}

async fn inform_all<Key: Addressee>(news: Vec<(Key, Key::News)>, world: &World) -> Result<(), ProviderError> {
    all(news.into_iter().map(|(key, news)| async move { world.inform(&key, news).await })).await
}

/// Waits for all, so that one failure holds up nothing else, and gives the first failure.
async fn all(
    work: impl IntoIterator<Item = impl Future<Output = Result<(), ProviderError>>>,
) -> Result<(), ProviderError> {
    futures::future::join_all(work).await.into_iter().collect()
}
