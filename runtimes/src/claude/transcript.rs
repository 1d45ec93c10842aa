//! What the agent said and did, as lines for the log and as the session's result.

use std::collections::HashSet;
use std::path::PathBuf;

use coli_protocol::ActivityKind;
use serde_json::{Map, Value};

use super::frames::{Assistant, Block, User};
use super::guard::OWN_TOOLS;
use super::prompts::ASK_USER_QUESTION;
use crate::cli::Lifecycle;
use crate::cli::rpc::{items, text};
use crate::cli::wording::{MAX_LAST_WORDS, tool_line};
use crate::{Brief, Ending, Sign, excerpt};

/// The tool that `--json-schema` adds.
pub const STRUCTURED_OUTPUT: &str = "StructuredOutput";

/// Marks the CLI's reminder to an agent that ended its turn without calling that tool.
const NUDGE: &str = "[structured-output-enforce]";

/// The input fields that say what a tool call is about, most telling first.
const SUBJECTS: [&str; 9] =
    ["command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description", "path"];

#[derive(Default)]
pub struct Transcript {
    /// The worktree, as coli names it and as the CLI does, which resolves links.
    roots: [PathBuf; 2],
    wants_output: bool,
    nudged: bool,
    last_message: String,
    last_words: String,
    output: Option<Value>,
    /// The calls that run a command, and have no result yet.
    commands: HashSet<String>,
}

impl Transcript {
    pub fn new(brief: &Brief) -> Self {
        Self {
            roots: [brief.cwd.clone(), brief.cwd.clone()],
            wants_output: brief.output_schema.is_some(),
            ..Self::default()
        }
    }

    /// Notes the directory that the CLI started in. Later turns name wherever the agent has gone.
    pub fn started_in(&mut self, cwd: String) {
        self.roots[1] = cwd.into();
    }

    pub fn assistant(&mut self, frame: &Assistant, lifecycle: &mut Lifecycle) {
        let own = frame.parent_tool_use_id.is_none();
        for block in &frame.message.content {
            match block {
                Block::Text { text } if own && !text.trim().is_empty() => {
                    self.keep_words(&frame.message.id, text.trim());
                    lifecycle.log(ActivityKind::Said, text.trim());
                }
                Block::ToolUse { id, name, input }
                    if name != STRUCTURED_OUTPUT
                        && name != ASK_USER_QUESTION
                        && !name.starts_with(OWN_TOOLS) =>
                {
                    // An agent that goes back to work after the nudge has more to say.
                    if own {
                        self.nudged = false;
                    }
                    self.commands.extend(input.get("command").map(|_| id.clone()));
                    lifecycle.log(ActivityKind::Tool, self.tool_line(name, input));
                    lifecycle.signal(Sign::step((name, input)));
                }
                _ => {}
            }
        }
    }

    pub fn user(&mut self, frame: &User) {
        if frame.synthetic && frame.message["content"].to_string().contains(NUDGE) {
            self.nudged = true;
        }
        for block in items(&frame.message["content"]) {
            self.commands.remove(text(&block["tool_use_id"]));
        }
    }

    pub fn has_command_running(&self) -> bool {
        !self.commands.is_empty()
    }

    /// A later turn, such as the reply to a message, does not undo an earlier turn's output.
    pub fn end_turn(&mut self, output: Option<Value>) {
        self.output = output.or(self.output.take());
        self.nudged = false;
        self.commands.clear();
    }

    pub fn finished(&self) -> Ending {
        Ending::Finished { last_words: self.last_words.clone(), output: self.output.clone() }
    }

    /// One short line, such as `Edit src/main.rs`.
    pub fn tool_line(&self, tool: &str, input: &Value) -> String {
        tool_line(tool, subject_of(input), &self.roots)
    }

    fn keep_words(&mut self, message: &str, text: &str) {
        let is_misplaced_output = self.wants_output && serde_json::from_str::<Map<_, _>>(text).is_ok();
        if self.nudged || is_misplaced_output {
            return;
        }
        let text = excerpt::head(text, MAX_LAST_WORDS);
        if self.last_message != message {
            self.last_message = message.to_owned();
            self.last_words = text;
        } else if self.last_words.len() < MAX_LAST_WORDS {
            self.last_words.extend(["\n\n", &text]);
        }
    }
}

/// What a tool call is about.
pub fn subject_of(input: &Value) -> &str {
    SUBJECTS.iter().find_map(|field| input[field].as_str()).unwrap_or_default()
}
