//! A session of commands that a duty follows, and no entity. A repeat with the same id finds its runner again, and
//! replays all that it has said.

use std::sync::Arc;

use coli_protocol::{CheckResult, SessionId};
use coli_providers::{ProviderError, Result};
use coli_runtimes::{Ending, Event};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Report, SessionHandle, SessionSpec, discard, end_at};
use crate::records::Entity;
use crate::world::World;
use crate::world::site::Site;

pub struct Ran {
    pub results: Vec<CheckResult>,
    pub ending: Ending,
}

/// Dropping the future leaves the runner be.
pub async fn run_commands(world: &Arc<World>, spec: SessionSpec) -> Result<Ran> {
    let id = spec.session.id.clone();
    let lost = |cause: &dyn ToString| {
        ProviderError::unavailable(format!("Cannot follow the checks: {}.", cause.to_string()))
    };
    let turn = world.turns.take(&format!("session {id}")).await;
    let dropped = CancellationToken::new();
    let _on_drop = dropped.clone().drop_guard();
    let world = Arc::clone(world);
    // On a task of its own, so that the turn is given up only once the session's actor has ended.
    let following = tokio::spawn(async move {
        let (sender, mut reports) = mpsc::unbounded_channel();
        // The channel closes if the session's actor crashes.
        let tell = Box::new(move |report| drop(sender.send(report)));
        let mut handle = SessionHandle::new(id);
        let ran = match handle.start(world, spec, None, tell).await {
            Ok(()) => Ok(dropped.run_until_cancelled(gather(&mut reports)).await.flatten()),
            Err(cause) => Err(cause),
        };
        handle.end().await;
        drop(turn);
        ran
    });
    let ran = following.await.map_err(|cause| lost(&cause))?.map_err(|cause| lost(&cause))?;
    ran.ok_or_else(|| lost(&"their actor has crashed"))
}

async fn gather(reports: &mut mpsc::UnboundedReceiver<Report>) -> Option<Ran> {
    let mut results = Vec::new();
    loop {
        let Report { events, reply, .. } = reports.recv().await?;
        reply.send(Ok(()));
        for numbered in events {
            match numbered.event {
                Event::Checked { result } => results.push(result),
                Event::Ended { ending } => return Some(Ran { results, ending }),
                _ => {}
            }
        }
    }
}

/// Ends such a session, if there is one. `site` is absent if its host is given up.
pub async fn end_commands(world: &World, site: Option<&Site>, id: &SessionId) -> Result<()> {
    let _turn = world.turns.take(&format!("session {id}")).await;
    // The record is published before a runner is started.
    if world.registry.load(Entity::Session(id.clone())).await?.state.session(id).is_none() {
        return Ok(());
    }
    if let Some(site) = site.filter(|site| site.is_on_host()) {
        end_at(site, world, id).await?;
    }
    discard(world, id).await
}
