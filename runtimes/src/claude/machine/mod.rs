//! One session with the CLI, as a function from what happens to what is to be done.

mod on_frame;

use std::collections::HashMap;
use std::time::Duration;

use coli_protocol::{ActivityKind, MessageId};
use serde_json::Value;
use uuid::Uuid;

use super::failure::{self, Exit};
use super::ledger::Ledger;
use super::outgoing;
use super::prompts::Prompts;
use super::transcript::Transcript;
use crate::{Access, Brief, Ending, Event, Input};

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Emit(Event),
    PromptRead,
    /// A line for the CLI's stdin.
    Write(Value),
    CloseStdin,
    Terminate,
    Kill,
}

/// What the session waits for, where that wait has a limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Handshake,
    /// For the turn that a queued message, or the end of a background task, should start.
    FollowUp,
    /// The agent's turn is over, but a command or a subagent of its own runs on.
    Background,
    /// For the interrupted turn's result, which reports its spend.
    Interrupt,
    Exit,
    Termination,
}

impl Wait {
    /// A stop takes at most two of the last three, which is within the runner's grace.
    pub fn limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::Handshake => 120,
            Self::FollowUp => 10,
            Self::Background => 10 * 60,
            Self::Interrupt => 8,
            Self::Exit | Self::Termination => 5,
        })
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Phase {
    /// No message is sent until the guard is in place and the permission mode is known to hold.
    Starting,
    Running,
    Interrupting {
        ending: Ending,
        acknowledged: bool,
    },
    Closing(Ending),
    Terminating(Ending),
}

/// A message that the CLI has not finished with.
struct Sent {
    /// Absent for the prompt.
    id: Option<MessageId>,
    accepted: bool,
}

pub struct Machine {
    access: Access,
    phase: Phase,
    /// Message uuids count up from here. The CLI drops one that it has seen, even before a resume.
    next_uuid: u128,
    unsent: Vec<(Option<MessageId>, String)>,
    sent: HashMap<String, Sent>,
    conversation: Option<String>,
    prompt_read: bool,
    in_turn: bool,
    has_result: bool,
    background_tasks: usize,
    /// A background task has ended, and no turn has started since to tell the agent.
    notification_due: bool,
    /// The kind of API failure that this turn met.
    api_error: Option<String>,
    /// The model that this turn has fallen back to.
    fallen_back_to: Option<String>,
    prompts: Prompts,
    ledger: Ledger,
    transcript: Transcript,
    effects: Vec<Effect>,
}

impl Machine {
    /// `seed` must be fresh for every session.
    pub fn start(brief: &Brief, seed: Uuid) -> (Self, Vec<Effect>) {
        let machine = Self {
            access: brief.access,
            phase: Phase::Starting,
            next_uuid: seed.as_u128(),
            unsent: vec![(None, brief.prompt.clone())],
            sent: HashMap::new(),
            conversation: None,
            prompt_read: false,
            in_turn: false,
            has_result: false,
            background_tasks: 0,
            notification_due: false,
            api_error: None,
            fallen_back_to: None,
            prompts: Prompts::default(),
            ledger: Ledger::default(),
            transcript: Transcript::new(brief),
            effects: Vec::new(),
        };
        (machine, vec![Effect::Write(outgoing::initialize())])
    }

    /// Takes a line of the CLI's stdout.
    pub fn line(&mut self, line: &str) -> Vec<Effect> {
        match serde_json::from_str(line) {
            Ok(frame) => self.on_frame(frame),
            Err(error) => self.on_unreadable(line, &error),
        }
        self.settle()
    }

    pub fn input(&mut self, input: Input) -> Vec<Effect> {
        match input {
            // One that comes too late is never sent, gets no receipt, and so stays queued.
            Input::Message { id, text } => self.unsent.push((Some(id), text)),
            Input::Answer { id, answers } if self.phase == Phase::Running => {
                self.effects.extend(self.prompts.answer(id, &answers));
            }
            Input::Stop => self.abort(Ending::Stopped),
            Input::Answer { .. } | Input::Unknown => {}
        }
        self.settle()
    }

    /// The time runs from when this last changed.
    pub fn wait(&self) -> Option<Wait> {
        match self.phase {
            Phase::Starting => Some(Wait::Handshake),
            Phase::Running if !self.is_between_turns() => None,
            Phase::Running if self.background_tasks > 0 => Some(Wait::Background),
            Phase::Running => Some(Wait::FollowUp),
            Phase::Interrupting { .. } => Some(Wait::Interrupt),
            Phase::Closing(_) => Some(Wait::Exit),
            Phase::Terminating(_) => Some(Wait::Termination),
        }
    }

    /// The limit of [`Machine::wait`] has passed.
    pub fn time_up(&mut self) -> Vec<Effect> {
        match self.phase.clone() {
            Phase::Starting => {
                let limit = Wait::Handshake.limit().as_secs();
                self.terminate(Ending::Died {
                    reason: format!("Claude Code did not respond within {limit} s."),
                });
            }
            Phase::Running if self.background_tasks > 0 => {
                self.warn("The agent's background work did not end in time, and is being stopped.");
                self.terminate(self.transcript.finished());
            }
            Phase::Running => self.close(),
            Phase::Interrupting { ending, .. } | Phase::Closing(ending) => self.terminate(ending),
            Phase::Terminating(_) => self.effects.push(Effect::Kill),
        }
        self.settle()
    }

    pub fn exited(self, exit: &Exit) -> Ending {
        match self.phase {
            Phase::Interrupting { ending, .. } | Phase::Closing(ending) | Phase::Terminating(ending) => {
                ending
            }
            Phase::Starting | Phase::Running => failure::of_exit(exit, self.phase == Phase::Starting),
        }
    }

    /// Takes the steps that the new state allows, and hands over the effects.
    fn settle(&mut self) -> Vec<Effect> {
        match &self.phase {
            Phase::Running => {
                for (id, text) in std::mem::take(&mut self.unsent) {
                    self.send(id, &text);
                }
                let more_to_come =
                    !self.sent.is_empty() || self.background_tasks > 0 || self.notification_due;
                if self.is_between_turns() && !more_to_come {
                    self.close();
                }
            }
            Phase::Interrupting { ending, acknowledged: true } if !self.in_turn => {
                self.terminate(ending.clone())
            }
            _ => {}
        }
        std::mem::take(&mut self.effects)
    }

    fn is_between_turns(&self) -> bool {
        self.has_result && !self.in_turn && self.prompts.is_empty()
    }

    fn send(&mut self, id: Option<MessageId>, text: &str) {
        let uuid = Uuid::from_u128(self.next_uuid).to_string();
        self.next_uuid = self.next_uuid.wrapping_add(1);
        self.effects.push(Effect::Write(outgoing::message(&uuid, text)));
        self.sent.insert(uuid, Sent { id, accepted: false });
    }

    /// Ends the session early. The first reason to do so is the one that counts.
    fn abort(&mut self, ending: Ending) {
        match self.phase {
            Phase::Starting => self.terminate(ending),
            Phase::Running => {
                self.effects.push(Effect::Write(outgoing::interrupt()));
                self.phase = Phase::Interrupting { ending, acknowledged: false };
            }
            Phase::Interrupting { .. } | Phase::Closing(_) | Phase::Terminating(_) => {}
        }
    }

    fn close(&mut self) {
        self.effects.push(Effect::CloseStdin);
        self.phase = Phase::Closing(self.transcript.finished());
    }

    fn terminate(&mut self, ending: Ending) {
        self.effects.push(Effect::Terminate);
        self.phase = Phase::Terminating(ending);
    }

    fn emit(&mut self, events: impl IntoIterator<Item = Event>) {
        self.effects.extend(events.into_iter().map(Effect::Emit));
    }

    fn warn(&mut self, text: impl Into<String>) {
        self.emit([Event::activity(ActivityKind::Warning, text)]);
    }
}
