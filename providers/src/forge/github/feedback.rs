//! What people have written on a pull request, and which of it counts.

use super::operations::{
    Author, Comment, CommentAuthorAssociation as Association, PullRequestReviewCommentState,
    PullRequestReviewState as ReviewState, Review, ThreadComment, Whole, present,
};
use super::reviews::GHOST;
use super::trust::{self, Trust};
use crate::forge::{Feedback, Remark};
use crate::github::posts;

/// How many commenters with no visible tie to the repository are looked up, at a request each. One whose membership
/// is private looks like that, but so does a crowd of strangers.
const MOST_OUTSIDERS: usize = 10;

/// The unresolved threads, and then the bodies of reviews and the plain comments, oldest first.
pub(super) fn of(pr: &Whole, trust: &Trust) -> Vec<Feedback> {
    let remark = |id: &str, body: &str, author: Option<&Author>, is_vouched_for| Remark {
        id: id.to_owned(),
        author: author.map_or_else(|| GHOST.to_owned(), trust::name),
        body: body.to_owned(),
        is_untrusted: !trust.covers(author, is_vouched_for),
    };
    let in_thread = |it: &ThreadComment| {
        let can_push = it.pull_request_review.as_ref().is_some_and(|it| it.author_can_push_to_repository);
        remark(&it.id, &it.body, it.author.as_ref(), can_push || it.viewer_did_author)
    };
    let open = present(&pr.review_threads.nodes).filter(|thread| !thread.is_resolved);
    let threads = open.map(|thread| Feedback {
        thread: Some(thread.id.clone()),
        path: Some(thread.path.clone()),
        line: thread.line.or(thread.original_line).and_then(|line| line.try_into().ok()),
        comments: present(&thread.comments.nodes).filter(|it| stands_in_thread(it)).map(in_thread).collect(),
    });

    let mut loose = Vec::new();
    for it in reviews(pr).filter(|it| stands_as_review(it)) {
        let is_vouched_for = it.author_can_push_to_repository || it.viewer_did_author;
        loose.push((it.submitted_at.as_ref(), remark(&it.id, &it.body, it.author.as_ref(), is_vouched_for)));
    }
    for it in comments(pr) {
        let is_vouched_for = is_vouched_for(pr, it);
        loose.push((Some(&it.created_at), remark(&it.id, &it.body, it.author.as_ref(), is_vouched_for)));
    }
    loose.sort_by_key(|(time, _)| *time);
    let alone = |(_, remark)| Feedback { thread: None, path: None, line: None, comments: vec![remark] };

    let all = threads.chain(loose.into_iter().map(alone));
    all.filter(|feedback| feedback.comments.iter().any(|remark| !remark.is_untrusted)).collect()
}

/// The people whose plain comments count if they have write access. Such a comment does not tell: a member of the
/// organisation, or a collaborator, may be allowed only to read.
pub(super) fn authors_in_doubt<'a>(pr: &'a Whole, trust: &Trust) -> Vec<&'a str> {
    let (mut insiders, mut outsiders) = (Vec::new(), Vec::new());
    let oldest_first: Vec<_> = comments(pr).filter(|it| !is_vouched_for(pr, it)).collect();
    for comment in oldest_first.into_iter().rev() {
        let Some(author) = comment.author.as_ref().filter(|it| trust.turns_on_access(it)) else { continue };
        let is_insider =
            matches!(comment.author_association, Association::MEMBER | Association::COLLABORATOR);
        let group = if is_insider { &mut insiders } else { &mut outsiders };
        if !group.contains(&author.login.as_str()) {
            group.push(author.login.as_str());
        }
    }
    outsiders.truncate(MOST_OUTSIDERS);
    [insiders, outsiders].concat()
}

fn is_vouched_for(pr: &Whole, comment: &Comment) -> bool {
    let has_reviewed_as_writer = comment.author.is_some()
        && reviews(pr).any(|review| review.author_can_push_to_repository && review.author == comment.author);
    comment.viewer_did_author || comment.author_association == Association::OWNER || has_reviewed_as_writer
}

fn reviews(pr: &Whole) -> impl Iterator<Item = &Review> {
    pr.reviews.iter().flat_map(|reviews| present(&reviews.nodes))
}

fn comments(pr: &Whole) -> impl Iterator<Item = &Comment> {
    present(&pr.comments.nodes).filter(|comment| !comment.is_minimized && is_remark(&comment.body))
}

fn stands_in_thread(comment: &ThreadComment) -> bool {
    comment.state == PullRequestReviewCommentState::SUBMITTED
        && !comment.is_minimized
        && is_remark(&comment.body)
}

fn stands_as_review(review: &Review) -> bool {
    matches!(review.state, ReviewState::APPROVED | ReviewState::CHANGES_REQUESTED | ReviewState::COMMENTED)
        && review.is_minimized != Some(true)
        && is_remark(&review.body)
}

/// It says something, and it is not coli that says it.
fn is_remark(body: &str) -> bool {
    !body.trim().is_empty() && !posts::is_marked(body)
}
