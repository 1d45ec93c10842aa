//! Each task's own block of TCP ports.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use coli_protocol::{IssueKey, PORTS_PER_WORKTREE, Task};
use coli_providers::{ProviderError, Result};
use tokio::sync::Mutex;

use crate::world::World;
use crate::world::site::Site;

/// Above the ports that servers take by habit, and below those that systems hand out.
const PORTS: Range<u16> = 10_000..32_000;
const PORTS_OF_BASES: Range<u16> = 32_000..32_760;
/// For the task's worktree, and for the checkout in which its checks run.
const BLOCK: u16 = 2 * PORTS_PER_WORKTREE;

/// The blocks that were given out, until their tasks have stored them.
#[derive(Default)]
pub struct PortBlocks(Mutex<HashMap<IssueKey, u16>>);

/// A task keeps its block, unless it had finished and another has taken that since.
pub async fn assign(task: &Task, site: &Site, world: &World) -> Result<u16> {
    let mut unstored = world.ports.0.lock().await;
    let own = task.key.clone();
    let mut pending = unstored.clone();
    let in_use = world.registry.read(move |view| {
        let state = view.state();
        pending.retain(|key, port| *key != own && state.task(key).is_some_and(|it| it.port != Some(*port)));
        let mut is_in_use = HashMap::<u16, bool>::from_iter(pending.values().map(|port| (*port, true)));
        for other in state.tasks().filter(|other| other.key != own) {
            if let Some(port) = other.port {
                let known = is_in_use.entry(port).or_default();
                *known = *known || !other.status.is_finished();
            }
        }
        (pending, is_in_use)
    });
    let (pending, is_in_use) = in_use.await?;
    *unstored = pending;
    if let Some(port) = task.port.filter(|port| is_in_use.get(port) != Some(&true)) {
        return Ok(port);
    }
    // A finished task's teardown is still to come, so its block is the last resort.
    let mut blocks: Vec<_> = blocks(PORTS, BLOCK, (&world.store_id, &task.key))
        .filter(|it| is_in_use.get(it) != Some(&true))
        .collect();
    blocks.sort_by_key(|port| is_in_use.contains_key(port));
    for port in blocks {
        if is_free(port..port + BLOCK, site).await? {
            unstored.insert(task.key.clone(), port);
            return Ok(port);
        }
    }
    Err(ProviderError::Refused(format!(
        "No block of ports from {} to {} is free. Finish or forget some tasks.",
        PORTS.start, PORTS.end
    )))
}

/// A block for a prepared base, other than those that are `taken`.
pub async fn for_base(name: &str, taken: &[u16], site: &Site) -> Result<u16> {
    for port in blocks(PORTS_OF_BASES, PORTS_PER_WORKTREE, name).filter(|port| !taken.contains(port)) {
        if is_free(port..port + PORTS_PER_WORKTREE, site).await? {
            return Ok(port);
        }
    }
    Err(ProviderError::Refused("No block of ports is free for a prepared base.".to_owned()))
}

async fn is_free(ports: Range<u16>, site: &Site) -> Result<bool> {
    let is_free = site.host.has_free_ports(ports).await;
    is_free.map_err(|cause| ProviderError::unavailable(format!("Cannot look for free ports: {cause}.")))
}

/// Every block. Each user starts at another, so that two daemons seldom pick alike.
fn blocks(ports: Range<u16>, size: u16, user: impl Hash) -> impl Iterator<Item = u16> {
    let all = ports.step_by(size.into());
    let mut hasher = DefaultHasher::new();
    user.hash(&mut hasher);
    let count = all.len();
    all.cycle().skip(hasher.finish() as usize % count).take(count)
}
