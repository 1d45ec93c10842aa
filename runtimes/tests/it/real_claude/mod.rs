//! The adapter against the real Claude Code. Only the model's replies are scripted.

mod failures;
mod limits;
mod messages;
mod questions;
mod resuming;
mod work;

use std::path::PathBuf;
use std::process::Command;

use coli_model_server::{ModelServer, Reply, ToolResult, Usage};
use coli_protocol::{ConversationId, ModelUsage};
use coli_runtimes::{Brief, Claude, Event};
use tempfile::TempDir;

use crate::session::{Outcome, Session, agent_job, brief};

/// A model server, a repository with one commit, and the next session's brief.
struct Rig {
    server: ModelServer,
    repo: TempDir,
    brief: Brief,
}

impl Rig {
    fn new(server: ModelServer) -> Self {
        let repo = tempfile::tempdir().unwrap();
        let rig = Self { server, brief: brief(repo.path()), repo };
        rig.sh("git init -qb main && echo 'A sample.' > README && git add -A && git commit -qm Start");
        rig
    }

    fn steps(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self::new(ModelServer::steps(replies))
    }

    fn start(&self) -> Session {
        Session::start(
            agent_job("claude", self.brief.clone(), &["carried"]),
            Claude,
            self.server.environment(),
        )
    }

    async fn run(&self) -> Outcome {
        self.start().finish().await
    }

    fn resume(&mut self, earlier: &Outcome, prompt: &str) {
        self.brief.resume = Some(earlier.conversation());
        self.brief.prompt = prompt.to_owned();
    }

    fn set_variable(&mut self, name: &str, value: &str) {
        self.brief.program.env.insert(name.to_owned(), value.to_owned());
    }

    fn path(&self, name: &str) -> PathBuf {
        self.repo.path().join(name)
    }

    fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).env_clear().envs(self.server.environment()).current_dir(&self.repo);
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// What the model was told about its calls.
    fn tool_results(&self) -> Vec<ToolResult> {
        self.server.requests().into_iter().filter_map(|request| request.last_tool_result).collect()
    }

    fn model_saw(&self, text: &str) -> bool {
        self.server.requests().iter().any(|request| request.mentions(text))
    }
}

impl Outcome {
    fn conversation(&self) -> ConversationId {
        let id = self.events.iter().find_map(|event| match event {
            Event::Conversation { id } => Some(id.clone()),
            _ => None,
        });
        id.unwrap_or_else(|| panic!("no conversation in {self:#?}"))
    }

    fn usage(&self) -> impl Iterator<Item = &ModelUsage> {
        self.events.iter().flat_map(|event| match event {
            Event::TurnEnded { usage } => usage.as_slice(),
            _ => &[],
        })
    }
}

/// What a task's ledger would add up to.
fn spent(sessions: &[&Outcome]) -> Usage {
    let tokens = || sessions.iter().flat_map(|outcome| outcome.usage()).map(|usage| usage.tokens);
    Usage { input: tokens().map(|it| it.input).sum(), output: tokens().map(|it| it.output).sum() }
}
