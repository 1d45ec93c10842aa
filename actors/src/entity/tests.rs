//! Drives the rules of any kind as its actor would, with no I/O, and holds them to what is true of every kind.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{ConversationId, Error, OperationId, Schedule, SessionId, Spend, State, Timestamp};
use coli_providers::ProviderError;
use coli_providers::tracker::TrackerCapabilities;
use coli_runtimes::runner::Numbered;
use coli_runtimes::{Claude, Codex, Ending, Event, Setup};
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::{Context, Input, Kind};
use crate::records::Revision;
use crate::registry::Loaded;
use crate::settings::{Agents, Settings};

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

pub fn pick<T>(choices: impl IntoIterator<Item = T>, number: usize) -> Option<T> {
    let mut choices: Vec<T> = choices.into_iter().collect();
    Some(choices.swap_remove(number.checked_rem(choices.len())?))
}

/// What a history has to know of a kind.
pub trait Simulated: Kind<Duty: Debug> + Debug {
    fn ledger(&self) -> &[Spend];

    /// The session that this duty clears away, if it is such a duty.
    fn cleared_by(duty: &Self::Duty) -> Option<&SessionId>;

    /// What the duty gives when all goes well. `None` for one that only watches.
    fn success(&self, duty: &Self::Duty) -> Option<Self::Progress>;
}

pub struct History<K: Kind> {
    key: K::Key,
    pub record: Option<K>,
    mirror: State,
    pub settings: Settings,
    pub schedule: Schedule,
    pub now: Timestamp,
    orders: Vec<OperationId>,
    events: u64,
    /// Sessions that have begun, and whose processes are not known to be gone.
    pub uncleared: BTreeSet<SessionId>,
}

impl<K: Simulated> History<K> {
    pub fn of(key: K::Key) -> Self {
        Self {
            key,
            record: None,
            mirror: State::default(),
            settings: Settings { agent: "claude".into(), ..Settings::default() },
            schedule: Schedule::default(),
            now: Timestamp::default(),
            orders: Vec::new(),
            events: 0,
            uncleared: BTreeSet::new(),
        }
    }

    pub fn take(&mut self, input: Input<K>) -> Result<(), Error> {
        self.now = self.now + Duration::from_millis(1);
        let cx = Context {
            settings: &self.settings,
            agents: &Agents::new(Vec::new(), vec![Arc::new(Claude), Arc::new(Codex)]),
            tracker: TrackerCapabilities::builder().projects(true).build(),
            schedule: &self.schedule,
            now: self.now,
        };
        let decision = K::RULES(&self.key, self.record.as_ref(), input, &cx)?;
        decision.changes.iter().for_each(|change| self.mirror.apply(change).unwrap());
        let known = self.record.as_ref().map_or(0, |record| record.ledger().len());
        self.record = decision.record;

        let notes = self.record.as_ref().map(|record| serde_json::to_string(record.notes()).unwrap());
        let stored = Loaded { revision: Revision::default(), state: self.mirror.clone(), notes };
        assert_eq!(super::restore(&stored).unwrap(), self.record, "a restart would find another entity");
        let Some(record) = &self.record else {
            assert!(self.uncleared.is_empty(), "it went and left {:?}", self.uncleared);
            return Ok(());
        };
        self.uncleared.extend(record.ledger()[known..].iter().map(|entry| entry.session.clone()));
        Ok(())
    }

    /// Gives the order twice, as a restart would.
    pub fn order(
        &mut self,
        order: impl Fn() -> <K::Key as crate::world::mail::Addressee>::Order,
    ) -> Result<OperationId, Error> {
        let id = OperationId::new(format!("{:08}", self.events + self.now.0));
        self.take(Input::Order { id: id.clone(), order: order() })?;
        self.orders.push(id.clone());
        if let Some(once) = self.record.clone() {
            self.take(Input::Order { id: id.clone(), order: order() }).unwrap();
            assert_eq!(self.record, Some(once), "a repeat changed something");
        }
        Ok(id)
    }

    pub fn outcome_of(&self, order: &OperationId) -> Option<Result<(), Error>> {
        self.record.as_ref().map_or(Some(Ok(())), |record| record.outcome_of(order))
    }

    pub fn duties(&self) -> Vec<K::Duty> {
        self.record.iter().flat_map(K::duties).collect()
    }

    pub fn report(&mut self, duty: K::Duty, result: Result<K::Progress, ProviderError>) {
        assert!(self.duties().contains(&duty), "{duty:?} is not due");
        if let Some(session) = K::cleared_by(&duty)
            && !matches!(result, Err(ProviderError::Unavailable { .. }))
        {
            self.uncleared.remove(session);
        }
        self.take(Input::Progress { duty, result }).unwrap();
    }

    /// Has one of its duties meet an outage or a refusal.
    pub fn fail_a_duty(&mut self, number: usize) {
        let fallible = self.duties().into_iter().filter(|duty| self.success(duty).is_some());
        let Some(duty) = pick(fallible, number) else { return };
        let errors = [ProviderError::unavailable("Down."), ProviderError::Refused("No.".into())];
        self.report(duty, Err(pick(errors, number / 7).unwrap()));
    }

    fn success(&self, duty: &K::Duty) -> Option<K::Progress> {
        self.record.as_ref()?.success(duty)
    }

    /// Has one duty succeed, and gives whether there was one.
    pub fn do_a_duty(&mut self, number: usize) -> bool {
        let done = self.duties().into_iter().filter_map(|duty| Some((self.success(&duty)?, duty)));
        pick(done, number).map(|(progress, duty)| self.report(duty, Ok(progress))).is_some()
    }

    pub fn proceed(&mut self) {
        assert!((0..100).any(|_| !self.do_a_duty(0)), "it goes round in circles: {:#?}", self.record);
    }

    pub fn alarm(&self) -> Option<Timestamp> {
        self.record.as_ref()?.alarm(&self.settings)
    }

    pub fn ring(&mut self) {
        if let Some(at) = self.alarm() {
            self.now = self.now.max(at);
            self.take(Input::Alarm(at)).unwrap();
        }
    }

    pub fn end_session(&mut self, ending: Ending) {
        for event in [Event::Conversation { id: ConversationId::new("talk") }, Event::Ended { ending }] {
            let Some(session) = self.record.as_ref().and_then(K::session).cloned() else { return };
            self.events += 1;
            let events = vec![Numbered { number: self.events, at: self.now, event }];
            self.take(Input::Events { session, events }).unwrap();
        }
    }

    pub fn finish_session(&mut self, output: Value) {
        self.end_session(Ending::Finished { last_words: "Done.".into(), output: Some(output) });
    }

    pub fn break_session(&mut self, number: usize) {
        let reason = String::new;
        let endings = [
            Ending::Stopped,
            Ending::Died { reason: reason() },
            Ending::Overloaded { reason: reason() },
            Ending::OverBudget,
            Ending::ConversationLost,
            Ending::NeedsSetup { setup: Setup::Login, reason: reason() },
            Ending::Failed { reason: reason() },
        ];
        match pick(endings, number).unwrap() {
            Ending::Stopped if self.record.is_some() => {
                self.take(Input::Abandoned { cause: reason() }).unwrap()
            }
            ending => self.end_session(ending),
        }
    }

    /// Lets everything succeed, after which nothing may be left to do, to clear away or to reply to.
    pub fn assert_comes_to_rest(&mut self, output: &Value) {
        self.schedule = Schedule::default();
        for _ in 0..10 {
            self.ring();
            self.proceed();
            self.finish_session(output.clone());
        }
        let record = &self.record;
        assert!(self.uncleared.is_empty() && self.alarm().is_none(), "{:?} of {record:#?}", self.uncleared);
        assert!(record.iter().flat_map(K::ledger).all(|entry| entry.ended_at.is_some()), "{record:#?}");
        for order in &self.orders {
            let is_final = |outcome: Result<(), Error>| {
                outcome.err().is_none_or(|it| !it.message.contains("keeps trying"))
            };
            assert!(self.outcome_of(order).is_some_and(is_final), "{order} waits: {record:#?}");
        }
    }

    /// The entity has just ended a session. Ending its processes fails twice, and is tried until it works.
    pub fn assert_retries_a_failed_ending(&mut self) {
        for seconds in [2, 4] {
            let duty = self.duties().into_iter().find(|duty| K::cleared_by(duty).is_some()).unwrap();
            self.report(duty, Err(ProviderError::unavailable("Cannot end the session.")));
            assert!(self.duties().iter().all(|duty| K::cleared_by(duty).is_none()));
            assert_eq!(self.alarm(), Some(self.now + Duration::from_secs(seconds)));
            self.ring();
        }
        assert_eq!(self.uncleared.len(), 1);
        self.proceed();
        assert!(self.uncleared.is_empty() && self.alarm().is_none());
    }
}
