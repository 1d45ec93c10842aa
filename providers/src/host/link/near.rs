//! The daemon's end of a link.

use std::ffi::OsString;
use std::future::poll_fn;
use std::io;
use std::ops::Range;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Output};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use async_trait::async_trait;
use coli_os::{Pipe, Transport};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};
use tokio_util::task::AbortOnDropHandle;
use yamux::{Mode, Stream};

use super::wire::{self, Call, Fault, Greeting, HEARTBEAT, LINK_VERSION};
use crate::host::workplaces::unreachable;
use crate::host::{ByteStream, Edit, Entry, Host, HostCommand, Links};

/// For the greeting, and for each heartbeat's answer.
const ANSWER_LIMIT: Duration = Duration::from_secs(45);
const GREETING_BYTES: u64 = 8192;

type Opening = oneshot::Sender<Stream>;

/// When an attempt to connect ended, and how.
type Attempt = (Instant, Result<Arc<Link>, String>);

/// Keeps one link for all its callers, and makes another when that has dropped.
#[derive(Default)]
pub struct Dial(Mutex<Option<Attempt>>);

impl Dial {
    pub async fn link(&self, opening: impl Future<Output = io::Result<Link>>) -> io::Result<Arc<Link>> {
        let asked_at = Instant::now();
        let mut last = self.0.lock().await;
        // Callers that have queued behind a failed attempt share its failure, and do not each wait for their own.
        let is_current = |(at, link): &Attempt| match link {
            Ok(link) => link.is_open(),
            Err(_) => *at > asked_at,
        };
        let outcome = match last.take().filter(is_current) {
            Some(outcome) => outcome,
            None => {
                let link = opening.await.map(Arc::new).map_err(|error| error.to_string());
                (Instant::now(), link)
            }
        };
        last.insert(outcome).1.clone().map_err(unreachable)
    }

    pub fn is_open(&self) -> bool {
        self.0.try_lock().is_ok_and(|last| matches!(&*last, Some((_, Ok(link))) if link.is_open()))
    }
}

pub struct Link {
    pub greeting: Greeting,
    openings: mpsc::UnboundedSender<Opening>,
    _carrier: AbortOnDropHandle<()>,
}

impl Link {
    /// `command` starts `coli` there.
    pub async fn open(
        transport: &Transport,
        command: &str,
        environment: Vec<(OsString, OsString)>,
    ) -> io::Result<Self> {
        let (mut pipe, parting) = transport.open(&[command, "host"], environment)?;
        let parting = AbortOnDropHandle::new(tokio::spawn(parting));
        let mut line = Vec::new();
        let greeted =
            timeout(ANSWER_LIMIT, (&mut pipe).take(GREETING_BYTES).read_until(b'\n', &mut line)).await;
        if greeted.map_err(|_| unreachable("it does not answer"))?? == 0 {
            return Err(unreachable(timeout(ANSWER_LIMIT, parting).await??.words));
        }
        let greeting = read_greeting(&line, command)?;
        let (openings, requests) = mpsc::unbounded_channel();
        let heartbeat = beat(openings.clone());
        let carrier = tokio::spawn(async move {
            tokio::select! {
                () = carry(pipe, requests) => {}
                () = heartbeat => {}
                parting = parting => tracing::info!(?parting, "a link to a host has dropped"),
            }
        });
        Ok(Self { greeting, openings, _carrier: AbortOnDropHandle::new(carrier) })
    }

    fn is_open(&self) -> bool {
        !self.openings.is_closed()
    }

    async fn call<T: DeserializeOwned>(&self, call: Call) -> io::Result<T> {
        Ok(exchange(&self.openings, call).await?.0)
    }
}

fn read_greeting(line: &[u8], command: &str) -> io::Result<Greeting> {
    match serde_json::from_slice::<Greeting>(line) {
        Ok(greeting) if greeting.link == LINK_VERSION => Ok(greeting),
        Ok(Greeting { version, .. }) => Err(unreachable(format!(
            "it has coli {version}, which cannot work for this build of {}. Install the same one on both",
            env!("CARGO_PKG_VERSION")
        ))),
        Err(_) => Err(unreachable(format!(
            "it printed {:.200} in place of coli's greeting. `{command}` has to be coli, and a shell's start-up \
             files there must print nothing",
            format!("{:?}", String::from_utf8_lossy(line).trim())
        ))),
    }
}

async fn exchange<T: DeserializeOwned>(
    openings: &mpsc::UnboundedSender<Opening>,
    call: Call,
) -> io::Result<(T, Compat<Stream>)> {
    let (opening, opened) = oneshot::channel();
    let exchanging = async {
        openings.send(opening).ok()?;
        let mut channel = opened.await.ok()?.compat();
        wire::send(&mut channel, call).await.ok()?;
        Some((wire::receive::<Result<T, Fault>>(&mut channel).await.ok()?, channel))
    };
    let (result, channel) =
        exchanging.await.ok_or_else(|| unreachable("the link to its host has dropped"))?;
    Ok((result?, channel))
}

/// Moves the bytes of all channels, and opens new ones, until the stream ends.
async fn carry(pipe: Pipe, mut requests: mpsc::UnboundedReceiver<Opening>) {
    let (mut connection, mut waiting) = (wire::multiplex(pipe, Mode::Client), None);
    poll_fn(|cx| {
        loop {
            if waiting.is_none()
                && let Poll::Ready(request) = requests.poll_recv(cx)
            {
                waiting = request;
            }
            if waiting.is_some()
                && let Poll::Ready(channel) = connection.poll_new_outbound(cx)
            {
                let (Some(request), Ok(channel)) = (waiting.take(), channel) else { return Poll::Ready(()) };
                // A caller that has gone needs no channel.
                drop(request.send(channel));
            } else {
                // The far end opens none, so anything from here is the stream's end.
                return connection.poll_next_inbound(cx).map(drop);
            }
        }
    })
    .await;
}

/// Returns when the far end has stopped answering.
async fn beat(openings: mpsc::UnboundedSender<Opening>) {
    loop {
        sleep(HEARTBEAT).await;
        if !timeout(ANSWER_LIMIT, exchange::<()>(&openings, Call::Ping)).await.is_ok_and(|it| it.is_ok()) {
            return;
        }
    }
}

#[async_trait]
impl Host for Link {
    async fn run(&self, command: HostCommand, limit: Duration) -> io::Result<Output> {
        let (status, stdout, stderr) = self.call(Call::Run(command, limit)).await?;
        Ok(Output { status: ExitStatus::from_raw(status), stdout, stderr })
    }

    async fn spawn_detached(&self, command: HostCommand) -> io::Result<()> {
        self.call(Call::SpawnDetached(command)).await
    }

    /// The host keeps its environment, and the login in it, to itself.
    fn environment(&self) -> Vec<(OsString, OsString)> {
        Vec::new()
    }

    async fn read(&self, path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.call(Call::Read(path.into(), limit)).await
    }

    async fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        self.call(Call::Write(path.into(), content.into())).await
    }

    async fn read_part(&self, path: &Path, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
        self.call(Call::ReadPart(path.into(), offset, limit)).await
    }

    async fn inspect(&self, paths: &[PathBuf], links: Links) -> io::Result<Vec<Option<Entry>>> {
        self.call(Call::Inspect(paths.iter().map(Into::into).collect(), links)).await
    }

    async fn list(&self, dir: &Path, depth: usize) -> io::Result<Vec<(PathBuf, Entry)>> {
        let entries: Vec<(OsString, Entry)> = self.call(Call::List(dir.into(), depth)).await?;
        Ok(entries.into_iter().map(|(path, entry)| (path.into(), entry)).collect())
    }

    async fn edit(&self, edits: Vec<Edit>) -> io::Result<()> {
        self.call(Call::Edit(edits)).await
    }

    async fn clear_dead_git_locks(&self, common_dir: &Path) -> io::Result<usize> {
        self.call(Call::ClearDeadGitLocks(common_dir.into())).await
    }

    async fn copy(&self, from: &Path, to: &Path, files: &[PathBuf]) -> io::Result<()> {
        self.call(Call::Copy(from.into(), to.into(), files.iter().map(Into::into).collect())).await
    }

    async fn free_space(&self, path: &Path) -> io::Result<u64> {
        self.call(Call::FreeSpace(path.into())).await
    }

    async fn has_free_ports(&self, ports: Range<u16>) -> io::Result<bool> {
        self.call(Call::HasFreePorts(ports)).await
    }

    async fn connect_runner(&self, dir: &Path) -> io::Result<Option<Box<dyn ByteStream>>> {
        let (is_there, channel) = exchange::<bool>(&self.openings, Call::ConnectRunner(dir.into())).await?;
        Ok(is_there.then(|| Box::new(channel) as _))
    }

    async fn end_runner(&self, dir: &Path) -> io::Result<()> {
        self.call(Call::EndRunner(dir.into())).await
    }
}
