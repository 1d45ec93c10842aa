//! The runner's rules: which inputs reach the job, and which events reach the spool.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use coli_protocol::{ActivityKind, MessageId, MessageState, QuestionId};
use tokio::time::Instant;

use super::Bounds;
use super::tally::Tally;
use super::watchdog::Watchdog;
use crate::link::FromAdapter;
use crate::{CallId, Ending, Event, Input, excerpt};

/// Activity is cut to this many characters, and marked. The agent's own transcript has the rest.
pub const MAX_ACTIVITY_CHARS: usize = 2000;

/// Past this, a spool takes no more activity.
const ACTIVITY_BYTES: u64 = 32 << 20;
/// Past this, its session is stopped and fails.
const SESSION_BYTES: u64 = 64 << 20;
/// No spool gets this large, whatever its last events are.
pub const MAX_SPOOL_BYTES: usize = 256 << 20;

/// How long a question waits with no daemon connected before its agent is stopped.
pub const UNATTENDED_QUESTION_LIMIT: Duration = Duration::from_secs(30 * 60);

/// How long a tool call waits with no daemon connected before its agent is told to do without.
const UNATTENDED_CALL_LIMIT: Duration = Duration::from_secs(120);
const NO_DAEMON: &str = "coli is not running, so this call has no result. If it named a resource, you do not hold that. Carry on without it.";

pub struct Relay {
    /// Messages in the prompt that are not yet known to have been read.
    carried: Vec<MessageId>,
    is_prompt_typed: bool,
    seen_messages: HashSet<MessageId>,
    seen_answers: HashSet<QuestionId>,
    stopping: bool,
    open_question: Option<(QuestionId, Instant)>,
    open_calls: BTreeMap<CallId, Instant>,
    abandoned_call: Option<CallId>,
    unattended_since: Option<Instant>,
    spool_bytes: u64,
    bounds: Bounds,
    tally: Tally,
    watchdog: Watchdog,
    context_percent: Option<u8>,
    /// Why the runner itself has stopped the job.
    verdict: Option<Ending>,
}

impl Relay {
    /// Also gives the events that open the spool.
    pub fn new(carries: &[MessageId], bounds: Bounds, now: Instant) -> (Self, Vec<Event>) {
        let relay = Self {
            carried: carries.to_vec(),
            is_prompt_typed: false,
            seen_messages: carries.iter().cloned().collect(),
            seen_answers: HashSet::new(),
            stopping: false,
            open_question: None,
            open_calls: BTreeMap::new(),
            abandoned_call: None,
            unattended_since: Some(now),
            spool_bytes: 0,
            bounds,
            tally: Tally::default(),
            watchdog: Watchdog::new(bounds.stall_ms.map(Duration::from_millis), now),
            context_percent: None,
            verdict: None,
        };
        (relay, receipts(carries.to_vec(), MessageState::Accepted))
    }

    /// Whether the job is to have this input: only the first time that it comes.
    pub fn admit(&mut self, input: &Input) -> bool {
        match input {
            Input::Message { id, .. } | Input::Notice { id, .. } => self.seen_messages.insert(id.clone()),
            Input::Answer { id, .. } => self.seen_answers.insert(id.clone()),
            Input::ToolResult { id, .. } => !self.stopping && self.open_calls.remove(id).is_some(),
            Input::Stop => !std::mem::replace(&mut self.stopping, true),
            Input::Unknown => false,
        }
    }

    /// The events that follow from an input that was admitted.
    pub fn acknowledge(&mut self, input: &Input, now: Instant) -> Vec<Event> {
        let Input::ToolResult { id, delivers, .. } = input else { return Vec::new() };
        let mut events = receipts(Vec::from_iter(delivers.clone()), MessageState::Delivered);
        let answered = Event::ToolAnswered { id: *id, is_abandoned: self.abandoned_call == Some(*id) };
        events.extend(self.report(FromAdapter::Event(answered), now));
        events
    }

    pub fn report(&mut self, report: FromAdapter, now: Instant) -> Vec<Event> {
        let event = match report {
            // An agent that calls a tool has read its prompt, whether or not its runtime says so.
            call @ FromAdapter::Event(Event::ToolCalled { .. }) if !self.carried.is_empty() => {
                return [self.deliver_carried(), self.report(call, now)].concat();
            }
            FromAdapter::Event(event) => event,
            FromAdapter::PromptTyped => {
                self.is_prompt_typed = true;
                return receipts(self.carried.clone(), MessageState::Unverified);
            }
            FromAdapter::Barrier(barrier) => {
                drop(barrier);
                return Vec::new();
            }
            FromAdapter::PromptRead => return self.deliver_carried(),
            FromAdapter::Sign(sign) => {
                self.watchdog.on_sign(sign, now);
                return Vec::new();
            }
        };
        self.watchdog.on_event(&event, now);
        self.tally.on_event(&event);
        match &event {
            _ if self.is_full() => return Vec::new(),
            Event::Activity { .. } | Event::Tokens { .. } | Event::Cost { .. }
                if self.spool_bytes >= ACTIVITY_BYTES =>
            {
                return Vec::new();
            }
            // Each costs the task a commit, and nobody reads finer than a percent.
            Event::Context { fill }
                if self.context_percent.replace(fill.percent()) == Some(fill.percent()) =>
            {
                return Vec::new();
            }
            Event::Activity { kind, text } => {
                return vec![Event::activity(*kind, excerpt::head(text, MAX_ACTIVITY_CHARS))];
            }
            Event::Ended { .. } => return Vec::new(),
            // A stopped agent gives up its question, but the task still wants the answer.
            Event::Withdrawn { .. } if self.stopping => return Vec::new(),
            Event::ToolCalled { id, .. } => _ = self.open_calls.insert(*id, now),
            Event::Asked { id, .. } => self.open_question = Some((id.clone(), now)),
            Event::Answered { id } | Event::Withdrawn { id } => {
                self.open_question.take_if(|(open, _)| open == id);
            }
            _ => {}
        }
        vec![event]
    }

    /// Notes the spool's size. Gives the line that marks where its activity is cut.
    pub fn measure(&mut self, bytes: u64) -> Option<Event> {
        let before = std::mem::replace(&mut self.spool_bytes, bytes);
        (before < ACTIVITY_BYTES && bytes >= ACTIVITY_BYTES).then(|| {
            let limit = ACTIVITY_BYTES >> 20;
            let text = format!("[This session's log has passed {limit} MiB, and the rest is left out.]");
            Event::activity(ActivityKind::Warning, text)
        })
    }

    /// The events that close the spool.
    pub fn end(&mut self, mut ending: Ending) -> Vec<Event> {
        if self.is_full() {
            let reason = format!("Its session reported more than the limit of {} MiB.", SESSION_BYTES >> 20);
            ending = Ending::Failed { reason };
        }
        if let Some(verdict) = self.verdict.take()
            && ending == Ending::Stopped
        {
            ending = verdict;
        }
        let proves_prompt = matches!(ending, Ending::Finished { .. }) && !self.is_prompt_typed;
        let mut events = if proves_prompt { self.deliver_carried() } else { Vec::new() };
        events.extend(self.tally.unreported());
        events.push(Event::Ended { ending });
        events
    }

    /// Notes whether any daemon is connected.
    pub fn set_attended(&mut self, attended: bool, now: Instant) {
        self.unattended_since = (!attended).then_some(now);
    }

    /// When to stop an agent that has filled its spool, spent its budget or stalled, or whose question
    /// nobody can see. Or when to fail a tool call that nobody can answer.
    pub fn gives_up_at(&self, now: Instant) -> Option<Instant> {
        match &self.open_question {
            _ if self.stopping => None,
            _ if self.is_full() || self.tally.is_over(&self.bounds) => Some(now),
            Some((_, asked_at)) => Some(self.unattended_since?.max(*asked_at) + UNATTENDED_QUESTION_LIMIT),
            None if let Some((_, called_at)) = self.open_calls.first_key_value() => {
                Some(self.unattended_since?.max(*called_at) + UNATTENDED_CALL_LIMIT)
            }
            None => self.watchdog.deadline(),
        }
    }

    /// That time has come.
    pub fn give_up(&mut self) -> Input {
        self.verdict = match self.open_question {
            _ if self.tally.is_over(&self.bounds) => Some(Ending::OverBudget),
            Some(_) => None,
            None if !self.is_full()
                && let Some((&id, _)) = self.open_calls.first_key_value() =>
            {
                self.abandoned_call = Some(id);
                return Input::ToolResult { id, text: NO_DAEMON.to_owned(), is_error: true, delivers: None };
            }
            None => Some(Ending::Stalled { reason: self.watchdog.reason() }),
        };
        Input::Stop
    }

    fn is_full(&self) -> bool {
        self.spool_bytes >= SESSION_BYTES
    }

    fn deliver_carried(&mut self) -> Vec<Event> {
        receipts(std::mem::take(&mut self.carried), MessageState::Delivered)
    }
}

fn receipts(messages: Vec<MessageId>, state: MessageState) -> Vec<Event> {
    messages.into_iter().map(|message| Event::Receipt { message, state }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_open_question_with_no_daemon_has_a_deadline() {
        let start = Instant::now();
        let minute = |count: u64| start + Duration::from_secs(60 * count);
        let id = QuestionId::new("q");
        let asked =
            || FromAdapter::Event(Event::Asked { id: id.clone(), permission: false, questions: vec![] });
        let (mut relay, _) = Relay::new(&[], Bounds::default(), start);
        assert_eq!(relay.gives_up_at(start), None);

        relay.report(asked(), minute(5));
        assert_eq!(relay.gives_up_at(start), Some(minute(35)));
        relay.set_attended(true, minute(10));
        assert_eq!(relay.gives_up_at(start), None);
        relay.set_attended(false, minute(20));
        assert_eq!(relay.gives_up_at(start), Some(minute(50)));
        relay.report(FromAdapter::Event(Event::Answered { id: id.clone() }), minute(21));
        assert_eq!(relay.gives_up_at(start), None);

        relay.report(asked(), minute(22));
        assert!(relay.admit(&Input::Stop));
        assert_eq!(relay.gives_up_at(start), None);
        assert_eq!(relay.report(FromAdapter::Event(Event::Withdrawn { id }), minute(23)), []);
    }

    #[test]
    fn waiting_for_an_answer_is_no_stall() {
        let start = Instant::now();
        let minute = |count: u64| start + Duration::from_mins(count);
        let id = QuestionId::new("q");
        let (mut relay, _) = Relay::new(&[], Bounds { stall_ms: Some(60_000), ..Bounds::default() }, start);
        relay.set_attended(true, start);

        let asked = Event::Asked { id: id.clone(), permission: false, questions: vec![] };
        relay.report(FromAdapter::Event(asked), start);
        assert_eq!(relay.gives_up_at(start), None);
        relay.report(FromAdapter::Event(Event::Answered { id }), minute(100));
        assert_eq!(relay.gives_up_at(start), Some(minute(101)));
    }

    #[test]
    fn a_tool_call_has_one_result_and_outlasts_no_absent_daemon() {
        let start = Instant::now();
        let bounds = Bounds { stall_ms: Some(1000), ..Bounds::default() };
        let (mut relay, _) = Relay::new(&[], bounds, start);
        let (id, message) = (CallId(1), MessageId::new("read"));
        let called = |id| FromAdapter::Event(Event::ToolCalled { id, tool: "t".into(), input: ().into() });
        let result =
            Input::ToolResult { id, text: String::new(), is_error: false, delivers: Some(message.clone()) };

        relay.set_attended(true, start);
        relay.report(called(id), start);
        assert_eq!(relay.gives_up_at(start), None, "waiting is no stall");
        assert_eq!([relay.admit(&result), relay.admit(&result)], [true, false]);
        let receipt = Event::Receipt { message, state: MessageState::Delivered };
        assert_eq!(
            relay.acknowledge(&result, start),
            [receipt, Event::ToolAnswered { id, is_abandoned: false }]
        );

        relay.report(called(CallId(2)), start);
        relay.set_attended(false, start);
        assert_eq!(relay.gives_up_at(start), Some(start + UNATTENDED_CALL_LIMIT));
        let failure = relay.give_up();
        assert!(matches!(failure, Input::ToolResult { id: CallId(2), is_error: true, .. }));
        assert_eq!(
            relay.acknowledge(&failure, start),
            [Event::ToolAnswered { id: CallId(2), is_abandoned: true }]
        );
    }

    #[test]
    fn a_spool_that_fills_loses_its_activity_and_then_its_session() {
        let now = Instant::now();
        let (mut relay, _) = Relay::new(&[], Bounds::default(), now);
        let passed = |relay: &mut Relay| {
            let events = [Event::activity(ActivityKind::Said, "Hello"), Event::TurnStarted];
            events.map(|event| relay.report(FromAdapter::Event(event), now).len())
        };
        assert_eq!((relay.measure(ACTIVITY_BYTES - 1), passed(&mut relay)), (None, [1, 1]));

        let mark = relay.measure(ACTIVITY_BYTES);
        assert!(matches!(mark, Some(Event::Activity { text, .. }) if text.contains("32 MiB")));
        assert_eq!((passed(&mut relay), relay.gives_up_at(now)), ([0, 1], None));

        assert_eq!(relay.measure(SESSION_BYTES), None);
        assert_eq!((passed(&mut relay), relay.gives_up_at(now)), ([0, 0], Some(now)));
        let end = relay.end(Ending::Stopped);
        assert!(
            matches!(&end[..], [Event::Ended { ending: Ending::Failed { reason } }] if reason.contains("64 MiB"))
        );
    }
}
