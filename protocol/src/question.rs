//! What a task asks the operator.

use crate::{Error, QuestionId, Timestamp};

/// The most questions that one [`QuestionSet`] holds.
pub const MAX_QUESTIONS: usize = 4;

/// Questions that are answered together. Every task in `needs_input` has one set.
#[apply(record)]
pub struct QuestionSet {
    /// An answer can name it, so as not to be taken for a later set's.
    pub id: QuestionId,
    /// Why it is asked.
    pub kind: QuestionKind,
    /// Up to [`MAX_QUESTIONS`], in the order in which they are answered.
    pub questions: Vec<Question>,
    /// When the task began to wait for the answers.
    pub asked_at: Timestamp,
}

/// Why a [`QuestionSet`] is asked.
#[apply(choice)]
pub enum QuestionKind {
    /// The agent wants a decision.
    Agent,
    /// The agent wants to use a tool that its permission mode does not cover.
    Permission,
    /// Triage found the issue unclear.
    NeedsInfo,
    /// Triage proposes sub-issues.
    Split,
    /// The agent finished without changing anything.
    NoChanges,
    /// Several rounds of maintenance have followed each other.
    Maintenance,
    /// Something outside the task has to be put right, such as a setting or a login.
    Setup,
    /// A budget is spent.
    Budget,
    /// The agent has stalled, and a nudge did not help.
    Stall,
    /// The agent's own interface needs a person. It takes no answer: `attach` enters its window.
    Window,
}

/// One question. Free text is always a valid answer.
#[apply(record)]
pub struct Question {
    /// What is asked. It may come from an agent, so treat it as untrusted.
    pub text: String,
    /// A word or two that name the subject.
    pub header: Option<String>,
    /// An answer may pick one by its label, or by its number from 1.
    pub options: Vec<Choice>,
    /// Whether several options may be picked, separated by commas.
    #[builder(default)]
    pub multi_select: bool,
}

/// An answer that a [`Question`] offers.
#[apply(small_record)]
pub struct Choice {
    /// The answer that picking it gives.
    #[new(into)]
    pub label: String,
    /// What picking it means. It may be empty.
    #[new(into)]
    pub description: String,
}

impl QuestionSet {
    /// Turns what the operator typed, one entry per question, into labels or free text.
    pub fn resolve(&self, typed: &[String]) -> Result<Vec<String>, Error> {
        if typed.len() != self.questions.len() {
            return Err(Error::bad_request(format!(
                "Expected {} answer(s) and got {}. Give one for each question, and quote an answer that has spaces.",
                self.questions.len(),
                typed.len()
            )));
        }
        self.questions.iter().zip(typed).map(|(question, typed)| question.resolve(typed)).collect()
    }
}

impl Question {
    /// Turns an option's label or number into its label, and keeps anything else as free text.
    pub fn resolve(&self, typed: &str) -> Result<String, Error> {
        let typed = typed.trim();
        if typed.is_empty() {
            return Err(Error::bad_request(format!("The answer to {:?} is empty.", self.text)));
        }
        if let Some(label) = self.label_of(typed) {
            return Ok(label.to_owned());
        }
        let picks: Option<Vec<&str>> = typed.split(',').map(|pick| self.label_of(pick.trim())).collect();
        Ok(match picks {
            Some(labels) if self.multi_select => labels.join(", "),
            _ => typed.to_owned(),
        })
    }

    /// A label wins over a number, because labels can be numbers themselves.
    fn label_of(&self, typed: &str) -> Option<&str> {
        let by_label = self.options.iter().find(|option| option.label.to_lowercase() == typed.to_lowercase());
        let by_number = || Some(self.options.iter().zip(1..).find(|(_, n)| n.to_string() == typed)?.0);
        by_label.or_else(by_number).map(|option| option.label.as_str())
    }
}
