//! The file of a session's events, which is also every subscriber's queue.

use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::Timestamp;
use tokio::fs::File;
use tokio::io::{AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};
use tokio::sync::watch;

use super::Numbered;
use crate::Event;

const FULL_DISK_RETRY: Duration = Duration::from_secs(1);

/// The writing end. Dropping it tells its followers that the spool is complete.
pub struct Spool {
    path: PathBuf,
    file: Arc<std::fs::File>,
    bytes: u64,
    /// How many whole lines the file has.
    written: watch::Sender<u64>,
}

impl Spool {
    pub async fn create(path: PathBuf) -> io::Result<Self> {
        let file = Arc::new(File::create_new(&path).await?.into_std().await);
        Ok(Self { path, file, bytes: 0, written: watch::Sender::new(0) })
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// On a full disk it waits for room, and so holds up the agent and loses nothing.
    pub async fn append(&mut self, events: Vec<Event>) -> io::Result<()> {
        if events.is_empty() {
            return Ok(());
        }
        let mut number = *self.written.borrow();
        let mut lines = Vec::new();
        for event in events {
            number += 1;
            serde_json::to_writer(&mut lines, &Numbered { number, at: Timestamp::now(), event })?;
            lines.push(b'\n');
        }
        let lines = Arc::new(lines);
        loop {
            let (file, lines, offset) = (Arc::clone(&self.file), Arc::clone(&lines), self.bytes);
            match tokio::task::spawn_blocking(move || file.write_all_at(&lines, offset)).await? {
                Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                    tokio::time::sleep(FULL_DISK_RETRY).await;
                }
                written => break written?,
            }
        }
        self.bytes += lines.len() as u64;
        self.written.send_replace(number);
        Ok(())
    }

    pub fn follower(&self) -> Follower {
        Follower { path: self.path.clone(), written: self.written.subscribe() }
    }
}

/// A reading end.
#[derive(Clone)]
pub struct Follower {
    path: PathBuf,
    written: watch::Receiver<u64>,
}

impl Follower {
    /// Copies the events after number `after` to `sink` as they come, until the spool is complete.
    pub async fn copy(mut self, after: u64, sink: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut file = BufReader::new(File::open(&self.path).await?);
        let mut sink = BufWriter::new(sink);
        let mut read = 0;
        while let Ok(written) = self.written.wait_for(|written| *written > read).await.map(|count| *count) {
            for number in read + 1..=written {
                let mut line = Vec::new();
                file.read_until(b'\n', &mut line).await?;
                if number > after {
                    sink.write_all(&line).await?;
                }
            }
            read = written;
            sink.flush().await?;
        }
        Ok(())
    }
}
