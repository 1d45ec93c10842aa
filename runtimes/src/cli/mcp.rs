//! coli's tools, served over MCP to the one agent of this session.

use coli_protocol::Question;
use serde_json::{Value, json};

use crate::Tool;
use crate::cli::asking::own_questions;
use crate::cli::rpc::{self, Frame, items, text};
use crate::cli::tools::{self, ASK_OPERATOR, SUBMIT_RESULT, UNREADABLE_QUESTIONS};

/// The tools of one session.
#[derive(Clone, Copy)]
pub struct Toolset<'a> {
    /// Whether the agent lacks a tool of its own for questions.
    pub asks: bool,
    /// The schema of the result, if the agent lacks a way of its own to give one.
    pub schema: Option<&'a Value>,
    pub tools: &'a [Tool],
}

/// What a line from the agent's MCP client comes to.
pub enum Served {
    Reply(Value),
    Ask {
        id: Value,
        questions: Vec<Question>,
    },
    Result {
        reply: Value,
        output: Value,
    },
    /// For the engine to carry out.
    Call {
        id: Value,
        tool: String,
        input: Value,
    },
    /// The agent has stopped waiting for this request.
    Cancelled(Value),
}

pub fn serve(line: &str, toolset: Toolset<'_>) -> Option<Served> {
    let (id, method, params) = match Frame::read(line)? {
        Frame::Request { id, method, params } => (id, method, params),
        Frame::Notification { method, params } if method == "notifications/cancelled" => {
            return Some(Served::Cancelled(params["requestId"].clone()));
        }
        _ => return None,
    };
    let result = match method.as_str() {
        // Tools are the same in every version, so the client's own will do.
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": rpc::client_info(),
        }),
        "ping" => json!({}),
        "tools/list" => {
            let own = toolset
                .asks
                .then(tools::ask_operator)
                .into_iter()
                .chain(toolset.schema.map(tools::submit_result));
            let mut listed = Vec::from_iter(own.chain(toolset.tools.iter().map(tools::declaration)));
            // Claude Code would otherwise hide them behind its search for tools.
            listed.iter_mut().for_each(|tool| tool["_meta"] = json!({"anthropic/alwaysLoad": true}));
            json!({"tools": listed})
        }
        "tools/call" => return Some(call(id, text(&params["name"]), &params["arguments"], toolset)),
        _ => return Some(Served::Reply(rpc::unsupported(&id))),
    };
    Some(Served::Reply(rpc::response(&id, result)))
}

fn call(id: Value, tool: &str, input: &Value, toolset: Toolset<'_>) -> Served {
    let problem = match (tool, toolset.schema) {
        _ if toolset.tools.iter().any(|it| it.name == tool) => {
            return Served::Call { id, tool: tool.to_owned(), input: input.clone() };
        }
        (ASK_OPERATOR, _) if toolset.asks => match own_questions(input) {
            Some(questions) => return Served::Ask { id, questions },
            None => UNREADABLE_QUESTIONS.to_owned(),
        },
        (SUBMIT_RESULT, Some(schema)) => {
            match items(&schema["required"]).iter().find(|field| input.get(text(field)).is_none()) {
                Some(field) => format!("The result lacks {field}."),
                None => {
                    let reply = tool_result(&id, "The result is recorded. End your turn.", false);
                    return Served::Result { reply, output: input.clone() };
                }
            }
        }
        _ => format!("coli has no tool {tool:?}."),
    };
    Served::Reply(tool_result(&id, &problem, true))
}

pub fn tool_result(id: &Value, text: &str, is_error: bool) -> Value {
    rpc::response(id, json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
}
