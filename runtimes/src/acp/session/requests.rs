//! What an agent asks of coli: permission over ACP, and its tools over MCP.

use coli_protocol::{Question, QuestionId};
use serde_json::Value;

use super::{Letter, Session, Turn};
use crate::acp::frames::{PermissionOption, PermissionRequest, ToolCall};
use crate::acp::permissions::{self, ALLOW_KIND, Ruling, outcome};
use crate::cli::Effect;
use crate::cli::asking::{ALLOW, Asked, DENY, denial};
use crate::cli::mcp::{self, Served, Toolset};
use crate::cli::rpc::{self, Unreadable};
use crate::cli::tools::answers_text;
use crate::{Ending, Event};

/// A request that waits for the operator.
pub enum Pending {
    Permission { id: Value, kind: String, options: Vec<PermissionOption> },
    AskOperator { id: Value },
}

impl Session {
    pub(super) fn on_request(&mut self, id: Value, method: &str, params: &Value) -> Result<(), Unreadable> {
        if method != "session/request_permission" {
            self.lifecycle.write(rpc::unsupported(&id));
            return Ok(());
        }
        let PermissionRequest { tool_call, options } = rpc::read(method, params)?;
        let call = self.transcript.on_call(tool_call, &mut self.lifecycle);
        if call.kind() == "execute" && call.command().is_none() {
            return Err(Unreadable::missing(method, "title"));
        }
        self.on_permission_request(id, &call, options);
        Ok(())
    }

    fn on_permission_request(&mut self, id: Value, call: &ToolCall, options: Vec<PermissionOption>) {
        self.on_reply();
        // The one moment at which a cancel costs nothing: no command runs, and no model call is under way.
        let can_pause =
            self.turn == Turn::Running && self.transcript.open_calls() <= 1 && self.asking.is_empty();
        if can_pause && self.letters.iter().any(|letter| letter.is_urgent) {
            self.turn = Turn::Pausing;
            self.lifecycle.write(self.cancellation());
        }
        let result = match permissions::rule(call, &self.brief) {
            _ if !self.lifecycle.is_running() || self.turn == Turn::Pausing => outcome(&[], false),
            Ruling::Allow => outcome(&options, true),
            Ruling::Refuse => {
                self.lifecycle.warn(format!("Refused {}", call.title()));
                outcome(&options, false)
            }
            Ruling::Ask => {
                let request = Pending::Permission { id, kind: call.kind().to_owned(), options };
                return self.ask(request, vec![permissions::question(call)]);
            }
        };
        self.lifecycle.write(rpc::response(&id, result));
    }

    pub(super) fn on_tool_line(&mut self, line: &str) {
        let toolset =
            Toolset { asks: true, schema: self.brief.output_schema.as_ref(), tools: &self.brief.tools };
        match mcp::serve(line, toolset) {
            Some(Served::Call { id, tool, input }) => {
                self.lifecycle.emit([self.tool_calls.open(id, tool, input)])
            }
            Some(Served::Reply(reply)) => self.lifecycle.add([Effect::WriteToTools(reply)]),
            Some(Served::Result { reply, output }) => {
                self.output = Some(output);
                self.lifecycle.add([Effect::WriteToTools(reply)]);
            }
            Some(Served::Ask { id, questions }) => self.ask(Pending::AskOperator { id }, questions),
            // Its client's patience ran out, and it would go on without the answer. The question stays
            // open, and its answer resumes the conversation.
            Some(Served::Cancelled(given_up))
                if self
                    .asking
                    .requests()
                    .any(|it| matches!(it, Pending::AskOperator { id } if *id == given_up)) =>
            {
                self.abort(Ending::Stopped);
            }
            Some(Served::Cancelled(_)) | None => {}
        }
    }

    fn ask(&mut self, request: Pending, questions: Vec<Question>) {
        let (permission, id) = match &request {
            Pending::Permission { id, .. } => (true, id),
            Pending::AskOperator { id } => (false, id),
        };
        let id = QuestionId::new(format!("{}-{}{id}", self.seed, if permission { 'p' } else { 'q' }));
        self.lifecycle.emit(self.asking.add(Asked { id, permission, questions, request }));
    }

    pub(super) fn on_answer(&mut self, id: QuestionId, answers: &[String]) {
        let Some((Asked { questions, request, .. }, events)) = self.asking.answer(id) else { return };
        match request {
            Pending::AskOperator { id } => {
                self.lifecycle.add([Effect::WriteToTools(mcp::tool_result(
                    &id,
                    &answers_text(&questions, answers),
                    false,
                ))]);
            }
            Pending::Permission { id, kind, options } => {
                let answer = answers.first().map_or(DENY, String::as_str);
                self.lifecycle
                    .write(rpc::response(&id, outcome(&options, [ALLOW, ALLOW_KIND].contains(&answer))));
                match answer {
                    ALLOW | DENY => {}
                    ALLOW_KIND => {
                        self.brief.allowed_kinds.push(kind.clone());
                        self.lifecycle.emit([Event::KindAllowed { kind }]);
                    }
                    reason => self.letters.push(Letter { id: None, text: denial(reason), is_urgent: true }),
                }
            }
        }
        self.lifecycle.emit(events);
    }

    /// The protocol wants each answered when its turn is cancelled. The operator's question stays open.
    pub(super) fn cancel_permission_requests(&mut self) {
        for request in self.asking.requests() {
            if let Pending::Permission { id, .. } = request {
                self.lifecycle.write(rpc::response(id, outcome(&[], false)));
            }
        }
    }
}
