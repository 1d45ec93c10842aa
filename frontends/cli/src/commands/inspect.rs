//! Looking at tasks.

use std::sync::Arc;

use coli_client::present::{Text, activity, routing};
use coli_protocol::{IssueKey, Timestamp, command, reply};

use crate::app::App;
use crate::failure::Result;
use crate::follow::{self, News, TaskWatch};
use crate::terminal;
use crate::views;
use coli_protocol::Activity;

pub async fn list(app: &App) -> Result {
    let none = format!("No tasks. `{}` starts one.", app.command("run TEXT"));
    let tasks = app.request(command::ListTasks::new()).await?.tasks;
    let tasks = Vec::from_iter(tasks.into_iter().map(Arc::unwrap_or_clone));
    app.list(&tasks, |tasks| views::task::table(tasks, Timestamp::now()), &none)?;
    if app.json {
        return Ok(());
    }
    let status = app.request(command::Status::new()).await?;
    terminal::note_any(Text::lines([
        views::health::lines(&status.health),
        views::routing::holdups(&status),
    ]))?;
    if status.pause.is_some() {
        terminal::note(routing::pause(&format!("`{}`", app.command("unpause"))))?;
    }
    Ok(())
}

pub async fn show(app: &App, key: &IssueKey) -> Result {
    let mut task = app.task(key).await?;
    // The record keeps only the latest messages.
    if task.messages.len() >= coli_protocol::RECENT_MESSAGES {
        task.messages.clear();
        let mut next = command::Messages::new(key.clone());
        loop {
            let page = app.request(next.clone()).await?;
            next.after = page.messages.last().map(|last| last.id.clone());
            task.messages.extend(page.messages);
            if !page.more {
                break;
            }
        }
    }
    app.result(&task, || views::task::in_full(app, &task, Timestamp::now()))?;
    app.note_health().await
}

pub async fn diff(app: &App, key: &IssueKey) -> Result {
    match app.request(command::Diff::new(key.clone())).await?.diff {
        diff if app.json => terminal::print_json(&reply::Diff::new(diff)),
        diff if diff.is_empty() => terminal::note(format!("{key} has changed nothing.")),
        diff => terminal::print_content(&diff, || views::diff(&diff)),
    }
}

pub async fn pane(app: &App, key: &IssueKey) -> Result {
    let reply = app.request(command::Pane::new(key.clone())).await?;
    app.result(&reply, || Text::from(reply.pane.as_str()))
}

pub async fn why(app: &App, key: &IssueKey) -> Result {
    let wait = app.request(command::Why::new(key.clone())).await?;
    app.result(&wait, || {
        Text::paragraphs([
            Text::from(wait.explanation.as_str()),
            wait.route.as_deref().map(routing::route).into(),
        ])
    })
}

pub async fn logs(app: &App, key: &IssueKey) -> Result {
    let log = follow::log_after(&mut app.client().await?, key, None).await?;
    let none = format!("{key} has logged nothing yet.");
    app.list(&log, |log| Text::lines(log.iter().map(|entry| logged(&entry.line))), &none)
}

/// With `--json`, each entry is a line of its own, since an array would never be complete.
pub async fn follow_logs(app: &App, key: &IssueKey) -> Result {
    let mut watch = TaskWatch::from_the_start(app.client().await?, key).await?;
    terminal::note_any(views::health::lines(watch.state().health()))?;
    loop {
        for news in watch.news().await? {
            match news {
                News::Logged(_, entry) if app.json => terminal::print_json_line(&entry)?,
                News::Logged(_, entry) => terminal::print(logged(&entry.line))?,
                News::Failing(health) => terminal::note(views::health::lines(&[health]))?,
                _ => {}
            }
        }
        let task = watch.task()?;
        if !task.status.is_in_flight() && task.maintenance.is_none() {
            return if app.json { Ok(()) } else { terminal::note_any(views::pull_request::summary(task)) };
        }
        watch.changed().await?;
    }
}

fn logged(line: &Activity) -> Text {
    views::stamped(line.at, activity::words(line))
}
