//! Seeing a local child process through to its end.

use std::io::{self, ErrorKind};
use std::pin::pin;
use std::process::{ExitStatus, Output};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};
use tokio::time::timeout;

use super::{HostCommand, OUTPUT_LIMIT};

/// Between SIGTERM, on which git removes its lock files, and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How long the pipes may stay open after the exit. A hook's background job can hold them for ever.
const LINGER: Duration = Duration::from_secs(1);

/// Feeds a group's leader its input and collects its output. Past `limit` its whole group is ended.
pub(super) async fn finish(child: Child, command: &HostCommand, limit: Duration) -> io::Result<Output> {
    let mut leader = Leader(child);
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let Ok(status) = timeout(limit, converse(&mut leader.0, &command.stdin, &mut stdout, &mut stderr)).await
    else {
        leader.end().await?;
        let message = format!("{} did not finish within {limit:?}", command.program.display());
        return Err(io::Error::new(ErrorKind::TimedOut, message));
    };
    Ok(Output { status: status?, stdout, stderr })
}

/// Feeds a detached child its input and waits for it, so that it leaves no zombie.
pub(super) async fn reap(mut child: Child, input: Vec<u8>) {
    let pid = child.id();
    match tokio::try_join!(feed(child.stdin.take(), &input), child.wait()) {
        Ok(((), status)) => tracing::debug!(pid, %status, "a detached process ended"),
        Err(error) => tracing::warn!(pid, %error, "lost track of a detached process"),
    }
}

async fn converse(
    child: &mut Child,
    input: &[u8],
    stdout: &mut Vec<u8>,
    stderr: &mut Vec<u8>,
) -> io::Result<ExitStatus> {
    let feeding = feed(child.stdin.take(), input);
    let (out, err) = (collect(child.stdout.take(), stdout), collect(child.stderr.take(), stderr));
    let mut pipes = pin!(async { tokio::try_join!(feeding, out, err).map(drop) });
    tokio::select! {
        closed = &mut pipes => {
            closed?;
            child.wait().await
        }
        status = child.wait() => timeout(LINGER, pipes).await.unwrap_or(Ok(())).and(status),
    }
}

async fn feed(stdin: Option<ChildStdin>, input: &[u8]) -> io::Result<()> {
    let Some(mut stdin) = stdin else { return Ok(()) };
    match stdin.write_all(input).await {
        // A program need not read its input.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>, kept: &mut Vec<u8>) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    (&mut pipe).take(OUTPUT_LIMIT).read_to_end(kept).await?;
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await.map(drop)
}

/// A child that leads its process group. The group is told to end if the caller stops waiting.
struct Leader(Child);

impl Leader {
    async fn end(&mut self) -> io::Result<()> {
        let group = self.group();
        signal(group, Signal::TERM);
        if timeout(GRACE, self.0.wait()).await.is_err() {
            tracing::debug!(pid = self.0.id(), "a command ignored SIGTERM");
        }
        signal(group, Signal::KILL);
        self.0.wait().await.map(drop)
    }

    /// `None` once the leader is reaped.
    fn group(&self) -> Option<Pid> {
        Pid::from_raw(self.0.id()?.try_into().ok()?)
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        signal(self.group(), Signal::TERM);
    }
}

fn signal(group: Option<Pid>, signal: Signal) {
    match group.map(|group| kill_process_group(group, signal)) {
        None | Some(Ok(()) | Err(Errno::SRCH)) => {}
        Some(Err(error)) => tracing::warn!(?group, %error, "cannot signal a process group"),
    }
}
