//! coli's own tools, for agents that have none for the purpose.

use coli_protocol::{MAX_QUESTIONS, Question};
use serde_json::{Value, json};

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
