//! Putting a task's questions to the person at the terminal.

use coli_client::ClientError;
use coli_client::present::{Text, Tone};
use coli_protocol::{ErrorCode, QuestionSet, State, Task, command};

use super::Watch;
use crate::failure::Result;
use crate::terminal::{self, Keyboard};
use crate::views::question;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asked {
    /// Here or somewhere else.
    Settled,
    /// Ctrl-D: the questions stay open.
    Declined,
}

impl Watch {
    /// News that comes meanwhile is kept, so that it does not run into what is being typed.
    pub async fn ask(&mut self, keyboard: &mut Keyboard, task: &Task, set: &QuestionSet) -> Result<Asked> {
        terminal::note(Text::default().newline().then(question::heading(task, set)))?;
        let is_open = |state: &State| {
            let open = state.task(&task.key).and_then(|task| task.question.as_ref());
            open.is_some_and(|open| open.id == set.id)
        };
        loop {
            let answers = tokio::select! {
                answers = type_answers(keyboard, set) => answers?,
                closed = self.wait_while(is_open) => {
                    closed?;
                    terminal::note(Tone::Quiet.of("\nIt no longer waits for this answer.\n"))?;
                    return Ok(Asked::Settled);
                }
            };
            let Some(answers) = answers else { return Ok(Asked::Declined) };
            terminal::note("")?;
            let answer = command::Answer::new(task.key.clone(), answers).question(set.id.clone());
            match self.client.request(answer).await {
                Ok(_) => return Ok(Asked::Settled),
                Err(ClientError::Refused(error)) if error.code != ErrorCode::Forbidden => {
                    terminal::note(Tone::Attention.of(error))?;
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
}

async fn type_answers(keyboard: &mut Keyboard, set: &QuestionSet) -> Result<Option<Vec<String>>> {
    keyboard.discard_typed()?;
    let mut answers = Vec::new();
    for asked in &set.questions {
        terminal::note(question::question(asked).indented(2))?;
        let label =
            if asked.options.is_empty() { "  Your answer: " } else { "  A number, or your own words: " };
        loop {
            match keyboard.ask(Tone::Strong.of(label)).await? {
                None => return Ok(None),
                Some(answer) if answer.is_empty() => {}
                Some(answer) => break answers.push(answer),
            }
        }
    }
    Ok(Some(answers))
}
