//! All that coli prints or asks.
//!
//! Results go to stdout, and progress, questions and errors to stderr. Only [`Text`] gets through,
//! so nothing that an agent or an issue says can steer the terminal.

mod ansi;
mod input;

use std::io::{self, ErrorKind, IsTerminal, Write};

use coli_client::present::{Text, is_harmless};
use serde::Serialize;

pub use self::input::{Keyboard, confirm, optional_text, text_or_stdin};
use crate::failure::{Context, Exit, Failure, Result};

/// Whether there is a screen to draw on, and somebody at it.
pub fn has_screen() -> bool {
    Keyboard::is_attended() && io::stdout().is_terminal()
}

/// Prints a result, as whole lines.
pub fn print(text: impl Into<Text>) -> Result {
    write(anstream::stdout(), ansi::render(&text.into().newline()))
}

/// Prints progress or advice, as whole lines.
pub fn note(text: impl Into<Text>) -> Result {
    prompt(text.into().newline())
}

/// Like [`note`], but nothing to say takes no line.
pub fn note_any(text: Text) -> Result {
    if text.is_empty() { Ok(()) } else { note(text) }
}

/// Like [`note`], and leaves the cursor after the text.
fn prompt(text: Text) -> Result {
    // Progress that nobody reads is no reason to stop, least of all with the status for success.
    write(anstream::stderr(), ansi::render(&text)).or_else(|failure| match failure.exit {
        Exit::Done => Ok(()),
        _ => Err(failure),
    })
}

/// Prints a value on one line, or indented at a terminal.
pub fn print_json(value: &impl Serialize) -> Result {
    if io::stdout().is_terminal() {
        write_json(serde_json::to_string_pretty(value))
    } else {
        print_json_line(value)
    }
}

pub fn print_json_line(value: &impl Serialize) -> Result {
    write_json(serde_json::to_string(value))
}

fn write_json(encoded: serde_json::Result<String>) -> Result {
    let mut json = String::new();
    for c in encoded.context("Cannot write this as JSON")?.chars() {
        // JSON has to escape only some of what a terminal obeys.
        if is_harmless(c) { json.push(c) } else { json += &format!("\\u{:04x}", u32::from(c)) }
    }
    write(io::stdout(), json + "\n")
}

/// Prints a file's content: `styled` at a terminal, and byte for byte into a pipe, for other tools.
pub fn print_content(content: &str, styled: impl FnOnce() -> Text) -> Result {
    if io::stdout().is_terminal() { print(styled()) } else { write(io::stdout(), content) }
}

/// Prints what coli itself has generated, such as the help.
pub fn print_generated(output: impl AsRef<[u8]>) -> Result {
    write(anstream::stdout(), output)
}

fn write(mut stream: impl Write, bytes: impl AsRef<[u8]>) -> Result {
    stream.write_all(bytes.as_ref()).and_then(|()| stream.flush()).map_err(write_failure)
}

/// A reader that has seen enough, such as `head`, is not an error.
pub fn write_failure(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::BrokenPipe => Failure::quiet(Exit::Done),
        _ => Failure::new(format!("Cannot write the output: {error}")),
    }
}
