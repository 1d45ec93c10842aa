//! The CLI's questions and permission prompts, and the responses that answer them.

use coli_protocol::QuestionId;
use serde_json::{Map, Value};

use super::outgoing;
use crate::cli::asking::{ALLOW, Asked, DENY, denial, own_questions, permission_question};
use crate::excerpt;

pub const ASK_USER_QUESTION: &str = "AskUserQuestion";

/// A file's whole content is too much for a question. A command is never cut.
const MAX_INPUT_CHARS: usize = 8000;

/// The input of the call that waits.
pub type ToolInput = Map<String, Value>;

/// `summary` is the call in one line. The set has the id of the CLI's request.
pub fn read(request_id: &str, tool: &str, summary: &str, input: Value) -> Option<Asked<ToolInput>> {
    let permission = tool != ASK_USER_QUESTION;
    let questions = match permission {
        true => vec![permission_question(permission_text(tool, summary, &input), None)],
        false => own_questions(&input)?,
    };
    let Value::Object(request) = input else { return None };
    Some(Asked { id: QuestionId::new(request_id), permission, questions, request })
}

pub fn respond(
    Asked { id, permission, questions, mut request }: Asked<ToolInput>,
    answers: &[String],
) -> Value {
    if !permission {
        let texts = questions.into_iter().map(|question| question.text);
        request.insert("answers".to_owned(), texts.zip(answers.iter().cloned()).collect());
        return outgoing::allow(id.as_str(), request.into());
    }
    match answers.first().map_or(DENY, String::as_str) {
        ALLOW => outgoing::allow(id.as_str(), request.into()),
        answer => outgoing::deny(id.as_str(), &denial(answer)),
    }
}

fn permission_text(tool: &str, summary: &str, input: &Value) -> String {
    match input["command"].as_str() {
        Some(command) if tool == "Bash" && input["dangerouslyDisableSandbox"] == true => {
            format!("Run this command outside the sandbox?\n{command}")
        }
        Some(command) if tool == "Bash" => format!("Run this command?\n{command}"),
        _ => format!("Allow {summary}?\n{}", excerpt::head(&format!("{input:#}"), MAX_INPUT_CHARS)),
    }
}
