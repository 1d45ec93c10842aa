//! `coli run`: from a sentence to a draft change, in one terminal.

use coli_client::present::{Text, Tone, layout};
use coli_engine::config::Config;
use coli_protocol::{Hold, IssueKey, NewIssue, Pause, Status, Task, Timestamp, WaitReason, command};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::dispatch;
use crate::app::App;
use crate::args::DispatchFlags;
use crate::checks;
use crate::failure::{Context, Exit, Failure, Result};
use crate::follow::{self, Asked, TaskWatch};
use crate::terminal::{self, Keyboard, text_or_stdin};
use crate::views;

/// A longer first line is cut short for the title, and kept whole in the description.
const TITLE_CHARS: usize = 100;

pub async fn run(app: &App, what: String, flags: DispatchFlags) -> Result {
    if what == "-" && flags.instructions.as_deref() == Some("-") {
        return Err(Failure::usage("Only one text can come from stdin. Give the other as an argument."));
    }
    let config = app.config()?;
    let what = text_or_stdin(what).await?;
    let has_no_flags = flags == DispatchFlags::default();
    let options = dispatch::options(app, flags).await?;
    let mut client = app.client().await?;
    // From here on Ctrl-C waits its turn, so that it never leaves an issue filed and not dispatched.
    let mut ctrl_c = signal(SignalKind::interrupt()).context("Cannot listen for Ctrl-C")?;
    let (key, is_new) = match what.parse::<IssueKey>() {
        Ok(key) => (key, false),
        Err(_) => (client.request(command::CreateIssue::new(issue_from(&what))).await?.key, true),
    };
    let mut watch = TaskWatch::from_now(client, &key).await?;
    let task = match watch.task() {
        Ok(task) if has_no_flags && is_under_way(task) => rejoin(task.clone(), &mut watch).await?,
        _ => dispatch::start(&mut watch.client, key.clone(), &options).await.map_err(|error| {
            let filed = format!(
                "The issue is filed as {key}; `{}` tries it again.",
                app.command(format!("run {key}"))
            );
            if is_new { Failure::from(error).then(filed) } else { error.into() }
        })?,
    };
    see_through(app, &config, &task, &mut watch, &mut ctrl_c).await
}

/// Follows a task until it stops moving by itself, and exits as `run` does.
pub(super) async fn see_through(
    app: &App,
    config: &Config,
    task: &Task,
    watch: &mut TaskWatch,
    ctrl_c: &mut Signal,
) -> Result {
    let exit = tokio::select! {
        exit = follow(app, config, task, watch) => exit?,
        _ = ctrl_c.recv() => return Err(detach(app, &task.key)),
    };
    report(app, watch.task()?, exit)
}

fn is_under_way(task: &Task) -> bool {
    task.status.is_in_flight() || task.status == Status::PrOpen
}

/// The way back after Ctrl-C: nothing is dispatched. Like any `run`, it ends the pause of a stop.
async fn rejoin(task: Task, watch: &mut TaskWatch) -> Result<Task> {
    if watch.client.request(command::Status::new()).await?.pause == Some(Pause::DaemonStopped) {
        watch.client.request(command::Unpause::new()).await?;
    }
    Ok(task)
}

fn issue_from(text: &str) -> NewIssue {
    let text = text.trim();
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let Some((limit, _)) = first.char_indices().nth(TITLE_CHARS) else {
        return NewIssue::builder().title(first.trim()).description(rest.trim()).build();
    };
    let words = first[..limit].rsplit_once(' ').map_or(&first[..limit], |(whole_words, _)| whole_words);
    NewIssue::builder().title(format!("{}…", words.trim_end())).description(text).build()
}

async fn follow(app: &App, config: &Config, task: &Task, watch: &mut TaskWatch) -> Result<Exit> {
    terminal::note(introduction(app, config, task).await)?;
    terminal::note_any(views::health::lines(watch.state().health()))?;
    let mut keyboard = Keyboard::default();
    let (mut explained, mut answered) = (None, None);
    loop {
        for news in watch.news().await? {
            follow::describe(&news)
                .map_or(Ok(()), |(at, words)| terminal::note(views::stamped(at, words)))?;
        }
        let task = watch.task()?.clone();
        if let Some(exit) = exit_at(&task) {
            return Ok(exit);
        }
        match &task.question {
            Some(set)
                if matches!(task.status, Status::NeedsInput | Status::PrOpen)
                    && answered.as_ref() != Some(&set.id) =>
            {
                if !Keyboard::is_attended()
                    || set.kind == coli_protocol::QuestionKind::Window
                    || watch.ask(&mut keyboard, &task, set).await? == Asked::Declined
                {
                    return Ok(Exit::Waiting);
                }
                answered = Some(set.id.clone());
            }
            _ if matches!(task.status, Status::Queued | Status::Blocked)
                && explained != Some(task.status_since) =>
            {
                explained = Some(task.status_since);
                explain_wait(watch, &task.key).await?;
            }
            _ => watch.changed().await?,
        }
    }
}

async fn introduction(app: &App, config: &Config, task: &Task) -> Text {
    let dir = task.repo_path.join(task.package.as_deref().unwrap_or_default());
    let recipe = match app.remote {
        // The config that counts, and the manifests, are over there.
        Some(_) => None,
        None => Some(checks::recipe(app, config, &task.repo_path, &dir).await),
    };
    let (package, setup, checks) = match &recipe {
        None => (None, None, Text::default()),
        Some(Ok(it)) => {
            let checks = it.describe_checks().unwrap_or_else(|| checks::none_implied(app));
            (it.package(), it.describe_setup(), checks.into())
        }
        Some(Err(failure)) => (None, None, Tone::Attention.of(&failure.message)),
    };
    let facts = views::details([
        ("repository", task.repo_path.display().to_string().into()),
        ("package", package.into()),
        ("host", task.host().into()),
        ("setup", setup.into()),
        ("checks", checks),
    ]);
    let hint = Keyboard::is_attended().then(|| Tone::Quiet.of("  Ctrl-C detaches, and the work goes on."));
    Text::lines([layout::headline(&task.key, &task.title), facts, hint.into()]).newline()
}

/// The exit status, if the task has stopped moving by itself.
fn exit_at(task: &Task) -> Option<Exit> {
    match task.status {
        Status::PrOpen if task.maintenance.is_some() || task.question.is_some() => None,
        Status::PrOpen | Status::Done => Some(Exit::Done),
        Status::Error | Status::Cancelled => Some(Exit::Failed),
        Status::Interrupted | Status::Tracking => Some(Exit::Waiting),
        Status::Working if task.hold == Some(Hold::AwaitingStart) && task.worktree.is_some() => {
            // It has a slot until its setup is over.
            task.slot.is_none().then_some(Exit::Waiting)
        }
        _ => None,
    }
}

/// Says why nothing happens, unless the task is just about to start.
async fn explain_wait(watch: &mut TaskWatch, key: &IssueKey) -> Result {
    let wait = watch.client.request(command::Why::new(key.clone())).await?;
    if wait.on.is_empty()
        && !matches!(
            wait.waits_for,
            WaitReason::Unpause
                | WaitReason::OpenPrs
                | WaitReason::Curfew
                | WaitReason::Budget
                | WaitReason::Quota
                | WaitReason::Login
                | WaitReason::Secret
        )
    {
        return Ok(());
    }
    terminal::note(views::stamped(Timestamp::now(), Tone::Attention.of(wait.explanation)))
}

fn detach(app: &App, key: &IssueKey) -> Failure {
    let steps = [
        (app.command(format!("run {key}")), "follow it again"),
        (app.command(format!("cancel {key}")), "stop it"),
    ];
    let words =
        Text::from(format!("\nDetached. The work on {key} goes on.\n")).then(views::next_steps(steps));
    terminal::note(words).err().unwrap_or(Failure::quiet(Exit::Interrupted))
}

fn report(app: &App, task: &Task, exit: Exit) -> Result {
    terminal::note("")?;
    let printed = app.result(task, || views::task::outcome(app, task));
    // A reader that has gone away must not turn a failed task into a success.
    match exit {
        Exit::Done => printed,
        Exit::Failed => Err(Failure::new(match &task.error {
            Some(error) => format!("{} failed: {error}", task.key),
            None => format!("{} was cancelled: its issue or its change was closed.", task.key),
        })),
        _ => Err(Failure::quiet(exit)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_is_the_title_and_nothing_is_lost() {
        let (words, unbroken) = ("word ".repeat(30) + "end", "é".repeat(150));
        for (text, title, description) in [
            (" Add a flag ", "Add a flag".to_owned(), ""),
            (
                "Add a flag\r\n\nIt prints more.\nMuch more.\n",
                "Add a flag".to_owned(),
                "It prints more.\nMuch more.",
            ),
            (&words, "word ".repeat(19) + "word…", &words),
            (&unbroken, "é".repeat(100) + "…", &unbroken),
        ] {
            let issue = issue_from(text);
            assert_eq!((issue.title, issue.description.as_str()), (title, description));
        }
    }
}
