//! The tool calls that Claude Code is refused in every permission mode.

use std::path::Path;

use coli_protocol::REVIEW_FILE;
use serde_json::Value;

use super::transcript::STRUCTURED_OUTPUT;
use crate::Access;
use crate::guard::{NO_PUBLISHING, publishes};

/// What the names of coli's own tools start with.
pub const OWN_TOOLS: &str = "mcp__coli__";
const READING_TOOLS: [&str; 3] = ["Read", "Glob", "Grep"];
const WRITING_TOOLS: [&str; 2] = ["Write", "Edit"];

/// The CLI's own rules match only a command's beginning. [`objection`] sees through more.
pub const DENY_RULES: [&str; 5] = [
    "Bash(git push:*)",
    "Bash(gh pr create:*)",
    "Bash(gh pr ready:*)",
    "Bash(gh pr merge:*)",
    "Bash(gh pr review:*)",
];

const READ_ONLY: &str = "This session is read-only. It can read and search files, and nothing else.";

const ONLY_THE_DOCUMENT: &str = "A review can write its own document, and no other file.";

/// All that a confined session is given.
pub fn confined_tools(access: Access) -> Vec<&'static str> {
    match access {
        Access::NoTools => Vec::new(),
        Access::Review => [&READING_TOOLS[..], &WRITING_TOOLS].concat(),
        _ => READING_TOOLS.into(),
    }
}

/// Why this call may not run, in words for the agent.
pub fn objection(access: Access, cwd: &Path, tool: &str, input: &Value) -> Option<&'static str> {
    let is_harmless = tool == STRUCTURED_OUTPUT || tool.starts_with(OWN_TOOLS);
    if access.is_confined() && !confined_tools(access).contains(&tool) && !is_harmless {
        return Some(READ_ONLY);
    }
    let target = cwd.join(input["file_path"].as_str().unwrap_or_default());
    if access == Access::Review && WRITING_TOOLS.contains(&tool) && target != cwd.join(REVIEW_FILE) {
        return Some(ONLY_THE_DOCUMENT);
    }
    // Bash is not the only tool that runs a command.
    input["command"].as_str().is_some_and(publishes).then_some(NO_PUBLISHING)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::PermissionMode;

    #[test]
    fn objections_depend_on_access() {
        let write = Access::Write(PermissionMode::BypassPermissions);
        let cases = [
            (write, "Bash", json!({"command": "ls"}), None),
            (write, "Bash", json!({"command": "git push"}), Some(NO_PUBLISHING)),
            (write, "Monitor", json!({"command": "git push"}), Some(NO_PUBLISHING)),
            (write, "Write", json!({"content": "git push"}), None),
            (Access::Review, "Edit", json!({"file_path": "/r/.colinear-review.md"}), None),
            (Access::Review, "Write", json!({"file_path": "a/.colinear-review.md"}), Some(ONLY_THE_DOCUMENT)),
            (Access::Review, "Bash", json!({"command": "ls"}), Some(READ_ONLY)),
            (Access::NoTools, "Read", json!({}), Some(READ_ONLY)),
            (Access::ReadOnly, "Grep", json!({"pattern": "git push"}), None),
            (Access::ReadOnly, "StructuredOutput", json!({}), None),
            (Access::ReadOnly, "Bash", json!({"command": "ls"}), Some(READ_ONLY)),
            (Access::ReadOnly, "mcp__files__write", json!({}), Some(READ_ONLY)),
        ];
        for (access, tool, input, expected) in cases {
            assert_eq!(objection(access, Path::new("/r"), tool, &input), expected, "{tool} {input}");
        }
    }
}
