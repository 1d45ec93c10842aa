//! What the agent said and did, as lines for the log and as the session's result.

use std::path::{Path, PathBuf};

use coli_protocol::ActivityKind;
use serde_json::{Map, Value};

use super::frames::{Assistant, Block, User};
use super::prompts::ASK_USER_QUESTION;
use crate::{Brief, Ending, Event, excerpt};

/// The tool that `--json-schema` adds.
pub const STRUCTURED_OUTPUT: &str = "StructuredOutput";

/// Marks the CLI's reminder to an agent that ended its turn without calling that tool.
const NUDGE: &str = "[structured-output-enforce]";

const MAX_TOOL_LINE_CHARS: usize = 200;
/// Well past what a task keeps of them.
const MAX_LAST_WORDS: usize = 100_000;

/// The input fields that say what a tool call is about, most telling first.
const SUBJECTS: [&str; 9] =
    ["command", "file_path", "notebook_path", "pattern", "url", "query", "skill", "description", "path"];

pub struct Transcript {
    /// The worktree, as coli names it and as the CLI does, which resolves links.
    roots: [PathBuf; 2],
    wants_output: bool,
    nudged: bool,
    last_message: String,
    last_words: String,
    output: Option<Value>,
}

impl Transcript {
    pub fn new(brief: &Brief) -> Self {
        Self {
            roots: [brief.cwd.clone(), brief.cwd.clone()],
            wants_output: brief.output_schema.is_some(),
            nudged: false,
            last_message: String::new(),
            last_words: String::new(),
            output: None,
        }
    }

    /// Notes the directory that the CLI started in. Later turns name wherever the agent has gone.
    pub fn started_in(&mut self, cwd: String) {
        self.roots[1] = cwd.into();
    }

    pub fn assistant(&mut self, frame: &Assistant) -> Vec<Event> {
        let own = frame.parent_tool_use_id.is_none();
        let mut lines = Vec::new();
        for block in &frame.message.content {
            match block {
                Block::Text { text } if own && !text.trim().is_empty() => {
                    self.keep_words(&frame.message.id, text.trim());
                    lines.push(Event::activity(ActivityKind::Said, text.trim()));
                }
                Block::ToolUse { name, input } if name != STRUCTURED_OUTPUT && name != ASK_USER_QUESTION => {
                    // An agent that goes back to work after the nudge has more to say.
                    self.nudged &= !own;
                    lines.push(Event::activity(ActivityKind::Tool, self.tool_line(name, input)));
                }
                _ => {}
            }
        }
        lines
    }

    pub fn user(&mut self, frame: &User) {
        self.nudged |= frame.synthetic && frame.message["content"].to_string().contains(NUDGE);
    }

    /// A later turn, such as the reply to a message, does not undo an earlier turn's output.
    pub fn end_turn(&mut self, output: Option<Value>) {
        self.output = output.or(self.output.take());
        self.nudged = false;
    }

    pub fn finished(&self) -> Ending {
        Ending::Finished { last_words: self.last_words.clone(), output: self.output.clone() }
    }

    /// One short line, such as `Edit src/main.rs`.
    pub fn tool_line(&self, tool: &str, input: &Value) -> String {
        let Some(subject) = SUBJECTS.iter().find_map(|field| input[field].as_str()) else {
            return tool.to_owned();
        };
        let within = |root: &PathBuf| Path::new(subject).strip_prefix(root).ok()?.to_str();
        let subject = self.roots.iter().find_map(within).unwrap_or(subject);
        let words: Vec<&str> = [tool].into_iter().chain(subject.split_whitespace()).collect();
        excerpt::head(&words.join(" "), MAX_TOOL_LINE_CHARS)
    }

    fn keep_words(&mut self, message: &str, text: &str) {
        let is_misplaced_output = self.wants_output && serde_json::from_str::<Map<_, _>>(text).is_ok();
        if self.nudged || is_misplaced_output {
            return;
        }
        let text = excerpt::head(text, MAX_LAST_WORDS);
        if self.last_message != message {
            (self.last_message, self.last_words) = (message.to_owned(), text);
        } else if self.last_words.len() < MAX_LAST_WORDS {
            self.last_words.extend(["\n\n", &text]);
        }
    }
}
