//! What each frame from the CLI does to a session.

use coli_protocol::{ActivityKind, ConversationId, MessageState, Timestamp};
use serde_json::json;

use super::Session;
use crate::claude::frames::{
    Assistant, Fallback, Frame, Header, MessageStage, RateLimit, Request, Response, System, TurnResult,
};
use crate::claude::{NAME, VERSIONS, failure, guard, outgoing, prompts};
use crate::cli::failure::login_refused;
use crate::cli::mcp::{self, Served, Toolset};
use crate::cli::wording::COMPACTED;
use crate::cli::{Effect, Phase, rpc};
use crate::{Ending, Event};

/// The model name on messages that the CLI made up itself.
const SYNTHETIC: &str = "<synthetic>";

const ENDING: &str = "The session is ending.";

impl Session {
    pub(super) fn on_frame(&mut self, frame: Frame) {
        match frame {
            Frame::System(system) => self.on_system(system),
            Frame::Assistant(assistant) => self.on_assistant(assistant),
            Frame::User(user) => self.transcript.user(&user),
            Frame::Result(result) => self.on_result(result),
            Frame::CommandLifecycle { command_uuid, state } => self.on_message_stage(&command_uuid, state),
            Frame::ControlRequest { request_id, request } => self.on_request(&request_id, request),
            Frame::ControlResponse { response } => self.on_response(response),
            // An interrupt cancels open prompts too, but then the task still wants its answer.
            Frame::ControlCancelRequest { request_id } if self.lifecycle.is_running() => {
                self.lifecycle.emit(self.prompts.withdraw(|asked| asked.id.as_str() == request_id));
            }
            Frame::RateLimitEvent { rate_limit_info } => self.on_rate_limit(rate_limit_info),
            Frame::ControlCancelRequest { .. } | Frame::Other => {}
        }
    }

    /// Most lines can be skipped, but to skip a request or a result would leave the session hanging.
    pub(super) fn on_unreadable(&mut self, line: &str, error: &serde_json::Error) {
        match serde_json::from_str(line) {
            Ok(Header { kind, request_id: Some(id) }) if kind == "control_request" => {
                self.lifecycle
                    .warn(format!("Refused a request of Claude Code's that could not be read: {error}"));
                self.lifecycle.write(outgoing::unsupported(&id));
            }
            Ok(Header { kind, .. }) if kind == "result" => {
                self.in_turn = false;
                self.abort(Ending::Died {
                    reason: format!("Claude Code's result could not be read: {error}"),
                });
            }
            _ => tracing::debug!(%error, "skipped a line of Claude Code's output"),
        }
    }

    fn on_response(&mut self, Response { request_id, error, response }: Response) {
        match (&self.lifecycle.phase, request_id.as_str()) {
            (Phase::Starting, outgoing::INITIALIZE) => {
                let too_old =
                    response["claude_code_version"].as_str().and_then(|found| VERSIONS.refusal(found));
                let refusal = error.map(|error| Ending::Failed {
                    reason: format!("{NAME} refused to set up the session: {error}"),
                });
                let mode = response["current_permission_mode"].as_str();
                match too_old.or(refusal).or(failure::of_mode(self.access, mode)) {
                    Some(ending) => self.abort(ending),
                    None => {
                        self.lifecycle.phase = Phase::Running;
                        self.lifecycle.write(self.meter.ask_for_cost());
                        if self.is_compaction_due {
                            self.lifecycle.write(self.meter.ask_for_window(""));
                        }
                    }
                }
            }
            (_, outgoing::INTERRUPT) => self.is_interrupt_acknowledged = true,
            _ => self.lifecycle.emit(self.meter.on_response(&request_id, &response)),
        }
    }

    fn on_rate_limit(&mut self, RateLimit { status, rate_limit_type, resets_at, utilization }: RateLimit) {
        let Some(resets_at) = resets_at.map(|seconds| Timestamp(seconds.saturating_mul(1000))) else {
            return;
        };
        if status == "rejected" {
            self.resets_at = Some(resets_at);
        }
        // The other windows are each of one model, and say nothing of the runtime.
        let window = match rate_limit_type.as_str() {
            "five_hour" => "5h",
            "seven_day" => "7d",
            _ => return,
        };
        let used_percent = utilization.map(|share| (share * 100.0).clamp(0.0, 100.0) as u8);
        self.lifecycle.emit(used_percent.map(|used_percent| Event::Quota {
            window: window.to_owned(),
            used_percent,
            resets_at,
        }));
    }

    fn on_request(&mut self, id: &str, request: Request) {
        let running = self.lifecycle.is_running();
        let response = match request {
            Request::HookCallback { .. } if !running => outgoing::hook_verdict(id, Some(ENDING)),
            Request::HookCallback { input: call } => {
                let objection = guard::objection(self.access, &self.cwd, &call.tool_name, &call.tool_input);
                if objection.is_some() {
                    self.lifecycle.warn(format!(
                        "Refused {}",
                        self.transcript.tool_line(&call.tool_name, &call.tool_input)
                    ));
                }
                outgoing::hook_verdict(id, objection)
            }
            Request::CanUseTool { .. } if !running => outgoing::deny(id, ENDING),
            Request::CanUseTool { .. } if self.access.is_confined() => {
                outgoing::deny(id, "A read-only session has nobody to ask.")
            }
            Request::CanUseTool { tool_name, input } => {
                let summary = self.transcript.tool_line(&tool_name, &input);
                match prompts::read(id, &tool_name, &summary, input) {
                    Some(asked) => return self.lifecycle.emit(self.prompts.add(asked)),
                    None => outgoing::deny(id, "coli could not put this to the operator."),
                }
            }
            Request::McpMessage { message } => {
                let frame = match mcp::serve(
                    &message.to_string(),
                    Toolset { asks: false, schema: None, tools: &self.tools },
                ) {
                    Some(Served::Call { id: call, tool, input }) => {
                        return self.lifecycle.emit([self.tool_calls.open(
                            (id.to_owned(), call),
                            tool,
                            input,
                        )]);
                    }
                    Some(Served::Reply(reply)) => reply,
                    // Even a notification's control request has to be answered.
                    _ => rpc::response(&json!(0), json!({})),
                };
                outgoing::mcp_response(id, frame)
            }
            Request::Other => outgoing::unsupported(id),
        };
        self.lifecycle.write(response);
    }

    fn on_message_stage(&mut self, uuid: &str, state: MessageStage) {
        if state == MessageStage::Other {
            return;
        }
        let Some(sent) = self.sent.get_mut(uuid) else { return };
        let accepted = state != MessageStage::Cancelled && !std::mem::replace(&mut sent.accepted, true);
        let delivered = state == MessageStage::Completed;
        if let Some(message) = sent.id.clone() {
            let states =
                [accepted.then_some(MessageState::Accepted), delivered.then_some(MessageState::Delivered)];
            self.lifecycle.emit(
                states.into_iter().flatten().map(|state| Event::Receipt { message: message.clone(), state }),
            );
        }
        match state {
            MessageStage::Started => self.start_turn(),
            MessageStage::Completed | MessageStage::Cancelled => drop(self.sent.remove(uuid)),
            MessageStage::Queued | MessageStage::Other => {}
        }
    }

    fn start_turn(&mut self) {
        self.in_turn = true;
        let started = self.ledger.open_turn();
        self.lifecycle.emit(started);
    }

    fn on_system(&mut self, system: System) {
        match system {
            // The oldest versions state theirs only here, and would not acknowledge an interrupt.
            System::Init { claude_code_version: Some(found), .. }
                if let Some(refusal) = VERSIONS.refusal(&found) =>
            {
                self.lifecycle.abort(refusal, None);
            }
            System::Init { session_id, cwd, permission_mode, .. } => {
                if let (None, Some(cwd)) = (&self.conversation, cwd) {
                    self.transcript.started_in(cwd);
                }
                if self.conversation.replace(session_id.clone()).as_ref() != Some(&session_id) {
                    self.lifecycle.emit([Event::Conversation { id: ConversationId::new(session_id) }]);
                }
                self.notification_due = false;
                self.start_turn();
                if let Some(ending) = failure::of_mode(self.access, permission_mode.as_deref()) {
                    self.abort(ending);
                }
            }
            // One retry is left to the CLI, which may only need to refresh its token.
            System::ApiRetry { attempt: 2.., error_status: Some(401), .. } => {
                self.abort(login_refused(NAME, "the API answered 401."));
            }
            System::ApiRetry { attempt, max_retries, error_status, error } => {
                let status =
                    error_status.map_or_else(|| "no response".to_owned(), |status| status.to_string());
                let kind = error.as_deref().unwrap_or("unknown");
                self.lifecycle.warn(format!(
                    "The API call failed ({status}, {kind}). Retry {attempt} of {max_retries}."
                ));
            }
            System::ModelFallback(fallback) => self.on_fallback(fallback),
            System::Informational { tag: Some(sign), .. }
            | System::PermissionDenied { decision_reason_code: Some(sign), .. }
                if matches!(sign.as_str(), "auto_mode_no_server_check" | "auto_mode_no_check_in_session") =>
            {
                self.abort(failure::auto_mode_unchecked());
            }
            System::PermissionDenied { tool_name, message, .. } => {
                // The rest of the message is advice for the model.
                let cause = message.as_deref().and_then(|message| message.split(". ").next());
                self.lifecycle
                    .warn(format!("Denied {tool_name}: {}", cause.unwrap_or("no reason was given")));
            }
            System::Informational { content, level: Some(level), .. } if level == "warning" => {
                self.lifecycle.warn(content)
            }
            System::BackgroundTasksChanged { tasks } => {
                if tasks.len() < self.background_tasks {
                    self.notification_due = true;
                }
                self.background_tasks = tasks.len();
            }
            System::CompactBoundary { compact_metadata } => {
                self.is_compaction_due = false;
                self.lifecycle.log(ActivityKind::Note, COMPACTED);
                self.lifecycle.emit(self.meter.on_compacted(compact_metadata["post_tokens"].as_u64()));
            }
            System::Informational { .. } | System::Other => {}
        }
    }

    fn on_fallback(&mut self, fallback: Fallback) {
        if self.fallen_back_to.as_ref() == Some(&fallback.original_model) {
            return self.abort(failure::of_unasked_fallback(&fallback));
        }
        if self.lifecycle.is_running() {
            let Fallback { trigger, original_model, fallback_model, .. } = fallback;
            self.lifecycle.warn(format!("Fell back from {original_model} to {fallback_model} ({trigger})."));
            self.fallen_back_to = Some(fallback_model);
        }
    }

    fn on_assistant(&mut self, frame: Assistant) {
        if frame.message.model == SYNTHETIC {
            if frame.parent_tool_use_id.is_none() {
                self.api_error = frame.error;
            }
            return;
        }
        if !std::mem::replace(&mut self.prompt_read, true) {
            self.lifecycle.add([Effect::PromptRead]);
        }
        self.lifecycle.emit(self.ledger.count(&frame.message));
        self.transcript.assistant(&frame, &mut self.lifecycle);
        let requests = self.meter.on_message(&frame.message, frame.parent_tool_use_id.is_none());
        if !requests.is_empty() && self.lifecycle.is_running() {
            self.lifecycle.add(requests.into_iter().map(Effect::Write));
            self.lifecycle.emit(self.meter.fill());
        }
    }

    fn on_result(&mut self, result: TurnResult) {
        self.in_turn = false;
        self.has_result = true;
        self.fallen_back_to = None;
        // With no figures the turn stays open, which marks the session's spend as incomplete.
        let spend =
            result.model_usage_since_last_result.as_ref().map(|shares| self.ledger.close_turn(shares));
        self.lifecycle.emit(spend.unwrap_or_default());

        let api_error = self.api_error.take();
        // An agent that cannot satisfy the schema has still done its work.
        if result.is_error && result.subtype != "error_max_structured_output_retries" {
            return self.abort(failure::of_result(&result, api_error.as_deref()));
        }
        self.transcript.end_turn(result.structured_output);
        if self.background_tasks > 0 && self.lifecycle.is_running() {
            self.lifecycle.log(ActivityKind::Note, "Waiting for the agent's background work.");
        }
    }
}
