//! Whatever happens to a plan, in whatever order, it keeps its invariants and comes to rest.

use coli_protocol::{Pause, PlanId, PlanStatus, Project, ProjectId, SessionId, Spend};
use coli_providers::host::ProcessId;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::entity::Input;
use crate::entity::tests::{History, Simulated, pick, seeded};
use crate::kinds::plan::filing::Filed;
use crate::kinds::plan::notes::WritingStep;
use crate::kinds::plan::{Duty, Progress, Record};
use crate::settings::RepoChoice;
use crate::world::mail::plan::{Beginning, Design, News, Order};

type Sim = History<Record>;

const HAPPENINGS: &[fn(&mut Sim, usize)] = &[
    order,
    order,
    order,
    outside_edit,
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
        &self.plan.spend
    }

    fn cleared_by(duty: &Duty) -> Option<&SessionId> {
        if let Duty::Clear(session) = duty { Some(session) } else { None }
    }

    fn success(&self, duty: &Duty) -> Option<Progress> {
        Some(match duty {
            Duty::Prepare(_) => Progress::Prepared("/plan".into(), Vec::new()),
            Duty::Write(id) => match &self.notes.agenda.intent(id).unwrap().step {
                WritingStep::Publish => Progress::Published(design(&self.plan.prose())),
                WritingStep::File { approval, .. } => {
                    let keys =
                        (1..=approval.issues.len()).map(|number| format!("LOC-{number}").parse().unwrap());
                    let project = design("").project;
                    Progress::Filed(Filed {
                        project,
                        keys: keys.collect(),
                        created: 0,
                        unmentioned: Vec::new(),
                    })
                }
                WritingStep::Revise | WritingStep::Dispatch => Progress::Done,
            },
            Duty::Clear(_) | Duty::WatchTerminal(_) | Duty::PostEdit(_) | Duty::RemoveWorktree => {
                Progress::Done
            }
        })
    }
}

fn design(text: &str) -> Design {
    Design {
        project: Project::builder().id(ProjectId::new("1")).name("Flags").build(),
        text: text.to_owned(),
    }
}

fn draft(number: usize) -> String {
    let issues = Vec::from_iter((0..number % 3).map(|place| json!({"title": format!("Part {place}")})));
    format!("# Flags\n\nTake {number}.\n\n```plan\n{}\n```\n", json!({"issues": issues}))
}

fn result(number: usize) -> Value {
    json!({"reply": "Drafted.", "draft": draft(number)})
}

fn begin(goal: Option<&str>) -> Order {
    let repo = RepoChoice { name: "app".into(), path: "/app".into(), pinned: true, package: None };
    let goal = goal.map(str::to_owned);
    Order::Begin(Box::new(Beginning { repo, model: None, design: None, draft: Some(draft(1)), goal }))
}

fn order(sim: &mut Sim, number: usize) {
    let hash = sim.record.as_ref().and_then(|it| it.plan.hash.clone()).unwrap_or_default();
    let order = || {
        let orders = [
            begin(None),
            Order::Chat("Smaller.".into()),
            Order::Edit { draft: draft(number), revision: None },
            Order::Publish { revision: None },
            Order::Approve { hash: hash.clone(), dispatch: true, stacks: true },
            Order::Approve { hash: hash.clone(), dispatch: false, stacks: true },
            Order::Approve { hash: "stale".into(), dispatch: true, stacks: true },
            Order::Pull(design("Theirs.")),
            Order::Reopen(design("Theirs.")),
            Order::KeepDraft,
            Order::Attach(ProcessId { pid: 1, start_time: 1 }),
            Order::Stop("Stopped."),
            if number.is_multiple_of(5) { Order::Forget } else { Order::Detach },
        ];
        pick(orders, number).unwrap()
    };
    // A refusal is as good an outcome as any.
    sim.order(order).ok();
}

fn outside_edit(sim: &mut Sim, number: usize) {
    let Some(Record { plan, notes }) = &sim.record else { return };
    let text = format!("Edit {}.", number % 2);
    match sim.duties().into_iter().find(|duty| matches!(duty, Duty::Write(_))) {
        Some(duty) if plan.status == PlanStatus::Publishing => {
            sim.report(duty, Ok(Progress::Moved(design(&text))))
        }
        _ => sim.take(Input::News(News::Design { base: notes.base.clone(), text })).unwrap(),
    }
}

fn assert_invariants(before: Option<&Record>, sim: &Sim) {
    let Some(record @ Record { plan, notes }) = &sim.record else { return };
    let is_writing = matches!(plan.status, PlanStatus::Publishing | PlanStatus::Approving);
    assert_eq!(usize::from(is_writing), notes.agenda.outbox.len(), "{record:#?}");
    assert!(!is_writing || notes.turn.is_none(), "the planner works on what is being written: {record:#?}");
    assert!(plan.session.is_none() || notes.turn.is_some(), "an agent has no turn: {record:#?}");
    assert!(plan.session.is_none() || sim.uncleared.len() == 1, "an agent has company: {record:#?}");
    let Some(Record { plan: was, .. }) = before else { return };
    assert!(plan.draft == was.draft || plan.revision > was.revision, "{record:#?}");
    let was_writing = matches!(was.status, PlanStatus::Publishing | PlanStatus::Approving);
    assert!(!was_writing || plan.draft == was.draft, "the draft changed under a write: {record:#?}");
    if let Some(approval) = plan.approval.as_ref().filter(|now| was.approval.as_ref() != Some(now)) {
        assert_eq!((was.status, was.hash.as_ref()), (PlanStatus::Approving, Some(&approval.hash)));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_history_keeps_the_invariants_and_can_come_to_rest(
        has_goal: bool,
        history in prop::collection::vec((0..HAPPENINGS.len(), 0..10_000_usize), 0..200),
    ) {
        let mut sim = Sim::of(PlanId::new("plan-1"));
        sim.order(|| begin(has_goal.then_some("Flags"))).unwrap();
        for (happening, number) in history {
            let before = sim.record.clone();
            HAPPENINGS[happening](&mut sim, number);
            assert_invariants(before.as_ref(), &sim);
        }
        sim.assert_comes_to_rest(&result(1));
        assert!(sim.record.is_none_or(|it| matches!(it.plan.status, PlanStatus::Draft | PlanStatus::Approved)));
    }
}

#[test]
fn a_session_that_could_not_be_ended_is_tried_again() {
    let mut sim = Sim::of(PlanId::new("plan-1"));
    sim.order(|| begin(Some("Flags"))).unwrap();
    sim.proceed();
    sim.finish_session(result(2));
    sim.assert_retries_a_failed_ending();
}
