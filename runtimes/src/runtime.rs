//! The seam between coli and an agent.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use bon::Builder;
use coli_protocol::ConversationId;

use crate::{Brief, Ending, Link, PermissionMode, Probe, ProbeError, Program, TERMINAL_PREFIX};

/// The runtime that drives every agent which is only a command under `runtimes.NAME`.
pub const ANY_ACP_AGENT: &str = "acp";

/// What a runtime can do. Features ask, and go another way where the answer is no.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Builder)]
#[builder(on(_, default))]
#[non_exhaustive]
pub struct Capabilities {
    /// It can stop and ask the operator.
    pub questions: bool,
    /// It takes messages while it runs. Otherwise they ride in the next session's prompt.
    pub messaging: bool,
    /// A message reaches the model in the middle of a turn. Otherwise it waits for the turn's end.
    pub steering: bool,
    /// It can carry on an earlier conversation. Otherwise each session starts from a full prompt.
    pub resume: bool,
    /// A terminal can take over one of its conversations.
    pub attach: bool,
    /// It enforces [`Access::ReadOnly`](crate::Access). Otherwise triage is skipped.
    pub read_only: bool,
    /// It can write a review's document and nothing else. Otherwise the document comes with its result.
    pub live_review: bool,
    /// It gives a result that follows a schema. Otherwise triage is skipped, and a draft is
    /// described by the agent's last words.
    pub structured_output: bool,
    /// It honours `denyTools`. Otherwise it is not started while any are configured.
    pub deny_rules: bool,
    /// It reports what its work cost.
    pub cost: bool,
    /// It reports how full its context is.
    pub context: bool,
    /// It runs sessions of the kind [`Compact`](coli_protocol::SessionKind::Compact).
    pub compact: bool,
    /// It reports how much of its quota is used, where the account has one.
    pub quota: bool,
    /// It offers its agent the [`tools`](crate::Brief::tools) of its brief. Otherwise the agent cannot post to a
    /// channel, claim a resource or coordinate.
    pub tools: bool,
    /// It runs in its own interface, in a window that the operator can enter while it works.
    pub window: bool,
}

impl Capabilities {
    /// Each with its name for people.
    pub fn list(self) -> impl Iterator<Item = (&'static str, bool)> {
        [
            ("questions", self.questions),
            ("messages", self.messaging),
            ("steering", self.steering),
            ("resume", self.resume),
            ("attach", self.attach),
            ("read-only", self.read_only),
            ("live review", self.live_review),
            ("structured output", self.structured_output),
            ("deny rules", self.deny_rules),
            ("cost", self.cost),
            ("context fill", self.context),
            ("compaction", self.compact),
            ("quota", self.quota),
            ("coordination tools", self.tools),
            ("window", self.window),
        ]
        .into_iter()
    }
}

/// An agent that coli can run.
#[async_trait]
pub trait Runtime: Send + Sync {
    /// What `agent`, `runtimes.NAME` and the `NAME/model` prefix call it.
    fn name(&self) -> &str;

    /// What it can do.
    fn capabilities(&self) -> Capabilities;

    /// Whether a model of this name is its own.
    fn claims(&self, _model: &str) -> bool {
        false
    }

    /// The program that it runs, unless `runtimes.NAME.command` names another.
    fn default_command(&self) -> Option<&str> {
        None
    }

    /// The arguments with which its program opens a conversation in a terminal.
    fn attach_args(&self, _conversation: &ConversationId, _mode: PermissionMode) -> Option<Vec<String>> {
        None
    }

    /// Where its program keeps conversations when it runs with `environment`. A backup takes the files
    /// there that have a conversation's [mark](Self::transcript_mark) in their path.
    fn transcript_dir(&self, _environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
        None
    }

    /// The part of a conversation's id by which its files are named.
    fn transcript_mark<'a>(&self, conversation: &'a ConversationId) -> &'a str {
        conversation.as_str()
    }

    /// Asks its program for its version and its login, with no model call.
    async fn probe(
        &self,
        _program: &Program,
        _environment: Vec<(OsString, OsString)>,
    ) -> Result<Probe, ProbeError> {
        Err(ProbeError::NoProgram)
    }

    /// Runs one session to its end, reporting through `link` and obeying what it yields.
    async fn run(&self, brief: Brief, link: Link) -> Ending;
}

/// The runtime of this name, or else the one for any collar or for any ACP agent.
pub fn runtime_for<'a>(
    name: &str,
    runtimes: impl Iterator<Item = &'a Arc<dyn Runtime>> + Clone,
) -> Option<&'a Arc<dyn Runtime>> {
    let any = if name.starts_with(TERMINAL_PREFIX) { TERMINAL_PREFIX } else { ANY_ACP_AGENT };
    [name, any].into_iter().find_map(|name| runtimes.clone().find(|runtime| runtime.name() == name))
}

/// The directory that `variable` names, or else `default` in the home directory.
pub(crate) fn config_dir(
    environment: &BTreeMap<OsString, OsString>,
    variable: &str,
    default: &str,
) -> Option<PathBuf> {
    let dir = |name: &str| environment.get(OsStr::new(name)).filter(|it| !it.is_empty()).map(PathBuf::from);
    dir(variable).or_else(|| Some(dir("HOME")?.join(default)))
}
