use coli_doubles::github::{BOT, MEMBER, OPERATOR, REVIEWER, STRANGER, failures};
use coli_doubles::{Failure, Match};
use coli_protocol::ReviewDecision::{Approved, ChangesRequested, ReviewRequired};
use coli_protocol::{OperationId, Outage};
use coli_providers::ProviderError;
use coli_providers::forge::Forge;
use serde_json::json;

use super::{Bench, outage};
use crate::sandbox::assert_refused;

/// The bodies, with `> ` before the untrusted, once the others' ids are seen to be those that the pull request lists.
async fn remarks(b: &Bench) -> Vec<String> {
    let all = b.forge.feedback(b.root(), 1).await.unwrap().into_iter().flat_map(|it| it.comments);
    let all = Vec::from_iter(all);
    let trusted = all.iter().filter(|remark| !remark.is_untrusted).map(|remark| remark.id.as_str());
    assert_eq!(b.read().await.feedback, Vec::from_iter(trusted));
    all.into_iter().map(|it| if it.is_untrusted { format!("> {}", it.body) } else { it.body }).collect()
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
    assert_eq!(remarks(&b).await, ["> from a stranger", "from a writer", "from the operator", "add a test"]);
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
    pull.edit(|it| it.reviews[1].0 = "DISMISSED");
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
    assert_eq!(remarks(&b).await, [vec!["Why?"], vec!["> +1"; 110]].concat());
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

fn lookups() -> Match {
    Match::rest("GET", "/permission")
}

#[tokio::test]
async fn plain_comments_and_the_bodies_of_reviews_count_from_those_who_may_push() {
    let (b, pull) = Bench::drafted().await;
    b.repo.set_writers(&[OPERATOR, REVIEWER, "commenter", BOT]);
    pull.comment(OPERATOR, "also in French");
    pull.review(REVIEWER, "COMMENTED", "a thought");
    pull.comment("commenter", "and German");
    pull.review(REVIEWER, "APPROVED", "one nit");
    pull.review(OPERATOR, "COMMENTED", "my own review");
    for author in [MEMBER, STRANGER, BOT, ""] {
        pull.comment(author, "not theirs to ask");
        pull.review(author, "COMMENTED", "not theirs to ask");
        pull.add_thread(author, "a.txt", 1, "not theirs to ask");
    }
    pull.review(OPERATOR, "PENDING", "unsent");
    pull.review(REVIEWER, "DISMISSED", "dismissed");
    pull.request_changes(REVIEWER, " \r\n");
    b.forge.reply(&OperationId::new("op"), b.root(), 1, None, "from coli").await.unwrap();
    pull.comment(REVIEWER, "outdated");
    pull.review(REVIEWER, "COMMENTED", "outdated");
    pull.add_thread(REVIEWER, "a.txt", 1, "outdated");
    pull.minimize("outdated");
    assert_eq!(remarks(&b).await, ["also in French", "a thought", "and German", "one nit", "my own review"]);
    assert_eq!(b.github.count(lookups()), 3, "the commenter, the member and the stranger, once each");
}

#[tokio::test]
async fn access_that_cannot_be_looked_up_is_not_assumed() {
    let (b, pull) = Bench::drafted().await;
    b.repo.set_writers(&[REVIEWER]);
    pull.comment(REVIEWER, "rename it");
    b.github.fail(lookups(), 1, failures::server_error(502));
    assert_eq!(outage(b.forge.feedback(b.root(), 1).await).0, Outage::Failing);
    assert_eq!(remarks(&b).await, [""; 0]);
    pull.approve(REVIEWER);
    assert_eq!(remarks(&b).await, ["rename it"]);
}

#[tokio::test]
async fn a_crowd_of_strangers_costs_few_requests_and_hides_no_member() {
    let (b, pull) = Bench::drafted().await;
    pull.comment(REVIEWER, "rename it");
    (0..50).for_each(|index| pull.comment(&format!("stranger-{index}"), "+1"));
    assert_eq!(remarks(&b).await, ["rename it"]);
    assert_eq!(b.github.count(lookups()), 11);
}

#[tokio::test]
async fn a_writer_who_answers_a_bot_brings_its_words_along() {
    let (b, pull) = Bench::drafted().await;
    let thread = pull.add_thread(BOT, "a.txt", 1, "this leaks");
    assert_eq!(remarks(&b).await, [""; 0]);
    pull.reply(&thread, OPERATOR, "yes, fix this");
    assert_eq!(remarks(&b).await, ["> this leaks", "yes, fix this"]);
    assert_eq!(b.forge.feedback(b.root(), 1).await.unwrap()[0].comments[0].author, BOT);
}

#[tokio::test]
async fn trusted_authors_adds_people_and_bots_and_no_person_passes_for_a_bot() {
    let (mut b, pull) = Bench::drafted().await;
    pull.add_thread(BOT, "a.txt", 1, "bot");
    pull.comment("helper", "namesake");
    pull.review(STRANGER, "COMMENTED", "person");
    for (listed, expected) in [
        ("Helper[bot]", &["bot"][..]),
        ("@helper", &["bot", "namesake"]),
        ("@STRANGER", &["person"]),
        ("stranger[bot]", &[]),
    ] {
        b.forge = b.forge_on(b.api.clone()).trusting(&[listed.to_owned()]);
        assert_eq!(remarks(&b).await, expected, "{listed}");
    }
}

#[tokio::test]
async fn no_page_of_reviews_or_plain_comments_is_left_out_and_none_is_read_for_ever() {
    let (b, pull) = Bench::drafted().await;
    for index in 0..210 {
        pull.comment(REVIEWER, &(2 * index).to_string());
        pull.review(REVIEWER, "COMMENTED", &(2 * index + 1).to_string());
    }
    assert_eq!(remarks(&b).await, Vec::from_iter((0..420).map(|index| index.to_string())));
    for cursor in [json!("100"), json!(null)] {
        let stuck =
            Failure::edit(move |it| it["data"]["node"]["comments"]["pageInfo"]["endCursor"] = cursor.clone());
        b.github.fail(Match::operation("MoreComments"), 1, stuck);
        assert!(outage(b.forge.feedback(b.root(), 1).await).2.contains("lost its place"));
    }
}
