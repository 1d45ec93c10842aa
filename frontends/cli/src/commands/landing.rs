//! From a draft to its base, and the ways back: `ready`, `land`, `discard` and `revert`.

use std::collections::HashMap;
use std::time::Duration;

use coli_client::ClientError;
use coli_client::present::layout::{comma_list, headline};
use coli_client::present::{Text, Tone, landing};
use coli_protocol::{ActivityKind, IssueKey, Landing, Refusal, State, Status, Task, Timestamp, command};
use tokio::signal::unix::{SignalKind, signal};

use super::{run, steer};
use crate::app::App;
use crate::args::{Consent, LandArgs};
use crate::failure::{Context, Exit, Failure, Result};
use crate::follow::{self, News, TaskWatch, Watch};
use crate::terminal::{self, confirm, optional_text};
use crate::views;

/// The tasks of a batch hear of each step one by one, and within this time get one line for all.
const BURST: Duration = Duration::from_millis(150);

pub async fn ready(app: &App, keys: Vec<IssueKey>, force: bool, consent: Consent) -> Result {
    let tasks = tasks_of(app, &keys).await?;
    // With nothing to promote there is nothing to confirm, and the engine says why.
    let titles = comma_list(tasks.iter().filter_map(Task::open_pr).map(|pr| format!("{:?}", pr.title)));
    if !titles.is_empty() {
        confirm(&format!("Promote {titles}?"), consent).await?;
    }
    let reply = app.request(command::Promote::new(keys.clone()).force(force)).await?;
    report(app, &tasks_of(app, &reply.accepted).await?, keys.len())?;
    fail_with(reply.refused.into_iter().map(|Refusal { error, .. }| error.into()))
}

pub async fn land(app: &App, args: LandArgs) -> Result {
    confirm_landing(app, &args).await?;
    let mut ctrl_c = signal(SignalKind::interrupt()).context("Cannot listen for Ctrl-C")?;
    let order = command::QueueLanding::new(args.keys.clone()).admin(args.admin).when_green(args.when_green);
    let reply = app.request(order).await?;
    let keys = reply.accepted;
    let mut failures = Vec::from_iter(reply.refused.into_iter().map(|it| Failure::from(it.error)));
    if !args.detach && !keys.is_empty() {
        // Whoever waits for the others should know now.
        terminal::note_any(Text::lines(failures.iter().map(|it| Tone::Attention.of(&it.message))))?;
        let mut watch = Watch::start(app.client().await?).await?;
        tokio::select! {
            followed = follow(&keys, &mut watch) => followed?,
            _ = ctrl_c.recv() => return Err(detach(app, &keys)),
        }
    }
    let tasks = tasks_of(app, &keys).await?;
    let left = tasks.iter().filter(|task| task.status != Status::Done && task.queued_landing().is_none());
    failures.extend(left.map(|task| {
        let words = task.landing.as_ref().map_or("It was taken out of the queue.", |landing| &landing.words);
        Failure::new(format!("{} has not landed. {words}", task.key))
    }));
    let printed = report(app, &tasks, args.keys.len());
    fail_with(failures.into_iter()).and(printed)
}

async fn confirm_landing(app: &App, args: &LandArgs) -> Result {
    let mut tasks = tasks_of(app, &args.keys).await?;
    tasks.retain(Task::is_promoted);
    // With nothing to land there is nothing to confirm, and the engine says why.
    if tasks.is_empty() {
        return Ok(());
    }
    let is_hosted = tasks.iter().filter_map(Task::open_pr).any(|pr| pr.url.is_some());
    if is_hosted && args.consent.would_ask() {
        if let Err(failure) = app.request(command::Refresh::new()).await {
            terminal::note(Tone::Attention.of(format!("This may be out of date. {}", failure.message)))?;
        }
        tasks = tasks_of(app, &Vec::from_iter(tasks.iter().map(|task| task.key.clone()))).await?;
    }
    let facts =
        |task: &Task| Text::lines([headline(&task.key, &task.title), views::details(landing::facts(task))]);
    terminal::note(Text::lines(tasks.iter().map(facts)))?;
    let keys = comma_list(tasks.iter().map(|task| &task.key));
    let when = if args.when_green { ", once green" } else { "" };
    let how = if args.admin { ", past the branch's protection" } else { "" };
    confirm(&format!("Merge {keys}{when}{how}?"), args.consent).await
}

/// Shows what the queue does, until none of these is in it any more.
async fn follow(keys: &[IssueKey], watch: &mut Watch) -> Result {
    let mut shown = HashMap::new();
    loop {
        for news in watch.news()? {
            let is_its_own = match &news {
                // The tasks' own notes say what `progress` does, once for each.
                News::Logged(key, entry) => keys.contains(key) && entry.line.kind == ActivityKind::Tool,
                _ => news.key().is_none(),
            };
            if is_its_own && let Some((at, words)) = follow::describe(&news) {
                terminal::note(views::stamped(at, words))?;
            }
        }
        for (keys, words) in progress(keys, watch.state(), &mut shown) {
            let line = Tone::Strong.of(comma_list(keys)).plain("  ").plain(words);
            terminal::note(views::stamped(Timestamp::now(), line))?;
        }
        let is_any_queued = |state: &State| {
            keys.iter().filter_map(|key| state.task(key)).any(|task| task.queued_landing().is_some())
        };
        if !is_any_queued(watch.state()) {
            return Ok(());
        }
        watch.changed().await?;
        if let Ok(followed) = tokio::time::timeout(BURST, watch.wait_while(is_any_queued)).await {
            followed?;
        }
    }
}

/// What is new since it was last `shown`, with the tasks that it is true of.
fn progress<'a>(
    keys: &'a [IssueKey],
    state: &State,
    shown: &mut HashMap<&'a IssueKey, String>,
) -> Vec<(Vec<&'a IssueKey>, String)> {
    let mut lines: Vec<(Vec<&IssueKey>, String)> = Vec::new();
    for (key, task) in keys.iter().filter_map(|key| Some((key, state.task(key)?))) {
        let words = match task.landing.as_deref() {
            _ if task.status == Status::Done => "Landed.".to_owned(),
            Some(Landing { delay: Some(delay), .. }) => format!("{} Trying again.", delay.reason),
            Some(landing) => landing.words.clone(),
            None => continue,
        };
        if shown.insert(key, words.clone()).as_ref() == Some(&words) {
            continue;
        }
        match lines.iter_mut().find(|(_, known)| *known == words) {
            Some((others, _)) => others.push(key),
            None => lines.push((vec![key], words)),
        }
    }
    lines
}

fn detach(app: &App, keys: &[IssueKey]) -> Failure {
    let steps = [
        (app.command(format!("land {}", comma_list(keys).replace(',', ""))), "follow it again"),
        (app.command("cancel KEY"), "take one out"),
    ];
    let words = Text::from("\nDetached. The landing queue goes on.\n").then(views::next_steps(steps));
    terminal::note(words).err().unwrap_or(Failure::quiet(Exit::Interrupted))
}

pub async fn discard(app: &App, key: IssueKey, reason: Option<String>, consent: Consent) -> Result {
    let reason = optional_text(reason).await?;
    if let Some(pr) = app.task(&key).await?.open_pr() {
        confirm(&format!("Close {:?}? Its branch {} stays.", pr.title, pr.branch), consent).await?;
    }
    steer::change(app, key, |key| command::Discard::new(key).reason(reason)).await
}

pub async fn revert(app: &App, key: IssueKey) -> Result {
    let config = app.config()?;
    let mut client = app.client().await?;
    let key = client.request(command::Revert::new(key)).await?.key;
    let mut ctrl_c = signal(SignalKind::interrupt()).context("Cannot listen for Ctrl-C")?;
    let mut watch = TaskWatch::from_now(client, &key).await?;
    let task = watch.task()?.clone();
    run::see_through(app, &config, &task, &mut watch, &mut ctrl_c).await
}

/// Each once. A key that has no task is left out, and the command itself then says so.
async fn tasks_of(app: &App, keys: &[IssueKey]) -> Result<Vec<Task>> {
    let mut client = app.client().await?;
    let mut tasks: Vec<Task> = Vec::new();
    for key in keys {
        match client.request(command::GetTask::new(key.clone())).await {
            Ok(reply) if tasks.iter().all(|task| task.key != *key) => tasks.push(reply.task),
            Ok(_) | Err(ClientError::Refused(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(tasks)
}

/// As JSON, one key gives its task, and several give a list.
fn report(app: &App, tasks: &[Task], keys_given: usize) -> Result {
    match tasks {
        [] => Ok(()),
        [task] if keys_given == 1 => app.result(task, || views::task::one_line(task)),
        _ => app.result(&tasks, || Text::lines(tasks.iter().map(views::task::one_line))),
    }
}

fn fail_with(failures: impl Iterator<Item = Failure>) -> Result {
    failures.reduce(|earlier, next| earlier.then(next.message)).map_or(Ok(()), Err)
}
