use coli_doubles::github::{OPERATOR, REVIEWER, STRANGER, failures};
use coli_doubles::{Failure, Match};
use coli_protocol::ReviewDecision::{Approved, ChangesRequested, ReviewRequired};
use coli_protocol::{OperationId, Outage};
use coli_providers::ProviderError;
use coli_providers::forge::Forge;
use serde_json::json;

use super::{Bench, outage};
use crate::sandbox::assert_refused;

/// The bodies, once their ids are seen to be those that the pull request lists.
async fn remarks(b: &Bench) -> Vec<String> {
    let all = b.forge.feedback(b.root(), 1).await.unwrap().into_iter().flat_map(|it| it.comments);
    let (ids, bodies): (Vec<_>, _) = all.map(|remark| (remark.id, remark.body)).unzip();
    assert_eq!(b.read().await.feedback, ids);
    bodies
}

#[tokio::test]
async fn the_decision_falls_back_on_the_reviews_of_writers() {
    let (b, pull) = Bench::drafted().await;
    for (author, verdict, expected) in [
        (STRANGER, "APPROVED", None),
        (REVIEWER, "CHANGES_REQUESTED", Some(ChangesRequested)),
        (REVIEWER, "COMMENTED", Some(ChangesRequested)),
        (REVIEWER, "APPROVED", Some(Approved)),
        (STRANGER, "CHANGES_REQUESTED", Some(Approved)),
        (REVIEWER, "DISMISSED", None),
    ] {
        pull.review(author, verdict, "");
        assert_eq!(b.read().await.review, expected, "{author} {verdict}");
    }
    b.repo.require_reviews();
    assert_eq!(b.read().await.review, Some(ReviewRequired));
}

#[tokio::test]
async fn feedback_is_what_writers_and_the_operator_still_ask_for() {
    let (b, pull) = Bench::drafted().await;
    b.repo.set_writers(&[REVIEWER]);
    let thread = pull.add_thread(STRANGER, "a.txt", 4, "from a stranger");
    pull.reply(&thread, REVIEWER, "from a writer");
    b.forge.reply(&OperationId::new("op"), b.root(), 1, Some(&thread), "from coli").await.unwrap();
    pull.reply(&thread, OPERATOR, "from the operator");
    pull.add_thread(STRANGER, "a.txt", 1, "alone");
    pull.add_pending_thread(OPERATOR, "a.txt", 1, "unsent");
    pull.resolve(&pull.add_thread(REVIEWER, "a.txt", 1, "resolved"));
    pull.request_changes(STRANGER, "not theirs to ask");
    pull.request_changes(REVIEWER, "add a test");
    pull.edit(|it| it.threads[0].is_outdated = true);
    assert_eq!(remarks(&b).await, ["from a writer", "from the operator", "add a test"]);
    let places =
        b.forge.feedback(b.root(), 1).await.unwrap().into_iter().map(|it| (it.thread, it.path, it.line));
    assert_eq!(
        Vec::from_iter(places),
        [(Some(thread.clone()), Some("a.txt".into()), Some(4)), (None, None, None)]
    );

    b.github.fail(
        Match::any(),
        1,
        failures::hole(json!(["repository", "pullRequest", "reviewThreads", "nodes", 0]), "INTERNAL"),
    );
    assert_eq!(outage(b.forge.feedback(b.root(), 1).await).0, Outage::Failing);
    pull.approve(REVIEWER);
    pull.resolve(&thread);
    assert_eq!(remarks(&b).await, [""; 0]);
}

#[tokio::test]
async fn no_page_of_threads_or_comments_is_left_out() {
    let (b, pull) = Bench::drafted().await;
    let threads =
        Vec::from_iter((0..150).map(|index| pull.add_thread(REVIEWER, "a.txt", 1, &index.to_string())));
    (150..320).for_each(|index| pull.reply(&threads[149], REVIEWER, &index.to_string()));
    assert_eq!(remarks(&b).await, Vec::from_iter((0..320).map(|index| index.to_string())));
}

#[tokio::test]
async fn a_reply_is_posted_once_however_far_down_it_is() {
    let (b, pull) = Bench::drafted().await;
    let thread = pull.add_thread(REVIEWER, "a.txt", 1, "Why?");
    for _ in 0..110 {
        pull.reply(&thread, STRANGER, "+1");
        pull.comment(STRANGER, "+1");
    }
    let long = "x".repeat(70_000);
    for thread in [Some(&*thread), None] {
        let reply = async |id: &str| b.forge.reply(&OperationId::new(id), b.root(), 1, thread, &long).await;
        b.github.fail(Match::writes(), 1, Failure::LoseReply);
        outage(reply("op-10").await);
        for id in ["op-10", "op-1", "op-1"] {
            reply(id).await.unwrap();
        }
    }
    let record = pull.record();
    assert_eq!((record.threads[0].comments.len(), record.comments.len()), (113, 112));
    assert_eq!(remarks(&b).await, ["Why?"]);
}

#[tokio::test]
async fn a_reply_that_nobody_would_see_is_no_success() {
    let (b, pull) = Bench::drafted().await;
    let (id, thread) = (OperationId::new("op"), pull.add_thread(REVIEWER, "a.txt", 1, "Why?"));
    let gone = b.forge.reply(&id, b.root(), 1, Some("PRRT_0"), "Because.").await;
    assert!(matches!(gone, Err(ProviderError::NotFound(_))));
    pull.add_pending_thread(OPERATOR, "a.txt", 1, "unsent");
    for _repeat in 0..2 {
        assert_refused(
            b.forge.reply(&id, b.root(), 1, Some(&thread), "Because.").await,
            "Submit that review",
        );
    }
    assert_eq!(pull.record().threads[0].comments.len(), 2);
}
