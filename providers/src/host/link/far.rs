//! The end of a link that is on the host.

use std::ffi::OsString;
use std::future::poll_fn;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};
use yamux::{Mode, Stream};

use super::wire::{self, Call, Fault, Greeting, HEARTBEAT, LINK_VERSION};
use crate::host::{Host, LocalHost};

/// A daemon that has been silent for this long is gone, though its stream may never say so.
const SILENCE: Duration = HEARTBEAT.saturating_mul(8);

/// Serves this machine to a daemon until that goes. The runners that it started carry on.
pub async fn serve(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    program: PathBuf,
    environment: Vec<(OsString, OsString)>,
) -> io::Result<()> {
    let home =
        environment.iter().find(|(name, _)| name == "HOME").map_or("/".into(), |(_, home)| home.into());
    let greeting = Greeting { link: LINK_VERSION, version: env!("CARGO_PKG_VERSION").into(), program, home };
    stream.write_all(format!("{}\n", serde_json::to_string(&greeting)?).as_bytes()).await?;
    stream.flush().await?;

    let (host, mut calls) = (Arc::new(LocalHost::new(environment)), JoinSet::new());
    let mut connection = wire::multiplex(stream, Mode::Server);
    while let Ok(Some(Ok(channel))) = timeout(SILENCE, poll_fn(|cx| connection.poll_next_inbound(cx))).await {
        while calls.try_join_next().is_some() {}
        let host = Arc::clone(&host);
        calls.spawn(async move {
            if let Err(error) = answer(channel.compat(), &host).await {
                tracing::debug!(%error, "a call was cut short");
            }
        });
    }
    calls.shutdown().await;
    Ok(())
}

async fn answer(mut channel: Compat<Stream>, host: &LocalHost) -> io::Result<()> {
    let channel = &mut channel;
    match wire::receive(channel).await? {
        Call::Ping => reply(channel, async { Ok(()) }).await,
        Call::Run(command, limit) => {
            let running = async {
                let output = host.run(command, limit).await?;
                Ok((output.status.into_raw(), output.stdout, output.stderr))
            };
            reply(channel, running).await
        }
        Call::SpawnDetached(command) => reply(channel, host.spawn_detached(command)).await,
        Call::Read(path, limit) => reply(channel, host.read(path.as_ref(), limit)).await,
        Call::Write(path, content) => reply(channel, host.write(path.as_ref(), &content)).await,
        Call::ReadPart(path, offset, limit) => {
            reply(channel, host.read_part(path.as_ref(), offset, limit)).await
        }
        Call::Inspect(paths, links) => {
            reply(channel, host.inspect(&Vec::from_iter(paths.into_iter().map(PathBuf::from)), links)).await
        }
        Call::List(dir, depth) => {
            let listing = async {
                let entries = host.list(dir.as_ref(), depth).await?.into_iter();
                Ok(Vec::from_iter(entries.map(|(path, entry)| (path.into_os_string(), entry))))
            };
            reply(channel, listing).await
        }
        Call::Edit(edits) => reply(channel, host.edit(edits)).await,
        Call::ClearDeadGitLocks(dir) => reply(channel, host.clear_dead_git_locks(dir.as_ref())).await,
        Call::Copy(from, to, files) => {
            let files = Vec::from_iter(files.into_iter().map(PathBuf::from));
            reply(channel, host.copy(from.as_ref(), to.as_ref(), &files)).await
        }
        Call::FreeSpace(path) => reply(channel, host.free_space(path.as_ref())).await,
        Call::HasFreePorts(ports) => reply(channel, host.has_free_ports(ports)).await,
        Call::ConnectRunner(dir) => join_to_runner(channel, dir.as_ref(), host).await,
        Call::EndRunner(dir) => reply(channel, host.end_runner(dir.as_ref())).await,
    }
}

async fn reply<T: Serialize>(
    channel: &mut Compat<Stream>,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<()> {
    let result = tokio::select! {
        result = work => result,
        _called_off = channel.read_u8() => return Ok(()),
    };
    wire::send(channel, result.map_err(Fault::from)).await?;
    channel.shutdown().await
}

async fn join_to_runner(channel: &mut Compat<Stream>, dir: &Path, host: &LocalHost) -> io::Result<()> {
    let runner = match host.connect_runner(dir).await {
        Ok(Some(runner)) => runner,
        absent => return reply(channel, async { absent.map(|_| false) }).await,
    };
    wire::send(channel, Ok::<_, Fault>(true)).await?;
    let ((mut events, mut to_runner), (mut inputs, mut to_daemon)) =
        (tokio::io::split(runner), tokio::io::split(channel));
    tokio::select! {
        copied = tokio::io::copy(&mut events, &mut to_daemon) => copied?,
        copied = tokio::io::copy(&mut inputs, &mut to_runner) => copied?,
    };
    to_daemon.shutdown().await
}
