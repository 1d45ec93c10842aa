//! Seeing a local child process through to its end.

use std::io::{self, ErrorKind};
use std::pin::pin;
use std::process::Output;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};
use tokio::time::timeout;

/// Between SIGTERM, on which git removes its lock files, and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How long the pipes may stay open after the exit. A hook's background job, or a connection that ssh
/// keeps for sharing, can hold them for ever.
const LINGER: Duration = Duration::from_secs(1);

/// Like [`converse`], with a child that leads its process group. Past `limit` the whole group is ended, and there is no
/// output.
pub async fn finish(child: Child, input: &[u8], bytes: u64, limit: Duration) -> io::Result<Option<Output>> {
    // The group is told to end if the caller stops waiting.
    let mut leader = scopeguard::guard(child, |leader| signal_group(pid(&leader), Signal::TERM));
    if let Ok(output) = timeout(limit, converse(&mut leader, input, bytes)).await {
        return output.map(Some);
    }
    let group = pid(&leader);
    signal_group(group, Signal::TERM);
    if timeout(GRACE, leader.wait()).await.is_err() {
        tracing::debug!(pid = leader.id(), "a command ignored SIGTERM");
    }
    signal_group(group, Signal::KILL);
    leader.wait().await.map(|_| None)
}

/// Feeds a detached child its input and waits for it, so that it leaves no zombie.
pub async fn reap(mut child: Child, input: Vec<u8>) {
    let pid = child.id();
    match tokio::try_join!(feed(child.stdin.take(), &input), child.wait()) {
        Ok(((), status)) => tracing::debug!(pid, %status, "a detached process ended"),
        Err(error) => tracing::warn!(pid, %error, "lost track of a detached process"),
    }
}

/// Feeds a child its input, and waits for it. Keeps the first `bytes` of each output pipe that it still has.
pub async fn converse(child: &mut Child, input: &[u8], bytes: u64) -> io::Result<Output> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let status = {
        let feeding = feed(child.stdin.take(), input);
        let out = collect(child.stdout.take(), bytes, &mut stdout);
        let err = collect(child.stderr.take(), bytes, &mut stderr);
        let mut pipes = pin!(async { tokio::try_join!(feeding, out, err).map(drop) });
        tokio::select! {
            closed = &mut pipes => {
                closed?;
                child.wait().await?
            }
            status = child.wait() => timeout(LINGER, pipes).await.unwrap_or(Ok(())).and(status)?,
        }
    };
    Ok(Output { status, stdout, stderr })
}

async fn feed(stdin: Option<ChildStdin>, input: &[u8]) -> io::Result<()> {
    let Some(mut stdin) = stdin else { return Ok(()) };
    match stdin.write_all(input).await {
        // A program need not read its input.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

async fn collect(pipe: Option<impl AsyncRead + Unpin>, bytes: u64, kept: &mut Vec<u8>) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    (&mut pipe).take(bytes).read_to_end(kept).await?;
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await.map(drop)
}

/// `None` once the child is reaped, when its pid may be another process's.
pub fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()?.cast_signed())
}

pub fn signal_group(group: Option<Pid>, signal: Signal) {
    match group.map(|group| kill_process_group(group, signal)) {
        None | Some(Ok(()) | Err(Errno::SRCH)) => {}
        Some(Err(error)) => tracing::warn!(?group, %error, "cannot signal a process group"),
    }
}
