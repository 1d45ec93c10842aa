//! Runs the CLI, tells the machine what happens, and does what it says.

use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures::StreamExt;
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use uuid::Uuid;

use super::failure::{self, Exit};
use super::launch;
use super::machine::{Effect, Machine};
use crate::deadline::reached;
use crate::excerpt::Tail;
use crate::{Brief, Ending, Link};

const STDERR_BYTES: usize = 2000;
/// The longest lines hold a document that the agent has read, in base64.
const MAX_LINE_BYTES: usize = 64 << 20;

/// How long to read on after the CLI has exited, should one of its children hold a pipe open.
const PIPE_LINGER: Duration = Duration::from_secs(2);

pub async fn run(brief: Brief, mut link: Link) -> Ending {
    // A missing directory gives the same error from `spawn` as a missing program.
    if let Err(error) = tokio::fs::metadata(&brief.cwd).await {
        return Ending::Failed { reason: format!("Cannot work in {}: {error}", brief.cwd.display()) };
    }
    let command = launch::command(&brief.program);
    let spawned = link
        .command(command)
        .args(launch::arguments(&brief))
        .envs(launch::variables(&brief))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    match spawned {
        Ok(child) => drive(child, &brief, &mut link).await.unwrap_or_else(|error| Ending::Died {
            reason: format!("Lost contact with Claude Code: {error}"),
        }),
        Err(error) => failure::of_spawn(command, &error),
    }
}

async fn drive(mut child: Child, brief: &Brief, link: &mut Link) -> io::Result<Ending> {
    let (Some(stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::Error::other("its standard streams are not pipes"));
    };
    let (mut machine, opening) = Machine::start(brief, Uuid::new_v4());
    let (outbox, unwritten) = mpsc::unbounded_channel();
    let mut cli = Cli { child, outbox: Some(outbox) };
    cli.perform(opening, link).await?;

    let mut tail = Tail::new(STDERR_BYTES);
    let status = {
        let mut talk = pin!(cli.converse(&mut machine, stdout, link));
        // Neither pipe may hold up the conversation, or both sides could wait for each other.
        let side_pipes = async { tokio::try_join!(feed(stdin, unwritten), tail.fill(&mut stderr)) };
        tokio::select! {
            status = &mut talk => status?,
            Err(error) = side_pipes => return Err(error),
        }
    };
    timeout(PIPE_LINGER, tail.fill(&mut stderr)).await.unwrap_or(Ok(()))?;
    Ok(machine.exited(&Exit {
        code: status.code(),
        status: status.to_string(),
        stderr: tail.text(STDERR_BYTES),
    }))
}

fn unreadable(error: AnyDelimiterCodecError) -> io::Error {
    match error {
        AnyDelimiterCodecError::Io(error) => error,
        AnyDelimiterCodecError::MaxChunkLengthExceeded => io::Error::other(format!(
            "it printed a line longer than the limit of {} MiB",
            MAX_LINE_BYTES >> 20
        )),
    }
}

/// Writes lines until there are no more, and then closes the pipe.
async fn feed(mut stdin: ChildStdin, mut lines: mpsc::UnboundedReceiver<String>) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        match stdin.write_all(line.as_bytes()).await {
            // The CLI is on its way out, and its output will say why.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            written => written?,
        }
    }
    Ok(())
}

struct Cli {
    child: Child,
    outbox: Option<mpsc::UnboundedSender<String>>,
}

impl Cli {
    async fn converse(
        &mut self,
        machine: &mut Machine,
        stdout: ChildStdout,
        link: &mut Link,
    ) -> io::Result<ExitStatus> {
        let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
        let mut lines = FramedRead::new(stdout, codec).map(|line| line.map_err(unreadable));
        let mut reading = true;
        let (mut wait, mut deadline) = (None, None);
        let status = loop {
            if wait != machine.wait() {
                wait = machine.wait();
                deadline = wait.map(|wait| Instant::now() + wait.limit());
            }
            let effects = tokio::select! {
                status = self.child.wait() => break status?,
                line = lines.next(), if reading => match line.transpose()? {
                    Some(line) => machine.line(&String::from_utf8_lossy(&line)),
                    None => {
                        reading = false;
                        continue;
                    }
                },
                input = link.next_input() => machine.input(input),
                () = reached(deadline) => {
                    deadline = None;
                    machine.time_up()
                }
            };
            self.perform(effects, link).await?;
        };
        let linger_until = Instant::now() + PIPE_LINGER;
        while let Some(line) =
            tokio::time::timeout_at(linger_until, lines.next()).await.unwrap_or(None).transpose()?
        {
            self.perform(machine.line(&String::from_utf8_lossy(&line)), link).await?;
        }
        Ok(status)
    }

    async fn perform(&mut self, effects: Vec<Effect>, link: &Link) -> io::Result<()> {
        for effect in effects {
            match effect {
                Effect::Emit(event) => link.emit(event).await,
                Effect::PromptRead => link.prompt_was_read().await,
                Effect::Write(frame) => {
                    if self.outbox.as_ref().is_none_or(|outbox| outbox.send(format!("{frame}\n")).is_err()) {
                        tracing::debug!("Claude Code's input is closed");
                    }
                }
                Effect::CloseStdin => self.outbox = None,
                Effect::Terminate => self.signal(Signal::TERM)?,
                Effect::Kill => self.signal(Signal::KILL)?,
            }
        }
        Ok(())
    }

    /// A child has no id once it has been reaped, so this never reaches another process.
    fn signal(&self, signal: Signal) -> io::Result<()> {
        let pid = self.child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(pid.map_or(Ok(()), |pid| kill_process(pid, signal))?)
    }
}
