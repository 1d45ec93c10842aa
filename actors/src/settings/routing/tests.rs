use std::sync::Arc;

use coli_protocol::{Grant, Limit, Owner, QuotaWindow};
use coli_runtimes::{Acp, Claude, Codex, Program};

use super::*;

struct Case {
    settings: Settings,
    schedule: Schedule,
    want: Want<'static>,
}

impl Case {
    fn new() -> Self {
        let mut settings = Settings { agent: "claude".into(), ..Settings::default() };
        settings.model.general = Some("opus".into());
        settings.fallback_model.general = Some(vec!["gpt-5.5".into(), "sonnet".into(), "opus".into()]);
        settings.routing = vec!["gemini/flash".into(), "qwen".into()];
        settings.programs.insert("qwen".into(), Program::builder().command("qwen").build());
        let want = Want {
            kind: SessionKind::Work,
            model: None,
            difficulty: None,
            stay_on: None,
            counting: Counting::Counted(None),
            is_on_host: false,
        };
        Self { settings, schedule: Schedule::default(), want }
    }

    fn route(&self) -> Route {
        let agents = Agents::new(
            Vec::new(),
            vec![Arc::new(Claude), Arc::new(Codex), Arc::new(Acp::Gemini), Arc::new(Acp::Any)],
        );
        Router { settings: &self.settings, agents: &agents, schedule: &self.schedule, now: Timestamp(10) }
            .route(&self.want)
    }

    fn chosen(&self) -> String {
        let route = self.route();
        route
            .chosen()
            .map_or(if must_wait(&route) { "waits" } else { "hopeless" }.into(), Candidate::to_string)
    }

    fn limit(&mut self, runtime: &str, model: Option<&str>, cause: LimitCause) {
        let limit = Limit::builder().runtime(runtime).maybe_model(model).cause(cause).reason("");
        let owner = Owner::Task("T-1".parse().unwrap());
        self.schedule.limits.push(limit.found_by(owner).since(Timestamp(0)).retry_at(Timestamp(99)).build());
    }

    fn quota(&mut self, runtime: &str, used_percent: u8, resets_at: u64) {
        let window = QuotaWindow::builder().runtime(runtime).window("5h").used_percent(used_percent);
        self.schedule.quota.push(window.resets_at(Timestamp(resets_at)).build());
    }
}

#[test]
fn the_model_names_its_runtime() {
    let names = [
        ("haiku", "claude/haiku"),
        ("gpt-5.5", "codex/gpt-5.5"),
        ("gemini-2.5-pro", "gemini/gemini-2.5-pro"),
        ("gemini/", "gemini"),
        ("codex", "codex"),
        ("codex/vendor/name", "codex/vendor/name"),
        ("qwen/coder", "qwen/coder"),
        ("vendor/name", "claude/vendor/name"),
    ];
    for (name, expected) in names {
        let mut case = Case::new();
        case.want.model = Some(name);
        assert_eq!(case.chosen(), expected);
    }
    let mut case = Case::new();
    case.settings.model.kinds.insert("triage".into(), "gpt-5.5".into());
    assert_eq!(case.chosen(), "claude/opus");
    case.want.kind = SessionKind::Triage;
    assert_eq!(case.chosen(), "codex/gpt-5.5");
}

#[test]
fn limits_demote_then_hand_over_and_then_wait() {
    let mut case = Case::new();
    assert_eq!(Assignment::of(&case.route()).unwrap().fallback_model.as_deref(), Some("sonnet"));
    case.limit("claude", Some("opus"), LimitCause::OutOfQuota);
    assert_eq!(case.chosen(), "claude/sonnet");
    case.limit("claude", Some("sonnet"), LimitCause::OutOfQuota);
    assert_eq!(case.chosen(), "codex/gpt-5.5");
    case.limit("codex", Some("another"), LimitCause::LoggedOut);
    case.settings.missing_runtimes.insert("gemini".into());
    assert_eq!(case.chosen(), "qwen");
    case.want.kind = SessionKind::Verify;
    assert_eq!((case.chosen(), next_chance(&case.route())), ("waits".into(), Some(Timestamp(99))));
}

#[test]
fn what_is_missing_is_tried_only_if_nothing_else_can_ever_be() {
    let mut case = Case::new();
    case.settings.missing_runtimes.insert("claude".into());
    assert_eq!(case.chosen(), "codex/gpt-5.5");
    case.settings.deny_tools = vec!["WebFetch".into()];
    assert_eq!(case.chosen(), "claude/opus");
    case.want.model = Some("codex");
    case.settings.fallback_model.general = None;
    assert_eq!(case.chosen(), "hopeless");
}

#[test]
fn harder_work_wants_more_quota_and_unknown_stays_unknown() {
    let mut case = Case::new();
    case.quota("claude", 80, 99);
    case.quota("codex", 100, 5);
    for (difficulty, expected) in [
        (Difficulty::Easy, "claude/opus"),
        (Difficulty::Medium, "claude/opus"),
        (Difficulty::Hard, "codex/gpt-5.5"),
    ] {
        case.want.difficulty = Some(difficulty);
        assert_eq!(case.chosen(), expected);
    }
    let points: Vec<_> = case.route().candidates.iter().map(|it| it.score.quota).collect();
    assert_eq!(points, [Some(-100), Some(-100), None, None, None]);
    case.want.model = Some("opus");
    assert_eq!(case.chosen(), "claude/opus");
}

#[test]
fn a_conversation_stays_on_its_runtime_and_waits_while_that_is_only_busy() {
    let mut case = Case::new();
    case.settings.runtimes.entry("claude".into()).or_default().concurrency = Some(1);
    case.schedule.slots.push(Grant::new("T-1".parse().unwrap(), 1).on(Some("claude".into())));
    assert_eq!(case.chosen(), "codex/gpt-5.5");
    case.want.stay_on = Some("claude");
    assert_eq!(case.chosen(), "waits");
    case.want.counting = Counting::Counted(Some("claude"));
    assert_eq!(case.chosen(), "claude/opus");

    case.want.stay_on = Some("gemini");
    case.settings.routing = Vec::new();
    assert_eq!(case.chosen(), "gemini");
}
