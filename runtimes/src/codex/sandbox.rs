//! What Codex's sandbox lets a session do, and when Codex asks.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Map, Value, json};

use super::frames::UserConfig;
use crate::{Access, Link, PermissionMode, replica};

/// What a commit writes to. The rest of the repository's directory, with its hooks and its config,
/// stays read-only.
const SHARED_GIT_DIRS: [&str; 5] = ["objects", "refs", "logs", "reftable", "lfs"];

/// Git makes these when it first needs them, which it cannot do in the sandbox.
const LATE_GIT_DIRS: [&str; 2] = ["logs", "lfs"];

const TOOLS: [&str; 3] = ["features.shell_tool", "features.unified_exec", "features.multi_agent"];

pub fn mode(access: Access) -> &'static str {
    match access {
        Access::ReadOnly | Access::Review | Access::NoTools | Access::Write(PermissionMode::Plan) => {
            "read-only"
        }
        Access::Write(PermissionMode::BypassPermissions) => "danger-full-access",
        Access::Write(_) => "workspace-write",
    }
}

/// With full access Codex still asks, so that the guard sees each command. coli itself then says yes.
pub fn approval_policy(access: Access) -> &'static str {
    match access {
        Access::ReadOnly | Access::Review | Access::NoTools | Access::Write(PermissionMode::Plan) => "never",
        Access::Write(PermissionMode::Default | PermissionMode::BypassPermissions) => "untrusted",
        Access::Write(_) => "on-request",
    }
}

/// The terminal has no flag for `untrusted`, so there `default` asks before every write.
pub fn terminal_flags(permission: PermissionMode) -> [&'static str; 4] {
    let (sandbox, approval) = match permission {
        PermissionMode::Default | PermissionMode::Plan => ("read-only", "on-request"),
        PermissionMode::BypassPermissions => ("danger-full-access", "never"),
        PermissionMode::Auto | PermissionMode::AcceptEdits => ("workspace-write", "on-request"),
    };
    ["--sandbox", sandbox, "--ask-for-approval", approval]
}

/// The settings that a session adds to those of `configured`, which is the user's own.
pub fn overrides(access: Access, git_dirs: &[PathBuf], configured: UserConfig) -> Map<String, Value> {
    if mode(access) != "read-only" {
        let mut roots = configured.sandbox_workspace_write.map(|it| it.writable_roots).unwrap_or_default();
        roots.extend(git_dirs.iter().map(|dir| dir.to_string_lossy().into_owned()));
        return Map::from_iter([("sandbox_workspace_write.writable_roots".to_owned(), json!(roots))]);
    }
    // MCP servers and hooks run outside the sandbox.
    let mut off =
        Vec::from_iter(configured.mcp_servers.keys().map(|name| format!("mcp_servers.{name}.enabled")));
    off.extend(["features.apps", "features.hooks", "features.plugins"].map(String::from));
    if access == Access::NoTools {
        off.extend(TOOLS.map(String::from));
    }
    off.into_iter().map(|key| (key, json!(false))).collect()
}

/// The directories outside a linked worktree that its commits need.
pub async fn git_dirs(link: &Link, access: Access) -> io::Result<Vec<PathBuf>> {
    if mode(access) != "workspace-write" {
        return Ok(Vec::new());
    }
    let args = ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"];
    let output = link.command("git").args(args).stdin(Stdio::null()).output().await?;
    let printed = String::from_utf8_lossy(&output.stdout);
    let Some((own, common)) = printed.trim_end_matches('\n').split_once('\n') else {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    };
    if Path::new(common).parent().is_some_and(replica::is_replica) {
        for name in LATE_GIT_DIRS {
            tokio::fs::create_dir_all(Path::new(common).join(name)).await?;
        }
    }
    let mut dirs = Vec::from_iter((own != common).then(|| PathBuf::from(own)));
    for dir in SHARED_GIT_DIRS.map(|name| Path::new(common).join(name)) {
        if tokio::fs::try_exists(&dir).await? {
            dirs.push(dir);
        }
    }
    Ok(dirs)
}
