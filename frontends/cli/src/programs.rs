//! The programs that get the operator's terminal: an agent, a shell, an editor, and coli itself.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;

use coli_engine::config::{Config, ConfigSource};
use coli_protocol::{Attachment, MAX_TEXT_BYTES};
use tempfile::TempPath;
use tokio::signal::unix::{SignalKind, signal};

use crate::failure::{Context, Failure, Result};
use crate::paths::write_file;

/// An empty file would let a `LINEAR_API_KEY` in the environment choose the tracker.
const FIRST_CONFIG: &str = "{\n  \"provider\": \"sqlite\"\n}\n";

/// coli's own path, as it was at the first call: after an upgrade, the system gives one that is gone.
pub fn own_path() -> Result<&'static Path> {
    static PATH: LazyLock<io::Result<PathBuf>> = LazyLock::new(std::env::current_exe);
    PATH.as_deref().context("Cannot find coli's own program")
}

/// Replaces this process, and so returns only a failure.
pub fn switch_to(mut command: Command) -> Result {
    Err(command.exec()).context(cannot_run(&command))
}

/// Runs a program that takes Ctrl-C and Ctrl-\ for itself. They never kill this process afterwards.
pub async fn outlive(command: Command) -> Result<ExitStatus> {
    for kind in [SignalKind::interrupt(), SignalKind::quit()] {
        drop(signal(kind).context("Cannot listen for signals")?);
    }
    let doing = cannot_run(&command);
    tokio::process::Command::from(command).status().await.context(doing)
}

fn cannot_run(command: &Command) -> String {
    let place = command.get_current_dir().map(|dir| format!(" in {}", dir.display()));
    format!("Cannot run {}{}", command.get_program().display(), place.unwrap_or_default())
}

pub fn agent(attachment: &Attachment, config: &Config) -> Command {
    let mut command = Command::new(&attachment.program);
    for name in &attachment.unset {
        command.env_remove(name);
    }
    let secrets = config.runtime(&attachment.runtime).into_iter().flat_map(|runtime| &runtime.env);
    command.args(&attachment.args).current_dir(&attachment.cwd).envs(&attachment.env).envs(secrets);
    command
}

pub fn shell(worktree: &Path, variables: &BTreeMap<String, String>) -> Result<Command> {
    require_worktree(worktree)?;
    let mut command = Command::new(shell_program());
    command.current_dir(worktree).env("PWD", worktree).envs(variables);
    Ok(command)
}

/// Many terminals start their shell at home and with an environment of their own, so the command brings both.
pub fn shell_in_window(
    terminal: &str,
    worktree: &Path,
    variables: &BTreeMap<String, String>,
) -> Result<Command> {
    require_worktree(worktree)?;
    let mut command = command_line(terminal);
    let script = r#"cd "$1" && shell=$2 && shift 2 && export PWD "$@" && exec "$shell""#;
    command.args(["sh", "-c", script, "sh"]).arg(worktree).arg(shell_program());
    command.args(variables.iter().map(|(name, value)| format!("{name}={value}")));
    command.current_dir(worktree);
    Ok(command)
}

fn require_worktree(worktree: &Path) -> Result {
    if worktree.is_dir() {
        return Ok(());
    }
    Err(Failure::new(format!(
        "The worktree {} is gone. Resuming or rewinding its task brings it back.",
        worktree.display()
    )))
}

fn shell_program() -> OsString {
    variable("SHELL").unwrap_or_else(|| "sh".into())
}

pub fn editor(config: &Config, file: &Path) -> Command {
    let named = config.editor.as_ref().map(OsString::from);
    let named = named.or_else(|| variable("VISUAL")).or_else(|| variable("EDITOR"));
    let mut command = command_line(named.unwrap_or_else(|| "vi".into()));
    command.arg(file);
    command
}

pub fn editor_result(status: ExitStatus) -> Result {
    if status.success() {
        return Ok(());
    }
    Err(Failure::new(format!("The editor ended with {status}. The `editor` key, VISUAL or EDITOR names it.")))
}

/// As for git, `line` is a shell's, such as `code --wait`. Arguments that are added stay text. The
/// trap keeps the shell from dying of a Ctrl-C that the program survives.
fn command_line(line: impl Into<OsString>) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", r#"trap : INT QUIT; line=$1; shift; eval "$line" '"$@"'"#, "sh"]).arg(line.into());
    command
}

fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

/// The context's own file, which is made if there is none.
pub fn config_file(source: &ConfigSource) -> Result<PathBuf> {
    if let Some(file) = source.files()?.pop() {
        return Ok(file);
    }
    let file = source.dir.join("config.json");
    write_file(&file, FIRST_CONFIG)?;
    Ok(file)
}

pub fn file_to_edit(text: &str) -> Result<TempPath> {
    const DOING: &str = "Cannot write a file for the editor";
    let file = tempfile::Builder::new().prefix("coli-").suffix(".md").tempfile().context(DOING)?;
    fs::write(&file, text).context(DOING)?;
    Ok(file.into_temp_path())
}

/// A file that a person wrote, if it is short enough for a command to carry.
pub fn read_text(path: &Path) -> Result<String> {
    let (name, mut text) = (path.display(), String::new());
    let read =
        File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES as u64 + 1).read_to_string(&mut text));
    if read.context(format!("Cannot read {name}"))? > MAX_TEXT_BYTES {
        let limit = MAX_TEXT_BYTES / 1024;
        return Err(Failure::usage(format!("{name} is longer than the limit of {limit} KiB. Shorten it.")));
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}
