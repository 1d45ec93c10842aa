//! The command line of a session.

use std::path::Path;

use coli_protocol::REVIEW_FILE;
use serde_json::{Value, json};

use super::guard;
use super::project::MEMORY_SETTING;
use crate::{Access, Brief};

pub const DEFAULT_COMMAND: &str = "claude";

/// Without `--permission-prompt-tool`, prompts are denied and the agent cannot ask questions.
pub const STREAM_JSON: [&str; 5] = [
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--permission-prompt-tool=stdio",
];

/// Configured MCP servers and hooks are commands, which run whatever tools the agent has.
pub fn no_configured_commands(memory: Option<&Path>) -> [String; 2] {
    let mut settings = json!({"disableAllHooks": true});
    // A review loads no local settings, which is where other sessions find this.
    if let Some(dir) = memory {
        settings[MEMORY_SETTING] = json!(dir.to_string_lossy());
    }
    ["--strict-mcp-config".to_owned(), format!("--settings={settings}")]
}

/// This tool moves the agent to a worktree of its own making, where coli would never find its work.
const LEAVING_THE_WORKTREE: &str = "--disallowedTools=EnterWorktree";

/// Each value is joined to its flag, so that none can be taken for a flag itself.
pub fn arguments(brief: &Brief, memory: Option<&Path>) -> Vec<String> {
    let mut args = brief.program.args.clone();
    args.extend(STREAM_JSON.map(String::from));
    match brief.access {
        Access::Write(mode) => args.push(format!("--permission-mode={mode}")),
        access => {
            args.push("--permission-mode=dontAsk".to_owned());
            args.push(format!("--tools={}", guard::confined_tools(access).join(",")));
            args.extend(no_configured_commands(memory));
            args.extend(brief.other_dirs.iter().map(|dir| format!("--add-dir={}", dir.display())));
        }
    }
    if brief.access == Access::Review {
        args.extend(["--setting-sources=user".to_owned(), format!("--allowedTools=Edit(./{REVIEW_FILE})")]);
    }
    args.extend(brief.tools.iter().map(|tool| format!("--allowedTools={}{}", guard::OWN_TOOLS, tool.name)));
    args.extend(refusals(brief));
    args.extend(brief.resume.iter().map(|id| format!("--resume={id}")));
    args.extend(brief.model.iter().map(|model| format!("--model={model}")));
    args.extend(fallback_model(brief).map(|model| format!("--fallback-model={model}")));
    args.extend(
        brief.output_schema.clone().map(|schema| format!("--json-schema={}", without_dialect(schema))),
    );
    args
}

/// The arguments that deny what no session may do.
pub fn refusals(brief: &Brief) -> Vec<String> {
    let rules = guard::DENY_RULES.into_iter().chain(brief.deny_tools.iter().map(String::as_str));
    [LEAVING_THE_WORKTREE.to_owned()]
        .into_iter()
        .chain(rules.map(|rule| format!("--disallowedTools={rule}")))
        .collect()
}

/// Left alone, the CLI turns to older models unasked. The switch against that also disables
/// `--fallback-model`, so a session that has one is stopped when it goes further instead.
pub fn variables(brief: &Brief) -> Option<(&'static str, &'static str)> {
    fallback_model(brief).is_none().then_some((NO_FALLBACK, "1"))
}

pub const NO_FALLBACK: &str = "CLAUDE_CODE_NO_MODEL_FALLBACK";

fn fallback_model(brief: &Brief) -> Option<&String> {
    brief.fallback_model.as_ref().filter(|fallback| brief.model.as_ref() != Some(fallback))
}

/// The CLI refuses to start on a schema that names draft 2020-12.
fn without_dialect(mut schema: Value) -> Value {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.remove("$schema");
    }
    schema
}
