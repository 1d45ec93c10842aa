//! A runtime whose agent is a Rust closure, for tests, examples and the demo.

mod agent;

use std::collections::HashMap;
use std::io;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;

use async_trait::async_trait;
use coli_protocol::{ConversationId, ModelUsage, QuestionId};
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use self::agent::Act;
pub use self::agent::ScriptedAgent;
use crate::cli::tools::OpenCalls;
use crate::{Brief, CallId, Capabilities, Ending, Event, Input, Link, Runtime};

type Script = dyn Fn(ScriptedAgent) -> BoxFuture<'static, io::Result<Ending>> + Send + Sync;

/// Runs a closure once for each session. Its files, commands and questions are real.
///
/// ```
/// use coli_runtimes::{Ending, Scripted};
///
/// let runtime = Scripted::new(|agent| async move {
///     agent.write("NOTES.md", &agent.brief().title).await?;
///     Ok(Ending::finished("I wrote the notes."))
/// });
/// ```
#[derive(Clone)]
pub struct Scripted {
    name: String,
    capabilities: Capabilities,
    script: Arc<Script>,
}

impl Scripted {
    /// A script's error becomes [`Ending::Failed`]. A stop cancels it wherever it waits.
    pub fn new<F>(script: impl Fn(ScriptedAgent) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Ending>> + Send + 'static,
    {
        let capabilities = Capabilities::builder()
            .questions(true)
            .messaging(true)
            .steering(true)
            .resume(true)
            .read_only(true)
            .live_review(true)
            .structured_output(true)
            .deny_rules(true)
            .tools(true)
            .build();
        Self {
            name: "scripted".to_owned(),
            capabilities,
            script: Arc::new(move |agent| script(agent).boxed()),
        }
    }

    /// Replaces the name `scripted`.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Replaces the default, which is everything that needs no program and no provider.
    #[must_use]
    pub fn with_capabilities(self, capabilities: Capabilities) -> Self {
        Self { capabilities, ..self }
    }
}

#[async_trait]
impl Runtime for Scripted {
    fn name(&self) -> &str {
        &self.name
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities
    }

    async fn run(&self, brief: Brief, mut link: Link) -> Ending {
        let id = brief.resume.clone().unwrap_or_else(|| ConversationId::new(Uuid::new_v4()));
        link.emit(Event::Conversation { id }).await;
        link.emit(Event::TurnStarted).await;

        let (acts_in, mut acts) = mpsc::unbounded_channel();
        let (messages, inbox) = mpsc::unbounded_channel();
        let agent = ScriptedAgent::new(brief, link.launcher.clone(), acts_in, inbox);
        let mut script = AssertUnwindSafe((self.script)(agent)).catch_unwind();
        let mut turn = Turn::default();
        let outcome = loop {
            tokio::select! {
                outcome = &mut script => break outcome,
                Some(act) = acts.recv() => turn.perform(act, &link).await,
                input = link.next_input() => match input {
                    Input::Message { id, text, .. } | Input::Notice { id, text } => {
                        if messages.send((id, text)).is_err() {
                            tracing::debug!("a message came after the script had dropped its agent");
                        }
                    }
                    Input::Answer { id, answers } => turn.answer(&id, answers),
                    Input::ToolResult { id, text, is_error, .. } => turn.give_result(id, if is_error { Err(text) } else { Ok(text) }),
                    Input::Stop => break Ok(Ok(Ending::Stopped)),
                    Input::Unknown => {}
                },
            }
        };
        drop(script);

        let finished = matches!(outcome, Ok(Ok(Ending::Finished { .. })));
        while let Ok(act) = acts.try_recv() {
            // A question that a stop or a death cut short stays open.
            if finished || !matches!(act, Act::Emit(Event::Withdrawn { .. })) {
                turn.perform(act, &link).await;
            }
        }
        let ending = match outcome {
            Ok(ending) => ending.unwrap_or_else(|error| Ending::Failed { reason: error.to_string() }),
            Err(panic) => resume_unwind(panic),
        };
        if !matches!(ending, Ending::Died { .. }) {
            link.emit(Event::TurnEnded { usage: turn.usage }).await;
        }
        ending
    }
}

/// A script's whole run counts as one turn.
#[derive(Default)]
struct Turn {
    usage: Vec<ModelUsage>,
    awaited: HashMap<QuestionId, oneshot::Sender<Vec<String>>>,
    calls: OpenCalls<oneshot::Sender<Result<String, String>>>,
}

impl Turn {
    async fn perform(&mut self, act: Act, link: &Link) {
        match act {
            Act::Emit(event) => link.emit(event).await,
            Act::Signal(sign) => link.signal(sign).await,
            Act::Call(tool, input, reply) => link.emit(self.calls.open(reply, tool, input)).await,
            Act::Spend(usage) => self.usage.push(usage),
            Act::Await(id, reply) => drop(self.awaited.insert(id, reply)),
        }
    }

    fn give_result(&mut self, id: CallId, result: Result<String, String>) {
        if self.calls.close(id).is_none_or(|reply| reply.send(result).is_err()) {
            tracing::debug!(?id, "the script does not wait for this result");
        }
    }

    fn answer(&mut self, id: &QuestionId, answers: Vec<String>) {
        if self.awaited.remove(id).is_none_or(|reply| reply.send(answers).is_err()) {
            tracing::debug!(%id, "the script does not wait for this answer");
        }
    }
}
