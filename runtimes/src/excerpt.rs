//! Bounded parts of text that has no bound of its own.

use std::collections::VecDeque;
use std::io;

use tokio::io::AsyncRead;
use tokio_util::io::InspectReader;

const END_CUT: &str = " […]";
const START_CUT: &str = "[earlier output cut]\n";

/// The first `limit` characters of `text`, with a mark if there were more.
pub fn head(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}{END_CUT}", &text[..end]),
        None => text.to_owned(),
    }
}

/// The last bytes of a program's output.
pub struct Tail {
    bytes: VecDeque<u8>,
    capacity: usize,
    overflowed: bool,
}

impl Tail {
    pub fn new(capacity: usize) -> Self {
        Self { bytes: VecDeque::new(), capacity, overflowed: false }
    }

    /// Reads `source` to its end. If this is cancelled, what was read so far is kept.
    pub async fn fill(&mut self, source: &mut (impl AsyncRead + Unpin)) -> io::Result<()> {
        let mut source = InspectReader::new(source, |chunk| self.push(chunk));
        tokio::io::copy(&mut source, &mut tokio::io::sink()).await.map(drop)
    }

    fn push(&mut self, more: &[u8]) {
        self.bytes.extend(more);
        let excess = self.bytes.len().saturating_sub(self.capacity);
        self.overflowed |= excess > 0;
        self.bytes.drain(..excess);
    }

    /// The last `limit` bytes at most, with a mark if there were more.
    pub fn text(&self, limit: usize) -> String {
        let start = self.bytes.len().saturating_sub(limit);
        let cut = self.overflowed || start > 0;
        let is_rest_of_character = |byte: &u8| cut && byte & 0xC0 == 0x80;
        let kept: Vec<u8> = self.bytes.range(start..).copied().skip_while(is_rest_of_character).collect();
        format!("{}{}", if cut { START_CUT } else { "" }, String::from_utf8_lossy(&kept))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn head_counts_characters() {
        for (text, expected) in [("", ""), ("äöü", "äöü"), ("äöüß", "äöü […]")] {
            assert_eq!(head(text, 3), expected);
        }
    }

    #[test]
    fn tail_marks_a_cut_and_splits_no_character() {
        let cases: [(&[&str], usize, &str); 5] = [
            (&[], 4, ""),
            (&["ab", "cd"], 4, "abcd"),
            (&["ab", "cd"], 3, "[earlier output cut]\nbcd"),
            (&["ab", "cde"], 9, "[earlier output cut]\nbcde"),
            (&["äö", "x"], 4, "[earlier output cut]\nöx"),
        ];
        for (chunks, limit, expected) in cases {
            let mut tail = Tail::new(4);
            chunks.iter().for_each(|chunk| tail.push(chunk.as_bytes()));
            assert_eq!(tail.text(limit), expected);
        }
    }
}
