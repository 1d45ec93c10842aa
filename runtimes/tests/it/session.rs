//! A runner in this process, and a stand-in for its daemon.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coli_os::ProcessId;
use coli_os::socket::{self, Stream};
use coli_protocol::{ActivityKind, MessageId, MessageState, Question, QuestionId, SessionKind};
use coli_runtimes::runner::{self, Bounds, Job, Numbered, SOCKET_NAME, Spec, Subscribe, spool_path};
use coli_runtimes::{Access, Brief, Ending, Event, Input, PermissionMode, Runtime};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::task::JoinHandle;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub async fn in_time<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, work).await.expect("the wait ends")
}

pub async fn eventually<T>(look: impl AsyncFn() -> Option<T>) -> T {
    in_time(async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
    })
    .await
}

/// Waits for a command to write a pid to `file`.
pub async fn pid_in(file: &Path) -> u32 {
    eventually(async || std::fs::read_to_string(file).ok()?.strip_suffix('\n')?.parse().ok()).await
}

pub fn is_gone(pid: u32) -> bool {
    ProcessId::of(pid).is_none()
}

pub fn brief(cwd: &Path) -> Brief {
    Brief::builder()
        .owner(coli_protocol::Owner::Task("LOC-1".parse().unwrap()))
        .kind(SessionKind::Work)
        .cwd(cwd)
        .prompt("Add a greeting.")
        .access(Access::Write(PermissionMode::AcceptEdits))
        .build()
}

pub fn agent_job(runtime: &str, brief: Brief, carries: &[&str]) -> Job {
    let carries = carries.iter().copied().map(MessageId::new).collect();
    Job::Agent { runtime: runtime.to_owned(), brief: Box::new(brief), carries, bounds: Bounds::default() }
}

pub fn message(id: &str, text: &str) -> Input {
    Input::Message { id: MessageId::new(id), from: coli_protocol::Sender::Operator, text: text.to_owned() }
}

pub fn answer(id: &QuestionId, text: &str) -> Input {
    Input::Answer { id: id.clone(), answers: vec![text.to_owned()] }
}

pub fn receipt(id: &str, state: MessageState) -> Event {
    Event::Receipt { message: MessageId::new(id), state }
}

pub fn path_only() -> Vec<(OsString, OsString)> {
    vec![("PATH".into(), std::env::var_os("PATH").unwrap())]
}

pub struct Session {
    dir: TempDir,
    pub runner: JoinHandle<io::Result<()>>,
}

impl Session {
    pub fn start(job: Job, runtime: impl Runtime + 'static, environment: Vec<(OsString, OsString)>) -> Self {
        Self::start_on(job, Arc::new(runtime), environment)
    }

    pub fn start_on(job: Job, runtime: Arc<dyn Runtime>, environment: Vec<(OsString, OsString)>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let spec = Spec { dir: dir.path().to_owned(), job };
        let runtimes = [runtime];
        Self { dir, runner: tokio::spawn(async move { runner::run(spec, &runtimes, environment).await }) }
    }

    pub fn dir(&self) -> PathBuf {
        self.dir.path().to_owned()
    }

    /// The job must be one that waits for its daemon, or the runner may be gone already.
    pub async fn connect(&self, after: u64) -> Daemon {
        let path = socket::path_for(self.dir.path(), SOCKET_NAME);
        let stream = eventually(async || {
            assert!(!self.runner.is_finished(), "the runner has ended: {:#?}", self.spool());
            socket::connect(&path).await.unwrap()
        });
        let mut daemon = Daemon { stream: BufReader::new(stream.await), seen: Vec::new() };
        daemon.send_line(&serde_json::to_string(&Subscribe { after }).unwrap()).await;
        daemon
    }

    pub fn spool(&self) -> Vec<Numbered> {
        let text = std::fs::read_to_string(spool_path(self.dir.path())).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// Waits for the runner, and checks what holds for every spool.
    pub async fn finish(&mut self) -> Outcome {
        in_time(&mut self.runner).await.unwrap().unwrap();
        let spool = self.spool();
        assert!(spool.iter().map(|line| line.number).eq(1..=spool.len() as u64), "{spool:#?}");
        let mut events: Vec<Event> = spool.into_iter().map(|line| line.event).collect();
        let Some(Event::Ended { ending }) = events.pop() else { panic!("no ending after {events:#?}") };
        assert!(!events.iter().any(|event| matches!(event, Event::Ended { .. })), "{events:#?}");
        Outcome { events, ending }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.runner.abort();
    }
}

pub struct Daemon {
    stream: BufReader<Stream>,
    pub seen: Vec<Numbered>,
}

impl Daemon {
    pub async fn send(&mut self, input: Input) {
        self.send_line(&serde_json::to_string(&input).unwrap()).await;
    }

    pub async fn send_line(&mut self, line: &str) {
        self.stream.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    async fn next(&mut self) -> Option<&Event> {
        let mut line = String::new();
        if in_time(self.stream.read_line(&mut line)).await.unwrap() == 0 {
            return None;
        }
        self.seen.push(serde_json::from_str(&line).unwrap());
        self.seen.last().map(|line| &line.event)
    }

    pub async fn find<T>(&mut self, wanted: impl Fn(&Event) -> Option<T>) -> T {
        while let Some(event) = self.next().await {
            if let Some(found) = wanted(event) {
                return found;
            }
        }
        panic!("the event never came: {:#?}", self.seen);
    }

    pub async fn until(&mut self, wanted: &Event) {
        self.find(|event| (event == wanted).then_some(())).await;
    }

    /// The next question's id, whether it is a permission prompt, and the first of its set.
    pub async fn question(&mut self) -> (QuestionId, bool, Question) {
        self.find(|event| match event {
            Event::Asked { id, permission, questions } => {
                Some((id.clone(), *permission, questions[0].clone()))
            }
            _ => None,
        })
        .await
    }

    pub async fn read_to_end(mut self) -> Vec<Numbered> {
        while self.next().await.is_some() {}
        self.seen
    }
}

/// All that a session reported.
#[derive(Debug)]
pub struct Outcome {
    pub events: Vec<Event>,
    pub ending: Ending,
}

impl Outcome {
    pub fn activity(&self, wanted: ActivityKind) -> Vec<&str> {
        let texts = self.events.iter().filter_map(|event| match event {
            Event::Activity { kind, text } if *kind == wanted => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn receipts(&self, id: &str) -> Vec<MessageState> {
        let states = self.events.iter().filter_map(|event| match event {
            Event::Receipt { message, state } if message.as_str() == id => Some(*state),
            _ => None,
        });
        states.collect()
    }

    pub fn count(&self, wanted: impl Fn(&Event) -> bool) -> usize {
        self.events.iter().filter(|event| wanted(event)).count()
    }

    /// Whether every turn that started has had its spend reported.
    pub fn spend_is_complete(&self) -> bool {
        let marks_a_turn = |event: &&Event| matches!(event, Event::TurnStarted | Event::TurnEnded { .. });
        self.events.iter().rfind(marks_a_turn) != Some(&Event::TurnStarted)
    }
}
