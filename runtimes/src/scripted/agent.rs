//! What a script can do.

use std::future::pending;
use std::io;
use std::path::{Component, Path};
use std::process::{Output, Stdio};

use coli_protocol::{ActivityKind, MessageId, MessageState, ModelUsage, Question, QuestionId, REVIEW_FILE};
use serde_json::Value;
use tokio::sync::{Mutex, mpsc, oneshot};
use uuid::Uuid;

use crate::link::Launcher;
use crate::{Access, Brief, Event, Sign};

/// What a script has done, for its runtime to pass on.
pub(super) enum Act {
    Emit(Event),
    Signal(Sign),
    Spend(ModelUsage),
    Await(QuestionId, oneshot::Sender<Vec<String>>),
    Call(String, Value, oneshot::Sender<Result<String, String>>),
}

/// A script's hands in one session of a [`Scripted`](crate::Scripted) runtime.
pub struct ScriptedAgent {
    brief: Brief,
    launcher: Launcher,
    acts: mpsc::UnboundedSender<Act>,
    inbox: Mutex<mpsc::UnboundedReceiver<(MessageId, String)>>,
    /// Held while a question is open, since only one may be.
    asking: Mutex<()>,
}

impl ScriptedAgent {
    pub(super) fn new(
        brief: Brief,
        launcher: Launcher,
        acts: mpsc::UnboundedSender<Act>,
        inbox: mpsc::UnboundedReceiver<(MessageId, String)>,
    ) -> Self {
        Self { brief, launcher, acts, inbox: Mutex::new(inbox), asking: Mutex::new(()) }
    }

    /// The session's orders, with its prompt and its worktree.
    pub fn brief(&self) -> &Brief {
        &self.brief
    }

    /// Adds the agent's words to the task's log.
    pub fn say(&self, text: impl Into<String>) {
        self.emit(Event::activity(ActivityKind::Said, text));
    }

    /// Writes a file inside the worktree, making its directory. A read-only session can write only a review.
    pub async fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> io::Result<()> {
        let path = path.as_ref();
        let is_its_document = self.brief.access == Access::Review && path == Path::new(REVIEW_FILE);
        self.use_tool(format!("Write {}", path.display()), is_its_document)?;
        if !path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            let reason = format!("{} is not a relative path inside the worktree", path.display());
            return Err(io::Error::new(io::ErrorKind::InvalidInput, reason));
        }
        let path = self.brief.cwd.join(path);
        if let Some(dir) = path.parent() {
            tokio::fs::create_dir_all(dir).await?;
        }
        tokio::fs::write(path, content).await
    }

    /// Runs a command in the worktree, through `sh -c`. Refused in a read-only session.
    ///
    /// A command that fails is not an error: look at the output's status.
    pub async fn sh(&self, command: impl AsRef<str>) -> io::Result<Output> {
        let command = command.as_ref();
        self.use_tool(format!("Bash {command}"), false)?;
        self.act(Act::Signal(Sign::CommandRunning(true)));
        let output =
            self.launcher.command("sh").args(["-c", "--", command]).stdin(Stdio::null()).output().await;
        self.act(Act::Signal(Sign::CommandRunning(false)));
        output
    }

    /// Asks the operator, and gives one answer for each question. Dropping the future withdraws them.
    pub async fn ask(&self, questions: Vec<Question>) -> Vec<String> {
        self.await_answers(false, questions).await
    }

    /// Asks as a permission prompt does.
    pub async fn ask_permission(&self, question: Question) -> String {
        self.await_answers(true, vec![question]).await.into_iter().next().unwrap_or_default()
    }

    /// Calls one of its brief's [`tools`](Brief::tools), and gives the result or the refusal.
    pub async fn call(&self, tool: &str, input: Value) -> Result<String, String> {
        let (reply, result) = oneshot::channel();
        self.act(Act::Call(tool.to_owned(), input, reply));
        match result.await {
            Ok(result) => result,
            Err(_ended) => pending().await,
        }
    }

    /// Waits for a message from the operator or a notice from coli, which is thereby delivered.
    pub async fn next_message(&self) -> String {
        let Some((message, text)) = self.inbox.lock().await.recv().await else {
            return pending().await;
        };
        for state in [MessageState::Accepted, MessageState::Delivered] {
            self.emit(Event::Receipt { message: message.clone(), state });
        }
        text
    }

    /// Adds to what is reported when the turn ends. A script that dies reports nothing.
    pub fn spend(&self, usage: ModelUsage) {
        self.act(Act::Spend(usage));
    }

    /// Reports any event.
    pub fn emit(&self, event: Event) {
        self.act(Act::Emit(event));
    }

    fn act(&self, act: Act) {
        if self.acts.send(act).is_err() {
            tracing::debug!("a script acted after its session had ended");
        }
    }

    fn use_tool(&self, line: String, is_exempt: bool) -> io::Result<()> {
        self.emit(Event::activity(ActivityKind::Tool, &line));
        if self.brief.access.is_confined() && !is_exempt {
            let reason = format!("{line}: refused, because the session is read-only");
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, reason));
        }
        Ok(())
    }

    async fn await_answers(&self, permission: bool, questions: Vec<Question>) -> Vec<String> {
        let _only_question = self.asking.lock().await;
        let id = QuestionId::new(Uuid::new_v4());
        let (reply, answers) = oneshot::channel();
        self.act(Act::Await(id.clone(), reply));
        self.emit(Event::Asked { id: id.clone(), permission, questions });
        // The script may stop waiting for the answers.
        let open = scopeguard::guard(id, |id| self.emit(Event::Withdrawn { id }));
        let Ok(answers) = answers.await else {
            return pending().await;
        };
        self.emit(Event::Answered { id: scopeguard::ScopeGuard::into_inner(open) });
        answers
    }
}
