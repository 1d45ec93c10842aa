//! Cuts a byte stream into frames. It does no I/O: push what was read, and take what is whole.

use crate::codec::LENGTH_BYTES;
use crate::{Codec, CodecError};

/// The frames of one direction of a connection. It starts with JSON lines, as every connection does.
#[derive(Debug)]
#[doc(hidden)]
pub struct Frames {
    codec: Codec,
    limit: usize,
    buffer: Vec<u8>,
    /// Where the next frame starts in the buffer.
    start: usize,
    /// How much of the current line is known to hold no line break.
    searched: usize,
    skipping: Skip,
}

/// What is left of a frame that was refused for its length.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Skip {
    Nothing,
    Line,
    Bytes(usize),
}

impl Frames {
    /// Refuses any payload of more than `limit` bytes.
    pub fn with_limit(limit: usize) -> Self {
        Self { codec: Codec::Json, limit, buffer: Vec::new(), start: 0, searched: 0, skipping: Skip::Nothing }
    }

    /// Switches to the codec that the hellos settled on.
    pub fn switch_to(&mut self, codec: Codec) {
        self.codec = codec;
    }

    /// Adds what was read, which may end anywhere in a frame.
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.extend_from_slice(bytes);
    }

    /// Notes the end of the stream, which also ends a last line that has no line break.
    pub fn finish(&mut self) {
        if self.codec.is_json() {
            self.push(b"\n");
        }
    }

    /// The next whole payload. Blank lines are skipped. A frame past the limit is one error, given
    /// as soon as that is known, and the stream goes on after it.
    pub fn next_payload(&mut self) -> Option<Result<Vec<u8>, CodecError>> {
        let payload = match self.codec {
            Codec::Json => self.next_line(),
            Codec::Bincode => self.next_sized(),
        };
        if self.start == self.buffer.len() {
            // A snapshot can be megabytes, and the connection then idles for hours.
            self.buffer = Vec::new();
            self.start = 0;
        }
        payload
    }

    fn next_line(&mut self) -> Option<Result<Vec<u8>, CodecError>> {
        loop {
            let rest = &self.buffer[self.start..];
            let Some(found) = rest[self.searched..].iter().position(|byte| *byte == b'\n') else {
                self.searched = rest.len();
                if self.skipping == Skip::Nothing && rest.len() <= self.limit {
                    return None;
                }
                self.start = self.buffer.len();
                self.searched = 0;
                let first_notice = std::mem::replace(&mut self.skipping, Skip::Line) == Skip::Nothing;
                return first_notice.then(|| Err(self.too_long()));
            };
            let line = &rest[..std::mem::take(&mut self.searched) + found];
            self.start += line.len() + 1;
            if std::mem::replace(&mut self.skipping, Skip::Nothing) != Skip::Nothing {
                continue;
            }
            if line.len() > self.limit {
                return Some(Err(self.too_long()));
            }
            if !line.trim_ascii().is_empty() {
                return Some(Ok(line.to_vec()));
            }
        }
    }

    fn next_sized(&mut self) -> Option<Result<Vec<u8>, CodecError>> {
        if let Skip::Bytes(left) = self.skipping {
            let skipped = left.min(self.buffer.len() - self.start);
            self.start += skipped;
            self.skipping = if skipped == left { Skip::Nothing } else { Skip::Bytes(left - skipped) };
        }
        let (length, rest) = self.buffer[self.start..].split_first_chunk::<LENGTH_BYTES>()?;
        let length = u32::from_be_bytes(*length) as usize;
        if length > self.limit {
            self.start += LENGTH_BYTES;
            self.skipping = Skip::Bytes(length);
            return Some(Err(self.too_long()));
        }
        let payload = rest.get(..length)?.to_vec();
        self.start += LENGTH_BYTES + length;
        Some(Ok(payload))
    }

    fn too_long(&self) -> CodecError {
        CodecError::TooLong { limit: self.limit }
    }
}
