//! The file of a session's events, which is also every subscriber's queue.

use std::io;
use std::path::PathBuf;

use coli_protocol::Timestamp;
use tokio::fs::File;
use tokio::io::{AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};
use tokio::sync::watch;

use super::Numbered;
use crate::Event;

/// The writing end. Dropping it tells its followers that the spool is complete.
pub struct Spool {
    path: PathBuf,
    file: File,
    /// How many whole lines the file has.
    written: watch::Sender<u64>,
}

impl Spool {
    pub async fn create(path: PathBuf) -> io::Result<Self> {
        let file = File::create_new(&path).await?;
        Ok(Self { path, file, written: watch::Sender::new(0) })
    }

    pub async fn append(&mut self, events: Vec<Event>) -> io::Result<()> {
        let mut number = *self.written.borrow();
        let mut lines = Vec::new();
        for event in events {
            number += 1;
            serde_json::to_writer(&mut lines, &Numbered { number, at: Timestamp::now(), event })?;
            lines.push(b'\n');
        }
        self.file.write_all(&lines).await?;
        self.file.flush().await?;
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
