//! What no collar can say for itself: how a CLI is told its permissions and its hooks.

use std::io;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::collar::Collar;
use super::inbox::HOOK_COMMAND;
use crate::cli::Versions;
use crate::{Brief, Ending, Link, PermissionMode, claude, codex, replica};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Dialect {
    Claude,
    Codex,
}

impl Dialect {
    pub fn versions(self) -> &'static Versions {
        match self {
            Self::Claude => &claude::VERSIONS,
            Self::Codex => &codex::VERSIONS,
        }
    }

    /// Gives the worktree's replica the operator's settings for the project.
    pub async fn lend_settings(self, link: &Link) {
        match self {
            Self::Claude => drop(replica::lend_settings(link, claude::project::lend).await),
            Self::Codex => replica::lend_settings(link, codex::project::lend).await.unwrap_or_default(),
        }
    }

    /// Sorts an error that ended a turn.
    pub fn failure(self, kind: &str, message: &str) -> Ending {
        match self {
            Self::Claude => claude::failure::of_api_error(Some(kind), None, message),
            Self::Codex => codex::failure::of_turn(message, None, None),
        }
    }
}

/// The program and all its arguments.
pub async fn command_line(
    collar: &Collar,
    brief: &Brief,
    mode: PermissionMode,
    link: &Link,
) -> io::Result<Vec<String>> {
    let filled = |args: &[String], blank: &str, value: Option<&str>| {
        Vec::from_iter(
            value.into_iter().flat_map(|value| args.iter().map(move |it| it.replace(blank, value))),
        )
    };
    let events = collar.hooks.events.keys();
    let own = match collar.dialect {
        None => Vec::new(),
        Some(Dialect::Claude) => {
            let hook = json!({"type": "command", "command": HOOK_COMMAND});
            let hooks: Map<String, Value> =
                events.map(|name| (name.clone(), json!([{ "hooks": [hook] }]))).collect();
            let settings = format!("--settings={}", json!({"hooks": hooks, "statusLine": hook}));
            let mode = format!("--permission-mode={mode}");
            [settings, mode].into_iter().chain(claude::launch::refusals(brief)).collect()
        }
        Some(Dialect::Codex) => {
            let hook = format!(r#"[{{hooks=[{{type="command",command={}}}]}}]"#, json!(HOOK_COMMAND));
            let git_dirs = codex::sandbox::git_dirs(link, brief.access).await?;
            let is_writing = codex::sandbox::terminal_flags(mode).contains(&"workspace-write");
            let writable = if is_writing { git_dirs } else { Vec::new() };
            let dirs = writable.iter().map(|dir| format!("--add-dir={}", dir.display()));
            let flags = codex::sandbox::terminal_flags(mode).map(String::from);
            events.map(|name| format!("--config=hooks.{name}={hook}")).chain(flags).chain(dirs).collect()
        }
    };
    // The interface is given no fallback of coli's, and must not take one of its own.
    let variable = (collar.dialect == Some(Dialect::Claude))
        .then(|| ["env".to_owned(), format!("{}=1", claude::launch::NO_FALLBACK)]);
    Ok([
        variable.into_iter().flatten().collect(),
        vec![brief.program.command_or(&collar.command).to_owned()],
        brief.program.args.clone(),
        filled(&collar.launch.resume, "{conversation}", brief.resume.as_ref().map(|id| id.as_str())),
        filled(&collar.launch.model, "{model}", brief.model.as_deref()),
        filled(&collar.launch.args, "{hook}", Some(HOOK_COMMAND)),
        own,
    ]
    .concat())
}
