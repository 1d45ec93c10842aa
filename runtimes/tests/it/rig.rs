//! A real agent CLI under a runner. Only the model's replies are scripted.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use coli_model_server::{ModelServer, Reply, ToolResult, Usage};
use coli_protocol::{ConversationId, MessageId, ModelUsage};
use coli_runtimes::runner::{Bounds, Job};
use coli_runtimes::{Brief, Claude, Event, Runtime};
use tempfile::TempDir;

use crate::session::{Outcome, Session, brief};

/// A model server, a repository with one commit, and the next session's brief.
pub struct Rig {
    pub server: ModelServer,
    repo: TempDir,
    pub brief: Brief,
    pub bounds: Bounds,
    runtime: Arc<dyn Runtime>,
}

impl Rig {
    pub fn new(server: ModelServer) -> Self {
        let repo = tempfile::tempdir().unwrap();
        let rig = Self {
            server,
            brief: brief(repo.path()),
            repo,
            bounds: Bounds::default(),
            runtime: Arc::new(Claude),
        };
        rig.sh("git init -qb main && echo 'A sample.' > README && git add -A && git commit -qm Start");
        rig
    }

    pub fn steps(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::new(ModelServer::steps(replies))
    }

    /// Replaces Claude Code.
    pub fn on(mut self, runtime: impl Runtime + 'static, model: &str) -> Self {
        self.runtime = Arc::new(runtime);
        self.brief.model = Some(model.to_owned());
        self
    }

    pub fn start(&self) -> Session {
        let job = Job::Agent {
            runtime: self.runtime.name().to_owned(),
            brief: Box::new(self.brief.clone()),
            carries: vec![MessageId::new("carried")],
            bounds: self.bounds,
        };
        Session::start_on(job, Arc::clone(&self.runtime), self.server.environment())
    }

    pub async fn run(&self) -> Outcome {
        self.start().finish().await
    }

    pub fn resume(&mut self, earlier: &Outcome, prompt: &str) {
        self.brief.resume = Some(earlier.conversation());
        self.brief.prompt = prompt.to_owned();
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.brief.program.env.insert(name.to_owned(), value.to_owned());
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.repo.path().join(name)
    }

    pub fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).env_clear().envs(self.server.environment()).current_dir(&self.repo);
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// What the model was told about its calls.
    pub fn tool_results(&self) -> Vec<ToolResult> {
        self.server.requests().into_iter().filter_map(|request| request.last_tool_result).collect()
    }

    pub fn model_saw(&self, text: &str) -> bool {
        self.server.requests().iter().any(|request| request.mentions(text))
    }
}

impl Outcome {
    pub fn conversation(&self) -> ConversationId {
        let id = self.events.iter().find_map(|event| match event {
            Event::Conversation { id } => Some(id.clone()),
            _ => None,
        });
        id.unwrap_or_else(|| panic!("no conversation in {self:#?}"))
    }

    pub fn usage(&self) -> impl Iterator<Item = &ModelUsage> {
        self.events.iter().flat_map(|event| match event {
            Event::TurnEnded { usage } => usage.as_slice(),
            _ => &[],
        })
    }
}

/// What a task's ledger would add up to.
pub fn spent(sessions: &[&Outcome]) -> Usage {
    let tokens = || sessions.iter().flat_map(|outcome| outcome.usage()).map(|usage| usage.tokens);
    Usage { input: tokens().map(|it| it.input).sum(), output: tokens().map(|it| it.output).sum() }
}
