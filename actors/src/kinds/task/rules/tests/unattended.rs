//! Limits, handovers, budgets, stalls, curfews and the context.

use coli_protocol::{
    ContextFill, ModelUsage, Question, QuestionId, QuestionKind, SessionKind, Status, Subtask, Tokens,
};
use coli_runtimes::runner::{Bounds, Job};
use coli_runtimes::{Brief, Setup};

use super::*;

impl Sim {
    fn routing_to_codex() -> Self {
        let mut sim = Self::new();
        sim.settings.routing = vec!["gpt-5.5".into()];
        sim
    }

    fn job(&self) -> (String, Brief, Bounds) {
        match self.session_spec().unwrap().job {
            Job::Agent { runtime, brief, bounds, .. } => (runtime, *brief, bounds),
            job => panic!("{job:?}"),
        }
    }

    fn asks(&self) -> Option<QuestionKind> {
        self.task().question.as_ref().map(|set| set.kind)
    }

    fn say(&mut self, answer: &str) -> Result<(), Error> {
        self.order(Order::Answer { answers: vec![answer.into()], question: None })?;
        self.proceed();
        Ok(())
    }

    fn notices(&self) -> usize {
        let inputs = self.record().session_inputs(&self.agents);
        inputs.iter().filter(|input| matches!(input, coli_runtimes::Input::Notice { .. })).count()
    }

    fn ask(&mut self, text: &str) {
        let questions = vec![Question::builder().text(text).build()];
        self.emit(Event::Asked { id: QuestionId::new("q"), permission: false, questions });
    }
}

fn spent() -> Ending {
    Ending::OutOfAllowance { reason: "Spent.".into(), resets_at: None }
}

#[test]
fn a_handover_waits_for_the_old_processes_and_brings_the_bundle() {
    let mut sim = Sim::routing_to_codex().started(false);
    sim.ask("Which flag?");
    sim.say("--verbose").unwrap();
    sim.report(
        Duty::WatchChecklist,
        Ok(Progress::Checklist(vec![Subtask::new("Parse it", true), Subtask::new("Log", false)])),
    );
    sim.failures = vec![(Round::Commit, failure(1, ""))];
    sim.finish_session(Ending::finished("It parses the flag."));
    sim.order(Order::Send { text: "Use stderr.".into(), wake: true }).unwrap();

    sim.end(spent());
    assert!(sim.task().session.is_none() && !sim.duties().contains(&Duty::Bundle));
    sim.proceed();
    let (runtime, brief, _) = sim.job();
    assert_eq!((runtime.as_str(), brief.resume), ("codex", None));
    insta::assert_snapshot!("handover", brief.prompt);

    sim.schedule = Schedule::default();
    sim.finish_session(Ending::Died { reason: String::new() });
    assert_eq!((sim.job().0.as_str(), sim.job().1.resume.is_some()), ("codex", true));
}

#[test]
fn the_operators_handover_moves_a_conversation_that_would_have_stayed() {
    let mut sim = Sim::new().started(false);
    let order = sim.order(Order::Handover { model: "gpt-5.5".into() }).unwrap();
    assert_eq!(sim.record().outcome_of(&order), None);
    sim.finish_session(Ending::Stopped);
    assert_eq!((sim.record().outcome_of(&order), sim.job().0), (Some(Ok(())), "codex".into()));
    assert!(sim.job().1.prompt.contains("Another agent (claude)"));
}

#[test]
fn no_agent_is_stopped_for_a_model_that_would_be_passed_over() {
    let mut sim = Sim::routing_to_codex().started(false);
    sim.settings.routing.push("opus".into());
    sim.settings.missing_runtimes.insert("codex".into());
    let refusal = sim.order(Order::Handover { model: "gpt-5.5".into() }).unwrap_err();
    assert!(refusal.message.contains("is not installed") && sim.task().model.is_none(), "{refusal}");
}

#[test]
fn a_new_runtime_that_loses_its_conversation_gets_the_bundle_again() {
    let mut sim = Sim::routing_to_codex().started(false);
    sim.finish_session(spent());
    sim.finish_session(Ending::Died { reason: String::new() });
    sim.finish_session(Ending::ConversationLost);
    assert!(sim.job().1.prompt.contains("Another agent (claude)"));
}

#[test]
fn with_no_model_left_it_gives_up_its_slot_and_keeps_its_place() {
    let mut sim = Sim::new().started(false);
    let since = sim.task().slot.as_ref().unwrap().since;
    sim.finish_session(spent());
    let claim = sim.task().slot.clone().unwrap();
    assert_eq!((sim.task().status, claim.held, claim.since), (Status::Queued, false, since));
    sim.schedule = Schedule::default();
    sim.proceed();
    assert!(sim.job().1.resume.is_some());
}

#[test]
fn only_the_first_to_find_a_login_gone_asks_and_only_with_nowhere_to_go() {
    let logged_out = || Ending::NeedsSetup { setup: Setup::Login, reason: "No.".into() };
    let mut first = Sim::new().started(false);
    first.finish_session(logged_out());
    assert_eq!(first.asks(), Some(QuestionKind::Setup));

    let mut second = Sim::new().started(false);
    second.schedule = first.schedule;
    second.schedule.limits[0].found_by = coli_protocol::Owner::Task(key(9));
    second.finish_session(logged_out());
    assert_eq!(second.task().status, Status::Queued);

    let mut routed = Sim::routing_to_codex().started(false);
    routed.finish_session(logged_out());
    assert_eq!(routed.job().0, "codex");
}

#[test]
fn a_budget_counts_what_went_unreported_and_is_renewed_only_by_a_clear_answer() {
    let mut sim = Sim::new();
    sim.settings.budget.task_tokens = Some(1000);
    sim = sim.started(false);
    let tokens = Tokens::builder().input(300).cache_read(9000).build();
    sim.emit(Event::TurnEnded { usage: vec![ModelUsage::builder().model("m").tokens(tokens).build()] });
    sim.finish_session(Ending::Died { reason: String::new() });
    assert_eq!(sim.job().2.tokens, Some(700));

    sim.emit(Event::Unreported { tokens: 750, micro_usd: 0 });
    sim.finish_session(Ending::OverBudget);
    assert!(sim.task().question.as_ref().unwrap().questions[0].text.contains("1050 tokens"));
    assert!(sim.task().spend[1].incomplete && sim.say("no thanks").is_err());
    sim.order(Order::Send { text: "Hurry.".into(), wake: true }).unwrap();
    sim.proceed();
    assert_eq!(sim.asks(), Some(QuestionKind::Budget));
    sim.say("1").unwrap();
    assert_eq!(sim.job().2.tokens, Some(1000));
}

#[test]
fn the_days_budget_stops_an_agent_and_an_answer_waives_it_for_that_task() {
    let mut sim = Sim::new().started(false);
    sim.schedule.day_spent_until = Some(Timestamp(1 << 40));
    sim.take(Input::News(News::DaySpent)).unwrap();
    sim.finish_session(Ending::Stopped);
    assert_eq!((sim.asks(), &sim.task().session), (Some(QuestionKind::Budget), &None));
    sim.say("Carry on").unwrap();
    sim.take(Input::News(News::DaySpent)).unwrap();
    assert_eq!(sim.task().status, Status::Working);
}

#[test]
fn a_stall_gets_one_nudge_and_then_parks() {
    let stalled = || Ending::Stalled { reason: "It was silent.".into() };
    let mut sim = Sim::new().started(false);
    sim.finish_session(stalled());
    assert!(sim.job().1.prompt.contains("It was silent. So coli stopped it."));
    sim.finish_session(stalled());
    assert_eq!(sim.asks(), Some(QuestionKind::Stall));
    assert!(sim.task().question.as_ref().unwrap().questions[0].text.ends_with("It was silent."));
}

#[test]
fn a_curfew_is_told_once_and_no_agent_follows_it() {
    let mut sim = Sim::new().started(false);
    for _ in 0..2 {
        sim.take(Input::News(News::CurfewNears(Timestamp(5)))).unwrap();
    }
    assert_eq!(sim.notices(), 1);
    sim.schedule.curfew = Some(Timestamp(5));
    sim.finish_session(Ending::Died { reason: String::new() });
    assert_eq!((sim.task().status, &sim.task().session), (Status::Queued, &None));
}

#[test]
fn each_upward_crossing_of_a_band_is_told_once_across_sessions() {
    let mut sim = Sim::new();
    sim.settings.context_bands = vec![60, 85];
    sim = sim.started(false);
    let read = |sim: &mut Sim, percent| {
        sim.emit(Event::Conversation { id: ConversationId::new("talk") });
        sim.emit(Event::Context { fill: ContextFill::new(percent, 100).unwrap() });
        sim.notices()
    };
    assert_eq!([59, 60, 70, 90, 20, 61].map(|percent| read(&mut sim, percent)), [0, 1, 1, 2, 2, 3]);
    sim.finish_session(Ending::Died { reason: String::new() });
    assert_eq!([62, 85].map(|percent| read(&mut sim, percent)), [0, 1]);
}

#[test]
fn a_compaction_waits_for_idle_and_the_work_then_continues() {
    let mut sim = Sim::new().started(false);
    assert!(sim.order(Order::Compact).is_err());
    sim.emit(Event::Conversation { id: ConversationId::new("talk") });
    let order = sim.order(Order::Compact).unwrap();
    assert_eq!(sim.record().session_inputs(&sim.agents), []);

    sim.ask("Which flag?");
    sim.finish_session(Ending::Stopped);
    sim.say("--verbose").unwrap();
    assert_eq!((sim.job().1.kind, sim.record().outcome_of(&order)), (SessionKind::Compact, None));
    sim.finish_session(Ending::finished(""));
    assert_eq!(sim.record().outcome_of(&order), Some(Ok(())));
    assert!(sim.job().1.kind == SessionKind::Work && sim.job().1.prompt.contains("Answer: --verbose"));

    let order = sim.order(Order::Compact).unwrap();
    sim.finish_session(Ending::Died { reason: String::new() });
    sim.finish_session(Ending::Failed { reason: "Too short.".into() });
    assert!(sim.record().outcome_of(&order).unwrap().unwrap_err().message.ends_with("Too short."));
    assert_eq!(sim.job().1.kind, SessionKind::Work);
}
