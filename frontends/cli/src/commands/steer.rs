//! The operator's say in a task.

use coli_client::ClientError;
use coli_client::present::layout::comma_list;
use coli_client::present::{self, Text, units};
use coli_protocol::{Call, ErrorCode, IssueKey, Recipient, Verdict, command, reply};

use crate::app::App;
use crate::args::{Consent, RepliesArgs, SplitArgs};
use crate::failure::{Failure, Result};
use crate::terminal::{self, confirm, text_or_stdin};
use crate::views;

/// Sends a command about one task, and prints where that leaves it.
pub async fn change<C: Call>(app: &App, key: IssueKey, command: impl FnOnce(IssueKey) -> C) -> Result {
    app.request(command(key.clone())).await?;
    let task = app.task(&key).await?;
    app.result(&task, || views::task::one_line(&task))
}

pub async fn answer(app: &App, key: IssueKey, typed: Vec<String>) -> Result {
    if typed.iter().filter(|answer| *answer == "-").count() > 1 {
        return Err(Failure::usage("Only one answer can come from stdin. Give the others as arguments."));
    }
    let mut answers = Vec::new();
    for answer in typed {
        answers.push(text_or_stdin(answer).await?);
    }
    change(app, key, |key| command::Answer::new(key, answers)).await
}

pub async fn send(app: &App, to: Recipient, text: String, wake: bool) -> Result {
    let text = text_or_stdin(text).await?;
    let keys = app.request(command::Send::new(to, text, wake)).await?.keys;
    if keys.is_empty() {
        return Err(Failure::new(
            "No task is under way, so nobody got the message. Send it to a task by its key.",
        ));
    }
    let show = app.command(format!("show {}", if let [only] = &keys[..] { only.as_str() } else { "KEY" }));
    let done = format!("Sent to {}. `{show}` tells when it is delivered.", comma_list(&keys));
    app.result(&reply::Keys::new(keys), || done)
}

pub async fn compact(app: &App, key: IssueKey) -> Result {
    let task = app.task(&key).await?;
    if task.session.is_some() && task.conversation.is_some() && task.question.is_none() {
        terminal::note(format!(
            "Waiting until {key} is idle. It is compacted then, even if you press Ctrl-C."
        ))?;
    }
    app.request(command::Compact::new(key.clone())).await?;
    let task = app.task(&key).await?;
    let fill = task.context.map(|fill| format!(" It is {}.", present::task::context(fill)));
    app.result(&task, || {
        format!("The conversation of {} is compacted.{}", task.key, fill.unwrap_or_default())
    })
}

pub async fn move_to(app: &App, key: IssueKey, host: String, lost: bool, consent: Consent) -> Result {
    if lost {
        confirm(&format!("Give up whatever {key} has done since its last checkpoint was fetched?"), consent)
            .await?;
    }
    change(app, key, |key| command::Move::new(key, host).lost(lost)).await
}

pub async fn forget(app: &App, key: IssueKey, consent: Consent) -> Result {
    let key = match app.client().await?.request(command::GetTask::new(key.clone())).await {
        // Its record cannot be read, and this is the way out of that.
        Err(ClientError::Refused(error)) if error.code == ErrorCode::WrongState => key,
        reply => reply?.task.key,
    };
    confirm(&format!("Forget {key}, with its log and its spend?"), consent).await?;
    app.tell(command::Forget::new(key.clone()), format!("Forgot the task {key}. Its issue stays.")).await
}

pub async fn escalate(app: &App, key: IssueKey, consent: Consent) -> Result {
    let task = app.task(&key).await?;
    // With nothing to post there is nothing to confirm, and the engine says why.
    if let Some(triage) = task.triage.filter(|triage| triage.verdict != Verdict::Do && consent.would_ask()) {
        terminal::note(Text::from(triage.reason.trim()).indented(2))?;
        confirm(
            &format!(
                "Post the verdict \"{}\" as a comment on {}?",
                present::layout::spaced(triage.verdict),
                task.key
            ),
            consent,
        )
        .await?;
    }
    change(app, key, command::Escalate::new).await
}

pub async fn replies(app: &App, args: RepliesArgs) -> Result {
    let task = app.task(&args.key).await?;
    let (key, replies) = (task.key, task.replies);
    let none = format!("No replies wait on {key}.");
    if let Some(number) = args.drop.iter().find(|number| !(1..=replies.len()).contains(&(**number as usize)))
    {
        let list = app.command(format!("replies {key}"));
        return Err(Failure::usage(format!("{key} has no reply {number}. `{list}` lists them.")));
    }
    let view = present::pull_request::replies(&replies, &args.drop);
    if !args.post {
        app.list(&replies, |_| view, &none)?;
        if app.json || replies.is_empty() {
            return Ok(());
        }
        let post = app.command(format!("replies {key}{} --post", drop_flag(&args.drop)));
        return terminal::note(Text::default().newline().then(views::next_steps([(post, "post them")])));
    }
    if replies.is_empty() {
        return Err(Failure::new(none));
    }
    if args.consent.would_ask() {
        terminal::note(view)?;
    }
    let kept = (1..).zip(&replies).filter(|(number, _)| !args.drop.contains(number)).count();
    confirm(&format!("Post {kept} of {} in your name?", replies.len()), args.consent).await?;
    // An agent may write others while the question is open, and those nobody has read.
    let shown = Some(replies.into_iter().map(|reply| reply.text).collect());
    change(app, key, |key| command::PostReplies::new(key).drop(args.drop).shown(shown)).await
}

fn drop_flag(numbers: &[u32]) -> String {
    match numbers {
        [] => String::new(),
        numbers => format!(" --drop {}", comma_list(numbers).replace(' ', "")),
    }
}

pub async fn split(app: &App, args: SplitArgs) -> Result {
    let task = app.task(&args.key).await?;
    let (key, is_open) = (task.key.clone(), !task.split_to_approve().is_empty());
    let items = if is_open {
        task.split_to_approve().to_vec()
    } else {
        task.triage.map(|triage| triage.split).unwrap_or_default()
    };
    if items.is_empty() {
        let show = app.command(format!("show {key}"));
        return Err(Failure::new(format!(
            "No split of {key} has been proposed. `{show}` tells where it stands."
        )));
    }
    let proposal = views::question::split(&items, &args.drop);
    if !args.approve {
        app.result(&items, || proposal)?;
        if app.json || !is_open {
            return Ok(());
        }
        let approve = app.command(format!("split {key}{} --approve", drop_flag(&args.drop)));
        let steps =
            [(format!("{approve} --dispatch"), "file them and start them"), (approve, "only file them")];
        return terminal::note(Text::default().newline().then(views::next_steps(steps)));
    }
    if args.consent.would_ask() {
        terminal::note(proposal)?;
    }
    let kept = (1..).zip(&items).filter(|(number, _)| !args.drop.contains(number)).count();
    confirm(&format!("File {} under {key}?", units::count(kept, "sub-issue")), args.consent).await?;
    let approval = command::ApproveSplit::new(key).drop(args.drop).dispatch(args.dispatch).shown(items);
    let keys = app.request(approval).await?.keys;
    if keys.is_empty() && !app.json {
        return terminal::note(present::task::SPLIT_DISCARDED);
    }
    let view = Text::lines(keys.iter().map(ToString::to_string));
    app.result(&reply::Keys::new(keys), || view)
}
