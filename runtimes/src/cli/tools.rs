//! coli's own tools: those that the engine carries out, and two for agents that have none for the purpose.

use std::collections::HashMap;

use coli_protocol::{MAX_QUESTIONS, Question};
use serde_json::{Value, json};

use crate::{CallId, Event, Tool};

/// The name under which agents see the tools.
pub const SERVER: &str = "coli";
pub const ASK_OPERATOR: &str = "ask_operator";
pub const SUBMIT_RESULT: &str = "submit_result";

pub const UNREADABLE_QUESTIONS: &str = "Give `questions`: one to four objects, each with a `question`.";

pub fn ask_operator() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let option = json!({
        "type": "object",
        "properties": {"label": text("A few words."), "description": text("What choosing it means.")},
        "required": ["label"],
    });
    let question = json!({
        "type": "object",
        "properties": {
            "question": text("The whole question, for someone who has not seen this conversation."),
            "header": text("A word or two that name the subject."),
            "options": {"type": "array", "items": option},
        },
        "required": ["question"],
    });
    json!({
        "name": ASK_OPERATOR,
        "description": "Asks the operator up to four questions, and waits for the answers.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "questions": {"type": "array", "items": question, "minItems": 1, "maxItems": MAX_QUESTIONS},
            },
            "required": ["questions"],
        },
    })
}

pub fn submit_result(schema: &Value) -> Value {
    json!({
        "name": SUBMIT_RESULT,
        "description": "Gives the structured result. Call it when you have finished, and then end your turn.",
        "inputSchema": schema,
    })
}

/// What [`ASK_OPERATOR`] returns.
pub fn answers_text(questions: &[Question], answers: &[String]) -> String {
    let pairs = questions.iter().zip(answers).map(|(it, answer)| format!("{}\nAnswer: {answer}", it.text));
    pairs.collect::<Vec<_>>().join("\n\n")
}

/// Those of every tool that an agent can have from coli.
pub fn names(tools: &[Tool]) -> impl Iterator<Item = &str> {
    [ASK_OPERATOR, SUBMIT_RESULT].into_iter().chain(tools.iter().map(|tool| tool.name.as_str()))
}

pub fn declaration(tool: &Tool) -> Value {
    json!({"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema})
}

/// The calls that wait for the engine, each with what it takes to answer the CLI.
#[derive(smart_default::SmartDefault)]
pub struct OpenCalls<R> {
    count: u64,
    requests: HashMap<CallId, R>,
}

impl<R> OpenCalls<R> {
    pub fn open(&mut self, request: R, tool: String, input: Value) -> Event {
        self.count += 1;
        self.requests.insert(CallId(self.count), request);
        Event::ToolCalled { id: CallId(self.count), tool, input }
    }

    pub fn close(&mut self, id: CallId) -> Option<R> {
        self.requests.remove(&id)
    }
}
