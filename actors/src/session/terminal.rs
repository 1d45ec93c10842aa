//! The operator's terminal, while it has a conversation.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use coli_protocol::{Attachment, Conversation, Error, ErrorCode, SessionId, SessionKind, Spend, Timestamp};
use coli_providers::host::{ProcessId, RUNNER_VARIABLE, TOKEN_VARIABLES};
use coli_runtimes::PermissionMode;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;

use crate::settings::Agents;
use crate::world::World;
use crate::world::site::Site;

const LOOK_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terminal {
    pub session: SessionId,
    pub client: ProcessId,
}

impl Terminal {
    pub async fn client(pid: u32) -> Result<ProcessId, Error> {
        let found = spawn_blocking(move || ProcessId::of(pid)).await;
        let found = found.map_err(|cause| Error::unavailable(format!("Cannot attach: {cause}.")))?;
        found.ok_or_else(|| Error::bad_request(format!("No process {pid} runs on the daemon's machine.")))
    }

    /// What is spent in a terminal is never reported.
    pub fn ledger_entry(&self, conversation: &Conversation, now: Timestamp) -> Spend {
        let entry = Spend::builder().session(self.session.clone()).kind(SessionKind::Attach);
        entry.runtime(&conversation.runtime).incomplete(true).started_at(now).build()
    }

    /// `otherwise` is the command that reaches the agent without one.
    pub fn require_support(runtime: &str, otherwise: &str, agents: &Agents) -> Result<(), Error> {
        if agents.capabilities(runtime).attach {
            return Ok(());
        }
        let words =
            format!("{runtime} cannot hand a conversation to a terminal. `coli {otherwise}` reaches it.");
        Err(Error::new(ErrorCode::Unsupported, words))
    }

    pub fn in_the_way(&self, of: &impl Display) -> Error {
        Error::wrong_state(format!(
            "A terminal (pid {}) is attached to {of}. Leave it first.",
            self.client.pid
        ))
    }

    /// In doubt a terminal counts as there, since its end lets an agent in.
    pub async fn gone(client: ProcessId) {
        loop {
            match spawn_blocking(move || client.is_alive()).await {
                Ok(false) => return,
                Ok(true) => {}
                Err(error) => tracing::warn!(%error, "cannot look for a terminal"),
            }
            tokio::time::sleep(LOOK_INTERVAL).await;
        }
    }

    /// `None` if the conversation's runtime has no way to open it.
    pub fn attachment(
        &self,
        conversation: &Conversation,
        mode: PermissionMode,
        cwd: &Path,
        mut variables: BTreeMap<String, String>,
        site: &Site,
        world: &World,
    ) -> Option<Attachment> {
        let runtime = world.agents.named(&conversation.runtime)?;
        let program = world.settings().programs.get(runtime.name()).cloned().unwrap_or_default();
        variables
            .insert(RUNNER_VARIABLE.to_owned(), site.dir_of(&self.session).to_string_lossy().into_owned());
        let attachment = Attachment::builder()
            .runtime(runtime.name())
            .program(program.command.as_deref().or(runtime.default_command())?)
            .args([program.args, runtime.attach_args(&conversation.id, mode)?].concat())
            .cwd(cwd.to_owned())
            .env(variables)
            .unset(TOKEN_VARIABLES.iter().map(|name| (*name).to_owned()).collect());
        Some(attachment.build())
    }
}
