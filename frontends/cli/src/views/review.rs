//! Reviews: a row each, one in full, or what would be posted.

use coli_client::present::layout::{self, headline};
use coli_client::present::{Text, review};
use coli_protocol::{Need, Review, ReviewPreview, Timestamp};

use super::{clock, details, next_steps};
use crate::app::App;

pub fn table(reviews: &[Review]) -> Text {
    let rows = reviews.iter().map(|it| review::cells(it, Timestamp::now()));
    layout::table(["PR", "STATUS", "AUTHOR", "ASKED", "SIZE", "TITLE"], rows)
}

pub fn whole(app: &App, review: &Review) -> Text {
    let facts =
        details([("status", review::status(review))].into_iter().chain(review::facts(review, clock())));
    let step = Need::of_review(review).map(|need| match need {
        Need::Post if review.pr.is_none() => ("send", "give the findings to its agent"),
        Need::Post => ("post", "see what would go up, and post it"),
        _ => ("start", "have an agent review it as it is now"),
    });
    Text::paragraphs([
        Text::lines([headline(&review.key, &review.title), facts]),
        review::document(review),
        next_steps(step.map(|(verb, effect)| (app.command(format!("review {verb} {}", review.key)), effect))),
    ])
}

pub fn preview(preview: &ReviewPreview) -> Text {
    Text::paragraphs([review::payload(preview), review::caveats(preview)])
}
