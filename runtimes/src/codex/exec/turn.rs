//! One run of `codex exec --json`.

use coli_protocol::{ConversationId, MessageId, MessageState, QuestionId};
use serde::Deserialize;
use serde_json::Value;

use crate::cli::rpc::text;
use crate::cli::{Course, Effect, Exit, Machine, Phase, Wait, wording};
use crate::codex::NAME;
use crate::codex::failure::{self, MAX_RETRIES};
use crate::codex::ledger::{Ledger, Totals};
use crate::codex::transcript::Transcript;
use crate::{Brief, Ending, Event, Input};

/// What lasts from one turn to the next.
pub struct Thread {
    pub id: Option<ConversationId>,
    /// For the next turn.
    pub messages: Vec<(MessageId, String)>,
    /// The question that the next prompt answers.
    pub answered: Option<QuestionId>,
    pub transcript: Transcript,
    model: String,
    ledger: Ledger,
    /// An earlier session's share of the thread's totals is not known.
    has_unknown_past: bool,
}

impl Thread {
    pub fn new(brief: &Brief, wants_output: bool, messages: Vec<(MessageId, String)>) -> Self {
        Self {
            id: brief.resume.clone(),
            messages,
            answered: None,
            transcript: Transcript::new(brief.cwd.clone(), wants_output),
            model: brief.model.clone().unwrap_or_else(|| "default".to_owned()),
            ledger: Ledger::default(),
            has_unknown_past: brief.resume.is_some(),
        }
    }
}

pub struct Turn {
    thread: Thread,
    course: Course,
    /// The messages in its prompt, until the model has replied.
    carried: Vec<MessageId>,
    retries: u32,
}

impl Turn {
    pub fn start(mut thread: Thread, mut prompt: String) -> (Self, Vec<Effect>) {
        let mut carried = Vec::new();
        for (id, text) in thread.messages.drain(..) {
            prompt.extend(["\n", &text, "\n"]);
            carried.push(id);
        }
        thread.transcript.last_words.clear();
        (
            Self { thread, course: Course::default(), carried, retries: 0 },
            vec![Effect::WriteText(prompt), Effect::CloseStdin],
        )
    }

    fn on_event(&mut self, event: &Value) {
        match text(&event["type"]) {
            "thread.started" if self.course.phase == Phase::Starting => {
                self.course.phase = Phase::Running;
                self.thread.id = Some(ConversationId::new(text(&event["thread_id"])));
            }
            "turn.started" => {
                self.course.emit(self.thread.id.clone().map(|id| Event::Conversation { id }));
                self.course.emit(self.thread.answered.take().map(|id| Event::Answered { id }));
                self.course.emit([Event::TurnStarted]);
            }
            "item.started" => self.thread.transcript.started(&event["item"], &mut self.course),
            "item.completed" if event["item"]["type"] != "error" => {
                self.retries = 0;
                let receipt = |message| Event::Receipt { message, state: MessageState::Delivered };
                self.course.add([Effect::PromptRead]);
                self.course.emit(self.carried.drain(..).map(receipt));
                self.thread.transcript.completed(&event["item"], true, &mut self.course);
            }
            "error" => {
                self.retries += 1;
                self.course.warn(text(&event["message"]));
                if self.retries >= MAX_RETRIES {
                    self.course.abort(failure::of_turn(event, None), None);
                }
            }
            "turn.failed" => self.course.abort(failure::of_turn(&event["error"], None), None),
            "turn.completed" => self.on_completed(&event["usage"]),
            _ => {}
        }
    }

    fn on_completed(&mut self, usage: &Value) {
        let Thread { ledger, model, has_unknown_past, .. } = &mut self.thread;
        if let Ok(totals) = Totals::deserialize(usage) {
            if std::mem::take(has_unknown_past) {
                ledger.start_from("", totals);
                self.course.emit([Event::Unreported { tokens: 0, micro_usd: 0 }]);
            }
            self.course.emit(ledger.count("", totals).into_iter().chain([ledger.close_turn(model)]));
        }
        if self.course.is_running() {
            self.course.close(self.thread.transcript.finished());
        }
    }
}

impl Machine for Turn {
    /// The thread, if the turn was completed.
    type Outcome = Result<Thread, Ending>;

    fn line(&mut self, line: &str) -> Vec<Effect> {
        match serde_json::from_str(line) {
            Ok(event) => self.on_event(&event),
            Err(error) => tracing::debug!(%error, "skipped a line of Codex's output"),
        }
        self.course.take_effects()
    }

    fn input(&mut self, input: Input) -> Vec<Effect> {
        match input {
            Input::Message { id, from, text } => {
                self.thread.messages.push((id, wording::message(&from, text)))
            }
            // Even after its completion, or the next turn would start.
            Input::Stop => self.course.terminate(Ending::Stopped),
            Input::Notice { .. } | Input::Answer { .. } | Input::ToolResult { .. } | Input::Unknown => {}
        }
        self.course.take_effects()
    }

    fn wait(&self) -> Option<Wait> {
        self.course.wait()
    }

    fn time_up(&mut self) -> Vec<Effect> {
        self.course.time_up(NAME);
        self.course.take_effects()
    }

    fn exited(self, exit: &Exit) -> Self::Outcome {
        match self.course.ending() {
            Some(Ending::Finished { .. }) => Ok(self.thread),
            Some(ending) => Err(ending),
            None if failure::is_conversation_lost(&exit.stderr) => Err(Ending::ConversationLost),
            None => Err(exit.ending(NAME, self.course.phase == Phase::Starting)),
        }
    }

    fn lost(ending: Ending) -> Self::Outcome {
        Err(ending)
    }
}
