//! `:reviews`: the pull requests that wait for the operator, and the reviews under way.

use coli_client::present::review::{self, author};
use coli_protocol::{Need, Review, ReviewKey, ReviewStatus, command};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Document, OnReview, with};
use crate::cx::Cx;
use crate::forms;
use crate::keys::{Binding, bind};
use crate::view::{Fixed, Handler, View};
use crate::widgets::{Column, List, Scrolls};

const COLUMNS: &[Column] = &[
    Column::new("PR", 22),
    Column::new("STATUS", 19),
    Column::new("AUTHOR", 14).from(100),
    Column::new("ASKED", 6),
    Column::new("SIZE", 13).from(110),
    Column::filling("TITLE"),
];

#[derive(Default)]
pub struct Reviews {
    list: List<ReviewKey>,
}

impl Reviews {
    fn forget(&mut self, cx: &mut Cx<'_>) {
        with(self, cx, |review, cx| {
            let forget = command::ForgetReview::new(review.key.clone());
            cx.confirm(review::forget_question(&review.key), |cx| cx.order(forget, "Removed."));
        });
    }
}

impl OnReview for Reviews {
    fn key(&self) -> Option<&ReviewKey> {
        self.list.selected()
    }
}

impl Fixed for Reviews {
    const HAS_FILTER: bool = true;
    const KEYS: &'static [Binding<Handler<Self>>] = &[
        bind(&["enter"], "read", "Read its document", |view, cx| {
            with(view, cx, |review, cx| cx.open(Document::new(review.key.clone())))
        }),
        Self::START,
        Self::START_WITH,
        Self::FINDINGS,
        Self::POST,
        Self::CHAT,
        Self::ATTACH,
        Self::CANCEL,
        bind(&["n"], "another", "Review one that is not listed", |_, cx| {
            cx.form(forms::review::start(None, None))
        }),
        bind(&["X"], "", "Remove it, with its document and its worktree", Self::forget),
    ];

    fn open(selected: &str, _: &Cx<'_>) -> Result<Self, String> {
        Ok(Self { list: List::starting_at(selected.parse().ok()) })
    }
}

impl View for Reviews {
    fn crumb(&self) -> String {
        "reviews".to_owned()
    }

    fn place(&self) -> String {
        format!("reviews {}", self.list.selected().map(ToString::to_string).unwrap_or_default())
    }

    fn rebuild(&mut self, cx: &mut Cx<'_>) {
        let is_kept = |it: &&Review| {
            cx.filter.keeps(&[&it.key.to_string(), &it.title, author(it), &review::status(it).to_string()])
        };
        let mut all = Vec::from_iter(cx.state.reviews().filter(is_kept));
        let since = |it: &Review| it.pr.as_ref().and_then(|pr| pr.requested_at).unwrap_or(it.status_since);
        all.sort_by_key(|it| (it.status == ReviewStatus::Closed, Need::of_review(it).is_none(), since(it)));
        self.list.set(all.iter().map(|review| review.key.clone()).collect());
    }

    fn body(&mut self) -> &mut dyn Scrolls {
        &mut self.list
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
        let none =
            "No pull request waits for your review. n reviews any, and V on a task reviews its change.";
        self.list.draw_table_or(area, buffer, cx, COLUMNS, none, |key| {
            let review = cx.state.review(key)?;
            Some(review::cells(review, cx.now))
        });
    }
}
