//! Runs a CLI, tells its machine what happens, and does what that says.

use std::io;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use futures::future::OptionFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, stream};
use rustix::process::{Signal, kill_process};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::either::Either;

use super::{Effect, Exit, Machine, ToolPipes, Versions, Wait, failure};
use crate::excerpt::Tail;
use crate::{Ending, Link, Program};

const STDERR_BYTES: usize = 2000;
/// The longest lines hold a document that the agent has read, in base64.
const MAX_LINE_BYTES: usize = 64 << 20;

/// How long to read on after the CLI has exited, should one of its children hold a pipe open.
const PIPE_LINGER: Duration = Duration::from_secs(2);

type LineStream = BoxStream<'static, io::Result<String>>;

/// One run of a CLI.
pub struct Launch<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub command: Command,
    pub tools: Option<ToolPipes>,
    pub program: &'a Program,
    /// Absent for an agent that coli does not know.
    pub versions: Option<&'a Versions>,
}

/// Takes a new machine with its opening effects.
pub async fn run(
    launch: Launch<'_>,
    (mut machine, opening): (impl Machine, Vec<Effect>),
    link: &mut Link,
) -> Ending {
    let Launch { name, mut command, tools, program, versions } = launch;
    let path = command.as_std().get_program().to_owned();
    let child = match command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Ok(child) => child,
        Err(error) => return failure::of_spawn(&path.to_string_lossy(), &error),
    };
    let exit = match drive(child, tools, &mut machine, opening, link).await {
        Ok(exit) => exit,
        Err(error) => return Ending::Died { reason: format!("Lost contact with {name}: {error}") },
    };
    // An old version leaves at a flag that it does not know, before it has stated its version.
    if machine.wait() == Some(Wait::Handshake)
        && let Some(versions) = versions
        && let Some(refusal) = versions.ask(&path, program, link).await
    {
        return refusal;
    }
    machine.exited(&exit)
}

pub(super) fn take_pipes(child: &mut Child) -> io::Result<(ChildStdin, ChildStdout, ChildStderr)> {
    match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => Ok((stdin, stdout, stderr)),
        _ => Err(io::Error::other("its standard streams are not pipes")),
    }
}

async fn drive(
    mut child: Child,
    tools: Option<ToolPipes>,
    machine: &mut impl Machine,
    opening: Vec<Effect>,
    link: &mut Link,
) -> io::Result<Exit> {
    let (stdin, stdout, mut stderr) = take_pipes(&mut child)?;
    let (outbox, unwritten) = mpsc::unbounded_channel();
    let (tool_outbox, unwritten_to_tools) = mpsc::unbounded_channel();
    let mut cli = Cli { child, outbox: Some(outbox), tool_outbox };
    cli.perform(opening, link).await?;

    let (tool_lines, responses) = match tools {
        Some(ToolPipes { requests, responses, .. }) => (lines_of(requests), Either::Left(responses)),
        None => (stream::empty().boxed(), Either::Right(tokio::io::sink())),
    };
    let feed_tools = feed(responses, unwritten_to_tools);
    let mut tail = Tail::new(STDERR_BYTES);
    let status = {
        let mut talk = pin!(cli.converse(machine, lines_of(stdout), tool_lines, link));
        // No pipe may hold up the conversation, or both sides could wait for each other.
        let side_pipes =
            async { tokio::try_join!(feed(stdin, unwritten), feed_tools, tail.fill(&mut stderr)) };
        tokio::select! {
            status = &mut talk => status?,
            Err(error) = side_pipes => return Err(error),
        }
    };
    timeout(PIPE_LINGER, tail.fill(&mut stderr)).await.unwrap_or(Ok(()))?;
    Ok(Exit { code: status.code(), status: status.to_string(), stderr: tail.text(STDERR_BYTES) })
}

fn lines_of(source: impl AsyncRead + Send + 'static) -> LineStream {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE_BYTES);
    let lines = FramedRead::new(source, codec);
    lines.map(|line| Ok(String::from_utf8_lossy(&line.map_err(unreadable)?).into_owned())).fuse().boxed()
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
async fn feed(
    mut pipe: impl AsyncWrite + Unpin,
    mut lines: mpsc::UnboundedReceiver<String>,
) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        match pipe.write_all(line.as_bytes()).await {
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
    tool_outbox: mpsc::UnboundedSender<String>,
}

impl Cli {
    async fn converse(
        &mut self,
        machine: &mut impl Machine,
        mut lines: LineStream,
        mut tool_lines: LineStream,
        link: &mut Link,
    ) -> io::Result<ExitStatus> {
        let (mut wait, mut deadline) = (None, None);
        let status = loop {
            if wait != machine.wait() {
                wait = machine.wait();
                deadline = wait.map(|wait| Instant::now() + wait.limit());
            }
            let effects = tokio::select! {
                status = self.child.wait() => break status?,
                Some(line) = lines.next() => machine.line(&line?),
                Some(line) = tool_lines.next() => machine.tool_line(&line?),
                input = link.next_input() => machine.input(input),
                Some(()) = OptionFuture::from(deadline.map(sleep_until)) => {
                    deadline = None;
                    machine.time_up()
                }
            };
            self.perform(effects, link).await?;
        };
        let linger_until = Instant::now() + PIPE_LINGER;
        while let Some(line) = timeout_at(linger_until, lines.next()).await.unwrap_or(None) {
            self.perform(machine.line(&line?), link).await?;
        }
        Ok(status)
    }

    async fn perform(&mut self, effects: Vec<Effect>, link: &Link) -> io::Result<()> {
        for effect in effects {
            match effect {
                Effect::Emit(event) => link.emit(event).await,
                Effect::PromptRead => link.prompt_was_read().await,
                Effect::Signal(sign) => link.signal(sign).await,
                Effect::Write(frame) => post(self.outbox.as_ref(), format!("{frame}\n")),
                Effect::WriteToTools(frame) => post(Some(&self.tool_outbox), format!("{frame}\n")),
                Effect::CloseStdin => self.outbox = None,
                Effect::Terminate => self.signal(Signal::TERM)?,
                Effect::Kill => self.signal(Signal::KILL)?,
            }
        }
        Ok(())
    }

    fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(coli_os::child::pid(&self.child).map_or(Ok(()), |pid| kill_process(pid, signal))?)
    }
}

fn post(outbox: Option<&mpsc::UnboundedSender<String>>, text: String) {
    if outbox.is_none_or(|outbox| outbox.send(text).is_err()) {
        tracing::debug!("the CLI's input is closed");
    }
}
