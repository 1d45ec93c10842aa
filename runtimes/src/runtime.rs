//! The seam between coli and an agent.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use async_trait::async_trait;
use bon::Builder;
use coli_protocol::ConversationId;

use crate::{Brief, Ending, Link, PermissionMode};

/// What a runtime can do. Features ask, and go another way where the answer is no.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Builder)]
#[non_exhaustive]
pub struct Capabilities {
    /// It can stop and ask the operator.
    #[builder(default)]
    pub questions: bool,
    /// It takes messages while it runs. Otherwise they ride in the next session's prompt.
    #[builder(default)]
    pub messaging: bool,
    /// It can carry on an earlier conversation. Otherwise each session starts from a full prompt.
    #[builder(default)]
    pub resume: bool,
    /// A terminal can take over one of its conversations.
    #[builder(default)]
    pub attach: bool,
    /// It enforces [`Access::ReadOnly`](crate::Access). Otherwise triage is skipped.
    #[builder(default)]
    pub read_only: bool,
    /// It gives a result that follows a schema. Otherwise triage is skipped, and a draft is
    /// described by the agent's last words.
    #[builder(default)]
    pub structured_output: bool,
    /// It honours `denyTools`. Otherwise it is not started while any are configured.
    #[builder(default)]
    pub deny_rules: bool,
    /// It reports what its work cost.
    #[builder(default)]
    pub cost: bool,
}

/// An agent that coli can run.
#[async_trait]
pub trait Runtime: Send + Sync {
    /// What `agent`, `runtimes.NAME` and the `NAME/model` prefix call it.
    fn name(&self) -> &str;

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
    /// there that have a conversation's id in their path.
    fn transcript_dir(&self, _environment: &BTreeMap<OsString, OsString>) -> Option<PathBuf> {
        None
    }

    /// Runs one session to its end, reporting through `link` and obeying what it yields.
    async fn run(&self, brief: Brief, link: Link) -> Ending;
}
