//! The views of reviews, and the keys that they share.

mod document;
mod findings;
mod list;
mod preview;

use coli_client::present::review;
use coli_protocol::{Review, ReviewKey, command};

pub use self::document::Document;
pub use self::findings::Findings;
pub use self::list::Reviews;
pub use self::preview::Preview;
use crate::cx::{Cx, LoopAction, Severity};
use crate::keys::{Binding, bind};
use crate::text::{self, Row};
use crate::view::Handler;
use crate::{forms, theme, toned};

/// A view in which one review is at hand.
trait OnReview: Sized {
    fn key(&self) -> Option<&ReviewKey>;

    const START: Binding<Handler<Self>> =
        bind(&["r"], "review", "Have the agent review it, or do its next round", |view, cx| {
            with(view, cx, |review, cx| {
                let start = command::StartReview::new(review.key.clone());
                cx.order(start, format!("An agent is on {}.", review.key));
            });
        });
    const START_WITH: Binding<Handler<Self>> =
        bind(&["c"], "", "Review it with a model and instructions of its own", |view, cx| {
            with(view, cx, |review, cx| {
                cx.form(forms::review::start(Some(review.key.clone()), Some(review)))
            });
        });
    const FINDINGS: Binding<Handler<Self>> =
        bind(&["v"], "diff", "Show its diff, with the findings at their lines", |view, cx| {
            with(view, cx, |review, cx| cx.open(Findings::new(review.key.clone())));
        });
    const CHAT: Binding<Handler<Self>> =
        bind(&["M"], "chat", "Say something to the agent that wrote it", |view, cx| {
            with(view, cx, |review, cx| cx.form(forms::review::chat(review.key.clone())));
        });
    const ATTACH: Binding<Handler<Self>> =
        bind(&["s"], "", "Carry on its conversation in this terminal", |view, cx| with(view, cx, attach));
    const POST: Binding<Handler<Self>> =
        bind(&["p"], "post", "Preview and post it, or send a task's findings to its agent", |view, cx| {
            with(view, cx, |review, cx| match review.key.task() {
                Some(_) if review.findings.is_empty() => {
                    cx.flash(Severity::Note, "There is no finding to send.")
                }
                Some(task) => cx.form(forms::review::send(task.clone(), review)),
                None => cx.form(forms::review::post(review.key.clone())),
            });
        });
    const CANCEL: Binding<Handler<Self>> = bind(&["x"], "", "Stop its agent", |view, cx| {
        with(view, cx, |review, cx| {
            cx.order(command::CancelReview::new(review.key.clone()), "Stopped. What it wrote stays.")
        });
    });
}

fn with(view: &impl OnReview, cx: &mut Cx<'_>, act: impl FnOnce(&Review, &mut Cx<'_>)) {
    if let Some(review) = view.key().and_then(|key| cx.state.review(key)) {
        act(review, cx);
    }
}

fn attach(Review { key, .. }: &Review, cx: &mut Cx<'_>) {
    if cx.options.is_remote {
        return cx.in_loop(LoopAction::Coli(vec!["review".into(), "attach".into(), key.to_string()]));
    }
    let open = command::AttachReview::new(key.clone(), std::process::id());
    cx.lend_terminal(open, command::DetachReview::new(key.clone()), |cx| {
        cx.flash(Severity::Note, "M has the agent bring the review up to date.")
    });
}

/// The review that a view's argument names.
fn named(argument: &str, cx: &Cx<'_>) -> Result<ReviewKey, String> {
    let key: ReviewKey =
        argument.parse().map_err(|_| "Give owner/repo#7 or a task's key after the view's name.")?;
    cx.state
        .review(&key)
        .map(|review| review.key.clone())
        .ok_or_else(|| format!("No review of {key}. n in :reviews starts one."))
}

/// One line on where it stands: what is wrong, or what its agent is doing.
fn status_line(review: &Review, cx: &Cx<'_>) -> Row {
    let doing = review.session.as_ref().and_then(|id| cx.state.session(id)?.activity.last());
    let problem = if review.session.is_none() { review.problem.as_ref() } else { None };
    let trouble = review.error.as_ref().or(problem);
    let detail = match (trouble, doing) {
        (Some(trouble), _) => text::span(theme::BAD, trouble),
        (None, Some(line)) => text::span(theme::QUIET, &line.text),
        (None, None) => text::span(theme::STRONG, &review.title),
    };
    text::join(toned::row(review::status(review)).into_iter().chain([detail]), "  ")
}
