//! What the agent said, did and used, from its stream of updates.

use std::collections::HashMap;
use std::path::PathBuf;

use coli_protocol::{ActivityKind, ContextFill, ModelUsage, Tokens};

use super::frames::{Block, Spent, ToolCall, ToolContent, Update};
use super::permissions::is_own_tool;
use crate::cli::Lifecycle;
use crate::cli::rpc::items;
use crate::cli::wording::{MAX_LAST_WORDS, tool_line};
use crate::{Brief, Event, Sign, Tool};

/// Each model call reads the whole context again, and nothing tells how much of that the cache served.
/// To count it all would stop ordinary work at its budget, and to count none would stop nothing.
const CACHE_MISS_ONE_IN: u64 = 4;

#[derive(Default)]
pub struct Transcript {
    roots: [PathBuf; 1],
    tools: Vec<Tool>,
    pub model: String,
    /// The message that is coming in, a chunk at a time.
    words: String,
    pub last_words: String,
    /// The calls that have not ended, by id. An update holds only what has changed.
    calls: HashMap<String, ToolCall>,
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
            context_used: brief.resume.is_none().then_some(0),
            ..Self::default()
        }
    }

    /// Returns whether the update shows that the model has replied.
    pub fn take(&mut self, update: Update, lifecycle: &mut Lifecycle) -> bool {
        match update {
            Update::AgentMessageChunk { content: Block::Text { text } }
                if self.words.len() < MAX_LAST_WORDS =>
            {
                self.words.push_str(&text)
            }
            Update::AgentMessageChunk { .. } | Update::AgentThoughtChunk | Update::Plan => {}
            Update::ToolCall(call) | Update::ToolCallChanged(call) => drop(self.on_call(call, lifecycle)),
            Update::Context { used, size } => self.on_context(used, size, lifecycle),
            Update::Other => return false,
        }
        lifecycle.signal(Sign::Alive);
        true
    }

    /// Gives all that is known of the call.
    pub fn on_call(&mut self, mut call: ToolCall, lifecycle: &mut Lifecycle) -> ToolCall {
        match self.calls.remove(&call.tool_call_id) {
            Some(earlier) => call = call.over(earlier),
            None => {
                self.end_message(lifecycle);
                self.log(&call, lifecycle);
            }
        }
        if !matches!(call.status.as_deref(), Some("completed" | "failed")) {
            self.calls.insert(call.tool_call_id.clone(), call.clone());
        }
        lifecycle.set_command_running(self.calls.values().any(|call| call.kind() == "execute"));
        call
    }

    fn log(&self, call: &ToolCall, lifecycle: &mut Lifecycle) {
        let Some(title) = &call.title else {
            // A call that was denied outright has only its failure.
            if let Some([ToolContent::Content { content: Block::Text { text } }, ..]) =
                call.content.as_deref()
            {
                lifecycle.warn(text);
            }
            return;
        };
        let line = match (call.kind(), call.locations().next()) {
            _ if is_own_tool(call, &self.tools) => return,
            ("execute", _) if let Some(command) = call.command() => tool_line("Bash", &command, &[]),
            ("edit", Some(path)) => tool_line("Edit", path, &self.roots),
            ("read", Some(path)) => tool_line("Read", path, &self.roots),
            _ => tool_line("", title, &[]),
        };
        lifecycle.log(ActivityKind::Tool, line);
        lifecycle.signal(Sign::step((title, &call.raw_input, &call.locations, Vec::from_iter(call.diffs()))));
    }

    pub fn open_calls(&self) -> usize {
        self.calls.len()
    }

    fn on_context(&mut self, used: u64, size: u64, lifecycle: &mut Lifecycle) {
        let before = self.context_used.replace(used);
        if before != Some(used) {
            let read_again = before.unwrap_or(used).min(used);
            let call = used - read_again + read_again / CACHE_MISS_ONE_IN;
            self.estimate_in_turn = self.estimate_in_turn.saturating_add(call);
            let mut tokens = self.running;
            tokens += Tokens::builder().input(self.estimate_in_turn).build();
            lifecycle.emit([Event::Tokens { tokens }]);
        }
        lifecycle.emit(ContextFill::new(used, size).map(|fill| Event::Context { fill }));
    }

    fn end_message(&mut self, lifecycle: &mut Lifecycle) {
        let words = std::mem::take(&mut self.words);
        if !words.trim().is_empty() {
            words.trim().clone_into(&mut self.last_words);
            lifecycle.log(ActivityKind::Said, words.trim());
        }
    }

    /// A turn that was cancelled or that failed has no usage.
    pub fn end_turn(&mut self, spent: Spent, lifecycle: &mut Lifecycle) {
        self.end_message(lifecycle);
        self.calls.clear();
        lifecycle.set_command_running(false);
        let estimate = std::mem::take(&mut self.estimate_in_turn);
        let Some(usage) = spent.usage else {
            self.running += Tokens::builder().input(estimate).build();
            return;
        };
        let cache_read = usage.cached_read_tokens.unwrap_or(0);
        // Gemini counts cached input as input too, and others do not. The total tells which.
        let sum = usage.input_tokens.saturating_add(usage.output_tokens).saturating_add(cache_read);
        let is_included = usage.total_tokens.unwrap_or(0) < sum;
        let tokens = Tokens::builder()
            .input(usage.input_tokens.saturating_sub(if is_included { cache_read } else { 0 }))
            .output(usage.output_tokens.saturating_add(usage.thought_tokens.unwrap_or(0)))
            .cache_read(cache_read)
            .cache_write(usage.cached_write_tokens.unwrap_or(0))
            .build();
        self.running += tokens;
        let model = match items(&spent.meta["quota"]["model_usage"]) {
            [only] => only["model"].as_str().unwrap_or(&self.model),
            _ => &self.model,
        };
        let usage = vec![ModelUsage::builder().model(model).tokens(tokens).build()];
        lifecycle.emit([Event::TurnEnded { usage }, Event::Tokens { tokens: self.running }]);
    }
}
