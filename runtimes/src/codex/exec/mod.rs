//! The fallback: one `codex exec --json` for each turn.
//!
//! It cannot ask or be steered. So the agent ends its turn with a line that starts `NEEDS INPUT:`, and
//! answers and messages are the prompts of further turns.

mod turn;

use std::path::PathBuf;

use coli_protocol::{MessageId, Question, QuestionId};
use serde_json::Value;
use uuid::Uuid;

use self::turn::{Thread, Turn};
use super::{DEFAULT_COMMAND, NAME, sandbox, schema};
use crate::cli::process::{self, Launch};
use crate::cli::wording;
use crate::{Brief, Ending, Event, Input, Link};

const NEEDS_INPUT: &str = "NEEDS INPUT:";

const CONVENTION: &str = "\n## In this session\n\nYou have no tool for questions. To ask the operator, end your \
    turn with a message whose last paragraph starts with `NEEDS INPUT:` and holds the question. You have no \
    structured result either: your last message takes its place.\n";

const NO_TOOLS: &str =
    "\nNone of coli's tools is offered in this session, whatever is said above. Do without them.\n";

pub async fn run(
    brief: &Brief,
    git_dirs: &[PathBuf],
    messages: Vec<(MessageId, String)>,
    link: &mut Link,
) -> Ending {
    // A schema would leave the agent no way to ask, and only a read-only session can do without that.
    let is_read_only = brief.access.is_confined();
    let mut args = flags(brief, git_dirs);
    let output_schema = brief.output_schema.clone().filter(|_| is_read_only).map(schema::strict);
    if let Some(schema) = &output_schema {
        let file = link.scratch_dir().join("schema.json");
        if let Err(error) = tokio::fs::write(&file, schema.to_string()).await {
            return Ending::Died { reason: format!("Cannot write {}: {error}", file.display()) };
        }
        args.push(format!("--output-schema={}", file.display()));
    }

    let mut thread = Thread::new(brief, output_schema.is_some(), messages);
    let lack = if brief.tools.is_empty() { "" } else { NO_TOOLS };
    let mut prompt = [brief.prompt.as_str(), if is_read_only { "" } else { CONVENTION }, lack].concat();
    loop {
        let mut command = link.command(brief.program.command_or(DEFAULT_COMMAND));
        command.args(&args).args(thread.id.iter().flat_map(|id| ["resume", id.as_str()])).arg("-");
        let launch = Launch { name: NAME, command, tools: None };
        thread = match process::run(launch, Turn::start(thread, prompt), link).await {
            Ok(thread) => thread,
            Err(ending) => return ending,
        };
        prompt = match question_in(&thread.transcript.last_words) {
            Some(question) => match ask(question, &mut thread, link).await {
                Some(answer) => format!("The operator answers: {answer}\n"),
                None => return Ending::Stopped,
            },
            None if thread.messages.is_empty() => return thread.transcript.finished(),
            None => String::new(),
        };
    }
}

/// Nobody can approve anything, so what would ask fails.
fn flags(brief: &Brief, git_dirs: &[PathBuf]) -> Vec<String> {
    let mut args = brief.program.args.clone();
    args.extend(
        ["exec", "--json", "--skip-git-repo-check", r#"--config=approval_policy="never""#].map(String::from),
    );
    args.push(format!("--sandbox={}", sandbox::mode(brief.access)));
    args.extend(brief.model.iter().map(|model| format!("--model={model}")));
    let overrides = sandbox::overrides(brief.access, git_dirs, &Value::Null);
    args.extend(overrides.iter().map(|(key, value)| format!("--config={key}={value}")));
    args
}

/// All that follows the mark, where that starts a line.
fn question_in(last_words: &str) -> Option<String> {
    let (start, _) = last_words.rmatch_indices(NEEDS_INPUT).find(|(start, _)| {
        last_words[..*start].rsplit('\n').next().is_some_and(|lead| lead.chars().all(|c| "*_#` ".contains(c)))
    })?;
    let question = last_words[start + NEEDS_INPUT.len()..].trim_start_matches(['*', '_', '`']).trim();
    (!question.is_empty()).then(|| question.to_owned())
}

/// `None` if the session is stopped first.
async fn ask(text: String, thread: &mut Thread, link: &mut Link) -> Option<String> {
    let (asked, questions) = (QuestionId::new(Uuid::new_v4()), vec![Question::builder().text(text).build()]);
    link.emit(Event::Asked { id: asked.clone(), permission: false, questions }).await;
    loop {
        match link.next_input().await {
            Input::Answer { id, answers } if id == asked => {
                thread.answered = Some(id);
                return Some(answers.concat());
            }
            Input::Message { id, from, text } => thread.messages.push((id, wording::message(&from, text))),
            Input::Stop => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_mark_that_starts_a_line_asks() {
        let cases = [
            ("NEEDS INPUT: Which?", Some("Which?")),
            ("I looked.\r\n\r\n**NEEDS INPUT:** Which?\n1. A\n2. B", Some("Which?\n1. A\n2. B")),
            ("I had no use for NEEDS INPUT: all was clear.", None),
            ("NEEDS INPUT:", None),
        ];
        for (words, expected) in cases {
            assert_eq!(super::question_in(words).as_deref(), expected);
        }
    }
}
