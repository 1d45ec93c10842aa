//! From the agent's start to a conversation that is ready for its prompt.

use coli_protocol::ConversationId;
use serde_json::{Value, json};

use super::{Call, Session};
use crate::acp::{PROTOCOL_VERSION, failure};
use crate::cli::Phase;
use crate::cli::failure::needs;
use crate::cli::rpc::{Refusal, items, text};
use crate::{Ending, Event, Setup};

/// The usual id of the mode in which an agent asks before it acts.
const ASKING_MODE: &str = "default";

#[derive(Clone, Copy)]
pub enum Step {
    Initialize,
    New,
    Load,
    SetMode,
    SetModel,
}

impl Session {
    pub(super) fn on_opening(&mut self, step: Step, result: Result<Value, Refusal>) {
        match (step, result) {
            (Step::Initialize, Ok(reply)) => self.open(&reply),
            (Step::New | Step::Load, Ok(reply)) => self.on_opened(&reply),
            (Step::SetMode, Ok(_)) => self.set_model(),
            (Step::SetModel, Ok(_)) => self.begin(),
            (step, Err(refusal)) => self.abort(match (step, failure::of_refusal(&self.name, &refusal)) {
                (Step::Load, Ending::Died { .. } | Ending::Failed { .. }) => Ending::ConversationLost,
                (Step::SetModel, _) => needs(
                    Setup::Model,
                    format!("{} did not take the model: {}", self.name, failure::words(&refusal)),
                ),
                (_, ending) => ending,
            }),
        }
    }

    fn open(&mut self, agent: &Value) {
        let mut params = json!({"cwd": self.brief.cwd.to_string_lossy(), "mcpServers": self.mcp_servers});
        match &self.brief.resume {
            _ if agent["protocolVersion"] != PROTOCOL_VERSION => {
                let reason = format!(
                    "{} does not speak version {PROTOCOL_VERSION} of the Agent Client Protocol.",
                    self.name
                );
                self.abort(needs(Setup::Install, reason));
            }
            None => self.call(Call::Opening(Step::New), "session/new", params),
            Some(id) if agent["agentCapabilities"]["loadSession"] == true => {
                (self.id, params["sessionId"]) = (id.to_string(), json!(id));
                self.call(Call::Opening(Step::Load), "session/load", params);
            }
            Some(_) => self.abort(Ending::ConversationLost),
        }
    }

    fn on_opened(&mut self, reply: &Value) {
        if self.brief.resume.is_none() {
            text(&reply["sessionId"]).clone_into(&mut self.id);
        }
        if let (None, Some(model)) = (&self.brief.model, reply["models"]["currentModelId"].as_str()) {
            model.clone_into(&mut self.transcript.model);
        }
        let modes = &reply["modes"];
        let can_ask = items(&modes["availableModes"]).iter().any(|mode| mode["id"] == ASKING_MODE);
        if can_ask && modes["currentModeId"] != ASKING_MODE {
            let params = json!({"sessionId": self.id, "modeId": ASKING_MODE});
            return self.call(Call::Opening(Step::SetMode), "session/set_mode", params);
        }
        if let Some(mode) = modes["currentModeId"].as_str().filter(|_| !can_ask) {
            self.course.warn(format!(
                "{} stays in its own mode, `{mode}`. coli rules only on what it asks.",
                self.name
            ));
        }
        self.set_model();
    }

    fn set_model(&mut self) {
        let Some(model) = &self.brief.model else { return self.begin() };
        let params = json!({"sessionId": self.id, "modelId": model});
        self.call(Call::Opening(Step::SetModel), "session/set_model", params);
    }

    fn begin(&mut self) {
        self.course.phase = Phase::Running;
        self.course.emit([Event::Conversation { id: ConversationId::new(&self.id) }]);
    }
}
