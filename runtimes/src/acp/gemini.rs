//! What is particular to Gemini CLI.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use coli_os::Minimum;
use coli_protocol::ConversationId;
use serde_json::Value;
use tokio::process::Command;

use super::permissions::is_read_only;
use crate::cli::Versions;
use crate::cli::probe::Inquiry;
use crate::cli::tools::{SERVER, names};
use crate::runtime::config_dir;
use crate::{Access, Brief, Login, PermissionMode, Probe, ProbeError};

pub const COMMAND: &str = "gemini";
/// What it calls itself in its handshake.
pub const AGENT_NAME: &str = "gemini-cli";
/// The oldest that is known to report usage within a turn, and to resume a conversation after a stop.
pub const VERSIONS: Versions = Versions {
    minimum: Minimum { name: "Gemini CLI", version: "0.72.0" },
    in_banner: |line| line.starts_with(|first: char| first.is_ascii_digit()).then_some(line),
};
pub const ID_CHARS_IN_FILE_NAME: usize = 8;

const BILLING_KEYS: [&str; 2] = ["GEMINI_API_KEY", "GOOGLE_API_KEY"];

/// Gemini's own `plan` mode is no use here: the model can leave it, and it hides coli's tools.
const NO_TOOLS_POLICY: &str = include_str!("gemini/no_tools.toml");
const READING_POLICY: &str = include_str!("gemini/reading.toml");
const WRITE_POLICY: &str = include_str!("gemini/write.toml");

/// Gemini runs in the mode that asks about everything, and coli answers as the permission mode says.
pub async fn configure(command: &mut Command, brief: &Brief, scratch_dir: &Path) -> io::Result<()> {
    let (policy, is_read_only) = (scratch_dir.join("policy.toml"), is_read_only(brief.access));
    let rules = match brief.access {
        Access::NoTools => NO_TOOLS_POLICY.to_owned(),
        _ if is_read_only => [NO_TOOLS_POLICY, READING_POLICY].join("\n"),
        _ => WRITE_POLICY.to_owned(),
    };
    let own = Value::from_iter(names(&brief.tools).map(|name| format!("mcp_{SERVER}_{name}")));
    let allowance = format!("\n[[rule]]\ntoolName = {own}\ndecision = \"allow\"\npriority = 950\n");
    tokio::fs::write(&policy, rules + &allowance).await?;
    // In a folder that it does not trust, it drops coli's tools and does not say so.
    command.args(["--acp", "--skip-trust", "--approval-mode=default"]);
    // `--policy` would replace the user's own rules.
    command.arg(format!("--admin-policy={}", policy.display()));
    if is_read_only {
        command.arg(format!("--allowed-mcp-server-names={SERVER}")).arg("--extensions=none");
        command.args(brief.other_dirs.iter().map(|dir| format!("--include-directories={}", dir.display())));
    }
    // Otherwise it starts itself again, and a signal reaches only the first process.
    command.env("GEMINI_CLI_NO_RELAUNCH", "true");
    Ok(())
}

/// A policy has no say over the commands in the worktree's own settings, and no flag turns those off.
pub async fn objection(brief: &Brief) -> Option<String> {
    if !is_read_only(brief.access) {
        return None;
    }
    let file = brief.cwd.join(".gemini/settings.json");
    let settings = tokio::fs::read_to_string(&file).await.ok()?;
    let key = ["\"hooks\"", "\"discoveryCommand\""].into_iter().find(|key| settings.contains(key))?;
    Some(format!(
        "Gemini would run the {key} in {}, so it cannot be kept read-only here. Give {} sessions another model.",
        file.display(),
        brief.kind
    ))
}

pub fn attach_args(conversation: &ConversationId, mode: PermissionMode) -> Vec<String> {
    let mode = match mode {
        PermissionMode::Auto | PermissionMode::AcceptEdits => "auto_edit",
        PermissionMode::Default => "default",
        PermissionMode::Plan => "plan",
        PermissionMode::BypassPermissions => "yolo",
    };
    ["--resume", conversation.as_str(), "--approval-mode", mode].map(String::from).into()
}

pub fn home(environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
    Some(config_dir(environment, "GEMINI_CLI_HOME", "")?.join(".gemini"))
}

/// The login is read from its settings, since to open a session could start a sign-in in a browser.
pub async fn probe(inquiry: Inquiry<'_>) -> Result<Probe, ProbeError> {
    let billing_keys = inquiry.set_variables(&BILLING_KEYS);
    let home = home(&inquiry.variables()).unwrap_or_default();
    let settings = match tokio::fs::read(home.join("settings.json")).await {
        Ok(bytes) => serde_json::from_slice(&bytes).ok(),
        Err(error) => (error.kind() == io::ErrorKind::NotFound).then_some(Value::Null),
    };
    let login = match (
        settings.as_ref().map(|it| it["security"]["auth"]["selectedType"].as_str()),
        billing_keys.first(),
    ) {
        (None, _) => Login::Unknown,
        (Some(Some("oauth-personal")), _) => Login::With("Google account".to_owned()),
        (Some(Some("gemini-api-key") | None), Some(key)) => Login::With(format!("API key from {key}")),
        (Some(Some(method)), _) => Login::With(format!("method {method}")),
        (Some(None), None) => Login::None,
    };
    Ok(Probe { version: VERSIONS.probe(&inquiry).await?, login, billing_keys })
}
