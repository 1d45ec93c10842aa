//! The operator's part in the demo: dispatching, answering and landing.

use std::collections::HashSet;

use coli_client::present::{Text, Tone};
use coli_engine::Engine;
use coli_protocol::{
    Command, DispatchOptions, IssueKey, PullRequestState, QuestionId, QuestionSet, State, Status, Task,
    Timestamp, command,
};

use super::{backlog, connect};
use crate::failure::{Failure, Result};
use crate::follow::{self, Asked, News, Watch};
use crate::terminal::{self, Keyboard};
use crate::views;

/// What a person would do next.
enum Move {
    /// The command that `coli VERB KEY` sends.
    Run(&'static str, IssueKey, Box<Command>),
    Answer(Box<Task>, QuestionSet),
}

/// Works the backlog until every task is done, and gives those tasks.
pub async fn operate(engine: &Engine) -> Result<Vec<Task>> {
    let mut watch = Watch::start(connect(engine).await?).await?;
    let backlog = backlog::file(&mut watch.client, |issue| issue).await?;
    let issues = watch.client.request(command::ListIssues::new(Default::default())).await?.issues;
    terminal::note(views::tracker::issues(&issues).newline())?;
    let (mut keyboard, mut answered) = (Keyboard::default(), HashSet::new());
    loop {
        watch.news()?.iter().try_for_each(tell)?;
        let state = watch.state();
        if let Some(task) = state.tasks().find(|task| task.status == Status::Error) {
            return Err(Failure::new(format!(
                "{} failed: {}",
                task.key,
                task.error.as_deref().unwrap_or_default()
            )));
        }
        let (typed, key, command) = match next_move(state, &backlog, &answered) {
            None if state.tasks().all(|task| task.status.is_finished()) => {
                return Ok(state.tasks().cloned().collect());
            }
            None => {
                watch.changed().await?;
                continue;
            }
            Some(Move::Run(verb, key, command)) => (format!("{verb} {key}"), key, *command),
            Some(Move::Answer(task, set)) => {
                answered.insert(set.id.clone());
                if Keyboard::is_attended() && watch.ask(&mut keyboard, &task, &set).await? == Asked::Settled {
                    continue;
                }
                let (key, answers) = (task.key, vec!["1".to_owned(); set.questions.len()]);
                (
                    format!("answer {key} {}", answers.join(" ")),
                    key.clone(),
                    Command::from(command::Answer::new(key, answers).question(set.id)),
                )
            }
        };
        line(
            &key,
            Timestamp::now(),
            Tone::Command.of(format!("coli {typed}")).quiet("  (the demo, in your place)"),
        )?;
        watch.client.request(command).await?;
    }
}

fn next_move(state: &State, backlog: &[IssueKey], answered: &HashSet<QuestionId>) -> Option<Move> {
    let run = |verb, key: &IssueKey, command: Command| Some(Move::Run(verb, key.clone(), Box::new(command)));
    let sub_issues =
        state.tasks().filter(|task| task.status == Status::Tracking).flat_map(|task| &task.sub_issues);
    let mut issues = backlog.iter().chain(sub_issues.map(|sub| &sub.key));
    if let Some(key) = issues.find(|key| state.task(key).is_none()) {
        return run("dispatch", key, command::Dispatch::new(key.clone(), DispatchOptions::default()).into());
    }
    state.tasks().find_map(|task| match (task.status, &task.question, task.open_pr()) {
        (Status::NeedsInput, Some(set), _) if !answered.contains(&set.id) => {
            Some(Move::Answer(Box::new(task.clone()), set.clone()))
        }
        (Status::PrOpen, _, Some(pr)) if pr.state == PullRequestState::Draft => {
            run("ready", &task.key, command::Ready::new(task.key.clone()).into())
        }
        (Status::PrOpen, _, Some(_)) => run("land", &task.key, command::Land::new(task.key.clone()).into()),
        _ => None,
    })
}

fn tell(news: &News) -> Result {
    match (news.key(), follow::describe(news)) {
        (Some(key), Some((at, words))) => line(key, at, words),
        _ => Ok(()),
    }
}

fn line(key: &IssueKey, at: Timestamp, words: Text) -> Result {
    let label = Tone::Strong.of(key).plain("  ");
    let width = label.width();
    terminal::note(views::stamped(at, label.then(words.hanging(width))))
}
