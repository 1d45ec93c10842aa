//! One session in a window, as a function from what is seen to what is to be done.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use coli_protocol::{ActivityKind, ConversationId, Sender, SessionKind};
use serde_json::Value;
use uuid::Uuid;

use super::attention::{Attention, Snag};
use super::collar::{Collar, Happening, Source};
use super::dialect::Dialect;
use super::envelope;
use super::meter::Meter;
use super::screen::Composer;
use super::transcript::{self, Entry};
use super::turns::{TurnState, Turns};
use super::typist::{PATIENCE, Subject, Typist};
use super::window::{Foreground, Pane};
use crate::claude::transcript::subject_of;
use crate::cli::rpc::text;
use crate::cli::wording::{COMPACTED, MAX_LAST_WORDS, tool_line};
use crate::cli::{Exit, Wait};
use crate::{Brief, Ending, Event, Input, Sign, claude, excerpt};

/// How long the interface has to be idle before it is typed into for the first time, or is finished.
const SETTLING: Duration = Duration::from_secs(1);
/// The same while the operator is in the window, who may be about to type.
const ATTENDED_SETTLING: Duration = Duration::from_secs(10);
/// The status line, which has the cost, is called a moment after the turn's end.
const LAST_FIGURES: Duration = Duration::from_secs(5);
/// The lines of the screen that explain an exit.
const LAST_LINES: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub enum Act {
    Emit(Event),
    Signal(Sign),
    PromptTyped,
    PromptRead,
    /// Wait until all that came before is stored.
    Record,
    /// They go in back to back.
    Paste(Vec<String>),
    Enter,
    End(Ending),
}

/// What the screen has shown without a break.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Look {
    composer: Composer,
    is_busy: bool,
}

pub struct Session<'a> {
    collar: &'a Collar,
    brief: &'a Brief,
    /// Makes tokens that no text can hold in advance.
    seed: Uuid,
    envelopes: u32,
    typist: Typist,
    turns: Turns,
    meter: Meter,
    attention: Attention,
    look: Option<Look>,
    /// When the screen or the turn last changed. Absent until the next look.
    steady_since: Option<Duration>,
    /// Set once the interface is ready, and then the only process that is typed to.
    foreground: Option<Foreground>,
    awaits_status_line: bool,
    conversation: String,
    /// Whether each still runs. Its end may be read before its start.
    commands: HashMap<String, bool>,
    is_spend_open: bool,
    has_background_work: bool,
    last_words: String,
    acts: Vec<Act>,
}

impl<'a> Session<'a> {
    pub fn new(collar: &'a Collar, brief: &'a Brief, seed: Uuid) -> Self {
        let mut session = Self {
            collar,
            brief,
            seed,
            envelopes: 0,
            typist: Typist::default(),
            turns: Turns::default(),
            meter: Meter::default(),
            attention: Attention::new(&collar.title, brief.owner.to_string(), seed),
            look: None,
            steady_since: None,
            foreground: None,
            awaits_status_line: false,
            conversation: String::new(),
            commands: HashMap::new(),
            is_spend_open: false,
            has_background_work: false,
            last_words: String::new(),
            acts: Vec::new(),
        };
        session.awaits_status_line = session.has_status_line();
        match &collar.typing.compact {
            Some(command) if session.is_compaction() => {
                session.typist.take(Subject::Command, command.clone())
            }
            _ => session.post(Subject::Prompt, &Sender::Coli, &brief.prompt),
        }
        session
    }

    pub fn take_acts(&mut self) -> Vec<Act> {
        std::mem::take(&mut self.acts)
    }

    pub fn is_typing(&self) -> bool {
        self.typist.is_typing()
    }

    pub fn on_input(&mut self, input: Input) {
        match input {
            Input::Message { id, from, text } => self.post(Subject::Message(id), &from, &text),
            Input::Notice { id, text } => self.post(Subject::Notice(id), &Sender::Coli, &text),
            Input::Stop => self.end(Ending::Stopped),
            _ => {}
        }
    }

    pub fn warn(&mut self, text: String) {
        self.emit(Event::activity(ActivityKind::Warning, text));
    }

    pub fn on_hook(&mut self, payload: &Value) {
        let hooks = &self.collar.hooks;
        // The status line is no event.
        let Some(happening) = payload["hook_event_name"].as_str().and_then(|name| hooks.events.get(name))
        else {
            if self.collar.dialect == Some(Dialect::Claude)
                && let Some(refusal) = claude::VERSIONS.refusal(text(&payload["version"]))
            {
                return self.end(refusal);
            }
            self.awaits_status_line = false;
            return self.read_figures(payload, Source::StatusLine);
        };
        let turn = payload[&hooks.turn].as_str();
        let is_subagents = payload["agent_id"].is_string();
        match happening {
            Happening::ToolStarted if is_subagents || self.report(turn, TurnState::Running) => {
                self.on_tool_started(payload)
            }
            Happening::ToolStarted => self.signal_commands(),
            Happening::ToolEnded => self.on_tool_ended(text(&payload["tool_use_id"])),
            Happening::TurnFailed if self.is_compaction() => self.fail(payload),
            _ if is_subagents => {}
            Happening::Started => {}
            Happening::Submitted => {
                let is_mid_turn = self.collar.typing.mid_turn && self.turns.knows(turn);
                self.acts.extend(self.typist.on_submitted(text(&payload["prompt"]), is_mid_turn));
                self.note_conversation(text(&payload["session_id"]));
                if !is_mid_turn && self.report(turn, TurnState::Running) {
                    self.commands.clear();
                    self.signal_commands();
                }
            }
            Happening::TurnEnded if self.report(turn, TurnState::Ended) => {
                self.last_words =
                    excerpt::head(text(&payload["last_assistant_message"]).trim(), MAX_LAST_WORDS);
                self.has_background_work =
                    payload["background_tasks"].as_array().is_some_and(|it| !it.is_empty());
            }
            Happening::TurnFailed if self.report(turn, TurnState::Interrupted) => self.fail(payload),
            Happening::TurnEnded | Happening::TurnFailed => {}
            Happening::Interrupted => _ = self.report(turn, TurnState::Interrupted),
            Happening::Compacted => {
                self.emit(Event::activity(ActivityKind::Note, COMPACTED));
                if self.is_compaction() {
                    self.report(None, TurnState::Ended);
                }
            }
        }
    }

    pub fn on_record(&mut self, record: &Value) {
        self.acts.push(Act::Signal(Sign::Alive));
        self.read_figures(record, Source::Transcript);
        for entry in self.collar.dialect.into_iter().flat_map(|dialect| transcript::entries(dialect, record))
        {
            match entry {
                Entry::Consumed { text, turn } => {
                    let (is_colis, acts) = self.typist.on_consumed(text);
                    self.acts.extend(acts);
                    // No hook announces the turn that queued messages get.
                    if is_colis && turn.is_some() && !self.turns.knows(turn) {
                        self.report(turn, TurnState::Running);
                    }
                }
                Entry::Said(words) if words.trim().is_empty() => {}
                Entry::Said(words) => self.emit(Event::activity(ActivityKind::Said, words.trim())),
                Entry::Usage { reply, model, tokens } => {
                    let model = model.or(self.brief.model.as_deref()).unwrap_or(&self.collar.title);
                    let event = self.meter.on_reply(reply, model, tokens);
                    self.emit(event);
                }
                Entry::ToolEnded(id) => self.on_tool_ended(id),
                Entry::TurnFailed(ending) => self.end(ending),
            }
        }
    }

    /// `now` counts from the launch. The error is why the pane could not be seen.
    pub fn on_look(&mut self, pane: Result<Pane, String>, now: Duration) {
        if let Some(ending) = pane.as_ref().ok().and_then(|pane| self.ending_in(pane)) {
            return self.end(ending);
        }
        let look = match &pane {
            Ok(pane) => self.read(pane),
            Err(reason) => Look { composer: Composer::Unknown(reason.clone()), is_busy: false },
        };
        if self.look.replace(look.clone()).as_ref() != Some(&look) {
            self.steady_since = None;
        }
        let steady = now - *self.steady_since.get_or_insert(now);
        let is_attended = pane.as_ref().is_ok_and(|pane| pane.is_attended);
        let is_idle = look == Look { composer: Composer::Empty, is_busy: false };
        if is_attended {
            self.acts.push(Act::Signal(Sign::Alive));
        }
        if is_idle && steady >= SETTLING && !self.awaits_status_line && self.foreground.is_none() {
            self.foreground = pane.ok().map(|pane| pane.foreground);
        }
        if is_idle && steady >= PATIENCE {
            self.acts.extend(self.typist.on_queue_lost());
        }
        if self.foreground.is_some() {
            // Some interfaces say nothing of a turn that is interrupted.
            let is_mid_turn = look.is_busy || self.turns.is_running() && steady < Snag::Idle.delay();
            self.acts.extend(self.typist.step(&look.composer, is_mid_turn, self.collar, now));
        }
        let snag = self.snag(&look).filter(|need| *need == Snag::Prompt || !is_attended);
        self.acts.extend(self.attention.follow(snag, steady).into_iter().map(Act::Emit));
        if self.turns.state == TurnState::Ended && !look.is_busy {
            self.settle(steady, is_idle, is_attended);
        }
    }

    /// The window has gone, and its program with it.
    pub fn on_vanished(&mut self) {
        self.end(Ending::Died { reason: format!("The window of {} was closed.", self.collar.title) });
    }

    fn read(&self, pane: &Pane) -> Look {
        let composer = match &self.foreground {
            Some(own) if *own != pane.foreground => {
                Composer::Unknown(format!("`{}` is in the foreground", pane.foreground.command))
            }
            _ if pane.is_in_mode => Composer::Unknown("tmux is in copy mode".to_owned()),
            _ => pane.screen.composer(&self.collar.screen),
        };
        Look { composer, is_busy: self.collar.screen.busy.0.is_match(pane.screen.text()) }
    }

    fn ending_in(&self, pane: &Pane) -> Option<Ending> {
        let (screen, is_starting) = (pane.screen.text(), self.foreground.is_none());
        let says_lost = self.collar.screen.lost.as_ref().is_some_and(|lost| lost.0.is_match(screen));
        let code = pane.exit?;
        let lines = Vec::from_iter(screen.lines().filter(|line| !line.trim().is_empty()));
        let stderr = lines[lines.len().saturating_sub(LAST_LINES)..].join("\n");
        let status = code.map_or("by a signal".to_owned(), |code| format!("exit status: {code}"));
        Some(match self.turns.state {
            _ if is_starting && says_lost => Ending::ConversationLost,
            TurnState::Ended => Ending::finished(self.last_words.clone()),
            _ => Exit { code, status, stderr }.ending(&self.collar.title, is_starting),
        })
    }

    fn snag(&self, look: &Look) -> Option<Snag> {
        match &look.composer {
            Composer::Prompt => Some(Snag::Prompt),
            _ if look.is_busy || self.typist.is_typing() => None,
            Composer::Unknown(reason) => Some(Snag::Unknown(reason.clone())),
            Composer::Draft(_) => Some(Snag::Draft),
            Composer::Empty if self.foreground.is_none() => Some(Snag::Hooks),
            Composer::Empty => (self.turns.state != TurnState::Ended).then_some(Snag::Idle),
        }
    }

    fn settle(&mut self, steady: Duration, is_idle: bool, is_attended: bool) {
        if steady < if self.awaits_status_line { LAST_FIGURES } else { SETTLING } {
            return;
        }
        self.close_spend();
        let wait = match (self.has_background_work, is_attended) {
            (true, _) => Wait::Background.limit(),
            (false, true) => ATTENDED_SETTLING,
            (false, false) => SETTLING,
        };
        if is_idle && steady >= wait && !self.typist.has_work() {
            self.end(Ending::finished(self.last_words.clone()));
        }
    }

    fn on_tool_started(&mut self, payload: &Value) {
        let (id, tool, input) =
            (text(&payload["tool_use_id"]), text(&payload["tool_name"]), &payload["tool_input"]);
        let roots = [self.brief.cwd.clone(), PathBuf::from(text(&payload["cwd"]))];
        self.emit(Event::activity(ActivityKind::Tool, tool_line(tool, subject_of(input), &roots)));
        self.acts.push(Act::Signal(Sign::step((tool, input))));
        self.commands.entry(id.to_owned()).or_insert(input.get("command").is_some());
        self.signal_commands();
    }

    fn on_tool_ended(&mut self, id: &str) {
        self.commands.insert(id.to_owned(), false);
        self.signal_commands();
    }

    fn signal_commands(&mut self) {
        self.acts.push(Act::Signal(Sign::CommandRunning(self.commands.values().any(|runs| *runs))));
    }

    /// Says whether the report was of the latest turn.
    fn report(&mut self, turn: Option<&str>, state: TurnState) -> bool {
        if !self.turns.report(turn, state) {
            return false;
        }
        self.steady_since = None;
        if !std::mem::replace(&mut self.is_spend_open, true) {
            self.emit(Event::TurnStarted);
        }
        if state != TurnState::Running {
            self.awaits_status_line = self.has_status_line();
            self.commands.clear();
            self.acts.push(Act::Signal(Sign::CommandRunning(false)));
        }
        true
    }

    /// A conversation that has had no prompt cannot be resumed.
    fn note_conversation(&mut self, id: &str) {
        if !id.is_empty() && !self.collar.launch.resume.is_empty() && self.conversation != id {
            id.clone_into(&mut self.conversation);
            self.emit(Event::Conversation { id: ConversationId::new(id) });
        }
    }

    fn read_figures(&mut self, record: &Value, source: Source) {
        if let Some(figures) = self.collar.figures.as_ref().filter(|figures| figures.from == source) {
            self.acts.extend(self.meter.on_figures(record, figures).into_iter().map(Act::Emit));
        }
    }

    fn post(&mut self, subject: Subject, from: &Sender, text: &str) {
        self.envelopes += 1;
        let token = format!("{:08x}", crate::link::digest((self.seed, self.envelopes)) as u32);
        let sender = match from {
            Sender::Operator => "the operator".to_owned(),
            Sender::Coli => from.to_string(),
            agent => format!("the agent {agent}"),
        };
        self.typist.take(subject, envelope::seal(&sender, &token, text, &self.collar.typing));
    }

    fn fail(&mut self, payload: &Value) {
        let (kind, message) = (text(&payload["error"]), text(&payload["last_assistant_message"]));
        let message = if message.is_empty() { kind } else { message };
        let unsorted = || Ending::Failed { reason: format!("Its turn failed: {message}") };
        self.end(self.collar.dialect.map_or_else(unsorted, |dialect| dialect.failure(kind, message)));
    }

    fn end(&mut self, ending: Ending) {
        self.close_spend();
        self.acts.push(Act::End(ending));
    }

    fn close_spend(&mut self) {
        if std::mem::take(&mut self.is_spend_open) {
            let usage = self.meter.report();
            self.emit(Event::TurnEnded { usage });
        }
    }

    fn emit(&mut self, event: Event) {
        self.acts.push(Act::Emit(event));
    }

    fn is_compaction(&self) -> bool {
        self.brief.kind == SessionKind::Compact
    }

    fn has_status_line(&self) -> bool {
        self.collar.figures.as_ref().is_some_and(|figures| figures.from == Source::StatusLine)
    }
}
