//! The daemons that are connected to a runner: one as a rule, none or two around a restart.

use std::io;
use std::pin::pin;
use std::time::Duration;

use coli_os::socket::Listener;
use futures::StreamExt;
use futures::future::OptionFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::codec::{FramedRead, LinesCodec};

use super::Subscribe;
use super::spool::Follower;
use crate::Input;

/// Far more than any message that a model could take in.
const MAX_LINE_BYTES: usize = 64 << 20;

/// A daemon that is slower than this reads the rest from the spool file.
const DRAIN_LIMIT: Duration = Duration::from_secs(5);

/// Keeps a lasting failure, such as a full descriptor table, from becoming a busy loop.
const ACCEPT_RETRY: Duration = Duration::from_millis(200);

pub enum FromDaemon {
    Input(Input),
    /// Whether anyone is connected now.
    Attended(bool),
}

pub struct Subscribers {
    listener: Listener,
    accept_again_at: Option<Instant>,
    spool: Follower,
    connections: JoinSet<io::Result<()>>,
    inputs_in: mpsc::Sender<Input>,
    inputs: mpsc::Receiver<Input>,
}

impl Subscribers {
    pub fn new(listener: Listener, spool: Follower) -> Self {
        let (inputs_in, inputs) = mpsc::channel(1);
        Self { listener, accept_again_at: None, spool, connections: JoinSet::new(), inputs_in, inputs }
    }

    /// Serves connections until there is something for the runner to know. Cancel-safe.
    pub async fn next(&mut self) -> FromDaemon {
        loop {
            tokio::select! {
                Some(input) = self.inputs.recv() => return FromDaemon::Input(input),
                accepted = self.listener.accept(), if self.accept_again_at.is_none() => match accepted {
                    Ok((stream, _pid)) => {
                        self.connections.spawn(serve(stream, self.spool.clone(), self.inputs_in.clone()));
                        return FromDaemon::Attended(true);
                    }
                    Err(error) => {
                        tracing::warn!(%error, "could not accept a connection");
                        self.accept_again_at = Some(Instant::now() + ACCEPT_RETRY);
                    }
                },
                Some(()) = OptionFuture::from(self.accept_again_at.map(sleep_until)) => self.accept_again_at = None,
                Some(closed) = self.connections.join_next() => {
                    if let Err(error) = closed.map_err(io::Error::other).flatten() {
                        tracing::debug!(%error, "a connection failed");
                    }
                    return FromDaemon::Attended(!self.connections.is_empty());
                }
            }
        }
    }

    /// Gives those who are connected a little while to read a complete spool to its end.
    pub async fn drain(mut self) {
        let all_served = async {
            while !self.connections.is_empty() {
                self.next().await;
            }
        };
        if timeout(DRAIN_LIMIT, all_served).await.is_err() {
            tracing::debug!("a subscriber did not read the end of the spool");
        }
    }
}

async fn serve(
    stream: impl AsyncRead + AsyncWrite,
    spool: Follower,
    inputs: mpsc::Sender<Input>,
) -> io::Result<()> {
    let (reader, writer) = tokio::io::split(stream);
    let mut lines = FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    let Some(first) = lines.next().await else {
        return Ok(());
    };
    let Subscribe { after } = serde_json::from_str(&first.map_err(io::Error::other)?)?;
    let mut receive = pin!(async {
        while let Some(line) = lines.next().await {
            match serde_json::from_str(&line.map_err(io::Error::other)?) {
                Ok(input) => inputs.send(input).await.map_err(io::Error::other)?,
                Err(error) => tracing::warn!(%error, "skipped a line that is not an input"),
            }
        }
        Ok(())
    });
    tokio::select! {
        received = &mut receive => received,
        sent = spool.copy(after, writer) => match sent {
            // What a daemon sent just before it hung up still counts.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => receive.await,
            sent => sent,
        },
    }
}
