//! A CLI's questions and permission prompts, put to the operator one at a time.

use std::collections::VecDeque;

use coli_protocol::{Choice, MAX_QUESTIONS, Question, QuestionId};
use serde::Deserialize;
use serde_json::Value;

use crate::Event;

pub const ALLOW: &str = "Allow";
pub const DENY: &str = "Deny";

/// The first is open, and the others wait their turn.
#[derive(smart_default::SmartDefault)]
pub struct Asking<T>(VecDeque<Asked<T>>);

pub struct Asked<T> {
    pub id: QuestionId,
    pub permission: bool,
    pub questions: Vec<Question>,
    /// What the adapter needs in order to pass on the answer.
    pub request: T,
}

impl<T> Asking<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, asked: Asked<T>) -> Option<Event> {
        self.0.push_back(asked);
        if self.0.len() == 1 { self.ask_first() } else { None }
    }

    /// Closes the open set if it has this id. The events follow the writing of its answer.
    pub fn answer(&mut self, id: QuestionId) -> Option<(Asked<T>, Vec<Event>)> {
        let asked = self.0.pop_front_if(|asked| asked.id == id)?;
        Some((asked, [Event::Answered { id }].into_iter().chain(self.ask_first()).collect()))
    }

    /// Drops those that the CLI no longer waits for.
    pub fn withdraw(&mut self, is_gone: impl Fn(&Asked<T>) -> bool) -> Vec<Event> {
        let open = self.0.pop_front_if(|asked| is_gone(asked));
        self.0.retain(|asked| !is_gone(asked));
        let Some(Asked { id, .. }) = open else { return Vec::new() };
        [Event::Withdrawn { id }].into_iter().chain(self.ask_first()).collect()
    }

    pub fn requests(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|asked| &asked.request)
    }

    fn ask_first(&self) -> Option<Event> {
        let Asked { id, permission, questions, .. } = self.0.front()?;
        Some(Event::Asked { id: id.clone(), permission: *permission, questions: questions.clone() })
    }
}

/// `wider` is a third option, after those two that every prompt has.
pub fn permission_question(text: String, wider: Option<Choice>) -> Question {
    let options = [
        Choice::new(ALLOW, "This once."),
        Choice::new(DENY, "Any other answer also denies it, and is given to the agent as the reason."),
    ];
    Question::builder()
        .text(text)
        .header("Permission")
        .options(options.into_iter().chain(wider).collect())
        .build()
}

/// What the agent is told of an answer that is not [`ALLOW`].
pub fn denial(answer: &str) -> String {
    match answer {
        DENY => "The operator denied this.".to_owned(),
        reason => format!("The operator denied this, and said: {reason}"),
    }
}

#[derive(Deserialize)]
pub struct OwnQuestion {
    question: String,
    header: Option<String>,
    options: Option<Vec<OwnOption>>,
    #[serde(default, rename = "multiSelect")]
    multi_select: bool,
}

#[derive(Deserialize)]
struct OwnOption {
    label: String,
    #[serde(default)]
    description: String,
}

/// Reads the input of a tool for questions. Every CLI's has this shape, and so has coli's.
pub fn own_questions(input: &Value) -> Option<Vec<Question>> {
    for_operator(Vec::deserialize(&input["questions"]).ok()?)
}

/// `None` if there are no questions, or too many.
pub fn for_operator(asked: Vec<OwnQuestion>) -> Option<Vec<Question>> {
    let convert = |asked: OwnQuestion| {
        let options = asked.options.into_iter().flatten().map(|it| Choice::new(it.label, it.description));
        Question::builder()
            .text(asked.question)
            .maybe_header(asked.header)
            .options(options.collect())
            .multi_select(asked.multi_select)
            .build()
    };
    (1..=MAX_QUESTIONS).contains(&asked.len()).then(|| asked.into_iter().map(convert).collect())
}
