//! The limits that the table of commands puts on their parameters.

use crate::{ChannelName, Error, Finding, IssueKey, LineQuestion, NewIssue, Patch, Proposed};

/// The longest description, message, answer, comment, document or instruction.
pub const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_NAME_BYTES: usize = 200;
const MAX_SOURCES: usize = 50;
const MAX_KEYS: usize = 100;

/// A parameter that may hold a text.
pub trait MaybeText {
    fn text(&self) -> Option<&str>;
}

impl MaybeText for String {
    fn text(&self) -> Option<&str> {
        Some(self)
    }
}

impl MaybeText for Option<String> {
    fn text(&self) -> Option<&str> {
        self.as_deref()
    }
}

impl MaybeText for Patch {
    fn text(&self) -> Option<&str> {
        if let Patch::Set(text) = self { Some(text) } else { None }
    }
}

/// Whether it could be a model's name, and is no flag.
#[doc(hidden)]
pub fn is_model_name(name: &str) -> bool {
    !name.starts_with('-') && !name.contains(|c: char| c.is_whitespace() || c.is_control())
}

pub fn require(holds: bool, refusal: impl Into<String>) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::bad_request(refusal)) }
}

pub fn name(what: &str, value: Option<&str>) -> Result<(), Error> {
    within(MAX_NAME_BYTES, what, value)
}

pub fn prose(what: &str, value: &impl MaybeText) -> Result<(), Error> {
    within(MAX_TEXT_BYTES, what, value.text())
}

pub fn each_prose(what: &str, values: &[String]) -> Result<(), Error> {
    values.iter().try_for_each(|value| prose(what, value))
}

pub fn not_blank(value: &impl MaybeText, refusal: &str) -> Result<(), Error> {
    require(value.text().is_none_or(|text| !text.trim().is_empty()), refusal)
}

pub fn message(text: &impl MaybeText) -> Result<(), Error> {
    not_blank(text, "The message is empty.")?;
    prose("message", text)
}

pub fn model_name(model: &impl MaybeText) -> Result<(), Error> {
    let Some(model) = model.text() else { return Ok(()) };
    name("model's name", Some(model))?;
    require(
        is_model_name(model),
        format!("{model:?} is not a model's name, such as `opus` or `claude/sonnet`."),
    )
}

pub fn instructions_text(instructions: &impl MaybeText) -> Result<(), Error> {
    prose("text of the instructions", instructions)
}

pub fn channel_name(channel: &ChannelName) -> Result<(), Error> {
    name("channel's name", Some(channel.as_str()))
}

pub fn sources(keys: &[IssueKey]) -> Result<(), Error> {
    require(
        (1..=MAX_SOURCES).contains(&keys.len()),
        format!("Name from 1 to {MAX_SOURCES} tasks to integrate."),
    )
}

pub fn several(keys: &[IssueKey]) -> Result<(), Error> {
    require((1..=MAX_KEYS).contains(&keys.len()), format!("Name from 1 to {MAX_KEYS} tasks."))
}

pub fn proposed(content: &Option<Proposed>) -> Result<(), Error> {
    match content {
        Some(Proposed::Issue(NewIssue { description, .. }) | Proposed::Project { description, .. }) => {
            prose("description", description)
        }
        None => Ok(()),
    }
}

pub fn line_question(LineQuestion { file, from, to, question, model }: &LineQuestion) -> Result<(), Error> {
    require((1..=*to).contains(from), format!("Lines {from} to {to} are no range. They count from 1."))?;
    prose("file's name", file)?;
    prose("question", question)?;
    model_name(model)
}

pub fn finding_edit(old: &Option<Finding>, new: &Option<Finding>) -> Result<(), Error> {
    match new {
        Some(new) => not_blank(&new.comment, "A finding needs a comment."),
        None => require(old.is_some(), "Give the `old` finding, the `new` one, or both."),
    }
}

pub fn plan_origin(
    goal: &Option<String>,
    draft: &Option<String>,
    project: &Option<String>,
) -> Result<(), Error> {
    require(
        goal.is_some() || draft.is_some() || project.is_some(),
        "Give a `goal`, a `draft` or a `project`.",
    )?;
    not_blank(goal, "Say in a sentence what the plan is for.")
}

fn within(limit: usize, what: &str, value: Option<&str>) -> Result<(), Error> {
    let length = value.map_or(0, str::len);
    require(length <= limit, format!("The {what} has {length} bytes, and the limit is {limit}."))
}
