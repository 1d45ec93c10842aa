//! The CLI's questions and permission prompts, put to the operator one at a time.

use std::collections::VecDeque;

use coli_protocol::{Choice, MAX_QUESTIONS, Question, QuestionId};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::machine::Effect;
use super::outgoing;
use crate::{Event, excerpt};

pub const ASK_USER_QUESTION: &str = "AskUserQuestion";

const ALLOW: &str = "Allow";
const DENY: &str = "Deny";

/// A file's whole content is too much for a question. A command is never cut.
const MAX_INPUT_CHARS: usize = 8000;

/// The first is open, and the others wait their turn.
#[derive(Default)]
pub struct Prompts(VecDeque<Prompt>);

struct Prompt {
    /// The id of the CLI's request.
    id: QuestionId,
    permission: bool,
    questions: Vec<Question>,
    input: Map<String, Value>,
}

impl Prompts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `summary` is the call in one line.
    pub fn add(&mut self, request_id: &str, tool: &str, summary: &str, input: Value) -> Option<Effect> {
        let permission = tool != ASK_USER_QUESTION;
        let questions = if permission {
            Some(vec![permission_question(tool, summary, &input)])
        } else {
            own_questions(&input)
        };
        let (Some(questions), Value::Object(input)) = (questions, input) else {
            return Some(Effect::Write(outgoing::deny(
                request_id,
                "coli could not put this to the operator.",
            )));
        };
        self.0.push_back(Prompt { id: QuestionId::new(request_id), permission, questions, input });
        self.ask_first().filter(|_| self.0.len() == 1)
    }

    pub fn answer(&mut self, id: QuestionId, answers: &[String]) -> Vec<Effect> {
        let Some(prompt) = self.0.pop_front_if(|prompt| prompt.id == id) else {
            return Vec::new();
        };
        let answered = [Effect::Write(prompt.respond(answers)), Effect::Emit(Event::Answered { id })];
        answered.into_iter().chain(self.ask_first()).collect()
    }

    pub fn withdraw(&mut self, request_id: &str) -> Vec<Effect> {
        let id = QuestionId::new(request_id);
        if self.0.pop_front_if(|prompt| prompt.id == id).is_none() {
            self.0.retain(|prompt| prompt.id != id);
            return Vec::new();
        }
        [Effect::Emit(Event::Withdrawn { id })].into_iter().chain(self.ask_first()).collect()
    }

    fn ask_first(&self) -> Option<Effect> {
        let Prompt { id, permission, questions, .. } = self.0.front()?;
        Some(Effect::Emit(Event::Asked {
            id: id.clone(),
            permission: *permission,
            questions: questions.clone(),
        }))
    }
}

impl Prompt {
    fn respond(mut self, answers: &[String]) -> Value {
        let id = self.id.as_str();
        if !self.permission {
            let texts = self.questions.into_iter().map(|question| question.text);
            self.input.insert("answers".to_owned(), texts.zip(answers.iter().cloned()).collect());
            return outgoing::allow(id, self.input.into());
        }
        match answers.first().map_or(DENY, String::as_str) {
            ALLOW => outgoing::allow(id, self.input.into()),
            DENY => outgoing::deny(id, "The operator denied this."),
            reason => outgoing::deny(id, &format!("The operator denied this, and said: {reason}")),
        }
    }
}

fn permission_question(tool: &str, summary: &str, input: &Value) -> Question {
    let text = match input["command"].as_str() {
        Some(command) if tool == "Bash" && input["dangerouslyDisableSandbox"] == true => {
            format!("Run this command outside the sandbox?\n{command}")
        }
        Some(command) if tool == "Bash" => format!("Run this command?\n{command}"),
        _ => format!("Allow {summary}?\n{}", excerpt::head(&format!("{input:#}"), MAX_INPUT_CHARS)),
    };
    let options = vec![
        Choice::new(ALLOW, "This once."),
        Choice::new(DENY, "Any other answer also denies it, and is given to the agent as the reason."),
    ];
    Question::builder().text(text).header("Permission".to_owned()).options(options).build()
}

#[derive(Deserialize)]
struct OwnQuestion {
    question: String,
    header: Option<String>,
    #[serde(default)]
    options: Vec<OwnOption>,
    #[serde(default, rename = "multiSelect")]
    multi_select: bool,
}

#[derive(Deserialize)]
struct OwnOption {
    label: String,
    #[serde(default)]
    description: String,
}

fn own_questions(input: &Value) -> Option<Vec<Question>> {
    let asked = Vec::<OwnQuestion>::deserialize(&input["questions"]).ok()?;
    let convert = |asked: OwnQuestion| {
        let options = asked.options.into_iter().map(|option| Choice::new(option.label, option.description));
        Question::builder()
            .text(asked.question)
            .maybe_header(asked.header)
            .options(options.collect())
            .multi_select(asked.multi_select)
            .build()
    };
    (1..=MAX_QUESTIONS).contains(&asked.len()).then(|| asked.into_iter().map(convert).collect())
}
