//! Reviews, their findings, and what would be posted.

use coli_client::reviews::{UNSENT_IN_THE_WAY, size, standing, tag};
use coli_client::wording;
use coli_protocol::{Finding, FindingSeverity, Need, REVIEW_FILE, Review, ReviewPreview, Timestamp};

use super::{conversation, details, next_steps, section, units};
use crate::app::App;
use crate::terminal::{self, Text, style};

pub fn table(reviews: &[Review]) -> Text {
    let rows = reviews.iter().map(|review| {
        let pr = review.pr.as_ref();
        let asked = pr.and_then(|pr| pr.requested_at).map(|at| wording::age(at, Timestamp::now()));
        [
            Text::styled(style::STRONG, &review.key),
            status(review),
            pr.map_or("", |pr| &pr.author).into(),
            asked.unwrap_or_default().into(),
            size(review).into(),
            review.title.as_str().into(),
        ]
    });
    terminal::table(["PR", "STATUS", "AUTHOR", "ASKED", "SIZE", "TITLE"], rows)
}

fn status(review: &Review) -> Text {
    Text::styled(
        if Need::of_review(review).is_some() { style::ATTENTION } else { style::PLAIN },
        standing(review),
    )
}

pub fn whole(app: &App, review: &Review) -> Text {
    let text = |value: Option<String>| Text::from(value.unwrap_or_default());
    let posts = review
        .posts
        .iter()
        .map(|it| format!("{} at {}, on {:.10}", it.verdict, units::date_and_time(it.at), it.commit));
    let facts = details([
        ("status", status(review)),
        (
            "error",
            Text::lines(review.error.iter().chain(&review.problem).map(|it| Text::styled(style::BAD, it))),
        ),
        ("author", text(review.pr.as_ref().map(|pr| pr.author.clone()))),
        ("url", text(review.pr.as_ref().map(|pr| pr.url.clone()))),
        ("commit", text(review.commit.as_ref().map(|commit| format!("{commit:.10}")))),
        ("model", text(review.model.clone())),
        ("instructions", text(review.instructions.clone())),
        ("document", text(review.worktree.as_ref().map(|dir| dir.join(REVIEW_FILE).display().to_string()))),
        ("posted", Text::lines(posts)),
    ]);
    let (verb, effect) = match Need::of_review(review) {
        Some(Need::Post) if review.pr.is_none() => ("send", "give the findings to its agent"),
        Some(Need::Post) => ("post", "see what would go up, and post it"),
        Some(_) => ("start", "have an agent review it as it is now"),
        None => ("", ""),
    };
    Text::paragraphs([
        Text::lines([
            Text::styled(style::STRONG, format!("{}  {}", review.key, review.title)).on_one_line(),
            facts,
        ]),
        review.prose().trim().into(),
        section("Findings", findings(review)),
        conversation(&review.chat),
        next_steps(
            (!verb.is_empty()).then(|| (app.command(format!("review {verb} {}", review.key)), effect)),
        ),
    ])
}

pub fn findings(review: &Review) -> Text {
    let one = |(number, finding): (usize, &Finding)| {
        let style =
            if finding.severity == Some(FindingSeverity::Blocking) { style::BAD } else { style::STRONG };
        let place = finding.place().map(|place| format!("  {place}")).unwrap_or_default();
        let heading =
            Text::from(format!("{number:>2}  ")).with(style, tag(finding)).quiet(place).on_one_line();
        Text::lines([heading, Text::from(finding.comment.as_str()).indented(4)])
    };
    Text::lines((1..).zip(&review.findings).map(one))
}

pub fn preview(preview: &ReviewPreview) -> Text {
    let payload = &preview.payload;
    let comments = payload
        .comments
        .iter()
        .map(|it| section(&format!("{}:{}", it.path, it.line), it.body.as_str().into()));
    let warnings =
        preview.warnings.iter().map(String::as_str).chain(preview.unsent_review.map(|_| UNSENT_IN_THE_WAY));
    let heading = Text::from(format!("This is {}, on {:.10}.", payload.verdict, payload.commit));
    let parts = [heading, section("Body", payload.body.as_str().into())].into_iter().chain(comments);
    Text::paragraphs(
        parts.chain([Text::lines(warnings.map(|warning| Text::styled(style::ATTENTION, warning)))]),
    )
}
