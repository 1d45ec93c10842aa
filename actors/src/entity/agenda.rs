//! What an entity still owes: replies to its orders, writes to the outside, and the clearing away of leftovers.
//!
//! Work that meets an outage waits in its lane, and is tried again for as long as that takes.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use coli_protocol::{Delay, Error, OperationId, SessionId, Timestamp};
use coli_providers::ProviderError;
use serde::{Deserialize, Serialize};

use crate::support::supervision::Backoff;
use crate::support::text::clip;

/// An order is only repeated by the restart that follows it, so a short memory is enough.
const REMEMBERED_ORDERS: usize = 32;
const OUTAGE_DELAY: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_mins(5) };
const MAX_REASON_CHARS: usize = 4000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, smart_default::SmartDefault)]
pub struct Agenda<Action = NoAction, Leftover = SessionId> {
    orders: Vec<TakenOrder>,
    pub outbox: Vec<Intent<Action>>,
    /// Nothing starts in the entity's worktree until these are cleared away, the first one first.
    pub leftovers: VecDeque<Leftover>,
    setbacks: BTreeMap<Lane, Setback>,
}

/// A recent order, kept so that a repeat of it does nothing and gets the same reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct TakenOrder {
    id: OperationId,
    state: OrderState,
    /// The outage that the order waits out. This is its reply meanwhile.
    held_up_by: Option<Error>,
}

/// How far an order has got.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OrderState {
    Done,
    Failed(Error),
    /// Done once no process and no leftover of the entity's is left.
    AwaitsQuiet,
    AwaitsIntent(OperationId),
    AwaitsRemoval,
    /// Done with a session that is run for the order alone.
    AwaitsSession,
}

/// Something to do outside, stored before it is done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent<Action> {
    /// Names all that the intent makes. It is the id of the order that asked for it, if one did.
    pub id: OperationId,
    pub action: Action,
}

/// What a kind of entity writes to the outside.
pub trait Outward {
    fn lane(&self) -> Lane;
}

/// For a kind that writes nothing to the outside.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum NoAction {}

impl Outward for NoAction {
    fn lane(&self) -> Lane {
        match *self {}
    }
}

/// Work that is done in order, and is delayed as one. A tracker that is down holds up no merge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    Step,
    Leftovers,
    Tracker,
    Forge,
    Host,
    /// News for other entities.
    Mail,
}

/// A lane's failures in a row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Setback {
    failures: u32,
    /// Absent once it is time to try again.
    delay: Option<Delay>,
}

/// A lane has been held back.
pub struct Delayed {
    pub reason: String,
    pub wait: Duration,
    /// Whether the lane had been going well until now.
    pub is_first: bool,
}

impl Delayed {
    /// The reply to an order that waits for the lane.
    pub fn as_error(&self) -> Error {
        Error::unavailable(format!("{} coli keeps trying, so there is no need to repeat this.", self.reason))
    }
}

impl<Action: Outward, Leftover: Clone + PartialEq> Agenda<Action, Leftover> {
    pub fn has_taken(&self, order: &OperationId) -> bool {
        self.orders.iter().any(|taken| taken.id == *order)
    }

    pub fn has_taken_any(&self) -> bool {
        !self.orders.is_empty()
    }

    /// An order that is still being carried out is never forgotten.
    pub fn remember(&mut self, id: OperationId, state: OrderState) {
        if self.orders.len() >= REMEMBERED_ORDERS
            && let Some(oldest) = self.orders.iter().position(|taken| taken.state.outcome().is_some())
        {
            self.orders.remove(oldest);
        }
        self.orders.push(TakenOrder { id, state, held_up_by: None });
    }

    /// The reply to an order, or `None` while it is being carried out.
    pub fn outcome_of(&self, order: &OperationId) -> Option<Result<(), Error>> {
        let Some(taken) = self.orders.iter().find(|taken| taken.id == *order) else { return Some(Ok(())) };
        taken.state.outcome().or_else(|| taken.held_up_by.clone().map(Err))
    }

    pub fn has_order_that(&self, stands: &OrderState) -> bool {
        self.orders.iter().any(|taken| taken.state == *stands)
    }

    /// Ends the wait of every order that stands so.
    pub fn settle(&mut self, awaited: &OrderState, outcome: Result<(), Error>) {
        let settled = outcome.map_or_else(OrderState::Failed, |()| OrderState::Done);
        for taken in self.orders.iter_mut().filter(|taken| taken.state == *awaited) {
            taken.state = settled.clone();
        }
    }

    /// Replies to the orders that wait for quiet, unless a leftover is left.
    pub fn settle_if_cleared(&mut self) {
        if self.leftovers.is_empty() {
            self.settle(&OrderState::AwaitsQuiet, Ok(()));
        }
    }

    pub fn fail_order(&mut self, order: &OperationId, error: Error) {
        if let Some(taken) = self.orders.iter_mut().find(|taken| taken.id == *order) {
            taken.state = OrderState::Failed(error);
        }
    }

    /// Adds an order's intent. An order does not wait out a back-off, so its lane is tried again now.
    pub fn intend(&mut self, id: &OperationId, action: Action) -> OrderState {
        self.clear_lane(action.lane());
        self.outbox.push(Intent { id: id.clone(), action });
        OrderState::AwaitsIntent(id.clone())
    }

    pub fn intent(&self, id: &OperationId) -> Option<&Action> {
        self.outbox.iter().find(|intent| intent.id == *id).map(|intent| &intent.action)
    }

    /// Takes an intent out of the outbox, and gives the orders that wait for it their reply.
    pub fn end_intent(&mut self, id: &OperationId, outcome: Result<(), Error>) -> Option<Action> {
        self.settle(&OrderState::AwaitsIntent(id.clone()), outcome);
        let action = self.outbox.extract_if(.., |intent| intent.id == *id).next()?.action;
        self.clear_lane(action.lane());
        Some(action)
    }

    /// The first intent of each lane that is not delayed.
    pub fn due_intents(&self) -> impl Iterator<Item = OperationId> {
        let open = [Lane::Tracker, Lane::Forge].into_iter().filter(|lane| !self.is_delayed(*lane));
        open.filter_map(|lane| Some(self.outbox.iter().find(|it| it.action.lane() == lane)?.id.clone()))
    }

    pub fn due_leftover(&self) -> Option<Leftover> {
        if self.is_delayed(Lane::Leftovers) { None } else { self.leftovers.front().cloned() }
    }

    pub fn drop_leftover(&mut self, cleared: &Leftover) {
        self.leftovers.retain(|leftover| leftover != cleared);
    }

    /// Takes note of how the clearing of a leftover went. It stays only if that has met an outage.
    pub fn on_cleared(&mut self, leftover: &Leftover, result: &Result<(), ProviderError>, now: Timestamp) {
        if self.wait_out(Lane::Leftovers, result, now).is_none() {
            self.drop_leftover(leftover);
        }
    }

    /// Takes note of how a lane's work went. After an outage that work stays due, and whoever ordered it is told so.
    pub fn wait_out<T>(
        &mut self,
        lane: Lane,
        result: &Result<T, ProviderError>,
        now: Timestamp,
    ) -> Option<Delayed> {
        let Err(ProviderError::Unavailable { message, retry_after, .. }) = result else {
            self.clear_lane(lane);
            return None;
        };
        let wait = |failures| OUTAGE_DELAY.after(failures).max(retry_after.unwrap_or_default());
        let delayed = self.delay(lane, message, wait, now);
        for taken in &mut self.orders {
            let is_held_up = match &taken.state {
                OrderState::AwaitsIntent(id) => {
                    self.outbox.iter().any(|intent| intent.id == *id && intent.action.lane() == lane)
                }
                OrderState::AwaitsQuiet => lane == Lane::Leftovers,
                OrderState::AwaitsRemoval => true,
                OrderState::Done | OrderState::Failed(_) | OrderState::AwaitsSession => false,
            };
            if is_held_up {
                taken.held_up_by = Some(delayed.as_error());
            }
        }
        Some(delayed)
    }

    /// Holds a lane back, and longer with each failure in a row.
    pub fn delay(
        &mut self,
        lane: Lane,
        reason: &str,
        wait: impl Fn(u32) -> Duration,
        now: Timestamp,
    ) -> Delayed {
        let setback = self.setbacks.entry(lane).or_default();
        setback.failures = setback.failures.saturating_add(1);
        let wait = wait(setback.failures);
        setback.delay = Some(Delay::new(clip(reason, MAX_REASON_CHARS), now + wait));
        Delayed { reason: reason.to_owned(), wait, is_first: setback.failures == 1 }
    }

    pub fn is_delayed(&self, lane: Lane) -> bool {
        self.setbacks.get(&lane).is_some_and(|setback| setback.delay.is_some())
    }

    /// Lets a lane go on at once, and forgets its failures.
    pub fn clear_lane(&mut self, lane: Lane) {
        self.setbacks.remove(&lane);
    }

    /// Lets every lane but these go on at once. The orders wait for what comes of that.
    pub fn clear_lanes_but(&mut self, kept: &[Lane]) {
        self.setbacks.retain(|lane, _| kept.contains(lane));
        self.orders.iter_mut().for_each(|taken| taken.held_up_by = None);
    }

    pub fn delays(&self) -> impl Iterator<Item = &Delay> {
        self.setbacks.values().filter_map(|setback| setback.delay.as_ref())
    }

    pub fn next_retry(&self) -> Option<Timestamp> {
        self.delays().map(|delay| delay.until).min()
    }

    pub fn on_alarm(&mut self, at: Timestamp) {
        for setback in self.setbacks.values_mut() {
            setback.delay.take_if(|delay| delay.until <= at);
        }
    }
}

impl OrderState {
    fn outcome(&self) -> Option<Result<(), Error>> {
        match self {
            Self::Done => Some(Ok(())),
            Self::Failed(error) => Some(Err(error.clone())),
            Self::AwaitsQuiet | Self::AwaitsIntent(_) | Self::AwaitsRemoval | Self::AwaitsSession => None,
        }
    }
}
