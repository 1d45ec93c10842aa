//! From the agent's start to a conversation that is ready for its prompt.

use coli_protocol::ConversationId;
use serde_json::{Value, json};

use super::{Purpose, Session};
use crate::acp::frames::{AgentInfo, Initialized, Opened};
use crate::acp::{PROTOCOL_VERSION, failure, gemini};
use crate::cli::Phase;
use crate::cli::failure::needs;
use crate::cli::rpc::{self, Refusal, Unreadable};
use crate::{Ending, Event, Setup};

/// The usual id of the mode in which an agent asks before it acts.
const ASKING_MODE: &str = "default";

#[derive(Clone, Copy)]
pub enum Opening {
    Initialize,
    New,
    Load,
    SetMode,
    SetModel,
}

impl Session {
    pub(super) fn on_opening(
        &mut self,
        step: Opening,
        method: &str,
        result: Result<Value, Refusal>,
    ) -> Result<(), Unreadable> {
        match (step, result) {
            (Opening::Initialize, Ok(reply)) => self.open(rpc::read(method, &reply)?),
            (Opening::New, Ok(reply)) => {
                let mut opened: Opened = rpc::read(method, &reply)?;
                self.id = opened.session_id.take().ok_or_else(|| Unreadable::missing(method, "sessionId"))?;
                self.on_opened(opened);
            }
            // Some agents have nothing to say of a conversation that they have loaded.
            (Opening::Load, Ok(Value::Null)) => self.on_opened(Opened::default()),
            (Opening::Load, Ok(reply)) => self.on_opened(rpc::read(method, &reply)?),
            (Opening::SetMode, Ok(_)) => self.set_model(),
            (Opening::SetModel, Ok(_)) => self.begin(),
            (step, Err(refusal)) => self.abort(match (step, failure::of_refusal(&self.name, &refusal)) {
                (Opening::Load, Ending::Died { .. } | Ending::Failed { .. }) => Ending::ConversationLost,
                (Opening::SetModel, _) => needs(
                    Setup::Model,
                    format!("{} did not take the model: {}", self.name, failure::words(&refusal)),
                ),
                (_, ending) => ending,
            }),
        }
        Ok(())
    }

    fn open(&mut self, agent: Initialized) {
        if let Some(AgentInfo { name: Some(name), version: Some(found) }) = &agent.agent_info
            && name == gemini::AGENT_NAME
            && let Some(refusal) = gemini::VERSIONS.refusal(found)
        {
            return self.abort(refusal);
        }
        let mut params = json!({"cwd": self.brief.cwd.to_string_lossy(), "mcpServers": self.mcp_servers});
        match &self.brief.resume {
            _ if agent.protocol_version != PROTOCOL_VERSION => {
                let reason = format!(
                    "{} does not speak version {PROTOCOL_VERSION} of the Agent Client Protocol.",
                    self.name
                );
                self.abort(needs(Setup::Install, reason));
            }
            None => self.call(Purpose::Opening(Opening::New), "session/new", params),
            Some(id) if agent.agent_capabilities.is_some_and(|can| can.load_session) => {
                self.id = id.to_string();
                params["sessionId"] = json!(id);
                self.call(Purpose::Opening(Opening::Load), "session/load", params);
            }
            Some(_) => self.abort(Ending::ConversationLost),
        }
    }

    fn on_opened(&mut self, opened: Opened) {
        if let (None, Some(model)) = (&self.brief.model, opened.models.and_then(|it| it.current_model_id)) {
            self.transcript.model = model;
        }
        if let Some(modes) = opened.modes
            && modes.current_mode_id != ASKING_MODE
        {
            if modes.available_modes.iter().any(|mode| mode.id == ASKING_MODE) {
                let params = json!({"sessionId": self.id, "modeId": ASKING_MODE});
                return self.call(Purpose::Opening(Opening::SetMode), "session/set_mode", params);
            }
            self.lifecycle.warn(format!(
                "{} stays in its own mode, `{}`. coli rules only on what it asks.",
                self.name, modes.current_mode_id
            ));
        }
        self.set_model();
    }

    fn set_model(&mut self) {
        let Some(model) = &self.brief.model else { return self.begin() };
        let params = json!({"sessionId": self.id, "modelId": model});
        self.call(Purpose::Opening(Opening::SetModel), "session/set_model", params);
    }

    fn begin(&mut self) {
        self.lifecycle.phase = Phase::Running;
        self.lifecycle.emit([Event::Conversation { id: ConversationId::new(&self.id) }]);
    }
}
