//! A command while it runs, on pipes or at a terminal, and how it ended.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::Value;

use super::eventually;

/// Dropping it kills the command.
pub struct Running {
    child: Child,
    input: Option<Box<dyn Write>>,
    /// At a terminal, this has both streams.
    stdout: Capture,
    stderr: Capture,
    /// How much of stdout [`Running::expect`] has gone past.
    seen: usize,
}

struct Capture(Arc<Mutex<Vec<u8>>>, JoinHandle<()>);

impl Capture {
    fn of(mut stream: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let shared = bytes.clone();
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            // A terminal ends with an error, not with an empty read.
            while let Ok(length @ 1..) = stream.read(&mut chunk) {
                shared.lock().unwrap().extend_from_slice(&chunk[..length]);
            }
        });
        Self(bytes, reader)
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock().unwrap()).into_owned()
    }

    fn has_ended(&self) -> bool {
        self.1.is_finished()
    }
}

impl Running {
    pub fn piped(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) =
            (Capture::of(child.stdout.take().unwrap()), Capture::of(child.stderr.take().unwrap()));
        Self { input: Some(Box::new(child.stdin.take().unwrap())), child, stdout, stderr, seen: 0 }
    }

    pub fn at_terminal(command: &Command) -> Self {
        let (terminal, its_end) = pty_process::blocking::open().unwrap();
        terminal.resize(pty_process::Size::new(50, 160)).unwrap();
        let child = pty_process::blocking::Command::new(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap())
            .env_clear()
            .envs(command.get_envs().map(|(name, value)| (name, value.unwrap())))
            .spawn(its_end)
            .unwrap();
        let keys = File::from(terminal.as_fd().try_clone_to_owned().unwrap());
        Self {
            child,
            input: Some(Box::new(keys)),
            stdout: Capture::of(terminal),
            stderr: Capture::of(std::io::empty()),
            seen: 0,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// A command may refuse its input before it has read all of it.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let sent = self.input.as_mut().unwrap().write_all(bytes.as_ref());
        assert!(
            sent.as_ref().err().is_none_or(|error| error.kind() == std::io::ErrorKind::BrokenPipe),
            "{sent:?}"
        );
    }

    /// Waits until stdout has these words, after the ones that were expected last.
    #[track_caller]
    pub fn expect(&mut self, words: &str) -> &mut Self {
        self.seen += eventually(words, || {
            let (has_ended, text) = (self.stdout.has_ended(), self.stdout.text());
            let found = text[self.seen..].find(words).map(|place| place + words.len());
            assert!(
                found.is_some() || !has_ended,
                "it ended without saying {words:?}:\n{text}{}",
                self.stderr.text()
            );
            found
        });
        self
    }

    /// Closes stdin, and waits for the command and for everything that holds its output open.
    #[track_caller]
    pub fn finish(mut self) -> Ended {
        self.input = None;
        let status = eventually("the command to end", || self.child.try_wait().unwrap());
        eventually("its output to end", || {
            (self.stdout.has_ended() && self.stderr.has_ended()).then_some(())
        });
        Ended { code: status.code(), stdout: self.stdout.text(), stderr: self.stderr.text() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.child.kill().unwrap();
            self.child.wait().unwrap();
            println!("Killed a command, which had said:\n{}{}", self.stdout.text(), self.stderr.text());
        }
    }
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words),
            "no {words:?} on stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn notes(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "no {words:?} on stderr:\n{}\nstdout:\n{}",
            self.stderr,
            self.stdout
        );
        self
    }

    /// An error is on stderr, and leaves stdout empty.
    #[track_caller]
    pub fn refuses(self, code: i32, words: &str) -> Self {
        let ended = self.exits(code).notes(words);
        assert_eq!(ended.stdout, "");
        ended
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}")))
            .collect()
    }
}
