//! What the agent said and did, as lines for the log and as the session's result.

use std::collections::HashSet;
use std::path::PathBuf;

use coli_protocol::ActivityKind;
use serde_json::Value;

use super::frames::Item;
use crate::cli::Lifecycle;
use crate::cli::wording::{MAX_LAST_WORDS, tool_line};
use crate::{Ending, Sign, excerpt};

#[derive(Default)]
pub struct Transcript {
    roots: [PathBuf; 1],
    wants_output: bool,
    commands: HashSet<String>,
    /// The paths of the last edit that was begun, which a request for approval does not repeat.
    pub last_edited: Vec<String>,
    last_words: String,
    output: Option<Value>,
}

impl Transcript {
    pub fn new(cwd: PathBuf, wants_output: bool) -> Self {
        Self { roots: [cwd], wants_output, ..Self::default() }
    }

    pub fn started(&mut self, item: Item, lifecycle: &mut Lifecycle) {
        let mut log = |tool: &str, subject: &str| {
            lifecycle.log(ActivityKind::Tool, tool_line(tool, subject, &self.roots))
        };
        match item {
            Item::CommandExecution { id, command } => {
                log("Bash", &script_of(&command));
                self.commands.insert(id);
                lifecycle.signal(Sign::step(command));
                lifecycle.set_command_running(true);
            }
            Item::FileChange { changes } => {
                changes.iter().for_each(|change| log("Edit", &change.path));
                lifecycle.signal(Sign::step(&changes));
                self.last_edited = changes.into_iter().map(|change| change.path).collect();
            }
            Item::McpToolCall { server, tool, arguments } => {
                log(&server, &tool);
                lifecycle.signal(Sign::step((tool, arguments)));
            }
            Item::WebSearch { query } => log("Search", &query),
            // The model has moved on, so what still runs is in the background.
            Item::Reasoning | Item::AgentMessage { .. } => {
                self.commands.clear();
                lifecycle.set_command_running(false);
                lifecycle.signal(Sign::Alive);
            }
            _ => lifecycle.signal(Sign::Alive),
        }
    }

    pub fn command_ended(&mut self, id: &str, lifecycle: &mut Lifecycle) {
        self.commands.remove(id);
        lifecycle.set_command_running(!self.commands.is_empty());
    }

    pub fn said(&mut self, words: &str, lifecycle: &mut Lifecycle) {
        match serde_json::from_str(words) {
            _ if words.is_empty() => {}
            Ok(output @ Value::Object(_)) if self.wants_output => self.output = Some(output),
            _ => {
                self.last_words = excerpt::head(words, MAX_LAST_WORDS);
                lifecycle.log(ActivityKind::Said, words);
            }
        }
    }

    pub fn finished(&self) -> Ending {
        Ending::Finished { last_words: self.last_words.clone(), output: self.output.clone() }
    }
}

/// What the model wrote, without the `bash -lc` that Codex puts around it.
pub fn script_of(command: &str) -> String {
    match shlex::split(command).as_deref() {
        Some([shell, flag, script]) if shell.ends_with("sh") && ["-c", "-lc"].contains(&flag.as_str()) => {
            script.clone()
        }
        _ => command.to_owned(),
    }
}
