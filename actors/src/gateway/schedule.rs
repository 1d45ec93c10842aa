//! Commands on when agents may start, and when the pollers ask.

use async_trait::async_trait;
use coli_protocol::command::handler::ScheduleHandler;
use coli_protocol::reply::Done;
use coli_protocol::{OperationId, Pause, Schedule, ScheduleChange, command};

use super::{Gateway, Result};
use crate::scheduler;
use crate::world::mail::pollers::Source;

#[async_trait]
impl ScheduleHandler for Gateway {
    async fn pause(&self, _: &OperationId, _: command::Pause) -> Result<Done> {
        self.set_pause(|_| Some(Pause::Requested)).await
    }

    async fn unpause(&self, _: &OperationId, _: command::Unpause) -> Result<Done> {
        self.set_pause(|_| None).await
    }

    async fn curfew(&self, _: &OperationId, command: command::Curfew) -> Result<Done> {
        scheduler::amend(&self.world, move |_| vec![ScheduleChange::Curfew { curfew: command.at }]).await?;
        Ok(Done::default())
    }

    async fn refresh(&self, _: &OperationId, _: command::Refresh) -> Result<Done> {
        let mut outcome = Ok(());
        // The forge before the tracker: a merge may have closed an issue, and is then no cancellation.
        for source in [Source::Branches, Source::Forge, Source::Tracker, Source::Reviews, Source::Radar] {
            outcome = outcome.and(source.refresh(&self.world).await);
        }
        outcome.map(|()| Done::default())
    }
}

impl Gateway {
    /// Lifts the pause that `daemon stop` left.
    pub(super) async fn end_stop(&self) -> Result<Done> {
        self.set_pause(|was| was.filter(|pause| *pause != Pause::DaemonStopped)).await
    }

    pub(super) async fn set_pause(&self, change: fn(Option<Pause>) -> Option<Pause>) -> Result<Done> {
        let amendment = move |schedule: &Schedule| {
            let pause = change(schedule.pause);
            Vec::from_iter((pause != schedule.pause).then_some(ScheduleChange::Pause { pause }))
        };
        scheduler::amend(&self.world, amendment).await?;
        Ok(Done::default())
    }
}
