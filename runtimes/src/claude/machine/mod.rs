//! One session with the CLI, as a function from what happens to what is to be done.

mod on_frame;

use std::collections::HashMap;

use coli_protocol::{MessageId, SessionKind, Timestamp};
use serde_json::Value;
use uuid::Uuid;

use super::ledger::Ledger;
use super::meter::Meter;
use super::transcript::Transcript;
use super::{NAME, failure, outgoing, prompts};
use crate::cli::asking::Asking;
use crate::cli::tools::OpenCalls;
use crate::cli::{Effect, Exit, Lifecycle, Machine, Phase, Wait, mcp};
use crate::{Access, Brief, Ending, Input, Tool};

/// A message that the CLI has not finished with.
struct Sent {
    /// Absent for the prompt.
    id: Option<MessageId>,
    accepted: bool,
}

#[derive(smart_default::SmartDefault)]
pub struct Session {
    #[default(Access::NoTools)]
    access: Access,
    cwd: std::path::PathBuf,
    lifecycle: Lifecycle,
    is_interrupt_acknowledged: bool,
    /// The session is there to compact, and the CLI has yet to confirm that.
    is_compaction_due: bool,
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
    /// When the quota window that is spent resets.
    resets_at: Option<Timestamp>,
    prompts: Asking<prompts::ToolInput>,
    tools: Vec<Tool>,
    /// Each with the ids of its control request and of its MCP request.
    tool_calls: OpenCalls<(String, Value)>,
    ledger: Ledger,
    meter: Meter,
    transcript: Transcript,
}

impl Session {
    /// `seed` must be fresh for every session.
    pub fn start(brief: &Brief, seed: Uuid) -> (Self, Vec<Effect>) {
        let machine = Self {
            access: brief.access,
            cwd: brief.cwd.clone(),
            is_compaction_due: brief.kind == SessionKind::Compact,
            next_uuid: seed.as_u128(),
            unsent: vec![(None, brief.prompt.clone())],
            tools: brief.tools.clone(),
            transcript: Transcript::new(brief),
            ..Self::default()
        };
        (machine, vec![Effect::Write(outgoing::initialize(!brief.tools.is_empty()))])
    }

    /// Takes the steps that the new state allows, and hands over the effects.
    fn settle(&mut self) -> Vec<Effect> {
        if self.lifecycle.is_running() {
            for (id, text) in std::mem::take(&mut self.unsent) {
                self.send(id, &text);
            }
            let more_to_come = !self.sent.is_empty() || self.background_tasks > 0 || self.notification_due;
            if self.is_between_turns() && !more_to_come {
                self.lifecycle.close(self.finished());
            }
        } else if self.is_interrupt_acknowledged && !self.in_turn {
            self.lifecycle.turn_ended();
        }
        let awaits_background = self.background_tasks > 0 && !self.in_turn;
        self.lifecycle.set_command_running(self.transcript.has_command_running() || awaits_background);
        self.lifecycle.take_effects()
    }

    fn is_between_turns(&self) -> bool {
        self.has_result && !self.in_turn && self.prompts.is_empty()
    }

    fn send(&mut self, id: Option<MessageId>, text: &str) {
        let uuid = Uuid::from_u128(self.next_uuid).to_string();
        self.next_uuid = self.next_uuid.wrapping_add(1);
        self.lifecycle.write(if self.is_compaction_due {
            outgoing::compact(&uuid)
        } else {
            outgoing::message(&uuid, text)
        });
        self.sent.insert(uuid, Sent { id, accepted: false });
    }

    fn abort(&mut self, ending: Ending) {
        self.lifecycle.abort(ending, Some(outgoing::interrupt()));
    }

    fn finished(&self) -> Ending {
        match self.is_compaction_due {
            true => Ending::Failed { reason: format!("{NAME} did not confirm the compaction.") },
            false => self.transcript.finished(),
        }
    }
}

impl Machine for Session {
    fn line(&mut self, line: &str) -> Vec<Effect> {
        match serde_json::from_str(line) {
            Ok(frame) => self.on_frame(frame),
            Err(error) => self.on_unreadable(line, &error),
        }
        self.settle()
    }

    fn input(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Notice { .. } if self.is_between_turns() => {}
            // One that comes too late is never sent, gets no receipt, and so stays queued.
            Input::Message { id, text, .. } | Input::Notice { id, text } => {
                self.unsent.push((Some(id), text))
            }
            Input::Answer { id, answers } if self.lifecycle.is_running() => {
                if let Some((asked, events)) = self.prompts.answer(id) {
                    self.lifecycle.write(prompts::respond(asked, &answers));
                    self.lifecycle.emit(events);
                }
            }
            Input::ToolResult { id, text, is_error, .. } => {
                if let Some((request, id)) = self.tool_calls.close(id) {
                    self.lifecycle
                        .write(outgoing::mcp_response(&request, mcp::tool_result(&id, &text, is_error)));
                }
            }
            Input::Stop => self.abort(Ending::Stopped),
            Input::Answer { .. } | Input::Unknown => {}
        }
        self.settle()
    }

    fn wait(&self) -> Option<Wait> {
        match self.lifecycle.is_running() && self.is_between_turns() {
            true if self.background_tasks > 0 => Some(Wait::Background),
            true => Some(Wait::FollowUp),
            false => self.lifecycle.wait(),
        }
    }

    fn time_up(&mut self) -> Vec<Effect> {
        match self.lifecycle.phase {
            Phase::Running if self.background_tasks > 0 => {
                self.lifecycle.warn("The agent's background work did not end in time, and is being stopped.");
                self.lifecycle.terminate(self.finished());
            }
            Phase::Running => self.lifecycle.close(self.finished()),
            _ => self.lifecycle.time_up(NAME),
        }
        self.settle()
    }

    fn exited(&self, exit: &Exit) -> Ending {
        match self.lifecycle.ending() {
            Some(Ending::OutOfAllowance { reason, .. }) => {
                Ending::OutOfAllowance { reason, resets_at: self.resets_at }
            }
            Some(ending) => ending,
            None => failure::of_exit(exit, self.lifecycle.phase == Phase::Starting),
        }
    }
}
