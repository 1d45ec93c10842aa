//! Each failure gives the ending that tells the engine what to do next.

use coli_model_server::{ModelServer, Reply};
use coli_protocol::ActivityKind;
use coli_runtimes::{Access, Ending, PermissionMode, Setup};

use super::{Rig, spent};

#[track_caller]
fn assert_needs(ending: &Ending, wanted: Setup) {
    assert!(matches!(ending, Ending::NeedsSetup { setup, .. } if *setup == wanted), "{ending:?}");
}

/// Opus gives `failure`, and every other model works.
fn opus_fails(failure: Reply) -> Rig {
    let mut rig = Rig::new(ModelServer::start(move |request| match request.model.contains("opus") {
        true => failure.clone(),
        false => Reply::text("Done."),
    }));
    rig.brief.model = Some("opus".to_owned());
    rig
}

#[tokio::test]
async fn auto_mode_needs_an_endpoint_that_runs_its_check() {
    let mut rig = Rig::steps([Reply::bash("git tag ran"), Reply::text("Done.")]);
    rig.brief.access = Access::Write(PermissionMode::Auto);
    assert_needs(&rig.run().await.ending, Setup::PermissionMode);
    assert_eq!(rig.sh("git tag"), "");
}

#[tokio::test]
async fn a_mode_that_settings_disable_is_refused_before_any_model_call() {
    let cases = [
        (PermissionMode::Auto, "disableAutoMode"),
        (PermissionMode::BypassPermissions, "disableBypassPermissionsMode"),
    ];
    for (mode, setting) in cases {
        let mut rig = Rig::steps([Reply::text("Unused.")]);
        rig.sh(&format!(r#"echo '{{"permissions": {{"{setting}": "disable"}}}}' > ~/.claude/settings.json"#));
        rig.brief.access = Access::Write(mode);
        assert_needs(&rig.run().await.ending, Setup::PermissionMode);
        assert_eq!(rig.server.requests(), []);
    }
}

#[tokio::test]
async fn bypass_mode_asks_nothing_but_is_not_for_root() {
    let mut rig = Rig::steps([Reply::bash("git tag ran"), Reply::text("Done.")]);
    rig.brief.access = Access::Write(PermissionMode::BypassPermissions);
    let ending = rig.run().await.ending;
    if rustix::process::geteuid().is_root() {
        assert_needs(&ending, Setup::PermissionMode);
    } else {
        assert_eq!((ending, rig.sh("git tag")), (Ending::finished("Done."), "ran".to_owned()));
    }
}

#[tokio::test]
async fn a_spent_allowance_leaves_the_conversation_to_another_model() {
    let mut rig = opus_fails(Reply::out_of_allowance());
    let first = rig.run().await;
    assert!(matches!(&first.ending, Ending::OutOfAllowance { reason, .. } if reason.contains("spend limit")));
    assert!(first.spend_is_complete());

    rig.resume(&first, "Carry on.");
    rig.brief.model = Some("sonnet".to_owned());
    let second = rig.run().await;
    assert_eq!(second.ending, Ending::finished("Done."));
    assert!(rig.server.requests().last().unwrap().mentions("Add a greeting."));
    assert_eq!(spent(&[&first, &second]), rig.server.billed());
}

#[tokio::test]
async fn a_usage_limit_turns_to_no_model_unasked() {
    let limit =
        Reply::error(400, "invalid_request_error", "You have reached your specified API usage limits.");
    let rig = opus_fails(limit);
    let ending = rig.run().await.ending;
    assert!(matches!(ending, Ending::OutOfAllowance { .. }), "{ending:?}");
    let requests = rig.server.requests();
    assert!(requests.iter().all(|request| request.model == requests[0].model));
}

#[tokio::test]
async fn a_passing_failure_is_retried_and_then_reported_as_overload() {
    for failure in [Reply::overloaded(), Reply::error(429, "rate_limit_error", "Slow down.")] {
        let mut rig = opus_fails(failure);
        rig.set_variable("CLAUDE_CODE_MAX_RETRIES", "1");
        let outcome = rig.run().await;
        assert!(matches!(outcome.ending, Ending::Overloaded { .. }), "{outcome:#?}");
        assert!(outcome.activity(ActivityKind::Warning)[0].ends_with("Retry 1 of 1."), "{outcome:#?}");
    }
}

#[tokio::test]
async fn an_overloaded_model_gives_way_to_the_fallback() {
    let mut rig = opus_fails(Reply::overloaded());
    rig.brief.fallback_model = Some("sonnet".to_owned());
    let outcome = rig.run().await;
    assert_eq!(outcome.ending, Ending::finished("Done."));
    assert!(outcome.activity(ActivityKind::Warning).iter().any(|line| line.starts_with("Fell back")));
    assert!(outcome.usage().any(|usage| usage.model.contains("sonnet") && usage.tokens.output > 0));
}

#[tokio::test]
async fn an_unknown_model_needs_setup_with_or_without_a_fallback() {
    for fallback in [None, Some("sonnet".to_owned())] {
        let mut rig = Rig::steps([Reply::error(404, "not_found_error", "model: not found")]);
        rig.brief.model = Some("opus".to_owned());
        rig.brief.fallback_model = fallback;
        assert_needs(&rig.run().await.ending, Setup::Model);
    }
}

#[tokio::test]
async fn a_key_that_is_refused_unfunded_or_absent_needs_a_login() {
    let unfunded = Reply::error(400, "invalid_request_error", "Your credit balance is too low.");
    for failure in [Reply::unauthorized(), unfunded] {
        let rig = Rig::steps([failure]);
        assert_needs(&rig.run().await.ending, Setup::Login);
        assert!(rig.server.requests().len() < 5);
    }
    let mut rig = Rig::steps([Reply::text("Unused.")]);
    rig.set_variable("ANTHROPIC_API_KEY", "");
    assert_needs(&rig.run().await.ending, Setup::Login);
}

#[tokio::test]
async fn a_missing_program_needs_installing_but_a_missing_worktree_does_not() {
    let mut rig = Rig::steps([Reply::text("Unused.")]);
    rig.brief.program.command = Some("no-such-claude".to_owned());
    assert_needs(&rig.run().await.ending, Setup::Install);

    rig.brief.program.command = None;
    rig.brief.program.args = vec!["--no-such-flag".to_owned()];
    assert_needs(&rig.run().await.ending, Setup::Install);

    rig.brief.cwd = rig.path("gone");
    let ending = rig.run().await.ending;
    assert!(matches!(&ending, Ending::Failed { reason } if reason.contains("gone")), "{ending:?}");
}
