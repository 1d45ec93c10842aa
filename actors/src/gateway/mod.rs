//! The way in for every client: turns each command into calls on the actor or provider it is for.
//!
//! A command runs on its caller's task, so a slow one holds up nobody else.

mod channels;
#[cfg(feature = "benchmarks")]
mod chatter;
#[cfg(feature = "faults")]
pub mod faults;
mod housekeeping;
mod idempotency;
mod integration;
mod integration_preview;
mod landing;
mod orders;
mod plans;
mod proposals;
mod repos;
mod revert;
mod reviews;
mod schedule;
mod shells;
mod tasks;
mod terminals;
mod todo;
mod tracker;

use std::collections::BTreeSet;
use std::sync::Arc;

use coli_protocol::command::handler::{EngineHandler, Handlers};
use coli_protocol::reply::Done;
use coli_protocol::{
    Command, Error, Health, OperationId, Outcome, Pause, PlanStatus, ReviewStatus, Schedule, SessionKind,
    Status, Version,
};
use coli_providers::environment::Variables;
use uuid::Uuid;

use crate::kinds::{plan, proposal, review};
use crate::records::Entity;
use crate::registry::Feed;
use crate::session;
use crate::settings::Settings;
use crate::world::mail::Addressee;
use crate::world::mail::pollers::Source;
use crate::world::mail::task::Order;
use crate::world::{World, mail};

type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone)]
pub struct Gateway {
    world: Arc<World>,
    /// The variables of the operator's shell that the commands come from, if they come from one.
    shell: Option<Arc<Variables>>,
}

/// How busy the engine is.
pub struct Load {
    pub schedule: Schedule,
    pub concurrency: u32,
    pub queued: usize,
    pub health: Vec<Health>,
}

impl Gateway {
    pub(crate) fn new(world: Arc<World>) -> Self {
        Self { world, shell: None }
    }

    /// The same way in, for commands from a shell that has these variables.
    #[must_use]
    pub fn in_shell(&self, shell: Option<Arc<Variables>>) -> Self {
        Self { shell, ..self.clone() }
    }

    /// Carries out a command within its limits, with an entry in the audit log unless it is a query.
    pub async fn execute(
        &self,
        command: Command,
        idempotency_key: Option<String>,
        engine: &dyn EngineHandler,
    ) -> Result<Outcome> {
        let within_limits = command.check_limits(idempotency_key.as_deref());
        if command.is_query() {
            within_limits?;
            return self.handlers(engine).run(&mint(), command).await;
        }
        let audit = self.world.audit();
        match idempotency_key {
            Some(key) if within_limits.is_ok() && command.heeds_its_key() => {
                let work = |entry| self.execute_once(key, command.clone(), Some(entry), engine);
                audit.self_recording_command(&command, work).await
            }
            _ => {
                let work = async {
                    within_limits?;
                    self.handlers(engine).run(&mint(), command.clone()).await
                };
                audit.command(&command, work).await
            }
        }
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.world.settings()
    }

    pub fn feed(&self, since: Option<Version>) -> Feed {
        Feed::new(Arc::clone(&self.world.registry), since)
    }

    /// The version of the last delta that was stored.
    pub fn version(&self) -> Version {
        self.world.registry.version()
    }

    pub async fn load(&self) -> Result<Load> {
        let concurrency = self.world.settings().all_slots();
        let load = self.world.registry.read(move |view| Load {
            schedule: view.state().schedule().clone(),
            concurrency,
            health: view.state().health().to_vec(),
            queued: view.contending_tasks().filter(|task| task.status == Status::Queued).count(),
        });
        Ok(load.await?)
    }

    /// Sessions that are running keep what they were started with.
    pub async fn reconfigure(&self, settings: Settings) {
        self.world.put_in_force(Some(settings));
        if let Err(error) = crate::pollers::moves::follow(&self.world).await {
            tracing::warn!(%error, "a repository that has moved will be followed at the next poll");
        }
        if let Err(error) = self
            .reconsider_pull_requests()
            .await
            .and(plan::reconsider(&self.world).await.map_err(Error::from))
        {
            tracing::warn!(%error, "some tasks or plans will heed the new settings only with their next news");
        }
        for source in [Source::Tracker, Source::Forge, Source::Reviews, Source::Retention] {
            source.nudge(&self.world).await;
        }
    }

    /// Pauses, and interrupts every agent. Returns once their processes are gone.
    pub async fn suspend(&self) -> Result<()> {
        self.set_pause(|was| was.or(Some(Pause::DaemonStopped))).await?;
        let running = self.world.registry.read(|view| {
            let coordinating = view
                .contending_tasks()
                .filter(|task| task.status == Status::Tracking && task.session.is_some());
            let with_slots = view.state().schedule().slots.iter().map(|grant| &grant.key);
            // A task that has its draft may still be preparing a base.
            let with_checks = view
                .state()
                .sessions()
                .filter(|it| it.kind == SessionKind::Trial)
                .filter_map(|it| it.owner.task());
            BTreeSet::from_iter(
                with_slots.chain(coordinating.map(|task| &task.key)).chain(with_checks).cloned(),
            )
        });
        let id = mint();
        let running = running.await?;
        let orders = running.iter().map(async |key| match self.world.order(key, &id, Order::Suspend).await {
            // The order is stored, and the next daemon sees it through.
            Err(error)
                if self
                    .task(key)
                    .await
                    .is_ok_and(|task| task.workplace.is_some() && task.delay.is_some()) =>
            {
                tracing::warn!(task = %key, %error, "its agent cannot be stopped for now");
                Ok(())
            }
            outcome => outcome,
        });
        futures::future::join_all(orders).await.into_iter().collect::<Result<(), _>>()?;
        self.suspend_side_sessions(&id).await
    }

    async fn suspend_side_sessions(&self, id: &OperationId) -> Result<()> {
        const WHY: &str = "The daemon was stopped.";
        let world = &self.world;
        let state = world.registry.read(|view| view.state().clone()).await?;
        for it in state.reviews().filter(|it| it.status == ReviewStatus::Reviewing) {
            world.order_unless_overtaken(&it.key, id, review::Order::Stop(WHY)).await?;
        }
        for it in state.plans().filter(|it| it.status == PlanStatus::Planning) {
            world.order_unless_overtaken(&it.id, id, mail::plan::Order::Stop(WHY)).await?;
        }
        for it in state.proposals().filter(|it| it.session.is_some()) {
            world.order(&it.id, id, proposal::Order::Suspend).await?;
        }
        for it in state.queues() {
            world.order_unless_overtaken(&it.id, id, mail::queue::Order::Suspend).await?;
        }
        crate::kinds::todo::stop_ranking(world, id).await
    }

    #[cfg(feature = "faults")]
    pub async fn crash(&self, fault: faults::Fault) -> Result<()> {
        fault.inject(&self.world).await
    }

    fn handlers<'a>(&'a self, engine: &'a dyn EngineHandler) -> Handlers<'a> {
        Handlers {
            tracker: self,
            proposals: self,
            orders: self,
            landing: self,
            tasks: self,
            terminals: self,
            reviews: self,
            plans: self,
            integration: self,
            channels: self,
            todo: self,
            housekeeping: self,
            schedule: self,
            environment: self,
            engine,
        }
    }

    /// Gives the order that removes an entity. One that cannot be read takes no orders, and is set aside.
    async fn remove<Key: Addressee>(&self, key: &Key, id: &OperationId, order: Key::Order) -> Result<Done> {
        let entity = key.entity();
        if self.world.registry.require_readable(&entity).is_ok() {
            return self.order(key, id, order).await;
        }
        let owner = entity.clone();
        let sessions = self.world.registry.read(move |view| {
            Vec::from_iter(
                view.state()
                    .sessions()
                    .filter(|it| Entity::owning(&it.owner).as_ref() == Some(&owner))
                    .cloned(),
            )
        });
        // Its agent goes first, or it would write beside that of the next entity with its key.
        for it in sessions.await? {
            session::end_at(&self.world.provision(it.workplace.as_ref()).await?, &self.world, &it.id).await?;
            session::discard(&self.world, &it.id).await?;
        }
        self.world.registry.give_up_on(&entity).await?;
        Source::Retention.nudge(&self.world).await;
        Ok(Done::default())
    }

    async fn order<Key: Addressee>(&self, key: &Key, id: &OperationId, order: Key::Order) -> Result<Done> {
        self.world.order(key, id, order).await?;
        Ok(Done::default())
    }
}

fn mint() -> OperationId {
    OperationId::new(Uuid::new_v4())
}
