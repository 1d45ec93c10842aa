//! Crashes on request, so that tests and examples can show what survives one.

use std::path::PathBuf;

use coli_protocol::{ChannelName, Error, IssueKey, PlanId, ProposalId, QueueId, ReviewKey};
use serde::{Deserialize, Serialize};

use crate::records::AllLeases;
use crate::scheduler;
use crate::support::address::Gone;
use crate::support::faults::panic;
use crate::world::World;
use crate::world::mail::pollers::Source;
use crate::world::mail::{Addressee, ToSupervisor, Victim, root};

/// An actor to crash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Fault {
    /// Nothing in the engine restarts this one.
    Root,
    Registry,
    Scheduler,
    /// The supervisor of every task.
    Entities,
    TrackerPoller,
    ForgePoller,
    ReviewPoller,
    RetentionPoller,
    Radar,
    BranchPoller,
    Repo(PathBuf),
    Task(IssueKey),
    /// The session that this task runs.
    Session(IssueKey),
    Proposal(ProposalId),
    Review(ReviewKey),
    Plan(PlanId),
    Channel(ChannelName),
    Queue(QueueId),
    /// The supervisor of the actor that keeps the leases.
    Leases,
}

impl Fault {
    /// Returns once the actor has panicked.
    pub(crate) async fn inject(self, world: &World) -> Result<(), Error> {
        let poller = async |source: Source| source.address(world).crash().await;
        let answered = match self {
            Self::Root => world.root().crash().await,
            Self::Registry => world.registry.address.crash().await,
            Self::Scheduler => scheduler::address(world).crash().await,
            Self::TrackerPoller => poller(Source::Tracker).await,
            Self::ForgePoller => poller(Source::Forge).await,
            Self::ReviewPoller => poller(Source::Reviews).await,
            Self::Radar => poller(Source::Radar).await,
            Self::BranchPoller => poller(Source::Branches).await,
            Self::RetentionPoller => poller(Source::Retention).await,
            Self::Repo(path) => {
                let job = |wire| root::Message::WriteRepo { path, job: Box::pin(async { panic(wire) }) };
                world.root().call(job).await
            }
            Self::Entities => world.supervisor_of::<IssueKey>().crash().await,
            Self::Leases => world.supervisor_of::<AllLeases>().crash().await,
            Self::Session(key) => crash(key, Victim::ItsSession, world).await,
            Self::Task(key) => crash(key, Victim::Entity, world).await,
            Self::Proposal(key) => crash(key, Victim::Entity, world).await,
            Self::Review(key) => crash(key, Victim::Entity, world).await,
            Self::Plan(key) => crash(key, Victim::Entity, world).await,
            Self::Queue(key) => crash(key, Victim::Entity, world).await,
            Self::Channel(key) => crash(key, Victim::Entity, world).await,
        };
        match answered {
            Ok(()) => Err(Error::not_found("That actor is not running.")),
            Err(_dropped) => Ok(()),
        }
    }
}

async fn crash<Key: Addressee>(key: Key, victim: Victim, world: &World) -> Result<(), Gone> {
    world.supervisor_of().call(|wire| ToSupervisor::Crash(key, victim, wire)).await
}
