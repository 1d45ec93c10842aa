//! A daemon on another machine: the protocol over a command's stdio, and the commands that have to run there.

use std::io;
use std::process::Command;
use std::time::Duration;

use coli_client::{Client, Connection};
use coli_engine::config::RemoteConfig;
use coli_os::Transport;
use coli_protocol::ClientHello;
use tokio::io::AsyncBufReadExt;
use tokio::time::{sleep, timeout};

use crate::failure::{Context, ERROR_LABEL, Failure, Result};
use crate::terminal::has_screen;

/// For the connection, and for a daemon that has to be started first.
const PATIENCE: Duration = Duration::from_secs(90);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// What `coli stdio` prints before the protocol begins.
pub const READY: &str = "coli is ready\n";

/// How `coli stdio` exits when it finds no daemon, which no passage's own failure does.
pub const NO_DAEMON: crate::failure::Exit = crate::failure::Exit::Waiting;

#[derive(Clone)]
pub struct Remote {
    pub label: String,
    transport: Transport,
    /// Starts `coli` there, in its context.
    coli: Vec<String>,
}

/// When a client that has lost its connection gives up. A machine that is out of reach is always waited for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GiveUp {
    OnceStopped,
    Never,
}

impl Remote {
    pub fn new(RemoteConfig { ssh, exec, exec_terminal, command, context, label, .. }: RemoteConfig) -> Self {
        let name = ssh.clone().unwrap_or_else(|| exec.join(" "));
        let transport = match ssh {
            Some(destination) => Transport::Ssh { destination, options: Vec::new() },
            None => Transport::Prefix { piped: exec, at_terminal: exec_terminal },
        };
        // The config there may be a copy of this one.
        let coli =
            [command, "--here".to_owned()].into_iter().chain(context.map(|name| format!("--context={name}")));
        Self { label: label.unwrap_or(name), transport, coli: coli.collect() }
    }

    pub async fn client(&self, give_up: GiveUp) -> Result<Client> {
        let (connection, remote) =
            (self.connect(&["stdio"]).await.map_err(|(failure, _)| failure)?, self.clone());
        Ok(Client::new(connection).reconnecting(move || {
            let remote = remote.clone();
            async move { Ok(remote.reconnect(give_up).await?) }
        }))
    }

    async fn reconnect(&self, give_up: GiveUp) -> Result<Connection> {
        let mut pause = FIRST_PAUSE;
        loop {
            sleep(pause).await;
            match self.connect(&["stdio", "--unless-stopped"]).await {
                Ok(connection) => return Ok(connection),
                Err((failure, true)) if give_up == GiveUp::OnceStopped => return Err(failure),
                Err(_) => pause = (pause * 2).min(LONGEST_PAUSE),
            }
        }
    }

    /// A failure comes with whether the machine was reached, and has no daemon.
    async fn connect(&self, args: &[&str]) -> std::result::Result<Connection, (Failure, bool)> {
        let failure = |cause: &dyn std::fmt::Display| {
            Failure::new(format!("Cannot reach the daemon on {}: {cause}.", self.label))
        };
        let opened = self.transport.open(&self.words(args), std::env::vars_os().collect());
        let (mut pipe, parting) = opened.map_err(|cause| (failure(&cause), false))?;
        let mut parting = tokio::spawn(parting);
        let connecting = async {
            // Starting a daemon can take longer than a hello may, and a login can print anything before.
            let mut noise = String::new();
            while pipe.read_line(&mut noise).await? > 0 && !noise.ends_with(READY) {}
            Connection::open(pipe, &ClientHello::default()).await.map_err(io::Error::other)
        };
        let cause = match timeout(PATIENCE, connecting).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(cause)) => cause.to_string(),
            Err(_) => "it does not answer".to_owned(),
        };
        let parted = timeout(LONGEST_PAUSE, &mut parting).await;
        parting.abort();
        Err(match parted {
            Ok(Ok(parting)) if parting.code != Some(0) => (
                failure(&parting.words.trim_start_matches(ERROR_LABEL)),
                parting.code == Some(NO_DAEMON as i32),
            ),
            _ => (failure(&cause), false),
        })
    }

    /// `coli ARGS` there, on this terminal if there is one.
    pub fn command(&self, args: &[&str]) -> Result<Command> {
        let words = self.words(args);
        let line =
            if has_screen() { self.transport.at_terminal(&words) } else { self.transport.piped(&words) };
        let line = line.context(format!("Cannot run that on {}", self.label))?;
        let mut command = Command::new(&line[0]);
        command.args(&line[1..]);
        Ok(command)
    }

    /// This process's own command line there, without the context that led here.
    pub fn this_command(&self) -> Result<Command> {
        let all = Vec::from_iter(std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()));
        let (mut args, mut rest) = (Vec::new(), all.iter().map(String::as_str));
        while let Some(arg) = rest.next() {
            match arg {
                "--" => args.extend([arg].into_iter().chain(&mut rest)),
                "-c" | "--context" => drop(rest.next()),
                _ if arg.starts_with("-c") || arg.starts_with("--context=") => {}
                _ => args.push(arg),
            }
        }
        self.command(&args)
    }

    fn words<'a>(&'a self, args: &[&'a str]) -> Vec<&'a str> {
        self.coli.iter().map(String::as_str).chain(args.iter().copied()).collect()
    }
}
