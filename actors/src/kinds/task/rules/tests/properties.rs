//! Whatever happens to a task, in whatever order, it keeps its invariants and comes to rest.

use coli_protocol::{
    ContextFill, Hold, Mergeability, MessageState, Patch, Pause, Question, QuestionId, SessionKind, Status,
};
use coli_providers::host::ProcessId;
use coli_runtimes::Setup;
use proptest::prelude::*;
use serde_json::json;

use coli_protocol::Support;

use super::*;
use crate::entity::tests::{pick, seeded};
use crate::kinds::task::state::{Obstacle, Rest, Wait, WaitCause};
use crate::world::mail::task::{Edit, IssueFacts, RebaseTurn};

/// Things that can happen, each given a number by which it picks among its variants.
const HAPPENINGS: &[fn(&mut Sim, usize)] = &[
    order,
    order,
    order,
    event,
    event,
    ending,
    ending,
    news,
    forge_news,
    forge_news,
    duty,
    duty,
    |sim, _| sim.proceed(),
    |sim, _| sim.proceed(),
    |sim, _| sim.finish_session(Ending::finished("")),
    |sim, _| _ = sim.admit(),
    |sim, _| sim.ring(),
    schedule,
    landing_news,
];

fn landing_news(sim: &mut Sim, number: usize) {
    let sent_back = |failures| Standing::SentBack { words: "No.".into(), head: "c0ffee".into(), failures };
    let supports =
        |heads: &[&str]| News::Supports(heads.iter().map(|head| Support::new(key(2), *head)).collect());
    match number % 9 {
        0 => sim.take(Input::News(supports(&[]))).unwrap(),
        1 => sim.take(Input::News(supports(&[&number.to_string()]))).unwrap(),
        2 => sim.queue_says(Standing::Waiting("Soon.".into())),
        3 => sim.queue_says(sent_back(Vec::new())),
        4 => sim.queue_says(sent_back(vec![failure(1, "")])),
        5 => sim.queue_says(Standing::Refused("No.".into())),
        6 => sim.queue_says(Standing::Withdrawn),
        7 => sim.queue_says(held()),
        _ => {
            let pr = pull_request(PullRequestState::Merged);
            sim.queue_says(Standing::Landed { pr, span: None, is_unchecked: false });
        }
    }
}

fn schedule(sim: &mut Sim, number: usize) {
    let now = sim.now;
    match number % 8 {
        0 => sim.schedule.pause = Some(Pause::Requested),
        1 => {
            sim.schedule.curfew = Some(now);
            sim.take(Input::News(News::CurfewNears(now))).unwrap();
        }
        2 => {
            sim.schedule.day_spent_until = Some(now);
            sim.take(Input::News(News::DaySpent)).unwrap();
        }
        _ => sim.schedule = Schedule::default(),
    }
}

fn order(sim: &mut Sim, number: usize) {
    let answer = |text: &str| Order::Answer { answers: vec![text.into()], question: None };
    let orders = [
        sim.dispatching(true, false),
        sim.dispatching(false, false),
        sim.dispatching(false, true),
        answer("1"),
        answer("2"),
        answer("3"),
        Order::Send { text: "Hi".into(), wake: true },
        Order::Send { text: "Hi".into(), wake: false },
        Order::Cancel,
        Order::Suspend,
        Order::Resume,
        Order::Force { stack: None },
        Order::Force { stack: Some(Support::new(key(2), "5eed")) },
        Order::Rebase,
        Order::Handover { model: "gpt-5.5".into() },
        Order::Handover { model: "opus".into() },
        Order::Compact,
        Order::Escalate,
        Order::PostReplies { drop: Vec::new(), shown: None },
        Order::Edit(Box::new(Edit { pr: Patch::Clear, ..Edit::default() })),
        Order::Edit(Box::new(Edit {
            pr: Patch::Set(*pull_request(PullRequestState::Draft)),
            ..Edit::default()
        })),
        ready(true),
        Order::Discard { reason: None },
        Order::Restack(vec![Support::new(key(4), "f00d")]),
        Order::Edit(Box::new(Edit { repo: Some(repo("docs")), ..Edit::default() })),
        Order::Forget,
        Order::Rewind { number: 1 },
        Order::Attach { client: ProcessId { pid: 1, start_time: 1 } },
        Order::Detach,
        Order::Move { to: Some("box".into()), is_lost: false },
        Order::Move { to: None, is_lost: number.is_multiple_of(2) },
        Order::Visit { client: ProcessId { pid: 2, start_time: 1 } },
    ];
    // A refusal is as good an outcome as any.
    sim.order(pick(orders, number).unwrap()).ok();
}

fn event(sim: &mut Sim, number: usize) {
    let Some(Record { task, state }) = &sim.record else { return };
    let events = if state.run.as_ref().is_some_and(|run| run.agent.is_none()) {
        vec![Event::Checked {
            result: CheckResult::builder().name("test").command("").passed(number.is_multiple_of(2)).build(),
        }]
    } else {
        let id = || QuestionId::new("q");
        let asked = |permission| Event::Asked {
            id: id(),
            permission,
            questions: vec![Question::builder().text("?").build()],
        };
        let mut events = vec![
            asked(true),
            asked(false),
            Event::Answered { id: id() },
            Event::Withdrawn { id: id() },
            Event::TurnStarted,
            Event::Unreported { tokens: 600, micro_usd: 0 },
            Event::Context { fill: ContextFill::new(number as u64, 10_000).unwrap() },
            Event::TurnEnded { usage: Vec::new() },
        ];
        events.push(Event::Conversation { id: ConversationId::new("talk") });
        events.extend(
            task.messages
                .last()
                .map(|last| Event::Receipt { message: last.id.clone(), state: MessageState::Accepted }),
        );
        events
    };
    sim.emit(pick(events, number).unwrap());
}

fn ending(sim: &mut Sim, number: usize) {
    let reason = String::new;
    let endings = [
        concluded(json!({"verdict": "do", "reason": "", "repo": "docs", "acceptance_criteria": ["A"]})),
        concluded(json!({"criteria": [{"number": 1, "met": false, "reason": ""}]})),
        concluded(json!({"verdict": "needs_info", "reason": ""})),
        concluded(json!({"verdict": "too_big", "reason": "", "split": [{"title": "A"}, {"title": "B"}]})),
        concluded(json!({"title": "", "body": ""})),
        concluded(
            json!({"setup": "make all", "checks": [{"name": "test", "cmd": "cargo test"}], "reason": ""}),
        ),
        Ending::NeedsSetup { setup: Setup::Secret, reason: reason() },
        Ending::Stopped,
        Ending::Died { reason: reason() },
        Ending::Overloaded { reason: reason() },
        Ending::OutOfAllowance { reason: reason(), resets_at: None },
        Ending::Stalled { reason: reason() },
        Ending::OverBudget,
        Ending::ConversationLost,
        Ending::NeedsSetup { setup: Setup::Login, reason: reason() },
        Ending::Failed { reason: reason() },
    ];
    sim.end(pick(endings, number).unwrap());
}

fn news(sim: &mut Sim, number: usize) {
    let Some(Record { task, .. }) = sim.record.clone() else { return };
    match number % 10 {
        0 => sim.issue.state = IssueState::Completed,
        1 | 2 => sim.issue = Sim::new().issue,
        3 => sim.issue.blocked_by = vec![link(2, IssueState::Started)],
        4 => sim.issue.sub_issues = vec![link(3, IssueState::Started)],
        5 => return sim.take(Input::News(News::Landed(key(2)))).unwrap(),
        6 => return sim.take(Input::News(News::Landed(key(3)))).unwrap(),
        7 => return sim.take(Input::Abandoned { cause: String::new() }).unwrap(),
        _ => {
            let now = pull_request(if number.is_multiple_of(2) {
                PullRequestState::Merged
            } else {
                PullRequestState::Closed
            });
            return sim
                .take(Input::News(News::PullRequest { was: pull_request(PullRequestState::Draft), now }))
                .unwrap();
        }
    }
    sim.take(Input::News(News::Issue {
        was: IssueFacts::known_to(&task),
        issue: Box::new(sim.issue.clone()),
    }))
    .unwrap();
}

fn forge_news(sim: &mut Sim, number: usize) {
    let mut foreign = pull_request(PullRequestState::Ready);
    foreign.opened_by = Some("colleague".into());
    match number % 9 {
        0 => sim.forge_says(|pr| pr.ci = ci(CiState::Failing, &[CiCause::Failed])),
        1 => sim.forge_says(|pr| pr.ci = ci(CiState::Passing, &[])),
        2 => sim.forge_says(|pr| pr.mergeability = Mergeability::Conflicting),
        3 => sim.forge_says(|pr| pr.mergeability = Mergeability::Mergeable),
        4 | 5 => sim.forge_says(|pr| pr.feedback.push(number.to_string())),
        6 => sim.take(Input::News(News::RebaseTurn(RebaseTurn::Now))).unwrap(),
        7 => sim.take(Input::News(News::PullRequestFound(pull_request(PullRequestState::Draft)))).unwrap(),
        _ => sim.take(Input::News(News::PullRequestFound(foreign))).unwrap(),
    }
}

fn duty(sim: &mut Sim, number: usize) {
    let Some(duty) = pick(sim.duties(), number) else { return };
    let committed = |committed| Ok(Progress::Committed { committed, subtasks: None, survey: Box::default() });
    let result = match (&duty, number / 7 % 6) {
        (Duty::WatchChecklist | Duty::WatchTerminal(_), _) => Ok(sim.success(&duty)),
        (_, 0) => Err(ProviderError::unavailable("Down.")),
        (_, 1) => Err(ProviderError::Refused("No.".into())),
        (Duty::Push { .. }, 2) => Ok(Progress::Pushed(Pushed::BranchMoved)),
        (Duty::Push { .. }, 3) if sim.task().open_pr().is_none() => {
            Ok(Progress::Preceded(pull_request(PullRequestState::Draft)))
        }
        (Duty::Sync, 2) => Ok(Progress::Synced(Box::new(Sync {
            obstacle: Some(Obstacle::TakeIn { tip: "f00".into() }),
            ..Sync::default()
        }))),
        (Duty::Prepare, 2) => Ok(Progress::MustWait(Wait { cause: WaitCause::Disk, words: "Full.".into() })),
        (Duty::Seed, 2) => Ok(Progress::Seeded(sim.recipe.setup.clone())),
        (Duty::Claim, 2) => Ok(Progress::Claimed(Some(key(2)))),
        (Duty::Examine(_), 2 | 3) => Ok(checked(failure(if number.is_multiple_of(2) { 1 } else { 127 }, ""))),
        (Duty::Examine(_), 4) => Ok(examined(match number % 3 {
            0 => Examined::Unready(failure(1, "")),
            1 => Examined::Ended(Ending::Stopped),
            _ => Examined::Ended(Ending::NeedsSetup { setup: Setup::Secret, reason: String::new() }),
        })),
        (Duty::Clear(Leftover::Checkpoint { .. }), 2) => Ok(Progress::WorktreeGone),
        (Duty::Commit, 2) => committed(Committed::NoChanges),
        (Duty::Commit, 3) => committed(Committed::Obstructed { reason: String::new() }),
        _ => Ok(sim.success(&duty)),
    };
    sim.report(duty, result);
}

fn assert_invariants(sim: &Sim) {
    let Some(record @ Record { task, state }) = &sim.record else { return };
    let holds_slot = task.slot.as_ref().is_some_and(|claim| claim.held);
    assert_eq!(task.status == Status::NeedsInput, task.question.is_some(), "{record:#?}");
    assert_eq!(task.status == Status::Error, task.error.is_some(), "{record:#?}");
    assert!(
        task.maintenance.is_none() || matches!(task.status, Status::PrOpen | Status::NeedsInput),
        "{record:#?}"
    );
    assert!(task.open_pr().is_none_or(|pr| pr.opened_by.is_none()) || state.is_resting(), "{record:#?}");
    assert_eq!(
        task.status == Status::Queued,
        task.maintenance.is_none() && *state.step() == Step::Queued,
        "{record:#?}"
    );
    assert_eq!(task.hold == Some(Hold::Attached), state.terminal.is_some(), "{record:#?}");
    let examination = state.examination.as_ref().map(|it| &it.session);
    let is_examining = matches!(state.step(), Step::Examining { .. });
    let examining = if is_examining { examination } else { None };
    let running = state.run.as_ref().map(|run| &run.id).or(examining);
    assert_eq!(task.session.as_ref(), running, "{record:#?}");
    assert!(examination.is_none() || holds_slot, "checks have no slot: {record:#?}");
    assert!(state.mending.is_none() || !state.is_resting() || task.question.is_some(), "{record:#?}");
    assert!(task.status.is_in_flight() || task.maintenance.is_some() || state.is_resting(), "{record:#?}");
    assert!(task.status != Status::PrOpen || task.open_pr().is_some(), "{record:#?}");
    assert!(
        state.run.as_ref().is_none_or(|run| run.kind == SessionKind::Compact) || holds_slot,
        "a session has no slot: {record:#?}"
    );
    if let Some(run) = state.live_run() {
        assert!(
            task.worktree.is_some() && (task.hold.is_none() || run.kind == SessionKind::Setup),
            "{record:#?}"
        );
        assert!(
            run.agent.is_none() || run.kind == SessionKind::Discovery || !state.is_setup_due(),
            "an agent came before the setup: {record:#?}"
        );
    }
    assert!(state.attempt.wait.is_none() || *state.step() == Step::Queued, "{record:#?}");
    assert!(
        state.run.is_some() || task.messages.iter().all(|it| it.state != MessageState::Accepted),
        "{record:#?}"
    );
    assert!(*state.step() != Step::Resting(Rest::Asking) || task.question.is_some(), "{record:#?}");
    assert!(state.terminal.is_none() || state.is_resting(), "a terminal has company: {record:#?}");
    assert!(!state.is_held() || state.is_resting(), "a task works while it is being landed: {record:#?}");
    let open_entries = task.spend.iter().filter(|entry| entry.ended_at.is_none()).count();
    let agents = state.run.iter().filter(|run| run.agent.is_some()).count();
    assert_eq!(open_entries, agents + state.terminal.iter().count(), "{record:#?}");
}

/// Lets everything succeed. What is left then waits for the operator or for another task.
fn assert_comes_to_rest(sim: &mut Sim) {
    sim.schedule = Schedule::default();
    sim.queue_says(Standing::Withdrawn);
    for _ in 0..40 {
        sim.proceed();
        for message in sim.record.iter().flat_map(|record| record.task.messages.clone()).collect::<Vec<_>>() {
            sim.emit(Event::Receipt { message: message.id, state: MessageState::Delivered });
        }
        sim.end(Ending::finished(""));
        sim.ring();
        if let Some(duty) = sim.duties().pop() {
            sim.report(duty.clone(), Ok(sim.success(&duty)));
        }
    }
    let Some(record @ Record { task, state }) = &sim.record else { return };
    assert!(
        state.is_resting() && state.is_quiet() && sim.duties().is_empty() && sim.alarm().is_none(),
        "{record:#?}"
    );
    assert!(task.maintenance.is_none() || task.question.is_some(), "{record:#?}");
    assert!(task.slot.is_none() && task.delay.is_none() && !state.is_forgotten, "{record:#?}");
    let is_running =
        matches!(task.status, Status::Queued | Status::Triage | Status::Working | Status::Checks);
    assert_eq!(
        is_running,
        task.hold == Some(Hold::AwaitingStart)
            && !matches!(task.status, Status::Blocked | Status::NeedsInput),
        "{record:#?}"
    );
    assert!(
        (1..=sim.orders).all(|n| record
            .outcome_of(&OperationId::new(format!("order-{n}")))
            .is_some_and(|it| it.is_ok() || it.is_err_and(|error| !error.message.contains("keeps trying")))),
        "{record:#?}"
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_history_keeps_the_invariants_and_can_come_to_rest(
        triage: bool,
        is_thorough: bool,
        history in prop::collection::vec((0..HAPPENINGS.len(), 0..10_000_usize), 0..200),
    ) {
        let mut sim = Sim::new();
        sim.settings.routing = vec!["codex".into()];
        sim.settings.context_bands = vec![60];
        if is_thorough {
            sim.settings.runtimes.entry("codex".into()).or_default().concurrency = Some(1);
            sim.settings.budget.task_tokens = Some(1000);
            sim.settings.verify = true;
            sim.recipe.setup = Some(Check { name: "setup".into(), command: "make".into(), timeout_ms: 1 });
            sim.recipe.reuse.dependencies = vec!["node_modules".into()];
            sim.proof.tests = Some(vec!["tests/a.rs".into()]);
            sim.proof.sources = vec!["a.rs".into()];
        }
        let entry = coli_config::RepoConfig::new(repo("docs").path);
        sim.settings.repos = vec![crate::settings::RepoSettings { entry, ..Default::default() }];
        sim.order(sim.dispatching(triage, false)).unwrap();
        for (happening, number) in history {
            HAPPENINGS[happening](&mut sim, number);
            assert_invariants(&sim);
        }
        assert_comes_to_rest(&mut sim);
    }
}
