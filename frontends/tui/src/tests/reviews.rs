//! The views of reviews, and `:todo`.

use coli_protocol::*;

use super::sample::key;
use super::{NOW, Rig};
use crate::widgets::LINES_TOUCHED;

const DIFF: &str = "diff --git a/src/a.rs b/src/a.rs\n--- a/src/a.rs\n+++ b/src/a.rs\n@@ -1,2 +1,3 @@\n fn a() {\n-    old();\n+    new();\n+}\n";

fn pr() -> ReviewKey {
    "acme/app#7".parse().unwrap()
}

fn nit() -> Finding {
    Finding::builder()
        .file("src/a.rs")
        .line(2)
        .severity(FindingSeverity::Nit)
        .comment("Name it\u{1b}[2J better.")
        .build()
}

fn saved(edit: impl FnOnce(&mut Review)) -> Change {
    let pull = ReviewedPull::builder()
        .id("1")
        .forge("github.com")
        .url("https://github.com/acme/app/pull/7")
        .author("author");
    let pull = pull
        .state(PullRequestState::Ready)
        .base("main")
        .head("c0ffee")
        .additions(2)
        .deletions(1)
        .updated_at(NOW);
    let stray = Finding::builder()
        .file("src/b.rs")
        .line(9)
        .severity(FindingSeverity::Blocking)
        .comment("This caller breaks.");
    let mut review = Review::builder()
        .key(pr())
        .title("Call the new one")
        .status(ReviewStatus::Ready)
        .status_since(NOW)
        .pr(pull.requested_at(Timestamp(NOW.0 - 7_200_000)).build())
        .commit("c0ffee")
        .document("It swaps one call.\n\n```findings\n[]\n```\n")
        .findings(vec![Finding::builder().comment("Nearly").build(), nit(), stray.build()])
        .chat(vec![Exchange::builder().said("Is it safe?").reply("Mostly.").at(NOW).build()])
        .build();
    edit(&mut review);
    Change::Review { key: pr(), change: ReviewChange::Saved { review: review.into(), is_turn_over: false } }
}

fn on_findings(diff: &str) -> Rig {
    let mut rig = Rig::new();
    rig.apply(saved(|_| {}));
    assert_eq!(
        rig.keys(":reviews\nv").reply(Ok(reply::Diff::new(diff.into()).into())),
        command::ReviewDiff::new(pr()).into()
    );
    rig
}

#[test]
fn a_review_is_listed_read_and_shown_at_its_lines() {
    let mut rig = on_findings(DIFF);
    rig.shows("[blocking] src/b.rs:9 This caller breaks.").keys("nnn").pin("findings");
    rig.keys("q").shows("acme/app#7").shows("2h").keys("\n").pin("review");
    rig.apply(saved(|review| review.document = "It fills in.".into()));
    rig.shows("It fills in.");
}

#[test]
fn findings_are_regraded_dropped_added_and_asked_about() {
    let mut rig = on_findings(DIFF);
    let done = || Ok(reply::Done::default().into());
    let mut regraded = nit();
    regraded.severity = Some(FindingSeverity::Consider);
    regraded.comment = "Plain.".into();
    let mut plain = nit();
    plain.comment = "Plain.".into();
    rig.apply(saved(|review| review.findings[1] = plain.clone()));
    assert_eq!(
        rig.keys("nnne\t↑\n").reply(done()),
        command::EditFinding::new(pr(), Some(plain.clone()), Some(regraded)).into()
    );
    assert_eq!(rig.keys("Xy").reply(done()), command::EditFinding::new(pr(), Some(plain), None).into());

    let own = Finding::builder()
        .file("src/a.rs")
        .line(3)
        .severity(FindingSeverity::Comment)
        .comment("Why?")
        .build();
    assert_eq!(rig.keys("GaWhy?\x13").reply(done()), command::EditFinding::new(pr(), None, Some(own)).into());
    let question = LineQuestion::builder().file("src/a.rs").from(1).to(3).model("opus").build();
    assert_eq!(rig.keys(" gc\topus\n").reply(done()), command::AskReview::new(pr(), question).into());
}

#[test]
fn nothing_is_posted_but_what_was_previewed_and_an_unsent_review_is_asked_about() {
    let mut rig = on_findings(DIFF);
    let payload = ReviewPayload::builder()
        .verdict(ReviewVerdict::Approve)
        .commit("c0ffee")
        .body("Nearly — 1 nit.")
        .comments(vec![]);
    let preview = ReviewPreview::builder()
        .payload(payload.build())
        .hash("abc")
        .warnings(vec![])
        .unsent_review(5)
        .build();
    let asked = rig.keys("p↓\nThanks.\n").reply(Ok(reply::ReviewPreview::new(preview).into()));
    let (verdict, note) = (ReviewVerdict::Approve, Some("Thanks.".to_owned()));
    assert_eq!(asked, command::PreviewReview::new(pr()).verdict(verdict).note(note.clone()).into());
    assert!(
        rig.shows("Nearly — 1 nit.").keys("p").shows("Delete your unsent review").keys("n").sent.is_empty()
    );
    let post = command::PostReview::new(pr())
        .verdict(verdict)
        .note(note)
        .shown(Some("abc".into()))
        .discard_unsent(5);
    let review = rig.state.review(&pr()).unwrap().clone();
    assert_eq!(rig.keys("py").reply(Ok(reply::Review::new(review).into())), post.into());
    rig.shows("Posted as an approval.").shows("findings acme/app#7");
}

#[test]
fn scrolling_a_long_diff_touches_no_more_lines_than_a_short_one() {
    let touched = |lines: usize| {
        let mut rig = on_findings(&format!(
            "diff --git a/src/a.rs b/src/a.rs\n@@ -0,0 +1,{lines} @@\n{}",
            "+let a = 1;\n".repeat(lines)
        ));
        rig.keys("l").buffer(120, 35);
        LINES_TOUCHED.set(0);
        for key in ["j", "\x06", "G", "k", "\x02", "g"] {
            rig.apply(saved(|review| review.rounds += 1));
            rig.keys(key).buffer(120, 35);
        }
        LINES_TOUCHED.get()
    };
    assert!((6..=6 * 35).contains(&touched(200)));
    assert_eq!(touched(20_000), touched(200));
}

#[test]
fn todo_rows_tick_themselves_off_and_a_list_that_is_off_says_so() {
    let mut rig = Rig::new();
    assert_eq!(
        rig.keys(":todo\n").reply(Err(Error::new(ErrorCode::Config, "Set `todo.enabled`."))),
        command::RefreshTodo::new(true).into()
    );
    rig.keys("j").shows("Set `todo.enabled`.");

    rig.apply(saved(|_| {}));
    let item = |key: &str, subject, next: &str, score| {
        let item =
            TodoItem::builder().key(key).subject(subject).title("A title").next(next).reason("it waits");
        item.score(score).urgency(Urgency::Soon).facts(vec![TodoFact::new("it waits", score)]).build()
    };
    let items = vec![
        item("review", TodoSubject::Review { key: pr() }, "Post it", 50),
        item("issue", TodoSubject::Issue { key: key(99) }, "Dispatch it", 40),
    ];
    let todo = Box::new(Todo::builder().items(items).gathered_at(NOW).build());
    rig.keys("n").apply(Change::Todo { change: TodoChange::Saved { todo: todo.clone() } });
    rig.reply(Ok(reply::Todo::new(*todo).into()));
    assert!(!rig.screen(120, 35).contains(" done "));
    rig.apply(saved(|review| {
        review.status = ReviewStatus::Posted;
        review.posts =
            vec![PostedReview::builder().verdict(ReviewVerdict::Approve).commit("c0ffee").at(NOW).build()];
    }));
    rig.shows("done      acme/app#7").pin("todo");

    rig.step(|app, cx| app.on_connection(false, cx));
    assert!(rig.keys("n").shows("done      acme/app#7").sent.is_empty());
    rig.step(|app, cx| app.on_connection(true, cx));
    let todo = rig.state.todo().unwrap().clone();
    assert_eq!(rig.reply(Ok(reply::Todo::new(todo).into())), command::GetTodo::new().into());
    rig.shows("done      acme/app#7");
    assert!(rig.keys("\n").shows("It swaps one call.").sent.is_empty());
}
