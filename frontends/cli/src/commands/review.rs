//! `coli review`.

use coli_client::present::review::UNSENT_IN_THE_WAY;
use coli_client::present::{Tone, review};
use coli_protocol::{
    Call, Finding, FindingSeverity, LineQuestion, Patch, Review, ReviewKey, ReviewStatus, ReviewVerdict,
    command, reply,
};

use super::attach;
use crate::app::App;
use crate::args::{FindingFlags, PostArgs, ReviewCommand, Reviewed};
use crate::failure::{Failure, Result};
use crate::follow::Watch;
use crate::terminal::{self, Keyboard, confirm, optional_text, text_or_stdin};
use crate::views::{self, review as view};

pub async fn manage(app: &App, command: ReviewCommand) -> Result {
    match command {
        ReviewCommand::List => list(app).await,
        ReviewCommand::Start { of: Reviewed { key }, model, instructions, no_wait } => {
            let [model, instructions] =
                [model, optional_text(instructions).await?].map(|it| it.map_or(Patch::Keep, Patch::Set));
            let start = command::StartReview::new(key).model(model).instructions(instructions);
            let review = if no_wait { app.request(start).await?.review } else { turn(app, start).await? };
            app.result(&review, || view::whole(app, &review))
        }
        ReviewCommand::Show(Reviewed { key }) => {
            let review = app.request(command::GetReview::new(key)).await?.review;
            app.result(&review, || view::whole(app, &review))
        }
        ReviewCommand::Diff(Reviewed { key }) => {
            let reply = app.request(command::ReviewDiff::new(key)).await?;
            app.content(&reply, &reply.diff, || views::diff(&reply.diff))
        }
        ReviewCommand::Chat { of: Reviewed { key }, text } => {
            converse(app, command::ChatReview::new(key, text_or_stdin(text).await?)).await
        }
        ReviewCommand::Attach(Reviewed { key }) => {
            let open = command::AttachReview::new(key.clone(), std::process::id());
            let close = command::DetachReview::new(key.clone());
            let chat = format!("review chat {key} TEXT");
            attach::lend_terminal(app, &chat, open, close).await?;
            let review = app.request(command::GetReview::new(key)).await?.review;
            let chat = app.command(chat);
            app.result(&review, || format!("`{chat}` has the agent bring the review up to date."))
        }
        ReviewCommand::Ask { of: Reviewed { key }, lines, question, model } => {
            let (from, to) = lines
                .lines
                .ok_or_else(|| Failure::usage(format!("Say which lines, as in {}:10-14.", lines.file)))?;
            let ask = LineQuestion::builder()
                .file(lines.file)
                .from(from)
                .to(to)
                .maybe_question(optional_text(question).await?);
            converse(app, command::AskReview::new(key, ask.maybe_model(model).build())).await
        }
        ReviewCommand::Add { of: Reviewed { key }, comment, fields } => {
            let new =
                Finding::builder().comment(text_or_stdin(comment).await?).severity(FindingSeverity::Comment);
            edit(app, &key, |_| Ok(vec![(None, Some(amended(new.build(), fields)))])).await
        }
        ReviewCommand::Edit { of: Reviewed { key }, number, comment, fields } => {
            let comment = optional_text(comment).await?;
            let change = |review: &Review| {
                let old = numbered(review, number)?;
                let mut new = amended(old.clone(), fields);
                new.comment = comment.unwrap_or(new.comment);
                Ok(vec![(Some(old), Some(new))])
            };
            edit(app, &key, change).await
        }
        ReviewCommand::Drop { of: Reviewed { key }, mut numbers } => {
            numbers.sort_unstable();
            numbers.dedup();
            edit(app, &key, |review| {
                numbers.iter().map(|number| Ok((Some(numbered(review, *number)?), None))).collect()
            })
            .await
        }
        ReviewCommand::Post(args) => post(app, args).await,
        ReviewCommand::Send { key, numbers } => {
            let review = app.request(command::GetReview::new(key.clone().into())).await?.review;
            let chosen =
                numbers.iter().map(|number| numbered(&review, *number)).collect::<Result<Vec<_>>>()?;
            let chosen = if chosen.is_empty() { None } else { Some(chosen) };
            let review = app.request(command::SendFindings::new(key).findings(chosen)).await?.review;
            app.result(&review, || format!("Sent to the agent of {}.", review.key))
        }
        ReviewCommand::Cancel(Reviewed { key }) => {
            let review = app.request(command::CancelReview::new(key)).await?.review;
            app.result(&review, || format!("The review of {} is stopped. Its document stays.", review.key))
        }
        ReviewCommand::Forget { of: Reviewed { key }, consent } => {
            confirm(&review::forget_question(&key), consent).await?;
            let done = format!("The review of {key} is removed.");
            app.tell(command::ForgetReview::new(key), done).await
        }
    }
}

async fn list(app: &App) -> Result {
    let reviews = app.request(command::ListReviews::new()).await?.reviews;
    let none = "No pull request waits for your review. coli looks on the GitHub hosts of its `repos`.";
    app.list(&reviews, view::table, none)?;
    let mut health = app.request(command::Status::new()).await?.health;
    health.retain(|health| health.poller.starts_with("reviews:") || health.poller == "retention:store");
    terminal::note_any(views::health::lines(&health))
}

/// Sends a command that starts the agent, and waits until that is done.
async fn turn(app: &App, command: impl Call<Reply = reply::Review>) -> Result<Review> {
    let mut watch = Watch::start(app.client().await?).await?;
    let key = watch.client.request(command).await?.review.key;
    watch.news()?;
    if Keyboard::is_attended() {
        terminal::note(Tone::Quiet.of(format!("An agent is on {key}. Ctrl-C leaves it to that.")))?;
    }
    let is_reviewing = |review: &Review| review.status == ReviewStatus::Reviewing;
    watch.wait_while(|state| state.review(&key).is_some_and(is_reviewing)).await?;
    let review = watch.client.request(command::GetReview::new(key.clone())).await?.review;
    match &review.error {
        Some(error) => Err(Failure::new(error)),
        None => Ok(review),
    }
}

async fn converse(app: &App, command: impl Call<Reply = reply::Review>) -> Result {
    let review = turn(app, command).await?;
    app.result(&review, || review.chat.last().and_then(|it| it.reply.clone()).unwrap_or_default())
}

/// `changes` gives each old finding with its new one.
async fn edit(
    app: &App,
    key: &ReviewKey,
    changes: impl FnOnce(&Review) -> Result<Vec<(Option<Finding>, Option<Finding>)>>,
) -> Result {
    let mut review = app.request(command::GetReview::new(key.clone())).await?.review;
    for (old, new) in changes(&review)? {
        review = app.request(command::EditFinding::new(key.clone(), old, new)).await?.review;
    }
    app.result(&review, || review::findings(&review))
}

fn amended(mut finding: Finding, FindingFlags { at, severity }: FindingFlags) -> Finding {
    if let Some(place) = at {
        finding.file = Some(place.file);
        finding.line = place.lines.map(|(_, last)| last);
    }
    finding.severity = severity.or(finding.severity);
    finding
}

fn numbered(review: &Review, number: usize) -> Result<Finding> {
    let found = number.checked_sub(1).and_then(|place| review.findings.get(place)).cloned();
    found.ok_or_else(|| {
        Failure::usage(format!("There is no finding {number}. The review has {}.", review.findings.len()))
    })
}

async fn post(app: &App, args: PostArgs) -> Result {
    let verdict = match (args.approve, args.request_changes) {
        (true, _) => ReviewVerdict::Approve,
        (_, true) => ReviewVerdict::RequestChanges,
        _ => ReviewVerdict::Comment,
    };
    let key = args.of.key;
    let note = optional_text(args.note).await?;
    let preview = command::PreviewReview::new(key.clone()).verdict(verdict).note(note.clone());
    let preview = app.request(preview).await?.preview;
    if args.dry_run {
        return app.result(&preview, || view::preview(&preview));
    }
    terminal::note(view::preview(&preview).newline())?;
    confirm(&review::post_question(&key, preview.payload.verdict), args.consent).await?;
    // `--yes` agrees to the posting, and not to the loss of something else.
    if preview.unsent_review.is_some() && !args.discard_unsent {
        let question = format!("{UNSENT_IN_THE_WAY} Delete it?");
        if !Keyboard::is_attended() || !Keyboard::default().yes_or_no(&question, false).await? {
            return Err(Failure::new(format!("{UNSENT_IN_THE_WAY} Nothing was posted."))
                .then("Send it there, or add `--discard-unsent` to delete it."));
        }
    }
    let post = command::PostReview::new(key)
        .verdict(verdict)
        .note(note)
        .shown(preview.hash)
        .discard_unsent(preview.unsent_review);
    let review = app.request(post).await?.review;
    let url = review.posts.last().and_then(|post| post.url.as_deref()).unwrap_or_default();
    app.result(&review, || format!("Posted as {}. {url}", preview.payload.verdict))
}
