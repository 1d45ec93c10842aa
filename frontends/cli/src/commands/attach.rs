//! Handing the terminal to another program: the task's agent, or a shell.

use coli_client::present::Tone;
use coli_engine::config::Config;
use coli_protocol::{Attachment, Call, IssueKey, Status, command};
use serde_json::json;

use super::steer;
use crate::app::App;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, Keyboard};
use crate::{programs, views};

pub async fn attach(app: &App, key: IssueKey, carry_on: bool) -> Result {
    let attach = command::Attach::new(key.clone(), std::process::id());
    lend_terminal(app, &format!("send {key} TEXT"), attach, command::Detach::new(key.clone())).await?;
    let task = app.task(&key).await?;
    if task.status == Status::Interrupted && (carry_on || offer("Carry on in the background?").await?) {
        return steer::change(app, key, command::Resume::new).await;
    }
    app.result(&task, || views::task::outcome(app, &task))
}

/// Runs the agent's own interface between the two commands. `otherwise` reaches it without a terminal.
pub(super) async fn lend_terminal(
    app: &App,
    otherwise: &str,
    attach: impl Call<Reply = Attachment>,
    detach: impl Call,
) -> Result {
    if !Keyboard::is_attended() {
        return Err(Failure::usage(format!(
            "Attaching needs a terminal. Without one, `{}` reaches the agent.",
            app.command(otherwise)
        )));
    }
    let config = app.config()?;
    terminal::note(Tone::Quiet.of("Opening the conversation. Leave it to come back."))?;
    let attachment = app.request(attach).await?;
    let ended = programs::outlive(programs::agent(&attachment, &config)).await;
    app.request(detach).await?;
    let ended = ended?;
    if !ended.success() {
        terminal::note(Tone::Attention.of(format!("{} ended with {ended}.", attachment.program)))?;
    }
    Ok(())
}

/// For after [`lend_terminal`], when Ctrl-C no longer ends this process by itself.
pub(super) async fn offer(question: &str) -> Result<bool> {
    let mut keyboard = Keyboard::default();
    tokio::select! {
        answer = keyboard.yes_or_no(question, true) => answer,
        _ = tokio::signal::ctrl_c() => Err(Failure::quiet(Exit::Interrupted)),
    }
}

/// With `--json` it only says where the worktree is.
pub async fn shell(app: &App, key: &IssueKey) -> Result {
    let task = app.task(key).await?;
    let key = &task.key;
    let Some(worktree) = &task.worktree else {
        if task.branch.is_some() {
            let resume = app.command(format!("resume {key}"));
            return Err(Failure::new(format!(
                "{key} has moved, and has no worktree there yet. `{resume}` makes it."
            )));
        }
        let why = app.command(format!("why {key}"));
        return Err(Failure::new(format!(
            "{key} is {} and has no worktree. `{why}` says more.",
            task.status.phrase()
        )));
    };
    if app.json {
        return terminal::print_json(&json!({ "worktree": worktree, "host": task.host() }));
    }
    let entrance = app.request(command::Shell::new(key.clone(), std::process::id())).await?;
    let shell = match task.workplace {
        Some(_) => programs::agent(&entrance, &Config::default()),
        None => programs::shell(worktree, &entrance.env)?,
    };
    let place = task.whereabouts().unwrap_or_default();
    terminal::note(Tone::Quiet.of(format!("In {place}. `exit` comes back.")))?;
    if task.session.is_some() {
        let cancel = app.command(format!("cancel {key}"));
        terminal::note(Tone::Attention.of(format!("{key} is at work here. `{cancel}` stops it.")))?;
    }
    programs::switch_to(shell)
}
