//! Handing the terminal to another program: the task's agent, or a shell.

use coli_protocol::{Command, IssueKey, Status};
use serde_json::json;

use super::steer;
use crate::app::App;
use crate::failure::{Exit, Failure, Result};
use crate::terminal::{self, Keyboard, Text, style};
use crate::{programs, views};

pub async fn attach(app: &App, key: IssueKey, carry_on: bool) -> Result {
    if !Keyboard::is_attended() {
        let send = app.command(format!("send {key} TEXT"));
        return Err(Failure::usage(format!(
            "Attaching needs a terminal. Without one, `{send}` reaches the agent."
        )));
    }
    let config = app.config()?;
    let mut client = app.client().await?;
    let attachment = client.attach(&key, std::process::id()).await?;
    let opening = format!("Opening the conversation of {key}. Leave {} to come back.", attachment.runtime);
    terminal::note(Text::styled(style::QUIET, opening))?;
    let ended = programs::outlive(programs::agent(&attachment, &config)).await;
    client.request(Command::Detach { key: key.clone() }).await?;
    let ended = ended?;
    if !ended.success() {
        terminal::note(Text::styled(
            style::ATTENTION,
            format!("{} ended with {ended}.", attachment.program),
        ))?;
    }

    let task = client.task(&key).await?;
    if task.status == Status::Interrupted && (carry_on || offer_to_carry_on().await?) {
        return steer::apply(app, &mut client, &key, Command::Resume { key: key.clone() }).await;
    }
    app.result(&task, || views::task::outcome(app, &task))
}

async fn offer_to_carry_on() -> Result<bool> {
    let mut keyboard = Keyboard::default();
    tokio::select! {
        answer = keyboard.yes_or_no("Carry on in the background?", true) => answer,
        _ = tokio::signal::ctrl_c() => Err(Failure::quiet(Exit::Interrupted)),
    }
}

/// With `--json` it only says where the worktree is.
pub async fn shell(app: &App, key: &IssueKey) -> Result {
    let task = app.client().await?.task(key).await?;
    let key = &task.key;
    let Some(worktree) = &task.worktree else {
        let why = app.command(format!("why {key}"));
        return Err(Failure::new(format!(
            "{key} is {} and has no worktree. `{why}` says more.",
            task.status
        )));
    };
    if app.json {
        return terminal::print_json(&json!({ "worktree": worktree }));
    }
    let shell = programs::shell(worktree, &task.environment())?;
    terminal::note(Text::styled(style::QUIET, format!("In {}. `exit` comes back.", worktree.display())))?;
    if task.session.is_some() {
        let cancel = app.command(format!("cancel {key}"));
        terminal::note(Text::styled(
            style::ATTENTION,
            format!("{key} is at work here. `{cancel}` stops it."),
        ))?;
    }
    programs::switch_to(shell)
}
