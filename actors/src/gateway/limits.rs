//! Refuses a command whose text is too long, or empty where it means nothing, before any work is done.

use coli_protocol::{Command, Error, MAX_TEXT_BYTES, NewIssue, Patch, Proposed};

const MAX_NAME_BYTES: usize = 200;

pub fn check(command: &Command, idempotency_key: Option<&str>) -> Result<(), Error> {
    name("idempotency key", idempotency_key)?;
    match command {
        Command::CreateIssue(issue) => text("description", Some(&issue.description)),
        Command::CreateProject { description, .. } => text("description", Some(description)),
        Command::SaveDocument { content, .. } => text("document", Some(content)),
        Command::CommentIssue { text: comment, .. } => text("comment", Some(comment)),
        Command::PostProjectUpdate { text: update, .. } => text("update", Some(update)),
        Command::Propose { sentence, .. } if sentence.trim().is_empty() => {
            Err(Error::bad_request("Say in a sentence what it should be about."))
        }
        Command::Propose { sentence, model, .. } => {
            text("request", Some(sentence)).and(options(model.as_deref(), None))
        }
        Command::FileProposal {
            content:
                Some(Proposed::Issue(NewIssue { description, .. }) | Proposed::Project { description, .. }),
            ..
        } => text("description", Some(description)),
        Command::Send { text, .. } if text.trim().is_empty() => {
            Err(Error::bad_request("The message is empty."))
        }
        Command::Send { text: message, .. } => text("message", Some(message)),
        Command::Answer { answers, .. } => answers.iter().try_for_each(|answer| text("answer", Some(answer))),
        Command::Dispatch(dispatch) => {
            options(dispatch.options.model.as_deref(), dispatch.options.instructions.as_deref())
        }
        Command::Handover { model, .. } if model.is_empty() => {
            Err(Error::bad_request("Name the model to hand over to."))
        }
        Command::Handover { model, .. } => options(Some(model), None),
        Command::Edit(edit) => options(set_by(&edit.model), set_by(&edit.instructions)),
        _ => Ok(()),
    }
}

fn options(model: Option<&str>, instructions: Option<&str>) -> Result<(), Error> {
    name("model's name", model)?;
    if let Some(model) = model.filter(|model| {
        model.starts_with('-') || model.contains(|c: char| c.is_whitespace() || c.is_control())
    }) {
        return Err(Error::bad_request(format!(
            "{model:?} is not a model's name, such as `opus` or `claude/sonnet`."
        )));
    }
    text("text of the instructions", instructions)
}

fn set_by(patch: &Patch) -> Option<&str> {
    if let Patch::Set(text) = patch { Some(text) } else { None }
}

fn name(what: &str, value: Option<&str>) -> Result<(), Error> {
    within(MAX_NAME_BYTES, what, value)
}

fn text(what: &str, value: Option<&str>) -> Result<(), Error> {
    within(MAX_TEXT_BYTES, what, value)
}

fn within(limit: usize, what: &str, value: Option<&str>) -> Result<(), Error> {
    match value.map_or(0, str::len) {
        length if length > limit => {
            Err(Error::bad_request(format!("The {what} has {length} bytes, and the limit is {limit}.")))
        }
        _ => Ok(()),
    }
}
