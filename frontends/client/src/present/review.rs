//! A review, its findings, and what would be posted.

use coli_protocol::{
    Exchange, Finding, FindingSeverity, Need, REVIEW_FILE, Review, ReviewKey, ReviewPreview, ReviewStatus,
    ReviewVerdict, Timestamp,
};

use super::layout::{Field, fields, section, warnings};
use super::{Clock, Text, Tone, units};

pub const UNSENT_IN_THE_WAY: &str = "You have an unsent review of this pull request, and can have only one.";

/// Its status, and what has happened since.
pub fn status(review: &Review) -> Text {
    let need = Need::of_review(review);
    let tone = match review.status {
        ReviewStatus::Reviewing | ReviewStatus::Posting => Tone::Busy,
        ReviewStatus::Failed => Tone::Bad,
        _ if need.is_some() => Tone::Attention,
        _ => Tone::Quiet,
    };
    tone.of(match need {
        Some(Need::ReviewAgain) if review.is_outdated() => format!("{}, pushed to", review.status),
        Some(Need::ReviewAgain) => format!("{}, asked again", review.status),
        _ if review.status == ReviewStatus::Posted && review.pr.is_none() => "sent".to_owned(),
        _ => review.status.to_string(),
    })
}

pub fn author(review: &Review) -> &str {
    review.pr.as_ref().map_or("its agent", |pr| &pr.author)
}

/// Its key, status, author, time since it was asked for, size and title.
pub fn cells(review: &Review, now: Timestamp) -> [Text; 6] {
    let pr = review.pr.as_ref();
    [
        Tone::Strong.of(&review.key),
        status(review),
        author(review).into(),
        pr.and_then(|pr| pr.requested_at).map(|at| units::age(at, now)).into(),
        pr.map(|pr| Tone::Quiet.of(format!("+{} -{}", pr.additions, pr.deletions))).into(),
        review.title.as_str().into(),
    ]
}

pub fn facts(review: &Review, clock: Clock<'_>) -> [Field; 8] {
    let pr = review.pr.as_ref();
    // While its agent writes, a document that cannot be read is no fault yet.
    let problem = if review.session.is_none() { review.problem.as_ref() } else { None };
    let posts = review.posts.iter();
    let posts =
        posts.map(|it| format!("{} at {}, on {:.10}", it.verdict, clock.date_and_time(it.at), it.commit));
    [
        ("error", Text::lines(review.error.iter().chain(problem).map(|it| Tone::Bad.of(it)))),
        ("author", pr.map(|pr| pr.author.as_str()).into()),
        ("url", pr.map(|pr| pr.url.as_str()).into()),
        ("commit", review.commit.as_ref().map(|commit| format!("{commit:.10}")).into()),
        ("model", review.model.as_deref().into()),
        ("instructions", review.instructions.as_deref().into()),
        ("document", review.worktree.as_ref().map(|dir| dir.join(REVIEW_FILE).display().to_string()).into()),
        ("posted", Text::lines(posts)),
    ]
}

/// Its prose, its findings and its conversation.
pub fn document(review: &Review) -> Text {
    Text::paragraphs([
        review.prose().trim().into(),
        section("Findings", findings(review)),
        section("Conversation", conversation(&review.chat)),
    ])
}

/// By the numbers that commands take.
pub fn findings(review: &Review) -> Text {
    Text::lines((1..).zip(&review.findings).map(|(number, finding)| {
        let place = finding.place().map(|place| Tone::Quiet.of(place));
        let heading = Text::joined([tone(finding).of(tag(finding)), place.into()], "  ").on_one_line();
        Text::from(format!("{number:>2}  ")).beside(Text::lines([heading, finding.comment.as_str().into()]))
    }))
}

/// `nit`, `comment, yours` or `verdict`
pub fn tag(finding: &Finding) -> String {
    let plain = if finding.is_verdict() { "verdict" } else { "remark" };
    let kind = finding.severity.map_or_else(|| plain.to_owned(), |severity| severity.to_string());
    if finding.by.is_agent() { kind } else { format!("{kind}, yours") }
}

pub fn tone(finding: &Finding) -> Tone {
    match finding.severity {
        Some(FindingSeverity::Blocking) => Tone::Bad,
        Some(FindingSeverity::Praise) => Tone::Good,
        Some(FindingSeverity::Info) => Tone::Busy,
        _ => Tone::Attention,
    }
}

/// The latest exchanges with the agent of a review or of a plan.
pub fn conversation(chat: &[Exchange]) -> Text {
    fields(
        chat.iter()
            .flat_map(|it| [("you", it.said.as_deref().into()), ("agent", it.reply.as_deref().into())]),
    )
}

/// What would be posted.
pub fn payload(ReviewPreview { payload, .. }: &ReviewPreview) -> Text {
    let heading = Tone::Strong.of(format!("This is {}, on {:.10}.", payload.verdict, payload.commit));
    let comments =
        payload.comments.iter().map(|it| section(&format!("{}:{}", it.path, it.line), it.body.as_str()));
    Text::paragraphs([heading, section("Body", payload.body.as_str())].into_iter().chain(comments))
}

/// What to know before it is posted.
pub fn caveats(preview: &ReviewPreview) -> Text {
    let unsent = preview.unsent_review.map(|_| UNSENT_IN_THE_WAY);
    warnings(Tone::Attention, preview.warnings.iter().map(String::as_str).chain(unsent))
}

pub fn post_question(key: &ReviewKey, verdict: ReviewVerdict) -> String {
    format!("Post this on {key}, as {verdict}?")
}

pub fn forget_question(key: &ReviewKey) -> String {
    format!("Remove the review of {key}, with its document?")
}
