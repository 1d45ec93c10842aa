//! What the agent said and did, as lines for the log and as the session's result.
//!
//! `app-server` and `exec` give the same items, and spell their types differently.

use std::collections::HashSet;
use std::path::PathBuf;

use coli_protocol::ActivityKind;
use serde_json::Value;

use crate::cli::Course;
use crate::cli::rpc::{items, text};
use crate::cli::wording::{MAX_LAST_WORDS, tool_line};
use crate::{Ending, Sign, excerpt};

pub struct Transcript {
    roots: [PathBuf; 1],
    wants_output: bool,
    commands: HashSet<String>,
    pub last_words: String,
    output: Option<Value>,
}

impl Transcript {
    pub fn new(cwd: PathBuf, wants_output: bool) -> Self {
        Self { roots: [cwd], wants_output, commands: HashSet::new(), last_words: String::new(), output: None }
    }

    pub fn started(&mut self, item: &Value, course: &mut Course) {
        let mut log =
            |tool: &str, subject: &str| course.log(ActivityKind::Tool, tool_line(tool, subject, &self.roots));
        match text(&item["type"]) {
            "commandExecution" | "command_execution" => {
                log("Bash", &script_of(text(&item["command"])));
                self.commands.insert(text(&item["id"]).to_owned());
                course.signal(Sign::step(&item["command"]));
                course.set_command_running(true);
            }
            "fileChange" | "file_change" => {
                items(&item["changes"]).iter().for_each(|change| log("Edit", text(&change["path"])));
                course.signal(Sign::step(&item["changes"]));
            }
            "mcpToolCall" | "mcp_tool_call" => {
                log(text(&item["server"]), text(&item["tool"]));
                course.signal(Sign::step((&item["tool"], &item["arguments"])));
            }
            "webSearch" | "web_search" => log("Search", text(&item["query"])),
            // The model has moved on, so what still runs is in the background.
            "reasoning" | "agentMessage" | "agent_message" => {
                self.commands.clear();
                course.set_command_running(false);
                course.signal(Sign::Alive);
            }
            _ => course.signal(Sign::Alive),
        }
    }

    pub fn completed(&mut self, item: &Value, is_own: bool, course: &mut Course) {
        self.commands.remove(text(&item["id"]));
        course.set_command_running(!self.commands.is_empty());
        let words = text(&item["text"]).trim();
        if !is_own || words.is_empty() || !matches!(text(&item["type"]), "agentMessage" | "agent_message") {
            return;
        }
        match serde_json::from_str(words) {
            Ok(output @ Value::Object(_)) if self.wants_output => self.output = Some(output),
            _ => {
                self.last_words = excerpt::head(words, MAX_LAST_WORDS);
                course.log(ActivityKind::Said, words);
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
