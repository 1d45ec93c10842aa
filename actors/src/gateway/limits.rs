//! Refuses a command whose text is too long, or empty where it means nothing, before any work is done.

use coli_protocol::{Command, Error, MAX_TEXT_BYTES, NewIssue, NewPlan, Patch, Proposed};

use crate::text::is_model_name;

const MAX_NAME_BYTES: usize = 200;
const MAX_SOURCES: usize = 50;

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
        Command::StartReview { model, instructions, .. } => options(set_by(model), set_by(instructions)),
        Command::ChatReview { text, .. } | Command::ChatPlan { text, .. } if text.trim().is_empty() => {
            Err(Error::bad_request("The message is empty."))
        }
        Command::ChatReview { text: message, .. } | Command::ChatPlan { text: message, .. } => {
            text("message", Some(message))
        }
        Command::AskReview { question: ask, .. } if ask.from == 0 || ask.from > ask.to => Err(
            Error::bad_request(format!("Lines {} to {} are no range. They count from 1.", ask.from, ask.to)),
        ),
        Command::AskReview { question: ask, .. } => text("file's name", Some(&ask.file))
            .and(text("question", ask.question.as_deref()))
            .and(options(ask.model.as_deref(), None)),
        Command::EditFinding { old: None, new: None, .. } => {
            Err(Error::bad_request("Give the `old` finding, the `new` one, or both."))
        }
        Command::EditFinding { new: Some(new), .. } if new.comment.trim().is_empty() => {
            Err(Error::bad_request("A finding needs a comment."))
        }
        Command::PreviewReview { note, .. } | Command::PostReview { note, .. } => {
            text("note", note.as_deref())
        }
        Command::NewPlan(NewPlan { goal: None, draft: None, project: None, .. }) => {
            Err(Error::bad_request("Give a `goal`, a `draft` or a `project`."))
        }
        Command::NewPlan(NewPlan { goal: Some(goal), .. }) if goal.trim().is_empty() => {
            Err(Error::bad_request("Say in a sentence what the plan is for."))
        }
        Command::NewPlan(new) => text("goal", new.goal.as_deref())
            .and(text("draft", new.draft.as_deref()))
            .and(options(new.model.as_deref(), None)),
        Command::GetChannel { channel } => name("channel's name", Some(channel.as_str())),
        Command::PostToChannel { channel, text: post } => {
            name("channel's name", Some(channel.as_str())).and(text("post", Some(post)))
        }
        Command::EditPlan { draft, .. } => text("draft", Some(draft)),
        Command::PreviewIntegration { keys } | Command::Integrate { keys, .. }
            if !(1..=MAX_SOURCES).contains(&keys.len()) =>
        {
            Err(Error::bad_request(format!("Name from 1 to {MAX_SOURCES} tasks to integrate.")))
        }
        _ => Ok(()),
    }
}

fn options(model: Option<&str>, instructions: Option<&str>) -> Result<(), Error> {
    name("model's name", model)?;
    if let Some(model) = model.filter(|model| !is_model_name(model)) {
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
