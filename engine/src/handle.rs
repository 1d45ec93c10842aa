//! The way to an engine from within its process.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use coli_actors::Feed;
use coli_protocol::{
    Call, Command, DispatchOptions, Error, IssueKey, Mirror, NewIssue, Outcome, Task, Update, Version,
    command,
};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::service::Service;
use crate::{Peer, server};

/// Sends commands to an [`Engine`](crate::Engine) and follows its state. It is cheap to clone, and
/// does not keep the engine alive: after a shutdown every call fails as unavailable.
#[derive(Clone)]
pub struct Handle {
    service: Arc<Service>,
    shell: Option<Arc<BTreeMap<String, String>>>,
}

impl Handle {
    pub(crate) fn new(service: Arc<Service>) -> Self {
        Self { service, shell: None }
    }

    /// A handle whose commands come from a shell with these variables, and with its directory as `PWD`. A dispatch
    /// gives them to its repository, in place of the engine's own.
    #[must_use]
    pub fn in_shell(&self, variables: BTreeMap<String, String>) -> Self {
        Self { service: Arc::clone(&self.service), shell: Some(Arc::new(variables)) }
    }

    /// Carries out any [`command`], and gives its own reply. What it changed is on disk when this returns.
    pub async fn request<C: Call>(&self, command: C) -> Result<C::Reply, Error> {
        C::reply_from(self.execute(command.into(), None).await?)
    }

    /// Like [`request`](Self::request), but a repeat of the key does nothing and gives the first
    /// reply, across restarts and for 30 days.
    pub async fn request_once<C: Call>(
        &self,
        idempotency_key: impl Into<String>,
        command: C,
    ) -> Result<C::Reply, Error> {
        C::reply_from(self.execute(command.into(), Some(idempotency_key.into())).await?)
    }

    async fn execute(&self, command: Command, idempotency_key: Option<String>) -> Result<Outcome, Error> {
        let stops = command.stops_the_daemon();
        let outcome = self.service.execute(command, idempotency_key, self.shell.clone()).await?;
        if stops {
            self.service.stop_requested.cancel();
        }
        Ok(outcome)
    }

    /// Files an issue, and gives its key. It starts no task.
    pub async fn create_issue(&self, issue: NewIssue) -> Result<IssueKey, Error> {
        Ok(self.request(command::CreateIssue::new(issue)).await?.key)
    }

    /// Starts a task for the issue, and does not wait for its work.
    pub async fn dispatch(&self, key: &IssueKey, options: DispatchOptions) -> Result<(), Error> {
        self.request(command::Dispatch::new(key.clone(), options)).await.map(drop)
    }

    /// Gives one answer for each of the task's open questions.
    pub async fn answer(
        &self,
        key: &IssueKey,
        answers: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<(), Error> {
        let answers = answers.into_iter().map(Into::into).collect();
        self.request(command::Answer::new(key.clone(), answers)).await.map(drop)
    }

    /// The task as it stands now. It fails as not found if the issue has none.
    pub async fn task(&self, key: &IssueKey) -> Result<Task, Error> {
        Ok(self.request(command::GetTask::new(key.clone())).await?.task)
    }

    /// Gives the task as soon as it exists and meets the condition, which is tried after each delta.
    pub async fn wait_for(
        &self,
        key: &IssueKey,
        mut condition: impl FnMut(&Task) -> bool,
    ) -> Result<Task, Error> {
        let (mut updates, mut mirror) = (self.subscribe(None), Mirror::default());
        loop {
            mirror.update(updates.next().await?).map_err(|cause| Error::unavailable(cause.to_string()))?;
            if let Some(task) = mirror.state().task(key).filter(|task| condition(task)) {
                return Ok(task.clone());
            }
        }
    }

    /// The deltas after `since`, or else a snapshot and the deltas after that.
    pub fn subscribe(&self, since: Option<Version>) -> Subscription {
        Subscription(self.service.gateway.feed(since))
    }

    /// Speaks the protocol on a byte stream, until its other end has closed it or the engine stops.
    pub async fn serve(&self, stream: impl AsyncRead + AsyncWrite, peer: Peer) -> io::Result<()> {
        server::serve(&self.service, stream, peer).await
    }

    #[cfg(feature = "benchmarks")]
    #[doc(hidden)]
    pub fn gateway(&self) -> coli_actors::Gateway {
        self.service.gateway.clone()
    }

    /// Makes an actor panic, and returns once it has.
    #[cfg(feature = "faults")]
    pub async fn crash(&self, fault: crate::Fault) -> Result<(), Error> {
        self.service.gateway.crash(fault).await
    }
}

/// Updates for a [`Mirror`], in order and without a gap. A slow reader costs the engine nothing: it
/// is later given what it missed, or a new snapshot.
pub struct Subscription(Feed);

impl Subscription {
    /// Fails once the engine has stopped. Cancel safe.
    pub async fn next(&mut self) -> Result<Update, Error> {
        self.0.next().await
    }
}
