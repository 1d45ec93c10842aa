//! `:agents`, `:costs`, `:config` and `:logs`, and any text in the answer to any view's query.

use coli_client::present::{daemon, is_harmless};
use coli_protocol::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{Rig, housekeeping, tracker};
use crate::cx::LoopAction;

fn config(settings: &str) -> Outcome {
    let features = [("tracker: blockers", true), ("tracker: projects", true), ("agent: attach", false)];
    let report = ConfigReport::builder().settings(settings).files(vec!["/src/config.json".into()]);
    let capabilities = features.map(|(feature, available)| Capability::new(feature, available));
    report.repos(vec!["app".into()]).capabilities(capabilities.into()).build().into()
}

#[test]
fn agents_come_and_go() {
    let mut rig = Rig::new();
    rig.keys(":agents\n").pin("agents");
    assert_eq!(rig.selected(), "ENG-4");
    rig.apply(Change::Session { key: SessionId::new("ENG-4.1"), change: SessionChange::Removed });
    rig.shows("No agent is running.");
}

#[test]
fn unpriced_work_is_never_free() {
    let mut rig = Rig::new();
    rig.keys(":costs\n").pin("costs");
    assert_eq!(rig.keys("G").selected(), "ENG-9");
    assert!(!rig.shows("Total $6.27+").shows("203.7k tokens unpriced").screen(120, 35).contains("$0.00"));
    rig.keys("l").shows("2026-03-02 Mon").keys("l").shows("$5.94").shows("$0.33+");
}

#[test]
fn the_config_is_edited_and_reloaded() {
    let mut rig = Rig::new();
    let settings = "{\n  \"concurrency\": 3,\n  \"linear\": {\n    \"apiKey\": \"***\"\n  }\n}";
    assert_eq!(rig.keys(":config\n").reply(Ok(config(settings))), command::GetConfig::new().into());
    rig.pin("config");
    assert!(matches!(rig.keys("e").loop_actions[..], [LoopAction::EditConfig]));
    assert_eq!(rig.keys("r").reply(Ok(reply::Done::default().into())), command::ReloadConfig::new().into());
    rig.reply(Ok(config("\"concurrency\": 5")));
    rig.shows("\"concurrency\": 5").shows(daemon::RELOADED);
}

#[test]
fn the_log_opens_at_its_end_and_is_filtered() {
    let mut rig = Rig::new();
    let log = (0..60)
        .map(|n| format!("2026-03-02T13:{n:02}:00Z {} poll {n}", if n == 3 { "WARN" } else { "INFO" }));
    let asked = rig.keys(":logs\n").reply(Ok(reply::Log::new(log.collect()).into()));
    rig.pin("logs");
    assert!(!rig.shows("poll 59").keys("/warn\n").shows("WARN poll 3").screen(80, 24).contains("INFO"));
    assert_eq!(rig.keys("r").sent[0].0, asked);
}

fn answer(query: &Command, text: &str) -> Outcome {
    match query {
        Command::ListIssues { .. } => tracker::issues(text),
        Command::ListProjects { .. } => reply::Projects::new(vec![tracker::project(text)]).into(),
        Command::GetProject { .. } => tracker::project_in_full(text),
        Command::GetConfig { .. } => config(text),
        Command::Checkpoints { .. } => housekeeping::checkpoints(text),
        Command::ListWorktrees { .. } => housekeeping::worktrees(text),
        Command::Audit { .. } => housekeeping::audit(text),
        Command::DaemonLog { .. } => reply::Log::new(vec![text.to_owned()]).into(),
        Command::Diff { .. } => reply::Diff::new(format!(
            "diff --git a/a.rs b/a.rs\n@@ -1 +1 @@\n+{text}\n-{text}\ndiff --git {text}\n{text}"
        ))
        .into(),
        _ => reply::Done::default().into(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 144, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_answer_is_drawn_at_any_size(
        text in "(\\PC|[\x00-\x1f\u{9b}\u{202e}日🎌\u{200d}\u{301} \"/*]){0,120}",
        keys in "[jjkllhGc>z \n\x1b/#]{0,8}",
        view in prop::sample::select(vec!["issues", "projects", "project p", "diff ENG-4", "config", "logs", "checkpoints ENG-4", "gc", "audit"]),
        size in (1..130_u16, 1..40_u16),
    ) {
        let mut rig = Rig::new();
        rig.keys(&format!(":{view}\n"));
        for key in keys.chars().chain(['j']) {
            while let Some((query, _)) = rig.sent.first() {
                rig.reply(Ok(answer(query, &text)));
            }
            rig.keys(&key.to_string());
        }
        for (width, height) in [size, (1, 1), (3, 2), (4, 8), (80, 24)] {
            let buffer = rig.buffer(width, height);
            let mut shown = buffer.content.iter().flat_map(|cell| cell.symbol().chars());
            prop_assert!(shown.all(|c| is_harmless(c) && !c.is_control()));
        }
    }
}
