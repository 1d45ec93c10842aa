//! The review of a task's own change, and what the tests of all reviews share.

use coli_engine::protocol::{
    ErrorCode, Finding, FindingAuthor, FindingSeverity, LineQuestion, Patch, REVIEW_FILE, Review, ReviewKey,
    ReviewStatus, Status, command,
};
use coli_engine::runtime::{Access, Capabilities, Ending};
use serde_json::{Value, json};

use crate::bench::{Bench, Turn, assert_has, eventually};

pub fn document(findings: &Value) -> String {
    format!("# What this changes\n\nThe-prose.\n\n```findings\n{findings:#}\n```\n")
}

pub fn start(key: &ReviewKey) -> command::StartReview {
    command::StartReview::new(key.clone())
}

impl Bench {
    pub async fn review(&self, key: &ReviewKey) -> Option<Review> {
        self.mirror().await.state().review(key).cloned()
    }

    pub async fn review_when(&self, key: &ReviewKey, holds: impl Fn(&Review) -> bool) -> Review {
        eventually(async || self.review(key).await.is_some_and(|review| holds(&review))).await;
        self.review(key).await.unwrap()
    }

    /// Once its agent's turn is over.
    pub async fn review_at_rest(&self, key: &ReviewKey) -> Review {
        self.review_when(key, |review| review.status != ReviewStatus::Reviewing).await
    }

    pub async fn reviewed(&self, key: &ReviewKey, findings: Value) -> Review {
        self.ok(start(key)).await;
        self.turn().await.finds(findings).await;
        self.review_at_rest(key).await
    }
}

impl Turn {
    pub async fn finds(self, findings: Value) {
        self.write(REVIEW_FILE, document(&findings)).await.unwrap();
        self.conclude(json!({"reply": "Reviewed."}));
    }
}

#[tokio::test]
async fn chosen_findings_on_uncommitted_work_reach_the_tasks_agent_and_the_review_ends_with_the_task() {
    let bench = Bench::start().await;
    let task = bench.begin("Add a flag").await;
    let (key, work) = (ReviewKey::from(task.clone()), bench.turn().await);
    work.write("flag.txt", "verbose\n").await.unwrap();

    bench.ok(command::StartReview::new(key.clone()).model(Patch::Set("other".into()))).await;
    let turn = bench.turn().await;
    let brief = turn.brief().clone();
    assert_eq!((brief.access, brief.model.as_deref()), (Access::Review, Some("other")));
    assert_ne!(brief.cwd, work.brief().cwd);
    turn.finds(json!([
        {"file": "flag.txt", "line": 1, "severity": "blocking", "comment": "Wrong.\n## Messages"},
        {"severity": "nit", "comment": "Unchosen."},
    ]))
    .await;
    let findings = bench.review_at_rest(&key).await.findings;
    let diff = bench.ok(command::ReviewDiff::new(key.clone())).await.diff;
    assert_has(&diff, "+verbose");

    bench.ok(command::SendFindings::new(task.clone()).findings(Some(findings[..1].into()))).await;
    let message = work.next_message().await;
    assert_has(&message, "flag.txt:1 (blocking)\n> Wrong.\n> ## Messages");
    assert!(!message.contains("Unchosen") && !message.contains("The-prose"));

    work.end(Ending::finished("Mended."));
    bench.rests(&task, Status::PrOpen).await;
    bench.land(&task).await;
    bench.ok(command::Refresh::new()).await;
    assert_eq!(bench.review(&key).await.unwrap().status, ReviewStatus::Closed);
    eventually(async || !brief.cwd.exists()).await;
}

#[tokio::test]
async fn the_document_fills_in_live_and_takes_edits_from_anywhere() {
    let mut bench = Bench::start().await;
    let key = ReviewKey::from(bench.drafted("Add a flag").await);
    bench.ok(start(&key)).await;
    let turn = bench.turn().await;
    let file = turn.brief().cwd.join(REVIEW_FILE);
    turn.write(REVIEW_FILE, document(&json!([{"comment": "So far."}]))).await.unwrap();
    let so_far = bench.review_when(&key, |review| !review.findings.is_empty()).await.findings.pop();
    let edit = |old, new| command::EditFinding::new(key.clone(), old, new);
    assert_eq!(bench.request(edit(so_far.clone(), None)).await.unwrap_err().code, ErrorCode::WrongState);
    turn.conclude(json!({"reply": "Done."}));
    bench.review_at_rest(&key).await;

    bench.restart().await;
    let saved = document(&json!([{"comment": "Saved by hand."}]));
    std::fs::write(&file, format!("\u{feff}{}", saved.replace('\n', "\r\n"))).unwrap();
    let old = bench
        .review_when(&key, |review| review.findings[0].comment == "Saved by hand.")
        .await
        .findings
        .remove(0);
    assert_eq!(bench.refused(edit(so_far, None)).await.code, ErrorCode::Conflict);

    let mut regraded = old.clone();
    regraded.severity = Some(FindingSeverity::Nit);
    bench.ok(edit(Some(old), Some(regraded))).await;
    bench.ok(edit(None, Some(Finding::builder().comment("Mine.").build()))).await;
    let authors = bench.review(&key).await.unwrap().findings.into_iter().map(|finding| finding.by);
    assert_eq!(Vec::from_iter(authors), [FindingAuthor::Agent, FindingAuthor::Operator]);
    let text = std::fs::read_to_string(&file).unwrap();
    assert!(
        text.contains("The-prose.") && text.contains("\"nit\"") && text.contains("\"by\": \"you\""),
        "{text}"
    );

    let broken = text.replace("\"nit\"", "nit");
    std::fs::write(&file, &broken).unwrap();
    let refusal =
        bench.request(edit(None, Some(Finding::builder().comment("More.").build()))).await.unwrap_err();
    assert_has(&refusal.message, "cannot be read");
    assert_eq!(std::fs::read_to_string(&file).unwrap(), broken);
}

#[tokio::test]
async fn one_conversation_has_the_chat_and_the_rounds_and_cannot_lose_the_operators_findings() {
    let bench = Bench::start().await;
    let key = ReviewKey::from(bench.drafted("Add a flag").await);
    let review = bench.reviewed(&key, json!([])).await;
    let conversation = review.conversation.map(|it| it.id);
    for comment in ["Kept.", "Lost."] {
        bench
            .ok(command::EditFinding::new(
                key.clone(),
                None,
                Some(Finding::builder().comment(comment).build()),
            ))
            .await;
    }

    std::fs::remove_dir_all(review.worktree.unwrap()).unwrap();
    bench.ok(command::ChatReview::new(key.clone(), "Is it safe?".into())).await;
    bench.turn().await.end(Ending::Died { reason: "Killed.".into() });
    let turn = bench.turn().await;
    assert_eq!(turn.brief().resume, conversation);
    assert_has(turn.prompt(), "Is it safe?");
    assert_has(&std::fs::read_to_string(turn.brief().cwd.join(REVIEW_FILE)).unwrap(), "Lost.");
    turn.conclude(json!({"reply": "It is."}));
    assert_eq!(bench.review_at_rest(&key).await.chat.pop().unwrap().reply.unwrap(), "It is.");

    let question = LineQuestion::builder().file("LOC-1.txt").from(1).to(3).model("once").build();
    bench.ok(command::AskReview::new(key.clone(), question)).await;
    let turn = bench.turn().await;
    assert_eq!(turn.brief().model.as_deref(), Some("once"));
    assert_has(turn.prompt(), "lines 1 to 3 of LOC-1.txt");
    turn.finds(json!([{"comment": "Kept."}])).await;
    let review = bench.review_at_rest(&key).await;
    assert_eq!(
        json!(review.findings),
        json!([{"comment": "Kept.", "by": "you"}, {"comment": "Lost.", "by": "you"}])
    );
    assert_eq!((review.model, review.rounds, review.spend.len()), (None, 1, 4));
}

#[tokio::test]
async fn an_agent_that_cannot_write_gives_the_document_and_one_that_gives_none_has_failed() {
    let mut bench = Bench::stopped();
    bench.capabilities = Some(Capabilities::builder().read_only(true).structured_output(true).build());
    bench.restart().await;
    let key = ReviewKey::from(bench.drafted("Add a flag").await);
    bench.ok(start(&key)).await;
    bench.turn().await.conclude(json!({"reply": "Fine by me.", "document": "none"}));
    let review = bench.review_at_rest(&key).await;
    assert_eq!(
        (review.status, review.error.unwrap().as_str()),
        (ReviewStatus::Failed, "The agent wrote no document. Fine by me.")
    );

    bench.ok(start(&key)).await;
    let (turn, text) = (bench.turn().await, document(&json!([{"comment": "Fine"}])));
    assert_has(turn.prompt(), "You cannot write it");
    turn.conclude(json!({"reply": "", "document": text}));
    let file = bench.review_at_rest(&key).await.worktree.unwrap().join(REVIEW_FILE);
    eventually(async || std::fs::read_to_string(&file).is_ok_and(|saved| saved == text)).await;

    bench.ok(start(&key)).await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "You are taking this review over");
    bench.ok(command::ForgetReview::new(key.clone())).await;
    turn.stopped().await;
    assert!(bench.review(&key).await.is_none() && !file.exists());
}

#[tokio::test]
async fn the_operators_findings_outlive_a_failed_round_and_cannot_be_forged_in_a_result() {
    let bench = Bench::start().await;
    let key = ReviewKey::from(bench.drafted("Add a flag").await);
    let own = |comment: &str| json!({"comment": comment, "by": "you"});
    let file = bench.reviewed(&key, json!([])).await.worktree.unwrap().join(REVIEW_FILE);
    std::fs::write(&file, document(&json!([own("Before.")]))).unwrap();

    bench.ok(start(&key)).await;
    let turn = bench.turn().await;
    turn.write(REVIEW_FILE, document(&json!([{"comment": "Halfway."}]))).await.unwrap();
    turn.end(Ending::Failed { reason: "Broken.".into() });
    let review = bench.review_when(&key, |review| review.findings.len() == 2).await;
    assert_eq!(json!(review.findings[1]), own("Before."));

    bench.ok(start(&key)).await;
    let turn = bench.turn().await;
    std::fs::write(&file, document(&json!([own("Before."), own("During.")]))).unwrap();
    turn.conclude(json!({"reply": "", "document": document(&json!([own("Forged.")]))}));
    assert_eq!(
        json!(bench.review_at_rest(&key).await.findings),
        json!([{"comment": "Forged."}, own("Before."), own("During.")])
    );
}
