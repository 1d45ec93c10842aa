//! The link to one runner: finds it or starts it, brings its events in and takes inputs out.

use std::io;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{Codec, SessionId, Timestamp, Workplace};
use coli_providers::ProviderError;
use coli_providers::host::ByteStream;
use coli_runtimes::runner::{Job, MAX_SPOOL_BYTES, Numbered, STOP_GRACE, Spec, Subscribe, spool_path};
use coli_runtimes::{Ending, Event, Input, Setup};
use futures::StreamExt;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

use super::Message;
use crate::support::actor::Mailbox;
use crate::support::supervision::Backoff;
use crate::world::World;
use crate::world::environment::{Surroundings, lack_of};
use crate::world::site::Site;

/// A runner listens within milliseconds. This is for a machine that is all but stalled.
const LAUNCH_LIMIT: Duration = Duration::from_secs(30);
const RECONNECT_PAUSE: Backoff =
    Backoff { first: Duration::from_millis(1), longest: Duration::from_millis(50) };
const REDIAL_PAUSE: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(20) };

/// The wait before events are offered again to a store that could not take them.
const STORE_RETRY: Duration = Duration::from_secs(1);
/// A runner enforces a stop itself. One that has not by now is frozen, and is ended from outside.
const STOP_LIMIT: Duration = STOP_GRACE.saturating_add(Duration::from_secs(20));
/// The most events that share one commit.
const BATCH: usize = 64;

pub struct Pump {
    pub world: Arc<World>,
    pub actor: Mailbox<Message>,
    pub id: SessionId,
    pub workplace: Option<Workplace>,
    pub surroundings: Surroundings,
    /// The last event that has been handed over.
    pub after: u64,
    pub inputs: watch::Receiver<Vec<Input>>,
    /// Those that come from the session's actor, and not from its owner.
    pub own_inputs: watch::Receiver<Vec<Input>>,
}

impl Pump {
    /// Always ends by handing over an `Ended`, which it makes up if the runner gave none.
    pub async fn run(mut self, job: Option<Job>) -> Message {
        let mut inputs = self.inputs.clone();
        let stop_is_overdue = async {
            if inputs.wait_for(|inputs| inputs.contains(&Input::Stop)).await.is_ok() {
                sleep(STOP_LIMIT).await;
            }
        };
        // No events yet: this publishes the session's record.
        let _ = self.hand_over(Vec::new()).await;
        let missing_ending = tokio::select! {
            missing_ending = self.follow_across_links(job) => missing_ending,
            () = stop_is_overdue => Some(Ending::Stopped),
        };
        if let Some(ending) = missing_ending {
            let _ = self.hand_over(vec![made_up(u64::MAX, Event::Ended { ending })]).await;
        }
        Message::Drained
    }

    /// Gives an ending only if the runner has not reported one. A host that is out of reach ends nothing, since
    /// its agent may be carrying on.
    async fn follow_across_links(&mut self, mut job: Option<Job>) -> Option<Ending> {
        let mut failures = 0_u32;
        loop {
            let outage = match self.world.provision(self.workplace.as_ref()).await {
                Ok(site) => {
                    self.actor.tell(Message::Outage(None));
                    match self.follow(&site, &mut job).await {
                        Err(cause)
                            if cause.kind() == io::ErrorKind::NotConnected && self.workplace.is_some() =>
                        {
                            failures = 0;
                            "The link to its host has dropped.".to_owned()
                        }
                        Err(cause) => return Some(died(format!("Cannot follow its runner: {cause}."))),
                        Ok(ending) => return ending,
                    }
                }
                Err(ProviderError::Unavailable { message, .. }) => message,
                Err(refusal) => return Some(died(refusal.to_string())),
            };
            self.actor.tell(Message::Outage(Some(outage)));
            // The first look is at once, while a pod that is on its way out still says why.
            if failures > 0 {
                sleep(REDIAL_PAUSE.after(failures)).await;
            }
            failures = failures.saturating_add(1);
        }
    }

    async fn follow(&mut self, site: &Site, job: &mut Option<Job>) -> io::Result<Option<Ending>> {
        let dir = site.dir_of(&self.id);
        let mut launch_deadline = None;
        let mut attempts = 0_u32;
        loop {
            // A runner listens before it makes its spool. So a spool, and then nobody listening,
            // can only be a runner that has gone.
            let has_begun = site.host.exists(&spool_path(&dir)).await?;
            // It is kept until then, since a link can drop in the middle of the launch.
            if has_begun {
                *job = None;
            }
            match site.host.connect_runner(&dir).await? {
                Some(stream) => {
                    if self.converse(stream).await?.is_break() {
                        return Ok(None);
                    }
                }
                None if has_begun => {
                    if self.replay(site).await?.is_break() {
                        return Ok(None);
                    }
                    // Its agent may have gone on unheard, so the spend cannot count as complete.
                    let _ = self.hand_over(vec![made_up(u64::MAX - 1, Event::TurnStarted)]).await;
                    return Ok(Some(died("Its runner went away.")));
                }
                None => match (&job, launch_deadline) {
                    (_, Some(deadline)) if Instant::now() < deadline => {}
                    (_, Some(_)) => return Ok(Some(died("Its runner did not start."))),
                    (Some(_), None) if self.inputs.borrow().contains(&Input::Stop) => {
                        return Ok(Some(Ending::Stopped));
                    }
                    (Some(job), None) => {
                        if let Some(ending) = self.launch(site, job.clone()).await? {
                            return Ok(Some(ending));
                        }
                        launch_deadline = Some(Instant::now() + LAUNCH_LIMIT);
                    }
                    (None, None) => return Ok(Some(died("Its runner's directory is gone."))),
                },
            }
            attempts = attempts.saturating_add(1);
            sleep(RECONNECT_PAUSE.after(attempts.div_ceil(4))).await;
        }
    }

    /// Gives an ending if the job cannot have its environment.
    async fn launch(&self, site: &Site, job: Job) -> io::Result<Option<Ending>> {
        let outfit = match self.surroundings.outfit(site).await {
            Ok(outfit) => outfit,
            Err(ProviderError::Unavailable { message, .. }) => {
                return Err(io::Error::new(io::ErrorKind::NotConnected, message));
            }
            Err(refusal) => return Ok(Some(Ending::Failed { reason: refusal.to_string() })),
        };
        if let Surroundings::Checkout(checkout) = &self.surroundings
            && !outfit.lacking.is_empty()
        {
            return Ok(Some(Ending::NeedsSetup {
                setup: Setup::Secret,
                reason: lack_of(&outfit.lacking, &checkout.repo),
            }));
        }
        let spec = Spec { dir: site.dir_of(&self.id), job };
        self.world.runners.launch(site, &self.id, spec, outfit.environment).await.map(|()| None)
    }

    /// Breaks at the session's end, and continues if the connection ends first.
    async fn converse(&mut self, stream: Box<dyn ByteStream>) -> io::Result<ControlFlow<()>> {
        let (reader, writer) = tokio::io::split(stream);
        let send = send_inputs(writer, self.after, [self.inputs.clone(), self.own_inputs.clone()]);
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_SPOOL_BYTES);
        let mut batches = FramedRead::new(reader, codec).ready_chunks(BATCH);
        let receive = async {
            while let Some(lines) = batches.next().await {
                // A line that a death cut short ends the connection. The spool has the last word.
                let events: Vec<_> = lines.iter().map_while(|line| parse(line.as_ref().ok()?)).collect();
                let is_whole = events.len() == lines.len();
                if self.hand_over(events).await.is_break() {
                    return Break(());
                }
                if !is_whole {
                    break;
                }
            }
            Continue(())
        };
        Ok(tokio::select! {
            flow = receive => flow,
            Err(error) = send => {
                tracing::debug!(%error, "a runner stopped reading");
                Continue(())
            }
        })
    }

    async fn replay(&mut self, site: &Site) -> io::Result<ControlFlow<()>> {
        let spool = site
            .host
            .read(&spool_path(&site.dir_of(&self.id)), MAX_SPOOL_BYTES as u64)
            .await?
            .unwrap_or_default();
        let events = spool.split(|byte| *byte == b'\n').map_while(parse);
        let events: Vec<_> = events.filter(|event| event.number > self.after).collect();
        for batch in events.chunks(BATCH) {
            if self.hand_over(batch.to_vec()).await.is_break() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    /// Adds what the host knows to a death, of which a runner sees only the signal.
    async fn explain_deaths(&self, events: &mut [Numbered]) {
        let Some(Ok(handle)) = self.workplace.as_ref().map(|it| self.world.handle_of(it)) else { return };
        for Numbered { event, .. } in events {
            let words = match event {
                Event::Ended { ending: Ending::Died { reason } | Ending::Failed { reason } } => reason,
                Event::Checked { result } if !result.passed && !result.timed_out => &mut result.output,
                _ => continue,
            };
            words
                .extend(handle.workplaces.cause_of_death(&handle.id).await.map(|cause| format!("\n{cause}")));
        }
    }

    /// Returns once the events are stored. Breaks if nothing can follow them.
    async fn hand_over(&mut self, mut events: Vec<Numbered>) -> ControlFlow<()> {
        self.explain_deaths(&mut events).await;
        loop {
            match self.actor.call(|reply| Message::Events(events.clone(), reply)).await {
                Ok(Ok(())) => break,
                Ok(Err(error)) => tracing::warn!(session = %self.id, %error, "events could not be stored"),
                Err(_gone) => return Break(()),
            }
            sleep(STORE_RETRY).await;
        }
        let Some(last) = events.last() else { return Continue(()) };
        self.after = last.number;
        if matches!(last.event, Event::Ended { .. }) { Break(()) } else { Continue(()) }
    }
}

async fn send_inputs(
    mut writer: impl AsyncWrite + Unpin,
    after: u64,
    [mut owners, mut own]: [watch::Receiver<Vec<Input>>; 2],
) -> io::Result<()> {
    writer.write_all(&Codec::json_line(&Subscribe { after }).map_err(io::Error::other)?).await?;
    let mut sent = Vec::new();
    loop {
        let due = [owners.borrow_and_update().as_slice(), own.borrow_and_update().as_slice()].concat();
        for input in due.iter().filter(|input| !sent.contains(*input)) {
            writer.write_all(&Codec::json_line(input).map_err(io::Error::other)?).await?;
        }
        sent = due;
        let changed = tokio::select! {
            changed = owners.changed() => changed,
            changed = own.changed() => changed,
        };
        if changed.is_err() {
            return Ok(());
        }
    }
}

/// An event that this version cannot read still has its number, and is passed over as unknown.
fn parse(line: &[u8]) -> Option<Numbered> {
    serde_json::from_slice(line).ok().or_else(|| {
        let number = serde_json::from_slice::<serde_json::Value>(line).ok()?["number"].as_u64()?;
        tracing::warn!(number, "a runner sent an event that cannot be read");
        Some(made_up(number, Event::Unknown))
    })
}

fn made_up(number: u64, event: Event) -> Numbered {
    Numbered { number, at: Timestamp::now(), event }
}

fn died(reason: impl Into<String>) -> Ending {
    Ending::Died { reason: reason.into() }
}
