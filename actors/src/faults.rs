//! Crashes on request, so that tests and examples can show what survives one.

use std::path::PathBuf;

use coli_protocol::{ChannelName, Error, IssueKey, PlanId, ProposalId, ReviewKey};
use serde::{Deserialize, Serialize};

use crate::owner::{self, supervisor};
use crate::world::World;
use crate::{pollers, proposal, registry, root, scheduler, task};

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
    /// The supervisor of the actor that keeps the leases.
    Leases,
}

/// Rides in the message that crashes an actor. The unwinding drops it, which tells the caller.
pub type Tripwire = crate::address::Reply<()>;

pub fn panic(_tripwire: Tripwire) -> ! {
    panic!("a fault was injected");
}

impl Fault {
    /// Returns once the actor has panicked.
    pub(crate) async fn inject(self, world: &World) -> Result<(), Error> {
        let to_task = |key, message: fn(Tripwire) -> owner::Message<task::Record>| {
            world.tasks.call(move |wire| supervisor::Message::Forward { key, message: message(wire) })
        };
        let answered = match self {
            Self::Root => world.root.call(root::Message::Crash).await,
            Self::Registry => world.registry.address.call(registry::Message::Crash).await,
            Self::Scheduler => world.scheduler.call(scheduler::Message::Crash).await,
            Self::Entities => world.tasks.call(supervisor::Message::Crash).await,
            Self::TrackerPoller => world.tracker_poller.call(pollers::Message::Crash).await,
            Self::ForgePoller => world.forge_poller.call(pollers::Message::Crash).await,
            Self::ReviewPoller => world.review_poller.call(pollers::Message::Crash).await,
            Self::Review(key) => {
                world
                    .reviews
                    .call(|wire| supervisor::Message::Forward { key, message: owner::Message::Crash(wire) })
                    .await
            }
            Self::Plan(key) => {
                world
                    .plans
                    .call(|wire| supervisor::Message::Forward { key, message: owner::Message::Crash(wire) })
                    .await
            }
            Self::Channel(key) => {
                world
                    .channels
                    .call(|wire| supervisor::Message::Forward { key, message: owner::Message::Crash(wire) })
                    .await
            }
            Self::Leases => world.leases.call(supervisor::Message::Crash).await,
            Self::Radar => world.radar.call(pollers::Message::Crash).await,
            Self::BranchPoller => world.branch_poller.call(pollers::Message::Crash).await,
            Self::RetentionPoller => world.retention_poller.call(pollers::Message::Crash).await,
            Self::Repo(path) => {
                let job = |wire| root::Message::WriteRepo { path, job: Box::pin(async { panic(wire) }) };
                world.root.call(job).await
            }
            Self::Task(key) => to_task(key, owner::Message::Crash).await,
            Self::Session(key) => to_task(key, owner::Message::CrashSession).await,
            Self::Proposal(key) => {
                let forward = |wire| supervisor::Message::<proposal::Record>::Forward {
                    key,
                    message: owner::Message::Crash(wire),
                };
                world.proposals.call(forward).await
            }
        };
        match answered {
            Ok(()) => Err(Error::not_found("That actor is not running.")),
            Err(_dropped) => Ok(()),
        }
    }
}
