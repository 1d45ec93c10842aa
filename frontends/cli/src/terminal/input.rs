//! Reading from the operator.

use std::io::{self, BufRead, IsTerminal};

use coli_client::present::{Text, Tone};
use coli_protocol::MAX_TEXT_BYTES;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};
use tokio::io::AsyncReadExt;
use tokio::task::JoinHandle;

use super::{note, prompt};
use crate::args::Consent;
use crate::failure::{Context, Failure, Result};

/// The terminal's input, a line at a time.
#[derive(Default)]
pub struct Keyboard {
    /// A read cannot be cancelled, so one that a dropped question left behind serves the next.
    reading: Option<JoinHandle<io::Result<Vec<u8>>>>,
}

impl Keyboard {
    /// Whether somebody can see a question and answer it. A background job would be suspended.
    pub fn is_attended() -> bool {
        let in_background = tcgetpgrp(io::stdin()).is_ok_and(|group| group != rustix::process::getpgrp());
        io::stdin().is_terminal() && io::stderr().is_terminal() && !in_background
    }

    /// Forgets what has been typed, so that a stray key answers nothing.
    pub fn discard_typed(&mut self) -> Result {
        self.reading.take_if(|reading| reading.is_finished());
        tcflush(io::stdin(), QueueSelector::IFlush).context("Cannot read from the terminal")
    }

    /// The line that is typed after `label`, or `None` on Ctrl-D. Cancel safe.
    pub async fn ask(&mut self, label: Text) -> Result<Option<String>> {
        prompt(label)?;
        let line = self.reading.get_or_insert_with(|| tokio::task::spawn_blocking(read_line)).await;
        self.reading = None;
        let line = line.map_err(io::Error::other).flatten().context("Cannot read from the terminal")?;
        if line.is_empty() {
            note("")?;
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&line).trim().to_owned()))
    }

    /// Asks until the answer is yes or no. Enter gives `default`.
    pub async fn yes_or_no(&mut self, question: &str, default: bool) -> Result<bool> {
        self.discard_typed()?;
        loop {
            let label = Tone::Strong.of(question).plain(if default { " [Y/n] " } else { " [y/N] " });
            match self.ask(label).await?.map(|answer| answer.to_lowercase()).as_deref() {
                Some("") => return Ok(default),
                Some("y" | "yes") => return Ok(true),
                Some("n" | "no") | None => return Ok(false),
                Some(_) => {}
            }
        }
    }
}

fn read_line() -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    io::stdin().lock().read_until(b'\n', &mut line)?;
    Ok(line)
}

impl Consent {
    pub fn would_ask(self) -> bool {
        !self.yes && Keyboard::is_attended()
    }
}

/// Asks before something that is hard to undo, if there is somebody to ask.
pub async fn confirm(question: &str, consent: Consent) -> Result {
    if !consent.would_ask() || Keyboard::default().yes_or_no(question, false).await? {
        return Ok(());
    }
    Err(Failure::new("Not confirmed, so nothing was changed."))
}

/// [`text_or_stdin`] for a flag.
pub async fn optional_text(flag: Option<String>) -> Result<Option<String>> {
    match flag {
        Some(argument) => text_or_stdin(argument).await.map(Some),
        None => Ok(None),
    }
}

/// An argument's text, or all of stdin if it is `-`.
pub async fn text_or_stdin(argument: String) -> Result<String> {
    if argument != "-" {
        return Ok(argument);
    }
    if Keyboard::is_attended() {
        note(Tone::Quiet.of("Type the text, then Ctrl-D on a line of its own."))?;
    }
    let mut bytes = Vec::new();
    let mut stdin = tokio::io::stdin().take(MAX_TEXT_BYTES as u64 + 1);
    stdin.read_to_end(&mut bytes).await.context("Cannot read stdin")?;
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(Failure::usage(format!(
            "The text on stdin is longer than the limit of {} KiB. Shorten it, or commit it as a file and \
             name that.",
            MAX_TEXT_BYTES / 1024
        )));
    }
    let text = String::from_utf8(bytes)
        .map_err(|_| Failure::usage("The text on stdin is not UTF-8. Convert it first, with `iconv` say."))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").trim_end().to_owned())
}
