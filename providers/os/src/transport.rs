//! The way to run a program on another machine: the user's own `ssh`, or a command such as `kubectl exec`.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;

use tokio::io::{BufReader, Join};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::child::converse;

/// On the command line, these outrank the user's ssh config. So no setting there waves a host key through.
const SSH_OPTIONS: [&str; 5] = [
    "StrictHostKeyChecking=yes",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=3",
    "ConnectTimeout=15",
    "RemoteCommand=none",
];

/// Nobody is there to answer a prompt, or to be told that a forwarded port is taken.
const UNATTENDED: [&str; 3] = ["-T", "-oBatchMode=yes", "-oClearAllForwardings=yes"];

const LAST_WORDS_BYTES: u64 = 4096;

/// The stdio of a program on another machine.
pub type Pipe = Join<BufReader<ChildStdout>, ChildStdin>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Transport {
    Ssh {
        destination: String,
        options: Vec<String>,
    },
    /// Commands that run their further arguments there, without a terminal and with one.
    Prefix {
        piped: Vec<String>,
        at_terminal: Vec<String>,
    },
}

/// How a transport's program ended.
#[derive(Debug)]
pub struct Parting {
    pub code: Option<i32>,
    pub words: String,
}

impl Transport {
    /// The command line that runs `words` there, each as it is.
    pub fn piped(&self, words: &[&str]) -> io::Result<Vec<String>> {
        self.line(false, words)
    }

    /// The command line that runs a program there on this terminal.
    pub fn at_terminal(&self, words: &[&str]) -> io::Result<Vec<String>> {
        self.line(true, words)
    }

    fn line(&self, has_terminal: bool, words: &[&str]) -> io::Result<Vec<String>> {
        let owned = |words: &[&str]| Vec::from_iter(words.iter().map(|word| (*word).to_owned()));
        Ok(match self {
            Self::Ssh { destination, options } => {
                // A session starts in the home directory, and a quoted `~` would not lead there.
                let words = words.iter().zip(0..).map(|(word, place)| match word.strip_prefix("~/") {
                    Some(rest) if place == 0 => format!("./{rest}"),
                    _ => (*word).to_owned(),
                });
                let words = Vec::from_iter(words);
                let script = shlex::try_join(words.iter().map(String::as_str)).map_err(io::Error::other)?;
                let options = SSH_OPTIONS.into_iter().chain(options.iter().map(String::as_str));
                [
                    owned(&["ssh"]),
                    owned(if has_terminal { &["-t"] } else { &UNATTENDED }),
                    options.map(|option| format!("-o{option}")).collect(),
                    owned(&["--", destination, &script]),
                ]
                .concat()
            }
            Self::Prefix { at_terminal, .. } if has_terminal => [at_terminal.clone(), owned(words)].concat(),
            Self::Prefix { piped, .. } => [piped.clone(), owned(words)].concat(),
        })
    }

    /// Starts `words` there. The future waits for the local program's end, and kills it if dropped.
    pub fn open(
        &self,
        words: &[&str],
        environment: Vec<(OsString, OsString)>,
    ) -> io::Result<(Pipe, impl Future<Output = Parting> + Send + use<>)> {
        let line = self.piped(words)?;
        let (program, args) = line.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        command.args(args).env_clear().envs(environment).process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().map_err(|cause| io::Error::other(format!("cannot start {program}: {cause}")))?;
        let (stdout, stdin) = child.stdout.take().zip(child.stdin.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((tokio::io::join(BufReader::new(stdout), stdin), parting(child)))
    }
}

async fn parting(mut child: Child) -> Parting {
    let output = match converse(&mut child, &[], LAST_WORDS_BYTES).await {
        Ok(output) => output,
        Err(error) => return Parting { code: None, words: error.to_string() },
    };
    let said = String::from_utf8_lossy(&output.stderr);
    let words = match Vec::from_iter(said.split_whitespace()).join(" ").trim_end_matches('.') {
        "" => "the connection was closed".to_owned(),
        words => words.to_owned(),
    };
    Parting { code: output.status.code(), words }
}
