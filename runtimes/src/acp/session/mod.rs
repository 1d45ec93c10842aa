//! One session with an ACP agent: its prompts, one at a time.

mod opening;
mod requests;

use coli_protocol::{MessageId, MessageState};
use serde_json::{Value, json};
use uuid::Uuid;

use self::opening::Opening;
use self::requests::Pending;
use super::frames::{Spent, Stopped, ToolCall, Update, Updated};
use super::transcript::Transcript;
use super::{failure, initialize};
use crate::cli::asking::Asking;
use crate::cli::failure::of_frame;
use crate::cli::rpc::{self, Calls, Frame, Refusal, Unreadable};
use crate::cli::tools::{OpenCalls, SUBMIT_RESULT};
use crate::cli::{Effect, Exit, Lifecycle, Machine, Phase, Wait, mcp, wording};
use crate::{Brief, Ending, Event, Input};

enum Purpose {
    Opening(Opening),
    Prompt,
}

#[derive(PartialEq, Eq)]
enum Turn {
    None,
    Running,
    /// It is being cancelled, so that the agent can be told something.
    Pausing,
}

/// Something for the next prompt. A second prompt would cancel the one that runs.
struct Letter {
    id: Option<MessageId>,
    text: String,
    /// It cannot wait for the turn's end, and is of no use after it.
    is_urgent: bool,
}

pub struct Session {
    name: String,
    brief: Brief,
    mcp_servers: Value,
    /// Makes the ids of its questions differ from those of the task's other sessions.
    seed: Uuid,
    lifecycle: Lifecycle,
    calls: Calls<Purpose>,
    id: String,
    turn: Turn,
    letters: Vec<Letter>,
    /// The messages in the prompt that runs, until the model has replied.
    carried: Option<Vec<MessageId>>,
    asking: Asking<Pending>,
    tool_calls: OpenCalls<Value>,
    output: Option<Value>,
    /// What it had said when it was reminded of its result.
    words_before_reminder: Option<String>,
    transcript: Transcript,
}

impl Session {
    pub fn start(name: &str, brief: &Brief, mcp_servers: Value, seed: Uuid) -> (Self, Vec<Effect>) {
        let mut session = Self {
            name: name.to_owned(),
            brief: brief.clone(),
            mcp_servers,
            seed,
            lifecycle: Lifecycle::default(),
            calls: Calls::default(),
            id: String::new(),
            turn: Turn::None,
            letters: Vec::new(),
            carried: None,
            asking: Asking::default(),
            tool_calls: OpenCalls::default(),
            output: None,
            words_before_reminder: None,
            transcript: Transcript::new(brief),
        };
        let how_to_end = format!("\nGive the structured result with coli's tool `{SUBMIT_RESULT}`.\n");
        let text =
            [brief.prompt.as_str(), if brief.output_schema.is_some() { how_to_end.as_str() } else { "" }]
                .concat();
        session.letters.push(Letter { id: None, text, is_urgent: false });
        session.call(Purpose::Opening(Opening::Initialize), "initialize", initialize());
        let opening = session.lifecycle.take_effects();
        (session, opening)
    }

    fn call(&mut self, purpose: Purpose, method: &'static str, params: Value) {
        self.lifecycle.write(self.calls.request(purpose, method, params));
    }

    fn cancellation(&self) -> Value {
        rpc::notification("session/cancel", json!({"sessionId": self.id}))
    }

    /// Takes the steps that the new state allows, and hands over the effects.
    fn settle(&mut self) -> Vec<Effect> {
        match self.turn {
            _ if !self.lifecycle.is_running() => {}
            Turn::None if !self.letters.is_empty() => self.prompt(),
            // The end of its input does not make every agent leave.
            Turn::None => {
                let last_words =
                    self.words_before_reminder.take().unwrap_or_else(|| self.transcript.last_words.clone());
                self.lifecycle.terminate(Ending::Finished { last_words, output: self.output.take() });
            }
            Turn::Running | Turn::Pausing => {}
        }
        self.lifecycle.take_effects()
    }

    fn prompt(&mut self) {
        let (ids, texts): (Vec<_>, Vec<_>) =
            self.letters.drain(..).map(|letter| (letter.id, letter.text)).unzip();
        self.turn = Turn::Running;
        self.carried = Some(ids.into_iter().flatten().collect());
        self.lifecycle.emit([Event::TurnStarted]);
        let prompt = json!([{"type": "text", "text": texts.join("\n\n")}]);
        self.call(Purpose::Prompt, "session/prompt", json!({"sessionId": self.id, "prompt": prompt}));
    }

    fn on_update(&mut self, method: &str, params: &Value) -> Result<(), Unreadable> {
        let Updated { update } = rpc::read(method, params)?;
        if let Update::ToolCall(ToolCall { title: None, .. }) = update {
            return Err(Unreadable::missing(method, "title"));
        }
        if self.transcript.take(update, &mut self.lifecycle) {
            self.on_reply();
        }
        Ok(())
    }

    fn on_reply(&mut self) {
        if let Some(carried) = self.carried.take() {
            self.lifecycle.add([Effect::PromptRead]);
            self.lifecycle.emit(
                carried.into_iter().map(|message| Event::Receipt { message, state: MessageState::Delivered }),
            );
        }
    }

    fn on_prompt_result(&mut self, method: &str, result: Result<Value, Refusal>) -> Result<(), Unreadable> {
        // Agents differ in how they report usage, and the turn's work stands without it.
        let spent = result.as_ref().map_or(Ok(Spent::default()), |reply| rpc::read(method, reply));
        if let Err(unreadable) = &spent {
            self.lifecycle.warn(format!("{} {unreadable}. The turn's tokens are not counted.", self.name));
        }
        self.transcript.end_turn(spent.unwrap_or_default(), &mut self.lifecycle);
        match result {
            Ok(reply) => self.on_turn_ended(Ok(rpc::read(method, &reply)?)),
            Err(refusal) => self.on_turn_ended(Err(refusal)),
        }
        Ok(())
    }

    fn on_turn_ended(&mut self, result: Result<Stopped, Refusal>) {
        let was_pausing = std::mem::replace(&mut self.turn, Turn::None) == Turn::Pausing;
        let name = &self.name;
        let ending = match result.as_ref().map(|stopped| stopped.stop_reason.as_str()) {
            _ if !self.lifecycle.is_running() => return self.lifecycle.turn_ended(),
            Ok("end_turn") => return self.on_finished(),
            Ok("cancelled") if was_pausing => {
                let text =
                    "You were paused only to be told that, and your last tool call did not run. Carry on."
                        .to_owned();
                self.lifecycle.emit([Event::Unreported { tokens: 0, micro_usd: 0 }]);
                return self.letters.push(Letter { id: None, text, is_urgent: false });
            }
            Ok("refusal") => Ending::Failed { reason: format!("{name} refused to go on.") },
            Ok(cause) => Ending::Died { reason: format!("{name} ended its turn early ({cause}).") },
            Err(refusal) => failure::of_refusal(name, refusal),
        };
        self.lifecycle.terminate(ending);
    }

    fn on_finished(&mut self) {
        self.on_reply();
        self.lifecycle.emit(self.asking.withdraw(|_| true));
        // The operator's reason for a denial has no id, and is worth a turn.
        self.letters.retain(|letter| !letter.is_urgent || letter.id.is_none());
        let lacks_result = self.brief.output_schema.is_some() && self.output.is_none();
        if lacks_result && self.letters.is_empty() && self.words_before_reminder.is_none() {
            self.words_before_reminder = Some(self.transcript.last_words.clone());
            let text = format!("Now give the structured result, with coli's tool `{SUBMIT_RESULT}`.");
            self.letters.push(Letter { id: None, text, is_urgent: false });
        }
    }

    fn abort(&mut self, ending: Ending) {
        let was_running = self.lifecycle.is_running();
        // Cancelled while it waits for its model, Gemini forgets the whole turn. Killed, it forgets nothing.
        let is_in_a_call = self.transcript.open_calls() > 0 || !self.asking.is_empty();
        self.lifecycle.abort(ending, (self.turn != Turn::None && is_in_a_call).then(|| self.cancellation()));
        if was_running {
            self.cancel_permission_requests();
        }
    }
}

impl Machine for Session {
    fn line(&mut self, line: &str) -> Vec<Effect> {
        let read = match Frame::read(line) {
            Some(Frame::Response { id, result }) => match self.calls.settle(&id) {
                Some((Purpose::Opening(step), method)) if self.lifecycle.phase == Phase::Starting => {
                    self.on_opening(step, method, result)
                }
                Some((Purpose::Prompt, method)) => self.on_prompt_result(method, result),
                Some((Purpose::Opening(_), _)) | None => Ok(()),
            },
            // Outside a turn, updates are the history of a conversation that is being loaded.
            Some(Frame::Notification { method, params })
                if method == "session/update" && self.turn != Turn::None =>
            {
                self.on_update(&method, &params)
            }
            Some(Frame::Request { id, method, params }) => self.on_request(id, &method, &params),
            Some(Frame::Notification { .. }) | None => Ok(()),
        };
        if let Err(unreadable) = read {
            self.lifecycle.abort(of_frame(&self.name, &unreadable), None);
        }
        self.settle()
    }

    fn tool_line(&mut self, line: &str) -> Vec<Effect> {
        self.on_tool_line(line);
        self.settle()
    }

    fn input(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Message { id, from, text } if self.lifecycle.ending().is_none() => {
                self.lifecycle.emit([Event::Receipt { message: id.clone(), state: MessageState::Accepted }]);
                let text = wording::message(&from, text);
                self.letters.push(Letter { id: Some(id), text, is_urgent: false });
            }
            Input::Notice { id, text } => self.letters.push(Letter { id: Some(id), text, is_urgent: true }),
            Input::Answer { id, answers } if self.lifecycle.is_running() => self.on_answer(id, &answers),
            Input::ToolResult { id, text, is_error, .. } => {
                self.lifecycle.add(
                    self.tool_calls
                        .close(id)
                        .map(|id| Effect::WriteToTools(mcp::tool_result(&id, &text, is_error))),
                );
            }
            Input::Stop => self.abort(Ending::Stopped),
            Input::Message { .. } | Input::Answer { .. } | Input::Unknown => {}
        }
        self.settle()
    }

    fn wait(&self) -> Option<Wait> {
        self.lifecycle.wait()
    }

    fn time_up(&mut self) -> Vec<Effect> {
        self.lifecycle.time_up(&self.name);
        self.settle()
    }

    fn exited(&self, exit: &Exit) -> Ending {
        self.lifecycle
            .ending()
            .unwrap_or_else(|| exit.ending(&self.name, self.lifecycle.phase == Phase::Starting))
    }
}
