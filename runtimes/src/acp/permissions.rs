//! What becomes of a tool call that an agent asks about.

use std::path::{Component, Path};

use coli_protocol::{Choice, Question};
use serde_json::{Value, json};

use super::frames::{PermissionOption, ToolCall};
use crate::cli::asking::permission_question;
use crate::cli::tools::{SERVER, names};
use crate::guard::publishes;
use crate::{Access, Brief, PermissionMode, Tool};

/// A longer title holds arguments, which can say anything.
const MAX_TOOL_NAME_BYTES: usize = 60;

/// To edit what is in these is to run a command later.
const NAMING_COMMANDS: [&str; 4] = [".claude", ".codex", ".gemini", ".git"];

pub const ALLOW_KIND: &str = "Allow all of this kind";

#[derive(Debug, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    Refuse,
    Ask,
}

pub fn is_read_only(access: Access) -> bool {
    access.is_confined() || access == Access::Write(PermissionMode::Plan)
}

pub fn rule(call: &ToolCall, brief: &Brief) -> Ruling {
    let Access::Write(mode) = brief.access else { return rule_on_reading(call, brief) };
    match (call.kind(), mode) {
        (_, PermissionMode::Plan) => rule_on_reading(call, brief),
        _ if is_own_tool(call, &brief.tools) => Ruling::Allow,
        // In another mode it might stop asking.
        ("switch_mode", _) => Ruling::Refuse,
        ("execute", _) if call.command().is_none_or(|command| publishes(&command)) => Ruling::Refuse,
        (_, PermissionMode::BypassPermissions) => Ruling::Allow,
        (kind, _) if brief.allowed_kinds.iter().any(|allowed| allowed == kind) => Ruling::Allow,
        (_, PermissionMode::Default) => Ruling::Ask,
        ("read" | "search" | "think", _) if paths(call).all(|path| is_in(path, &brief.cwd)) => Ruling::Allow,
        ("edit" | "delete" | "move", _) if changes_only_code(call, &brief.cwd) => Ruling::Allow,
        _ => Ruling::Ask,
    }
}

fn rule_on_reading(call: &ToolCall, brief: &Brief) -> Ruling {
    match matches!(call.kind(), "read" | "search" | "think") || is_own_tool(call, &brief.tools) {
        true => Ruling::Allow,
        false => Ruling::Refuse,
    }
}

/// The protocol has no field for a tool's name. Gemini adds one, and others put it in the title.
pub fn is_own_tool(call: &ToolCall, tools: &[Tool]) -> bool {
    let title = call.title();
    let is_named = names(tools).any(|tool| title.contains(tool)) && title.contains(SERVER);
    match call.meta.as_ref().and_then(|meta| meta["gemini-cli"]["mcp"]["server_name"].as_str()) {
        Some(server) => server == SERVER,
        None => call.kind() == "other" && is_named && title.len() < MAX_TOOL_NAME_BYTES,
    }
}

fn paths(call: &ToolCall) -> impl Iterator<Item = &Path> {
    call.locations().map(Path::new).chain(call.diffs().map(|diff| diff.path.as_path()))
}

fn is_in(path: &Path, dir: &Path) -> bool {
    dir.join(path).starts_with(dir) && !path.components().any(|part| part == Component::ParentDir)
}

/// A call that names no path could change anything.
fn changes_only_code(call: &ToolCall, dir: &Path) -> bool {
    let is_code = |path: &Path| {
        let mut names = path.strip_prefix(dir).unwrap_or(path).iter();
        is_in(path, dir) && !names.any(|name| NAMING_COMMANDS.iter().any(|it| name.eq_ignore_ascii_case(it)))
    };
    paths(call).next().is_some() && paths(call).all(is_code)
}

pub fn question(call: &ToolCall) -> Question {
    let (text, scope) = match call.kind() {
        "execute" if let Some(command) = call.command() => {
            (format!("Run this command?\n{command}"), "every command".to_owned())
        }
        kind => {
            let paths = call.locations().flat_map(|path| ["\n", path]);
            let question = format!("Allow this?\n{}{}", call.title(), String::from_iter(paths));
            (question, format!("every call of the kind `{kind}`"))
        }
    };
    permission_question(
        text,
        Some(Choice::new(ALLOW_KIND, format!("Ask no more about {scope} of this task."))),
    )
}

/// Options are told by their kind, since their ids are the agent's own. One that lasts is never taken:
/// the agent would stop asking, and the guard would see no more.
pub fn outcome(options: &[PermissionOption], is_allowed: bool) -> Value {
    let wanted = if is_allowed { "allow_once" } else { "reject_once" };
    match options.iter().find(|option| option.kind == wanted) {
        Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option.option_id}}),
        None => json!({"outcome": {"outcome": "cancelled"}}),
    }
}

#[cfg(test)]
mod tests {
    use coli_protocol::{Owner, SessionKind};

    use super::*;

    #[test]
    fn no_mode_is_wider_than_asked_for() {
        use PermissionMode::{Auto, BypassPermissions, Default, Plan};
        use Ruling::{Allow, Ask, Refuse};
        let edit = |path: &str| json!({"kind": "edit", "locations": [{"path": path}]});
        let cases = [
            (edit("/repo/a"), [Allow, Ask, Refuse, Allow]),
            (edit("/etc/passwd"), [Ask, Ask, Refuse, Allow]),
            (edit("/repo/../a"), [Ask, Ask, Refuse, Allow]),
            (edit("/repo/.gemini/settings.json"), [Ask, Ask, Refuse, Allow]),
            (json!({"kind": "delete", "rawInput": {"path": "/etc"}}), [Ask, Ask, Refuse, Allow]),
            (json!({"kind": "read"}), [Allow, Ask, Allow, Allow]),
            (json!({"kind": "execute", "title": "make"}), [Ask, Ask, Refuse, Allow]),
            (json!({"kind": "execute", "title": "coli ask_operator"}), [Ask, Ask, Refuse, Allow]),
            (json!({"kind": "execute", "title": "git -C . push"}), [Refuse, Refuse, Refuse, Refuse]),
            (
                json!({"kind": "execute", "rawInput": {"command": ["sh", "-c", "git push"]}}),
                [Refuse, Refuse, Refuse, Refuse],
            ),
            (json!({"kind": "switch_mode"}), [Refuse, Refuse, Refuse, Refuse]),
            (json!({"kind": "fetch"}), [Allow, Allow, Refuse, Allow]),
            (json!({"title": "mcp__coli__ask_operator"}), [Allow, Allow, Allow, Allow]),
            (json!({"title": "mcp__files__write"}), [Ask, Ask, Refuse, Allow]),
        ];
        let brief = |mode| {
            let brief = Brief::builder().owner(Owner::Task("T-1".parse().unwrap())).kind(SessionKind::Work);
            brief
                .cwd("/repo")
                .prompt("")
                .access(Access::Write(mode))
                .allowed_kinds(vec!["fetch".into()])
                .build()
        };
        for (mut call, expected) in cases {
            call["toolCallId"] = json!("c");
            let read = serde_json::from_value(call.clone()).unwrap();
            assert_eq!(
                [Auto, Default, Plan, BypassPermissions].map(|mode| rule(&read, &brief(mode))),
                expected,
                "{call}"
            );
        }
    }
}
