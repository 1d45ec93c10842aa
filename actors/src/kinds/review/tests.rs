//! Whatever happens to a review, in whatever order, it keeps its invariants and comes to rest.

use coli_protocol::{
    Finding, LineQuestion, Patch, Pause, PullRequestState, ReviewKey, ReviewPayload, ReviewStatus,
    ReviewVerdict, ReviewedPull, SessionId, Spend, Timestamp,
};
use coli_providers::ProviderError;
use coli_providers::forge::{Reviewable, Submitted};
use coli_providers::host::ProcessId;
use coli_runtimes::Ending;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::effects::Prepared;
use super::{Duty, News, Order, Post, Progress, Record, Subject};
use crate::entity::Input;
use crate::entity::tests::{History, Simulated, pick, seeded};
use crate::support::digest::Digest;

type Sim = History<Record>;

const HAPPENINGS: &[fn(&mut Sim, usize)] = &[
    order,
    order,
    order,
    news,
    forge_answers,
    Sim::fail_a_duty,
    Sim::break_session,
    |sim, number| _ = sim.do_a_duty(number),
    |sim, number| _ = sim.do_a_duty(number),
    |sim, number| sim.finish_session(result(number)),
    |sim, _| sim.ring(),
    |sim, number| sim.schedule.pause = number.is_multiple_of(5).then_some(Pause::Requested),
];

impl Simulated for Record {
    fn ledger(&self) -> &[Spend] {
        &self.review.spend
    }

    fn cleared_by(duty: &Duty) -> Option<&SessionId> {
        if let Duty::Collect(session) = duty { Some(session) } else { None }
    }

    fn success(&self, duty: &Duty) -> Option<Progress> {
        Some(match duty {
            Duty::Watch { .. } => return None,
            Duty::Collect(_) => Progress::Document(None),
            Duty::Prepare(_) => Progress::Prepared(Box::new(Prepared {
                worktree: "/review".into(),
                commit: "c0ffee".into(),
                fork_point: "ba5e".into(),
                description: String::new(),
            })),
            Duty::Post(_) => Progress::Submitted(Submitted::Done { url: None }),
            Duty::Write(_) | Duty::WatchTerminal(_) | Duty::RemoveWorktree => Progress::Done,
        })
    }
}

fn key() -> ReviewKey {
    "acme/app#7".parse().unwrap()
}

fn document(number: usize) -> String {
    format!(
        "Prose.\n\n```findings\n[{{\"file\": \"a.rs\", \"line\": 1, \"comment\": \"Point {number}.\"}}]\n```\n"
    )
}

fn result(number: usize) -> Value {
    json!({"reply": "Read.", "document": (!number.is_multiple_of(3)).then(|| document(number))})
}

fn pull(state: PullRequestState) -> ReviewedPull {
    let pull =
        ReviewedPull::builder().id("7").forge("forge").url("https://example.com/7").author("colleague");
    pull.state(state).base("main").head("c0ffee").updated_at(Timestamp(0)).build()
}

fn start() -> Order {
    let subject =
        Subject { title: "A flag".into(), repo: "/app".into(), pr: Some(pull(PullRequestState::Ready)) };
    Order::Start { subject: Box::new(subject), model: Patch::Keep, instructions: Patch::Keep }
}

fn post(findings: &[Finding], number: usize) -> Order {
    let payload =
        ReviewPayload::builder().verdict(ReviewVerdict::Comment).commit("c0ffee").comments(Vec::new());
    let payload = payload.body(number.to_string()).build();
    Order::Post(Box::new(Post { payload, findings: findings.to_vec(), discard_unsent: None }))
}

fn reviewed() -> Sim {
    let mut sim = Sim::of(key());
    sim.order(start).unwrap();
    sim.proceed();
    sim.finish_session(result(1));
    sim
}

fn order(sim: &mut Sim, number: usize) {
    let unposted = sim.record.as_ref().map(|it| it.review.unposted()).unwrap_or_default();
    let order = || {
        let aside = LineQuestion::builder().file("a.rs").from(1).to(2).model("codex").build();
        let own = Finding::builder().comment(format!("Own {number}.")).build();
        let orders = [
            start(),
            Order::Chat("Why?".into()),
            Order::Ask(aside),
            Order::Edit { old: None, new: Some(own) },
            post(&unposted, number),
            post(&unposted, number),
            Order::Attach(ProcessId { pid: 1, start_time: 1 }),
            Order::Detach,
            Order::Stop("Stopped."),
            if number.is_multiple_of(7) { Order::Forget } else { start() },
        ];
        pick(orders, number).unwrap()
    };
    // A refusal is as good an outcome as any.
    sim.order(order).ok();
}

fn news(sim: &mut Sim, number: usize) {
    let seen =
        |state| News::Seen(Box::new(Reviewable { key: key(), title: "A flag".into(), pr: pull(state) }));
    let was = Digest::of(sim.record.as_ref().map_or("", |it| &it.review.document));
    let news = [
        seen(PullRequestState::Ready),
        seen(PullRequestState::Ready),
        seen(PullRequestState::Merged),
        News::Document { was, text: document(number) },
        News::Expired,
    ];
    sim.take(Input::News(pick(news, number).unwrap())).unwrap();
}

fn forge_answers(sim: &mut Sim, number: usize) {
    let Some(duty) = sim.duties().into_iter().find(|duty| matches!(duty, Duty::Post(_))) else { return };
    let earlier = sim.record.iter().flat_map(|it| it.notes.unsettled.clone());
    let found = earlier.map(|post| Progress::FoundEarlier { post: Box::new(post), url: None });
    let refusals = [Submitted::UnsentInTheWay, Submitted::AnchorsRefused("Gone.".into())];
    let answer = pick(found.chain(refusals.map(Progress::Submitted)), number).unwrap();
    sim.report(duty, Ok(answer));
}

fn assert_invariants(before: Option<&Record>, sim: &Sim) {
    let Some(record @ Record { review, notes }) = &sim.record else { return };
    assert!(notes.agenda.outbox.len() <= 1, "{record:#?}");
    assert_eq!(review.status == ReviewStatus::Posting, notes.agenda.outbox.len() == 1, "{record:#?}");
    assert!(review.session.is_none() || notes.turn.is_some(), "an agent has no turn: {record:#?}");
    assert!(review.session.is_none() || sim.uncleared.len() == 1, "an agent has company: {record:#?}");
    assert!(notes.result.is_none() || notes.turn.is_some(), "{record:#?}");
    assert!(review.conversation.iter().all(|it| it.runtime == "claude"), "an aside took it: {record:#?}");
    let Some(before) = before else { return };
    let has_posted = review.posts.len() > before.review.posts.len();
    assert!(!has_posted || before.review.status == ReviewStatus::Posting, "nobody ordered it: {record:#?}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_history_keeps_the_invariants_and_can_come_to_rest(
        history in prop::collection::vec((0..HAPPENINGS.len(), 0..10_000_usize), 0..200),
    ) {
        let mut sim = reviewed();
        for (happening, number) in history {
            let before = sim.record.clone();
            HAPPENINGS[happening](&mut sim, number);
            assert_invariants(before.as_ref(), &sim);
        }
        sim.assert_comes_to_rest(&result(1));
        let status = sim.record.map(|record| record.review.status);
        assert!(!matches!(status, Some(ReviewStatus::Reviewing | ReviewStatus::Posting | ReviewStatus::Attached)));
    }
}

#[test]
fn a_session_that_could_not_be_ended_is_tried_again_and_its_round_still_counts() {
    let mut sim = reviewed();
    sim.assert_retries_a_failed_ending();
    let review = sim.record.unwrap().review;
    assert_eq!((review.status, review.rounds), (ReviewStatus::Ready, 1));
}

#[test]
fn a_worktree_is_readied_again_after_a_passing_failure_and_not_for_ever() {
    let error = |sim: &Sim| sim.record.as_ref().unwrap().review.error.clone();
    let mut sim = Sim::of(key());
    let id = sim.order(start).unwrap();
    sim.report(Duty::Prepare(id), Err(ProviderError::Refused("No.".into())));
    assert_eq!(error(&sim).as_deref(), Some("No."));

    let id = sim.order(start).unwrap();
    let errors = [(); 4].map(|()| {
        sim.report(Duty::Prepare(id.clone()), Err(ProviderError::unavailable("Restarted.")));
        error(&sim)
    });
    assert_eq!(errors, [None, None, None, Some("It was tried 4 times. Restarted.".into())]);
}

#[test]
fn each_wait_for_an_overloaded_model_or_a_forge_is_twice_the_last() {
    let wait = |sim: &mut Sim| {
        let wait = sim.alarm().unwrap().since(sim.now).as_secs_f32().ceil();
        sim.ring();
        wait
    };
    let mut sim = Sim::of(key());
    sim.order(start).unwrap();
    for seconds in [30., 60., 120.] {
        sim.proceed();
        sim.end_session(Ending::Overloaded { reason: "Busy.".into() });
        sim.proceed();
        assert_eq!(wait(&mut sim), seconds);
    }

    sim.assert_comes_to_rest(&result(1));
    let findings = sim.record.as_ref().unwrap().review.unposted();
    let id = sim.order(|| post(&findings, 0)).unwrap();
    for seconds in [2., 4., 8.] {
        sim.report(Duty::Post(id.clone()), Err(ProviderError::unavailable("Down.")));
        assert!(sim.outcome_of(&id).unwrap().is_err());
        assert_eq!(wait(&mut sim), seconds);
    }
    sim.proceed();
    assert_eq!(sim.outcome_of(&id), Some(Ok(())));
}
