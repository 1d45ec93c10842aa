//! One session with `codex app-server`: setting up its thread, and starting and steering its turns.

mod notifications;
mod requests;

use std::path::PathBuf;

use coli_protocol::{ConversationId, MessageId, MessageState, SessionKind, Timestamp};
use serde_json::{Value, json};
use uuid::Uuid;

use self::requests::Pending;
use super::frames::{Configured, Initialized, Opened, TurnError, TurnRecord};
use super::ledger::Ledger;
use super::transcript::Transcript;
use super::{NAME, VERSIONS, failure, sandbox, schema};
use crate::cli::asking::Asking;
use crate::cli::failure::of_frame;
use crate::cli::rpc::{self, Calls, Frame, Refusal, Unreadable};
use crate::cli::{Effect, Exit, Lifecycle, Machine, Phase, Wait, tools, wording};
use crate::{Brief, Ending, Event, Input};

/// What a request of ours is for.
enum Purpose {
    Initialize,
    ReadConfig,
    OpenThread,
    StartTurn,
    Steer(Option<MessageId>),
    Interrupt,
}

enum Turn {
    None,
    Requested,
    Running(String),
}

/// Something for the model, until Codex echoes it. One that a turn ends without is sent again.
struct Letter {
    id: Option<MessageId>,
    text: String,
    deserves_turn: bool,
    is_sent: bool,
}

pub struct Session {
    brief: Brief,
    git_dirs: Vec<PathBuf>,
    /// Makes the ids of its questions differ from those of the task's other sessions.
    seed: Uuid,
    lifecycle: Lifecycle,
    calls: Calls<Purpose>,
    thread: String,
    model: String,
    turn: Turn,
    letters: Vec<Letter>,
    asking: Asking<Pending>,
    tool_calls: tools::OpenCalls<Value>,
    is_prompt_read: bool,
    is_compaction_due: bool,
    retries: u32,
    /// When the quota window that is spent resets.
    resets_at: Option<Timestamp>,
    ledger: Ledger,
    transcript: Transcript,
}

impl Session {
    pub fn start(brief: &Brief, git_dirs: Vec<PathBuf>, seed: Uuid) -> (Self, Vec<Effect>) {
        let mut session = Self {
            brief: brief.clone(),
            git_dirs,
            seed,
            lifecycle: Lifecycle::default(),
            calls: Calls::default(),
            thread: String::new(),
            model: String::new(),
            turn: Turn::None,
            letters: Vec::new(),
            asking: Asking::default(),
            tool_calls: tools::OpenCalls::default(),
            is_prompt_read: false,
            is_compaction_due: brief.kind == SessionKind::Compact,
            retries: 0,
            resets_at: None,
            ledger: Ledger::default(),
            transcript: Transcript::new(brief.cwd.clone(), brief.output_schema.is_some()),
        };
        // Tools of the client's own are in the experimental part of the protocol.
        let params = json!({"clientInfo": rpc::client_info(), "capabilities": {"experimentalApi": true}});
        session.call(Purpose::Initialize, "initialize", params);
        let opening = session.lifecycle.take_effects();
        (session, opening)
    }

    fn call(&mut self, purpose: Purpose, method: &'static str, params: Value) {
        self.lifecycle.write(self.calls.request(purpose, method, params));
    }

    fn on_response(
        &mut self,
        call: Purpose,
        method: &str,
        result: Result<Value, Refusal>,
    ) -> Result<(), Unreadable> {
        match (call, result) {
            (Purpose::Initialize | Purpose::ReadConfig | Purpose::OpenThread, _)
                if self.lifecycle.ending().is_some() => {}
            (Purpose::Initialize, Ok(reply)) => self.read_config(&rpc::read(method, &reply)?),
            (Purpose::ReadConfig, Ok(reply)) => self.open_thread(rpc::read(method, &reply)?),
            (Purpose::OpenThread, Ok(reply)) => self.begin(rpc::read(method, &reply)?),
            (Purpose::OpenThread, Err(refusal)) if failure::is_conversation_lost(&refusal.message) => {
                self.abort(Ending::ConversationLost);
            }
            (Purpose::Steer(Some(message)), Ok(_))
                if self.letters.iter().any(|it| it.id.as_ref() == Some(&message)) =>
            {
                self.lifecycle.emit([Event::Receipt { message, state: MessageState::Accepted }]);
            }
            // A refusal means that the turn is over, which a notification says too.
            (Purpose::Steer(_) | Purpose::Interrupt, _) | (Purpose::StartTurn, Ok(_)) => {}
            (_, Err(Refusal { message, .. })) => {
                self.turn = Turn::None;
                self.abort(Ending::Failed { reason: format!("{NAME} refused the session: {message}") });
            }
        }
        Ok(())
    }

    fn read_config(&mut self, initialized: &Initialized) {
        if let Some(refusal) = initialized.version().and_then(|found| VERSIONS.refusal(found)) {
            return self.abort(refusal);
        }
        self.lifecycle.write(rpc::notification("initialized", json!({})));
        self.call(Purpose::ReadConfig, "config/read", json!({"cwd": self.brief.cwd.to_string_lossy()}));
    }

    /// A resumed thread has kept its tools, and nothing else. `cwd` is left out, since Codex would mark
    /// the repository as trusted in the user's config.
    fn open_thread(&mut self, configured: Configured) {
        let access = self.brief.access;
        let mut config = sandbox::overrides(access, &self.git_dirs, configured.config);
        // A tool that is called from a script gives up waiting after half a minute.
        config.insert("features.code_mode.direct_only_tool_namespaces".to_owned(), json!([tools::SERVER]));
        let mut params = json!({
            "model": self.brief.model,
            "sandbox": sandbox::mode(access),
            "approvalPolicy": sandbox::approval_policy(access),
            "approvalsReviewer": "user",
            "config": config,
        });
        if let Some(thread) = &self.brief.resume {
            params["threadId"] = json!(thread);
            params["excludeTurns"] = json!(true);
            return self.call(Purpose::OpenThread, "thread/resume", params);
        }
        let mut own = vec![tools::ask_operator()];
        own.extend(self.brief.tools.iter().map(tools::declaration));
        own.iter_mut().for_each(|tool| tool["type"] = json!("function"));
        params["dynamicTools"] = json!([
            {"type": "namespace", "name": tools::SERVER, "description": "The engine that runs this task.", "tools": own},
        ]);
        self.call(Purpose::OpenThread, "thread/start", params);
    }

    fn begin(&mut self, opened: Opened) {
        self.thread = opened.thread.id;
        self.model = opened.model;
        self.lifecycle.phase = Phase::Running;
        if self.is_compaction_due {
            self.turn = Turn::Requested;
            self.call(Purpose::StartTurn, "thread/compact/start", json!({"threadId": self.thread}));
        } else {
            let text = self.brief.prompt.clone();
            self.letters.insert(0, Letter { id: None, text, deserves_turn: true, is_sent: false });
        }
    }

    /// Tells the model something that is not worth a turn of its own.
    fn remark(&mut self, id: Option<MessageId>, text: String) {
        self.letters.push(Letter { id, text, deserves_turn: false, is_sent: false });
    }

    fn send_letters(&mut self) {
        while self.lifecycle.is_running() && !matches!(self.turn, Turn::Requested) {
            let Some(letter) = self.letters.iter_mut().find(|letter| !letter.is_sent) else { break };
            letter.is_sent = true;
            let id = letter.id.clone();
            let input = json!([{"type": "text", "text": letter.text}]);
            let mut params = json!({"threadId": self.thread, "input": input, "clientUserMessageId": id});
            if let Turn::Running(turn) = &self.turn {
                params["expectedTurnId"] = json!(turn);
                self.call(Purpose::Steer(id), "turn/steer", params);
            } else {
                params["outputSchema"] = json!(self.brief.output_schema.clone().map(schema::strict));
                self.turn = Turn::Requested;
                self.call(Purpose::StartTurn, "turn/start", params);
            }
        }
    }

    /// Takes the steps that the new state allows, and hands over the effects.
    fn settle(&mut self) -> Vec<Effect> {
        self.send_letters();
        if self.lifecycle.is_running() && matches!(self.turn, Turn::None) {
            self.lifecycle.close(match self.is_compaction_due {
                true => Ending::Failed { reason: format!("{NAME} did not confirm the compaction.") },
                false => self.transcript.finished(),
            });
        }
        self.lifecycle.take_effects()
    }

    fn on_turn_started(&mut self, id: String) {
        self.turn = Turn::Running(id);
        // Only a thread that has had a turn can be resumed.
        self.lifecycle
            .emit([Event::Conversation { id: ConversationId::new(&self.thread) }, Event::TurnStarted]);
    }

    fn on_turn_completed(&mut self, turn: TurnRecord) {
        self.turn = Turn::None;
        self.lifecycle.emit([self.ledger.close_turn(&self.model)]);
        self.letters.retain(|letter| letter.id.is_some() && letter.deserves_turn);
        self.letters.iter_mut().for_each(|letter| letter.is_sent = false);
        match (turn.status.as_str(), turn.error) {
            _ if !self.lifecycle.is_running() => self.lifecycle.turn_ended(),
            ("completed", _) => self.lifecycle.emit(self.asking.withdraw(|_| true)),
            ("failed", Some(error)) => self.fail(&error),
            (status, _) => self.abort(Ending::Died { reason: format!("{NAME} ended its turn as {status}.") }),
        }
    }

    fn fail(&mut self, error: &TurnError) {
        self.abort(failure::of_turn(&error.message, error.codex_error_info.as_ref(), self.resets_at));
    }

    fn abort(&mut self, ending: Ending) {
        let interrupt = match &self.turn {
            Turn::Running(turn) => {
                let params = json!({"threadId": self.thread, "turnId": turn});
                Some(self.calls.request(Purpose::Interrupt, "turn/interrupt", params))
            }
            Turn::None | Turn::Requested => None,
        };
        self.lifecycle.abort(ending, interrupt);
    }
}

impl Machine for Session {
    fn line(&mut self, line: &str) -> Vec<Effect> {
        let read = match Frame::read(line) {
            Some(Frame::Response { id, result }) if let Some((call, method)) = self.calls.settle(&id) => {
                self.on_response(call, method, result)
            }
            Some(Frame::Notification { method, params }) => self.on_notification(&method, &params),
            Some(Frame::Request { id, method, params }) => self.on_request(id, &method, &params),
            Some(Frame::Response { .. }) | None => Ok(()),
        };
        if let Err(unreadable) = read {
            self.lifecycle.abort(of_frame(NAME, &unreadable), None);
        }
        self.settle()
    }

    fn input(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Message { id, from, text } => {
                let text = wording::message(&from, text);
                self.letters.push(Letter { id: Some(id), text, deserves_turn: true, is_sent: false });
            }
            Input::Notice { id, text } => self.remark(Some(id), text),
            Input::Answer { id, answers } if self.lifecycle.is_running() => self.on_answer(id, &answers),
            Input::ToolResult { id, text, is_error, .. } => self.on_tool_result(id, &text, is_error),
            Input::Stop => self.abort(Ending::Stopped),
            Input::Answer { .. } | Input::Unknown => {}
        }
        self.settle()
    }

    fn wait(&self) -> Option<Wait> {
        self.lifecycle.wait()
    }

    fn time_up(&mut self) -> Vec<Effect> {
        self.lifecycle.time_up(NAME);
        self.settle()
    }

    fn exited(&self, exit: &Exit) -> Ending {
        self.lifecycle.ending().unwrap_or_else(|| exit.ending(NAME, self.lifecycle.phase == Phase::Starting))
    }
}
