//! The way from an agent's MCP client to its own session: two named pipes in the runner's directory.
//!
//! An agent starts an MCP server as a command. This one only copies lines to and from the pipes, so it
//! needs nothing but `sh`, and no argument of a call can name another session.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tokio::net::unix::pipe;

use super::tools::SERVER;
use crate::Link;

const NAMES: [&str; 2] = ["tools.in", "tools.out"];

/// The shell becomes the reader, so that neither a signal nor the end of stdin leaves one behind to
/// take the lines of its successor. BusyBox's `cat` would keep the pipe locked while it waits for a socket.
const BRIDGE: &str = r#"exec 3<&0; { tee "$1" <&3; kill $$; } >/dev/null 2>&1 & exec cat "$2""#;

pub struct ToolPipes {
    pub(super) requests: pipe::Receiver,
    pub(super) responses: pipe::Sender,
    paths: [PathBuf; 2],
}

impl ToolPipes {
    pub async fn create(link: &Link) -> io::Result<Self> {
        let paths = NAMES.map(|name| link.scratch_dir().join(name));
        let made = link.command("mkfifo").args(&paths).output().await?;
        if !made.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&made.stderr).trim().to_owned()));
        }
        let requests = pipe::Receiver::from_file(open(&paths[0]).await?)?;
        let responses = pipe::Sender::from_file(open(&paths[1]).await?)?;
        Ok(Self { requests, responses, paths })
    }

    /// The MCP server that the agent is to run, as `session/new` takes it.
    pub fn declaration(&self) -> Value {
        let [requests, responses] = self.paths.each_ref().map(|path| path.to_string_lossy());
        let args = ["-c", BRIDGE, "sh", &requests, &responses];
        json!({"name": SERVER, "command": "/bin/sh", "args": args, "env": []})
    }
}

/// For both reading and writing, so that it neither waits for the other end nor ends with it.
async fn open(path: &Path) -> io::Result<File> {
    Ok(tokio::fs::OpenOptions::new().read(true).write(true).open(path).await?.into_std().await)
}
