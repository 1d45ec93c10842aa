//! The lines that a session adds to its task's log.

use std::path::{Path, PathBuf};

use coli_protocol::Sender;

use crate::excerpt;

const MAX_TOOL_LINE_CHARS: usize = 200;
/// Well past what a task keeps of them.
pub const MAX_LAST_WORDS: usize = 100_000;
pub const COMPACTED: &str = "The conversation was compacted.";

/// One short line, such as `Edit src/main.rs`. A path in one of `roots` is given from there.
pub fn tool_line(tool: &str, subject: &str, roots: &[PathBuf]) -> String {
    let within = |root: &PathBuf| Path::new(subject).strip_prefix(root).ok()?.to_str();
    let subject = roots.iter().find_map(within).unwrap_or(subject);
    let words: Vec<&str> = tool.split_whitespace().chain(subject.split_whitespace()).collect();
    excerpt::head(&words.join(" "), MAX_TOOL_LINE_CHARS)
}

/// coli's own words come first, or a message that starts with a slash would be a command.
pub fn message(from: &Sender, text: String) -> String {
    if *from == Sender::Operator { format!("A message from the operator:\n\n{text}") } else { text }
}
