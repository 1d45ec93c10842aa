//! The tool calls that Claude Code is refused in every permission mode.

use serde_json::Value;

use super::transcript::STRUCTURED_OUTPUT;
use crate::Access;
use crate::guard::{NO_PUBLISHING, publishes};

/// All that a read-only session is given.
pub const READING_TOOLS: [&str; 3] = ["Read", "Glob", "Grep"];

/// The CLI's own rules match only a command's beginning. [`objection`] sees through more.
pub const DENY_RULES: [&str; 5] = [
    "Bash(git push:*)",
    "Bash(gh pr create:*)",
    "Bash(gh pr ready:*)",
    "Bash(gh pr merge:*)",
    "Bash(gh pr review:*)",
];

const READ_ONLY: &str = "This session is read-only. It can read and search files, and nothing else.";

/// Why this call may not run, in words for the agent.
pub fn objection(access: Access, tool: &str, input: &Value) -> Option<&'static str> {
    if access == Access::ReadOnly && !READING_TOOLS.contains(&tool) && tool != STRUCTURED_OUTPUT {
        return Some(READ_ONLY);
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
            (Access::ReadOnly, "Grep", json!({"pattern": "git push"}), None),
            (Access::ReadOnly, "StructuredOutput", json!({}), None),
            (Access::ReadOnly, "Bash", json!({"command": "ls"}), Some(READ_ONLY)),
            (Access::ReadOnly, "mcp__files__write", json!({}), Some(READ_ONLY)),
        ];
        for (access, tool, input, expected) in cases {
            assert_eq!(objection(access, tool, &input), expected, "{tool} {input}");
        }
    }
}
