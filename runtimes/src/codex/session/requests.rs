//! Codex's requests: approvals, questions for the operator, and calls of coli's tools.

use coli_protocol::{Question, QuestionId};
use serde_json::{Map, Value, json};

use super::Session;
use crate::cli::asking::{ALLOW, Asked, DENY, denial, for_operator, own_questions, permission_question};
use crate::cli::rpc::{self, Unreadable};
use crate::cli::tools::{ASK_OPERATOR, UNREADABLE_QUESTIONS, answers_text};
use crate::codex::frames::{
    CommandApproval, EditApproval, Elicitation, PermissionsApproval, ToolCall, UserInput,
};
use crate::codex::sandbox;
use crate::codex::transcript::script_of;
use crate::guard::{NO_PUBLISHING, publishes};
use crate::{Access, CallId, PermissionMode};

/// A request that waits for the operator.
pub struct Pending {
    pub id: Value,
    kind: Kind,
}

enum Kind {
    /// For a command or an edit.
    Approval,
    /// For these rights beyond the sandbox.
    Permissions(Value),
    AskOperator,
    /// Codex's own tool for questions, which has an id for each.
    UserInput(Vec<String>),
}

impl Kind {
    fn verdict(&self, is_allowed: bool) -> Value {
        match self {
            Self::Permissions(wanted) => {
                json!({"permissions": if is_allowed { wanted.clone() } else { json!({}) }})
            }
            _ => json!({"decision": if is_allowed { "accept" } else { "decline" }}),
        }
    }
}

impl Session {
    pub(super) fn on_request(&mut self, id: Value, method: &str, params: &Value) -> Result<(), Unreadable> {
        match method {
            "item/commandExecution/requestApproval" => match rpc::read(method, params)? {
                CommandApproval { command: None, network_approval_context: None, .. } => {
                    return Err(Unreadable::missing(method, "command"));
                }
                approval => self.on_command(id, approval),
            },
            "item/fileChange/requestApproval" => {
                let EditApproval { reason } = rpc::read(method, params)?;
                let question = format!("Change these files?\n{}", self.transcript.last_edited.join("\n"));
                self.ask_permission(Pending { id, kind: Kind::Approval }, question, reason);
            }
            "item/permissions/requestApproval" => {
                let PermissionsApproval { permissions, reason } = rpc::read(method, params)?;
                let wanted = Value::Object(permissions);
                let question = format!("Widen the sandbox for this turn?\n{wanted:#}");
                self.ask_permission(Pending { id, kind: Kind::Permissions(wanted) }, question, reason);
            }
            "item/tool/call" => self.on_tool_call(id, rpc::read(method, params)?),
            "item/tool/requestUserInput" => {
                let UserInput { questions } = rpc::read(method, params)?;
                let (ids, asked) = questions.into_iter().map(|it| (it.id, it.asked)).unzip();
                match for_operator(asked) {
                    Some(questions) => self.ask(Pending { id, kind: Kind::UserInput(ids) }, false, questions),
                    None => self.lifecycle.write(rpc::unsupported(&id)),
                }
            }
            "mcpServer/elicitation/request" => {
                let Elicitation { message } = rpc::read(method, params)?;
                self.lifecycle.warn(format!("Declined a prompt of an MCP server: {message}"));
                self.lifecycle.write(rpc::response(&id, json!({"action": "decline"})));
            }
            _ => self.lifecycle.write(rpc::unsupported(&id)),
        }
        Ok(())
    }

    fn on_tool_call(&mut self, id: Value, ToolCall { tool, arguments }: ToolCall) {
        // A thread keeps the tools that it began with, so the engine says whether this one still works.
        if tool != ASK_OPERATOR {
            return self.lifecycle.emit([self.tool_calls.open(id, tool, arguments)]);
        }
        match own_questions(&arguments) {
            Some(questions) => self.ask(Pending { id, kind: Kind::AskOperator }, false, questions),
            None => self.lifecycle.write(rpc::response(&id, tool_result(false, UNREADABLE_QUESTIONS))),
        }
    }

    fn on_command(&mut self, id: Value, approval: CommandApproval) {
        let script = approval.command.as_deref().map(script_of).unwrap_or_default();
        if publishes(&script) {
            self.lifecycle.warn(format!("Refused Bash {script}"));
            self.remark(None, NO_PUBLISHING.to_owned());
            self.send_letters();
            return self.lifecycle.write(rpc::response(&id, Kind::Approval.verdict(false)));
        }
        let question = match approval.network_approval_context {
            Some(to) => format!("Let this command reach {}?\n{script}", to.host),
            None => format!("Run this command outside the sandbox?\n{script}"),
        };
        self.ask_permission(Pending { id, kind: Kind::Approval }, question, approval.reason);
    }

    fn ask_permission(&mut self, request: Pending, question: String, reason: Option<String>) {
        let is_allowed = match self.brief.access {
            access if !self.lifecycle.is_running() || sandbox::mode(access) == "read-only" => false,
            Access::Write(PermissionMode::BypassPermissions) => true,
            _ => {
                let reason = reason.map(|reason| format!("\n\nCodex says: {reason}"));
                let question = permission_question(question + &reason.unwrap_or_default(), None);
                return self.ask(request, true, vec![question]);
            }
        };
        self.lifecycle.write(rpc::response(&request.id, request.kind.verdict(is_allowed)));
    }

    fn ask(&mut self, request: Pending, permission: bool, questions: Vec<Question>) {
        let id = QuestionId::new(format!("{}-{}", self.seed, request.id));
        self.lifecycle.emit(self.asking.add(Asked { id, permission, questions, request }));
    }

    pub(super) fn on_tool_result(&mut self, call: CallId, text: &str, is_error: bool) {
        if let Some(id) = self.tool_calls.close(call) {
            self.lifecycle.write(rpc::response(&id, tool_result(!is_error, text)));
        }
    }

    pub(super) fn on_answer(&mut self, id: QuestionId, answers: &[String]) {
        let Some((Asked { questions, request, .. }, events)) = self.asking.answer(id) else { return };
        let result = match request.kind {
            Kind::AskOperator => tool_result(true, &answers_text(&questions, answers)),
            Kind::UserInput(ids) => {
                let answers = answers.iter().map(|answer| json!({"answers": [answer]}));
                json!({"answers": Map::from_iter(ids.into_iter().zip(answers))})
            }
            kind => {
                let answer = answers.first().map_or(DENY, String::as_str);
                if ![ALLOW, DENY].contains(&answer) {
                    // A decision has no room for a reason, which has to be there before the turn goes on.
                    self.remark(None, denial(answer));
                    self.send_letters();
                }
                kind.verdict(answer == ALLOW)
            }
        };
        self.lifecycle.write(rpc::response(&request.id, result));
        self.lifecycle.emit(events);
    }
}

fn tool_result(success: bool, text: &str) -> Value {
    json!({"success": success, "contentItems": [{"type": "inputText", "text": text}]})
}
