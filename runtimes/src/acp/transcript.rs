//! What the agent said, did and used, from its stream of updates.

use std::collections::HashMap;
use std::path::PathBuf;

use coli_protocol::{ActivityKind, ContextFill, ModelUsage, Tokens};
use serde_json::{Value, json};

use super::permissions::{command_of, is_own_tool, kind_of};
use crate::cli::Course;
use crate::cli::rpc::{items, text};
use crate::cli::wording::{MAX_LAST_WORDS, tool_line};
use crate::{Brief, Event, Sign, Tool};

/// Each model call reads the whole context again, and nothing tells how much of that the cache served.
/// To count it all would stop ordinary work at its budget, and to count none would stop nothing.
const CACHE_MISS_ONE_IN: u64 = 4;

pub struct Transcript {
    roots: [PathBuf; 1],
    tools: Vec<Tool>,
    pub model: String,
    /// The message that is coming in, a chunk at a time.
    words: String,
    pub last_words: String,
    /// The calls that have not ended, by id. An update holds only what has changed.
    calls: HashMap<String, Value>,
    /// The last context fill. It is not known at first in a conversation that is resumed.
    context_used: Option<u64>,
    running: Tokens,
    /// Usage comes only with a turn's end, and this stands in for it until then.
    estimate_in_turn: u64,
}

impl Transcript {
    pub fn new(brief: &Brief) -> Self {
        Self {
            roots: [brief.cwd.clone()],
            tools: brief.tools.clone(),
            model: brief.model.clone().unwrap_or_else(|| "default".to_owned()),
            words: String::new(),
            last_words: String::new(),
            calls: HashMap::new(),
            context_used: brief.resume.is_none().then_some(0),
            running: Tokens::default(),
            estimate_in_turn: 0,
        }
    }

    /// Returns whether the update shows that the model has replied.
    pub fn take(&mut self, update: &Value, course: &mut Course) -> bool {
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" if self.words.len() < MAX_LAST_WORDS => {
                self.words.push_str(text(&update["content"]["text"]))
            }
            "agent_message_chunk" | "agent_thought_chunk" | "plan" => {}
            "tool_call" | "tool_call_update" => drop(self.on_call(update, course)),
            "usage_update" => self.on_context(update, course),
            _ => return false,
        }
        course.signal(Sign::Alive);
        true
    }

    /// Gives all that is known of the call.
    pub fn on_call(&mut self, update: &Value, course: &mut Course) -> Value {
        let id = text(&update["toolCallId"]);
        let known = self.calls.remove(id);
        let is_new = known.is_none();
        let mut call = known.unwrap_or_else(|| json!({}));
        for (field, value) in update.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            call[field] = value.clone();
        }
        if is_new {
            self.end_message(course);
            self.log(&call, course);
        }
        if !matches!(text(&call["status"]), "completed" | "failed") {
            self.calls.insert(id.to_owned(), call.clone());
        }
        course.set_command_running(self.calls.values().any(|call| kind_of(call) == "execute"));
        call
    }

    fn log(&self, call: &Value, course: &mut Course) {
        match (call["title"].as_str(), kind_of(call)) {
            // A call that was denied outright has only its failure.
            (None, _) => course.warn(text(&call["content"][0]["content"]["text"])),
            _ if is_own_tool(call, &self.tools) => {}
            (Some(title), kind) => {
                let line = match (kind, call["locations"][0]["path"].as_str()) {
                    ("execute", _) => tool_line("Bash", &command_of(call), &[]),
                    ("edit", Some(path)) => tool_line("Edit", path, &self.roots),
                    ("read", Some(path)) => tool_line("Read", path, &self.roots),
                    _ => tool_line("", title, &[]),
                };
                course.log(ActivityKind::Tool, line);
                let diffs: Vec<_> =
                    items(&call["content"]).iter().filter(|it| it["type"] == "diff").collect();
                course.signal(Sign::step((title, &call["rawInput"], &call["locations"], diffs)));
            }
        }
    }

    pub fn open_calls(&self) -> usize {
        self.calls.len()
    }

    fn on_context(&mut self, update: &Value, course: &mut Course) {
        let Some((used, size)) = update["used"].as_u64().zip(update["size"].as_u64()) else { return };
        let before = self.context_used.replace(used);
        if before != Some(used) {
            let read_again = before.unwrap_or(used).min(used);
            let call = used - read_again + read_again / CACHE_MISS_ONE_IN;
            self.estimate_in_turn = self.estimate_in_turn.saturating_add(call);
            let mut tokens = self.running;
            tokens += Tokens::builder().input(self.estimate_in_turn).build();
            course.emit([Event::Tokens { tokens }]);
        }
        course.emit(ContextFill::new(used, size).map(|fill| Event::Context { fill }));
    }

    fn end_message(&mut self, course: &mut Course) {
        let words = std::mem::take(&mut self.words);
        if !words.trim().is_empty() {
            words.trim().clone_into(&mut self.last_words);
            course.log(ActivityKind::Said, words.trim());
        }
    }

    /// `response` is the prompt's. One that was cancelled or that failed has no usage.
    pub fn end_turn(&mut self, response: &Value, course: &mut Course) {
        self.end_message(course);
        self.calls.clear();
        course.set_command_running(false);
        let (usage, estimate) = (&response["usage"], std::mem::take(&mut self.estimate_in_turn));
        let Some(input) = usage["inputTokens"].as_u64() else {
            self.running += Tokens::builder().input(estimate).build();
            return;
        };
        let count = |field: &str| usage[field].as_u64().unwrap_or_default();
        let cache_read = count("cachedReadTokens");
        // Gemini counts cached input as input too, and others do not. The total tells which.
        let is_included =
            count("totalTokens") < input.saturating_add(count("outputTokens")).saturating_add(cache_read);
        let tokens = Tokens::builder()
            .input(input.saturating_sub(if is_included { cache_read } else { 0 }))
            .output(count("outputTokens").saturating_add(count("thoughtTokens")))
            .cache_read(cache_read)
            .cache_write(count("cachedWriteTokens"))
            .build();
        self.running += tokens;
        let model = match items(&response["_meta"]["quota"]["model_usage"]) {
            [only] => only["model"].as_str().unwrap_or(&self.model),
            _ => &self.model,
        };
        let usage = vec![ModelUsage::builder().model(model).tokens(tokens).build()];
        course.emit([Event::TurnEnded { usage }, Event::Tokens { tokens: self.running }]);
    }
}
