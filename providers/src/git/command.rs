//! One run of the git CLI: its environment, its time limit, and what its exit means.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use rustix::process::Signal;

use super::version::MINIMUM;
use super::{Git, nul_terminated, paths_in};
use crate::host::{HostCommand, OUTPUT_LIMIT};
use crate::{ProviderError, Result};

const QUICK_LIMIT: Duration = Duration::from_secs(2 * 60);
/// For checkouts, which may download large files, and for hooks, which may run a test suite.
const SLOW_LIMIT: Duration = Duration::from_secs(30 * 60);
/// How many bytes of git's words go into a message. A hook's verdict is at the end, so that is kept.
const WORDS_LIMIT: usize = 8000;

/// Messages stay in English without `LC_ALL`, which would take UTF-8 away from the user's hooks.
const ENVIRONMENT: &[(&str, &str)] = &[
    ("LANGUAGE", "C"),
    ("LC_MESSAGES", "C"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_EDITOR", ":"),
    ("GIT_OPTIONAL_LOCKS", "0"),
];

impl Git {
    /// `git SUBCOMMAND` in the checkout whose root is `dir`. A checkout that has lost its `.git` fails,
    /// where git would otherwise act on whichever repository lies around it.
    pub(super) fn command<'a>(&'a self, dir: &'a Path, subcommand: &'static str) -> Invocation<'a> {
        self.command_below(dir, subcommand).env("GIT_CEILING_DIRECTORIES", dir.parent().unwrap_or(dir))
    }

    /// Lists the paths that differ between two trees.
    pub(super) fn differing<'a>(&'a self, dir: &'a Path, args: &[&str]) -> Invocation<'a> {
        self.command(dir, "diff-tree").args(["-r", "--name-only", "-z"]).args(args).arg("--")
    }

    /// `git SUBCOMMAND` in the repository that `dir` is in.
    pub(super) fn command_below<'a>(&'a self, dir: &'a Path, subcommand: &'static str) -> Invocation<'a> {
        let usual = ENVIRONMENT.iter().map(|&(name, value)| (name.into(), value.into()));
        Invocation {
            git: self,
            dir,
            settings: self.settings.iter().map(|&setting| setting.to_owned()).collect(),
            subcommand,
            args: Vec::new(),
            env: usual.chain(self.variables.iter().cloned()).collect(),
            stdin: Vec::new(),
            limit: QUICK_LIMIT,
            is_over_network: false,
        }
    }
}

#[must_use]
#[derive(Clone)]
pub(super) struct Invocation<'a> {
    git: &'a Git,
    dir: &'a Path,
    settings: Vec<String>,
    subcommand: &'static str,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    stdin: Vec<u8>,
    limit: Duration,
    is_over_network: bool,
}

impl Invocation<'_> {
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Overrides config for this run, each as `key=value`.
    pub fn settings(mut self, settings: &[&str]) -> Self {
        self.settings.extend(settings.iter().map(|&setting| setting.to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().to_owned()));
        self
    }

    /// For an address of coli's own, whichever transports the operator has ruled out.
    pub fn allowing(mut self, transport: &str) -> Self {
        const LIST: &str = "GIT_ALLOW_PROTOCOL";
        self.settings.push(format!("protocol.{transport}.allow=always"));
        match self.git.variable(self.dir, LIST) {
            Some(listed) => self.env(LIST, [&*listed, transport.as_ref()].join(OsStr::new(":"))),
            None => self,
        }
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.stdin = input.into();
        self
    }

    /// Gives it these paths, none of which is a pattern.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let listed = self.env("GIT_LITERAL_PATHSPECS", "1").stdin(nul_terminated(paths));
        listed.args(["--pathspec-from-file=-", "--pathspec-file-nul"])
    }

    pub fn slow(mut self) -> Self {
        self.limit = SLOW_LIMIT;
        self
    }

    /// It is slow, and running out of time is an outage.
    pub fn over_network(mut self) -> Self {
        self.is_over_network = true;
        self.slow()
    }

    /// Runs it, and leaves the exit status to the caller. If a dead git's lock is in the way, that is cleared.
    pub async fn attempt(self) -> Result<Finished> {
        let finished = self.clone().attempt_once().await?;
        if finished.has_met_a_lock() && Box::pin(self.git.clear_dead_locks(self.dir)).await? {
            return self.attempt_once().await;
        }
        Ok(finished)
    }

    async fn attempt_once(self) -> Result<Finished> {
        let Self { git, dir, settings, subcommand, args, env, stdin, limit, is_over_network } = self;
        let mut line = vec![OsString::from("-C"), dir.into()];
        line.extend(settings.into_iter().flat_map(|setting| ["-c".into(), setting.into()]));
        line.push(subcommand.into());
        line.extend(args);
        let inherits = git.environment_in(dir);
        let command =
            HostCommand { program: "git".into(), args: line, cwd: "/".into(), inherits, env, stdin };
        let what = format!("`git {subcommand}` in {}", dir.display());
        match git.host.run(command, limit).await {
            // It has given no answer, and a caller would read its failure as a "no".
            Ok(output) if output.status.signal() == Some(Signal::KILL.as_raw()) => {
                Err(ProviderError::unavailable(format!(
                    "{what} was killed. Check whether the machine is short of memory."
                )))
            }
            Ok(mut output) => {
                // A transfer has the password in its environment, which a hook may print.
                if is_over_network && let Some((_, password)) = &git.login {
                    for stream in [&mut output.stdout, &mut output.stderr] {
                        *stream = password.redact(&String::from_utf8_lossy(stream)).into_bytes();
                    }
                }
                Ok(Finished { what, output })
            }
            Err(cause) => Err(match cause.kind() {
                ErrorKind::NotFound => ProviderError::Refused(format!(
                    "git is not on the PATH. Install git {} or newer.",
                    MINIMUM.version
                )),
                ErrorKind::TimedOut if is_over_network => ProviderError::unavailable(format!(
                    "{what} was stopped after {} minutes. Check the connection, and whether a hook hangs.",
                    limit.as_secs() / 60
                )),
                ErrorKind::TimedOut => ProviderError::Refused(format!(
                    "{what} was stopped after {} minutes. Check whether a hook or a filter hangs.",
                    limit.as_secs() / 60
                )),
                _ => ProviderError::system(format!("Cannot run {what}: {cause}."), &cause),
            }),
        }
    }

    /// Runs it. Any failure is a refusal in git's words.
    pub async fn run(self) -> Result<Finished> {
        self.attempt().await?.checked()
    }

    /// Like [`run`](Self::run), for output of which the start will do.
    pub async fn run_for_excerpt(self) -> Result<Finished> {
        let finished = self.attempt().await?;
        if finished.succeeded() { Ok(finished) } else { Err(finished.refusal()) }
    }

    /// Runs a command whose exit status 1 means "no" or "none".
    pub async fn ask(self) -> Result<Option<Finished>> {
        let finished = self.attempt().await?;
        if finished.code() == Some(1) { Ok(None) } else { finished.checked().map(Some) }
    }
}

pub(super) struct Finished {
    what: String,
    output: Output,
}

impl Finished {
    pub fn code(&self) -> Option<i32> {
        self.output.status.code()
    }

    pub fn succeeded(&self) -> bool {
        self.output.status.success()
    }

    pub fn if_succeeded(self) -> Option<Self> {
        self.succeeded().then_some(self)
    }

    fn has_met_a_lock(&self) -> bool {
        let said = String::from_utf8_lossy(&self.output.stderr);
        !self.succeeded()
            && (said.contains(".lock': File exists") || said.contains("could not lock config file"))
    }

    pub fn is_cut(&self) -> bool {
        self.bytes().len() as u64 >= OUTPUT_LIMIT
    }

    pub fn checked(self) -> Result<Self> {
        if self.is_cut() {
            return Err(ProviderError::Refused(format!(
                "{} printed more than the limit of {} MiB. Have git ignore what is not work.",
                self.what,
                OUTPUT_LIMIT >> 20
            )));
        }
        if self.succeeded() { Ok(self) } else { Err(self.refusal()) }
    }

    pub fn refusal(&self) -> ProviderError {
        ProviderError::Refused(format!("{} failed: {}", self.what, self.words()))
    }

    /// What git and its hooks said.
    pub fn words(&self) -> String {
        let said = [self.bytes(), &self.output.stderr].concat();
        let said = said.trim_ascii();
        match said.len().saturating_sub(WORDS_LIMIT) {
            _ if said.is_empty() => self.output.status.to_string(),
            0 => String::from_utf8_lossy(said).into_owned(),
            cut => format!("…{}", String::from_utf8_lossy(&said[cut..])),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.output.stdout
    }

    /// The output without its last newline.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(self.line()).into_owned()
    }

    pub fn path(&self) -> PathBuf {
        OsStr::from_bytes(self.line()).into()
    }

    /// The records of output that was asked for with `-z`.
    pub fn records(&self) -> impl Iterator<Item = &OsStr> {
        paths_in(self.bytes())
    }

    /// The [records](Self::records), as text.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.records().map(|record| record.to_string_lossy().into_owned())
    }

    fn line(&self) -> &[u8] {
        self.bytes().strip_suffix(b"\n").unwrap_or(self.bytes())
    }
}
