//! A session's dealings with the other agents: its open tool calls, and the posts that are pushed to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use coli_protocol::{Error, MessageState};
use coli_runtimes::runner::Numbered;
use coli_runtimes::{CallId, Event, Input};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::Message;
use crate::records::Topic;
use crate::session::coordination::{Call, Caller, Opening, pushes};
use crate::support::actor::Mailbox;
use crate::world::World;
use crate::world::mail::channel::{Mark, News};

#[derive(derive_new::new)]
pub struct ToolCalls {
    world: Arc<World>,
    actor: Mailbox<Message>,
    caller: Caller,
    /// Each with its result, once it has one.
    #[new(default)]
    calls: BTreeMap<CallId, (AbortOnDropHandle<()>, Option<Input>)>,
    #[new(default)]
    notices: Vec<Input>,
    #[new(default)]
    listener: Option<AbortOnDropHandle<()>>,
    #[new(default)]
    inputs: watch::Sender<Vec<Input>>,
}

impl ToolCalls {
    /// The results and the notices that the runner has not confirmed.
    pub fn inputs(&self) -> watch::Receiver<Vec<Input>> {
        self.inputs.subscribe()
    }

    /// Keeps exactly these calls running.
    pub fn attend_to(&mut self, open: &[Call]) {
        self.calls.retain(|id, _| open.iter().any(|call| call.id == *id));
        for call in open {
            self.calls.entry(call.id).or_insert_with(|| {
                let world = Arc::clone(&self.world);
                let caller = self.caller.clone();
                let call = call.clone();
                let work =
                    async move { Message::Answered(call.id, Box::pin(caller.answer(&call, &world)).await) };
                (self.actor.beside(work), None)
            });
        }
    }

    pub fn on_answered(&mut self, id: CallId, result: Input) {
        self.calls.entry(id).and_modify(|(_, known)| *known = Some(result));
        self.offer();
    }

    /// Offers these notices, and waits for others.
    pub fn push(&mut self, notices: Vec<Input>, opening: &Opening) {
        let Some(seat) = self.caller.seat.as_ref().filter(|seat| !seat.channels.is_empty()) else { return };
        let world = Arc::clone(&self.world);
        let opening = opening.clone();
        let reader = seat.who.clone();
        let known = notices.clone();
        let listen = async move {
            let news = world.registry.wait_for(Topic::Coordination, move |state| {
                Some(pushes(&opening, &reader, state)).filter(|due| *due != known)
            });
            news.await.map_or(Message::Drained, Message::Notices)
        };
        self.notices = notices;
        self.listener = Some(self.actor.beside(listen));
        self.offer();
    }

    /// Tells each channel what the agent has had of it. To tell it twice is harmless.
    pub async fn pass_on_receipts(&self, events: &[Numbered]) -> Result<(), Error> {
        for Numbered { event, .. } in events {
            if let (Event::Receipt { message, state: MessageState::Delivered }, Some(seat)) =
                (event, &self.caller.seat)
                && let Some(mark) = Mark::of(message)
            {
                let name = mark.channel.clone();
                self.world.inform(&name, News::Delivered { reader: seat.who.clone(), mark }).await?;
            }
        }
        Ok(())
    }

    /// Takes back what calls may have done after their agent was told that they failed.
    pub async fn abandon(&mut self, calls: &[Call]) -> Result<(), Error> {
        for call in calls {
            self.calls.remove(&call.id);
            self.caller.abandon(call, &self.world).await?;
        }
        Ok(())
    }

    fn offer(&self) {
        let results = self.calls.values().filter_map(|(_, result)| result.as_ref());
        self.inputs.send_replace(self.notices.iter().chain(results).cloned().collect());
    }
}
