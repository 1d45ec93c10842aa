//! A session's window, on a tmux server that is that session's alone.
//!
//! Every tmux command runs in the runner's directory, and names the socket from there. So the socket's
//! address is never too long, and no other server can be meant.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use coli_os::child::converse;
use tokio::time::timeout;

use super::inbox::HOOK_VARIABLE;
use super::screen::Screen;
use crate::Link;

pub const TMUX: &str = "tmux";
const SERVER: [&str; 3] = ["-u", "-S", "tmux.sock"];
/// They would make tmux refuse to attach from inside another, or lead the agent's own tmux here.
pub const TMUX_VARIABLES: [&str; 2] = ["TMUX", "TMUX_PANE"];
const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// With no prefix every key reaches the agent, also from inside the operator's own tmux.
const SETTINGS: &str = "\
set -g remain-on-exit on
set -g prefix None
set -g update-environment ''
set -s escape-time 10
set -g status-format[0] ' coli: Ctrl-] leaves this window, and the agent carries on'
bind -n C-] detach-client
";
const FACTS: &str = "#{pane_dead}:#{pane_dead_status}:#{session_attached}:#{pane_in_mode}:#{pane_pid}:#{pane_current_command}";

/// The arguments with which [`TMUX`] enters the window of the runner in whose directory it is run.
pub fn enter() -> Vec<String> {
    SERVER.into_iter().chain(["attach-session"]).map(String::from).collect()
}

/// Likewise, those with which it prints the window's text.
pub fn capture() -> Vec<String> {
    SERVER.into_iter().chain(["capture-pane", "-p"]).map(String::from).collect()
}

/// The pane's own process, and the program that gets what is typed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Foreground {
    pub pid: u32,
    pub command: String,
}

#[derive(Debug, Clone)]
pub(super) struct Pane {
    /// Present once its program has ended, with the status if it left by itself.
    pub exit: Option<Option<i32>>,
    pub is_attended: bool,
    pub is_in_mode: bool,
    pub foreground: Foreground,
    pub screen: Screen,
}

/// Starts `command_line` as the pane's own process, and gives its pid.
pub(super) async fn open(link: &Link, cwd: &Path, command_line: &[String], hook: &Path) -> io::Result<u32> {
    let quoted = |words: &[&str]| shlex::try_join(words.iter().copied()).map_err(io::Error::other);
    // tmux refuses a long command, and expands `#` in a directory's name.
    let script = format!(
        "unset {}\nexport {HOOK_VARIABLE}={}\ncd {} && exec {}\n",
        TMUX_VARIABLES.join(" "),
        quoted(&[&hook.to_string_lossy()])?,
        quoted(&[&cwd.to_string_lossy()])?,
        quoted(&Vec::from_iter(command_line.iter().map(String::as_str)))?,
    );
    tokio::fs::write(link.scratch_dir().join("launch.sh"), script).await?;
    tokio::fs::write(link.scratch_dir().join("tmux.conf"), SETTINGS).await?;
    let session =
        ["-f", "tmux.conf", "new-session", "-d", "-x", "120", "-y", "40", "-P", "-F", "#{pane_pid}"];
    let pid = tmux(link, &[&session[..], &["/bin/sh", "launch.sh"]].concat(), "").await?;
    pid.trim().parse().map_err(|_| unexpected(&pid))
}

pub(super) async fn look(link: &Link) -> io::Result<Pane> {
    let printed = tmux(link, &["display-message", "-p", FACTS, ";", "capture-pane", "-p", "-e"], "").await?;
    let (facts, screen) = printed.split_once('\n').unwrap_or((&printed, ""));
    let [dead, status, clients, mode, pid, command] = Vec::from_iter(facts.splitn(6, ':'))[..] else {
        return Err(unexpected(facts));
    };
    let exit = (dead == "1").then(|| status.parse().ok());
    // A dead pane's last words may have scrolled off, to make room for tmux's own.
    let screen = match exit {
        Some(_) => &tmux(link, &["capture-pane", "-p", "-J", "-S", "-10"], "").await?,
        None => screen,
    };
    Ok(Pane {
        exit,
        is_attended: clients != "0",
        is_in_mode: mode != "0",
        foreground: Foreground {
            pid: pid.parse().map_err(|_| unexpected(facts))?,
            command: command.to_owned(),
        },
        screen: Screen::new(screen),
    })
}

/// They go in back to back, so that no key of the operator's lands in between.
pub(super) async fn paste(link: &Link, texts: &[String]) -> io::Result<()> {
    let names = Vec::from_iter((0..texts.len()).map(|place| format!("coli{place}")));
    for (name, text) in names.iter().zip(texts) {
        tmux(link, &["load-buffer", "-b", name, "-"], text).await?;
    }
    // On stdin, since a command line is only so long.
    let script: String = names.iter().map(|name| format!("paste-buffer -p -d -b {name}\n")).collect();
    tmux(link, &["source-file", "-"], &script).await.map(drop)
}

pub(super) async fn press_enter(link: &Link) -> io::Result<()> {
    tmux(link, &["send-keys", "Enter"], "").await.map(drop)
}

/// Lets an operator who is in the window out, without an error. The runner ends the processes.
pub(super) async fn dismiss(link: &Link) -> io::Result<()> {
    tmux(link, &["if-shell", "-F", "#{session_attached}", "detach-client -s ''"], "").await.map(drop)
}

async fn tmux(link: &Link, args: &[&str], input: &str) -> io::Result<String> {
    let mut command = link.command(TMUX);
    for name in TMUX_VARIABLES {
        command.env_remove(name);
    }
    command.args(SERVER).args(args).current_dir(link.scratch_dir());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let running = converse(&mut child, input.as_bytes(), u64::MAX);
    let output =
        timeout(ANSWER_LIMIT, running).await.map_err(|_| io::Error::other("tmux does not answer"))??;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(unexpected(&String::from_utf8_lossy(&output.stderr))),
    }
}

fn unexpected(printed: &str) -> io::Error {
    io::Error::other(format!("tmux says {:?}", printed.trim()))
}
