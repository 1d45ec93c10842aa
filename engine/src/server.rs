//! One client's connection: the hellos, then its requests in order, with its updates in between.

use std::io::{self, BufWriter, Write};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use coli_actors::Feed;
use coli_protocol::{
    ClientHello, Codec, CodecError, Command, Error, ErrorCode, Frames, MAX_REQUEST_BYTES, Outcome,
    PROTOCOL_VERSION, Reply, Request, RequestId, Response, ServerHello, Unreadable, Update,
};
use coli_providers::environment::Variables;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_util::io::SyncIoBridge;

use crate::builder::runners_dir;
use crate::service::Service;

const READ_BYTES: usize = 16 * 1024;
/// Updates that are waiting share a write, up to about this size.
const WRITE_BYTES: usize = 64 * 1024;
/// A client that stops in the middle of a snapshot holds a thread, and so is hung up on. It can reconnect.
const STALL_LIMIT: Duration = Duration::from_secs(60);

/// Who is at the other end of a stream. The default is a client that nothing is known of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Peer {
    is_local: bool,
    pid: Option<u32>,
}

impl Peer {
    /// A process on this machine. Its ssh agent and its variables are taken, unless it descends from one of the
    /// engine's agents: then it may only ask.
    pub fn local(pid: Option<u32>) -> Self {
        Self { is_local: true, pid }
    }
}

pub async fn serve(
    service: &Arc<Service>,
    stream: impl AsyncRead + AsyncWrite,
    peer: Peer,
) -> io::Result<()> {
    let (reader, writer) = tokio::io::split(stream);
    let mut inbound = Inbound { reader, frames: Frames::with_limit(MAX_REQUEST_BYTES), is_closed: false };
    let is_agent = is_agent(service, peer).await?;
    let mut connection =
        Connection { service, writer, codec: Codec::Json, feed: None, is_agent, shell: None };

    let Some(first) = inbound.next().await? else { return Ok(()) };
    let hello = first.ok().and_then(|line| serde_json::from_slice::<ClientHello>(&line).ok());
    let Some(hello) = hello else {
        let expected = format!(r#"the first line must be {{"type":"hello","protocol":{PROTOCOL_VERSION}}}"#);
        return connection
            .send(Response::Reply(Unreadable::new(RequestId::default(), expected).into()))
            .await;
    };
    let codec = Codec::for_client(&hello);
    connection.write(Codec::json_line(&ServerHello::new(env!("CARGO_PKG_VERSION"), codec))).await?;
    if hello.protocol != PROTOCOL_VERSION {
        return Ok(());
    }
    if peer.is_local && !is_agent {
        hello.ssh_auth_sock.into_iter().for_each(|socket| service.host.set_ssh_auth_sock(socket));
        connection.shell = hello.environment.map(Arc::new);
    }
    connection.codec = codec;
    inbound.frames.switch_to(codec);

    while let Some(payload) = connection.streaming_during(inbound.next()).await?? {
        let payload = payload.map_err(|cause| Unreadable::new(RequestId::default(), cause));
        match payload.and_then(|payload| codec.decode_request(&payload)) {
            Ok(request) => connection.answer(request).await?,
            Err(unreadable) => connection.send(Response::Reply(unreadable.into())).await?,
        }
    }
    Ok(())
}

async fn is_agent(service: &Service, peer: Peer) -> io::Result<bool> {
    let (Some(pid), runners) = (peer.pid, runners_dir(&service.state_dir)) else { return Ok(false) };
    Ok(spawn_blocking(move || coli_os::runners_of(pid).iter().any(|dir| dir.starts_with(&runners))).await?)
}

struct Inbound<S> {
    reader: ReadHalf<S>,
    frames: Frames,
    is_closed: bool,
}

impl<S: AsyncRead> Inbound<S> {
    async fn next(&mut self) -> io::Result<Option<Result<Vec<u8>, CodecError>>> {
        let mut chunk = Vec::with_capacity(READ_BYTES);
        loop {
            let payload = self.frames.next_payload();
            if payload.is_some() || self.is_closed {
                return Ok(payload);
            }
            chunk.clear();
            self.is_closed = self.reader.read_buf(&mut chunk).await? == 0;
            if self.is_closed { self.frames.finish() } else { self.frames.push(&chunk) }
        }
    }
}

struct Connection<'a, S> {
    service: &'a Arc<Service>,
    writer: WriteHalf<S>,
    codec: Codec,
    feed: Option<Feed>,
    is_agent: bool,
    shell: Option<Arc<Variables>>,
}

impl<S: AsyncWrite> Connection<'_, S> {
    async fn answer(&mut self, Request { id, idempotency_key, command, .. }: Request) -> io::Result<()> {
        let service = self.service;
        let is_shutdown = matches!(command, Command::Shutdown { .. });
        let result = match command {
            command if self.is_agent && !command.is_query() => Err(Error::new(
                ErrorCode::Forbidden,
                "This process runs under one of coli's agents, and that command is the operator's.",
            )),
            Command::Subscribe { since } => {
                self.feed = Some(service.gateway.feed(since));
                Ok(Outcome::Done {})
            }
            command => {
                self.streaming_during(service.execute(command, idempotency_key, self.shell.clone())).await?
            }
        };
        // On the way out, so that the stop holds whether or not the client stays for its reply.
        let _stop = (is_shutdown && result.is_ok()).then(|| service.stop_requested.drop_guard_ref());

        let version = service.gateway.version();
        while let Some(feed) = &mut self.feed
            && let Some(update) = feed.next_until(version).await.map_err(io::Error::other)?
        {
            self.send_updates(update).await?;
        }
        self.send(Response::Reply(Reply::new(id, result))).await
    }

    /// Waits for `work`, and sends updates meanwhile. A client that does not read holds up only
    /// itself: its queue overflows, and it is caught up from the store when it reads again.
    async fn streaming_during<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                value = &mut work => return Ok(value),
                Some(update) = next_update(&mut self.feed) => self.send_updates(update.map_err(io::Error::other)?).await?,
            }
        }
    }

    async fn send_updates(&mut self, first: Update) -> io::Result<()> {
        let (mut frames, mut next) = (Vec::new(), Some(first));
        while let Some(Update::Delta(delta)) = next {
            frames.extend(self.codec.encode(&Response::Delta(delta)).map_err(io::Error::other)?);
            next = self.feed.as_mut().filter(|_| frames.len() < WRITE_BYTES).and_then(Feed::ready);
        }
        self.write(Ok(frames)).await?;
        match next {
            Some(snapshot) => self.send(snapshot.into()).await,
            None => Ok(()),
        }
    }

    async fn send(&mut self, response: Response) -> io::Result<()> {
        match response {
            Response::Snapshot(_) | Response::Reply(Reply { result: Ok(Outcome::Tasks { .. }), .. }) => {
                self.stream(response).await
            }
            _ => self.write(self.codec.encode(&response)).await,
        }
    }

    /// For what grows with the history: it is encoded off the runtime, as fast as the client reads.
    async fn stream(&mut self, response: Response) -> io::Result<()> {
        let (codec, (mut encoded, pipe)) = (self.codec, tokio::io::duplex(WRITE_BYTES));
        let mut sink = BufWriter::with_capacity(WRITE_BYTES, SyncIoBridge::new(pipe));
        let encoding = spawn_blocking(move || {
            codec.encode_into(&response, &mut sink).map_err(io::Error::other)?;
            sink.flush()
        });
        let mut piece = Vec::with_capacity(WRITE_BYTES);
        while encoded.read_buf(&mut piece).await? > 0 {
            timeout(STALL_LIMIT, self.writer.write_all(&piece)).await??;
            piece.clear();
        }
        self.writer.flush().await?;
        encoding.await?
    }

    async fn write(&mut self, frame: Result<Vec<u8>, CodecError>) -> io::Result<()> {
        self.writer.write_all(&frame.map_err(io::Error::other)?).await?;
        self.writer.flush().await
    }
}

async fn next_update(feed: &mut Option<Feed>) -> Option<Result<Update, Error>> {
    Some(feed.as_mut()?.next().await)
}
