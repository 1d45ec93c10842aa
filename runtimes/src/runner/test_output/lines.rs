//! A program's output as lines of plain text.

use anstream::adapter::strip_bytes;

/// What is kept of a line. A test's name comes early in its line, and a line may never end.
const MAX_LINE_BYTES: usize = 2_048;

#[derive(Default)]
pub struct Lines {
    current: Vec<u8>,
}

impl Lines {
    /// Gives `each` the lines that `chunk` completes, but for blank ones. A carriage return ends one too.
    pub fn push(&mut self, mut chunk: &[u8], mut each: impl FnMut(&[u8])) {
        while let Some(end) = line_end(chunk) {
            self.keep(&chunk[..end]);
            if self.current.contains(&0x1b) {
                self.current = strip_bytes(&self.current).into_vec();
            }
            let line = self.current.trim_ascii_end();
            if !line.is_empty() {
                each(line);
            }
            self.current.clear();
            chunk = &chunk[end + 1..];
        }
        self.keep(chunk);
    }

    fn keep(&mut self, more: &[u8]) {
        let room = MAX_LINE_BYTES - self.current.len();
        self.current.extend_from_slice(&more[..more.len().min(room)]);
    }
}

fn line_end(bytes: &[u8]) -> Option<usize> {
    bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r'))
}
