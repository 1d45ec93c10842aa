//! Starts and stops the actors of one engine.

mod root;
mod services;

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;

use coli_providers::forge::Forge;
use coli_providers::git::Turns;
use coli_providers::tracker::Tracker;
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use self::root::Root;
use crate::gateway::Gateway;
use crate::pollers::moves;
use crate::registry::Registry;
use crate::settings::{Agents, Settings};
use crate::store::Store;
use crate::support::actor::{Mailbox, spawn};
use crate::support::address::Addresses;
use crate::world::mail::root::Message;
use crate::world::ports::PortBlocks;
use crate::world::site::Site;
use crate::world::{Runners, World};

/// What a [`Tree`] is made from.
pub struct Parts {
    /// The state directory's lock, which the root actor holds for as long as it lives.
    pub lock: Box<dyn Send>,
    pub store: PathBuf,
    /// The daemon's machine.
    pub here: Site,
    /// The `coli` binary. Without it, every runner is a task in this process.
    pub runner_program: Option<PathBuf>,
    pub settings: Settings,
    pub agents: Agents,
    pub tracker: Arc<dyn Tracker>,
    /// The local forge. The others are in the settings, since a reload can change them.
    pub forge: Arc<dyn Forge>,
}

/// The running actors. Dropping it stops them without waiting.
pub struct Tree {
    world: Arc<World>,
    root: Mailbox<Message>,
    ended: CancellationToken,
}

impl Tree {
    pub async fn start(parts: Parts) -> Result<Self, Box<dyn Error + Send + Sync>> {
        let store = Store::open(&parts.store).await?;
        let store_id = store.id().await?;
        let addresses = Addresses::default();
        let world = Arc::new_cyclic(|itself| World {
            itself: itself.clone(),
            store_id,
            settings: watch::Sender::new(Arc::new(parts.settings)),
            runners: Runners::new(parts.runner_program, &parts.agents),
            agents: parts.agents,
            tracker: parts.tracker,
            local_forge: parts.forge,
            here: parts.here,
            registry: Arc::new(Registry::new(addresses.of("registry"), store)),
            issue_moves: Mutex::default(),
            addresses,
            ports: PortBlocks::default(),
            turns: Turns::default(),
        });
        world.put_in_force(None);
        let ended = CancellationToken::new();
        // Once the root is gone, no caller may wait for an actor.
        let held = Box::new((world.addresses.close_on_drop(), parts.lock, ended.clone().drop_guard()));
        let its_world = Arc::clone(&world);
        let root = spawn(None, |myself| Root::new(myself, its_world, held)).await?;
        if let Err(error) = moves::follow(&world).await {
            tracing::warn!(%error, "a repository that has moved will be followed at the next poll");
        }
        Ok(Self { world, root, ended })
    }

    pub fn gateway(&self) -> Gateway {
        Gateway::new(Arc::clone(&self.world))
    }

    /// Resolves if the root has crashed, and taken every actor with it.
    pub async fn crashed(&self) {
        self.ended.cancelled().await;
    }

    /// Stops the actors, leaves first, and releases the lock. Detached runners carry on; those in
    /// this process end, and the next engine resumes their conversations.
    pub async fn shutdown(self) {
        self.world.addresses.close();
        self.world.runners.end_in_process(&self.world.here).await;
        if let Err(error) = self.root.stop_and_wait(None, None).await {
            tracing::warn!(%error, "the root actor had already ended");
        }
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.world.addresses.close();
        self.world.runners.abort_in_process();
        self.root.stop(None);
    }
}
