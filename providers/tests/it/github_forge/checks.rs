use coli_doubles::github::{Job, TOKEN, failures};
use coli_doubles::{Failure, Match, Reply};
use coli_protocol::CiCause::{Cancelled, Failed, NotStarted, RedOnBase};
use coli_protocol::CiState::{self, Failing, Passing, Pending, Skipped, Unreadable};
use coli_protocol::{CiCause, Outage};
use coli_providers::forge::Forge;
use serde_json::json;

use super::{BRANCH, Bench, outage};

async fn ci(b: &Bench) -> (CiState, Vec<CiCause>) {
    let ci = b.read().await.ci;
    (ci.state, ci.failures.iter().map(|failure| failure.cause).collect())
}

fn red(name: &str) -> Job {
    Job::failed(name, "it broke")
}

#[tokio::test]
async fn every_state_of_a_job_has_its_meaning() {
    let (b, _) = Bench::drafted().await;
    let (check, status) = (|state| Job::check("a", state), |state| Job::status("a", state));
    for (jobs, state, causes) in [
        (vec![], CiState::None, vec![]),
        (vec![check("SUCCESS"), Job::check("b", "NEUTRAL"), Job::check("c", "SKIPPED")], Passing, vec![]),
        (vec![check("QUEUED")], Pending, vec![]),
        (vec![status("PENDING"), Job::passed("b")], Pending, vec![]),
        (vec![red("a"), Job::running("b")], Failing, vec![Failed]),
        (vec![check("SKIPPED"), Job::skipped("b")], Skipped, vec![]),
        (vec![check("SKIPPED"), Job::running("b")], Pending, vec![]),
        (vec![check("TIMED_OUT"), status("ERROR"), red("b").external()], Failing, vec![Failed; 3]),
        (vec![Job::never_started("a").summary("3 tests failed")], Failing, vec![Failed]),
        (vec![Job::never_started("a"), Job::check("b", "STARTUP_FAILURE")], Failing, vec![NotStarted; 2]),
        (vec![check("WAITING")], Failing, vec![NotStarted]),
        (vec![status("EXPECTED")], Pending, vec![]),
        (vec![check("ACTION_REQUIRED")], Failing, vec![NotStarted]),
        (vec![check("STALE"), Job::cancelled("b"), Job::check("c", "NEW_KIND")], Failing, vec![Cancelled; 3]),
        (vec![red("a"), check("SUCCESS"), status("FAILURE"), status("SUCCESS")], Passing, vec![]),
        (vec![red("a"), check("QUEUED")], Pending, vec![]),
        (vec![red("a").workflow("CI", "push"), check("SUCCESS")], Failing, vec![Failed]),
        (vec![red("a").workflow("Lint", "pull_request"), check("SUCCESS")], Failing, vec![Failed]),
    ] {
        b.repo.set_jobs(BRANCH, jobs.clone());
        assert_eq!(ci(&b).await, (state, causes), "{jobs:?}");
    }
}

#[tokio::test]
async fn a_job_is_red_on_the_base_only_if_the_same_one_ran_and_failed_there() {
    let (b, _) = Bench::drafted().await;
    let filler = || (0..120).map(|index| Job::passed(&format!("job {index}")));
    b.repo.set_jobs(BRANCH, [red("a")].into_iter().chain(filler()));
    for (on_base, cause) in [
        (vec![red("a").workflow("CI", "push")], RedOnBase),
        ([red("a")].into_iter().chain(filler()).collect(), RedOnBase),
        (vec![red("b"), red("a").workflow("Release", "push")], Failed),
        (vec![red("a"), Job::passed("a")], Failed),
        (vec![Job::never_started("a")], Failed),
        (vec![red("a").steps_unlisted()], RedOnBase),
    ] {
        b.repo.set_jobs("main", on_base);
        assert_eq!(ci(&b).await, (Failing, vec![cause]));
        assert_eq!(b.forge.failed_jobs(b.root(), 1).await.unwrap().len(), usize::from(cause == Failed));
    }
}

#[tokio::test]
async fn checks_that_are_missing_foreign_or_old_are_no_pass() {
    let (b, _) = Bench::drafted().await;
    b.repo.set_jobs(BRANCH, [red("a"), Job::passed("b")]);
    let path = json!(["repository", "pullRequest", "headChecks", "contexts", "nodes", 1]);
    b.github.fail(Match::any(), 1, failures::hole(path.clone(), "SERVICE_UNAVAILABLE"));
    assert_eq!(outage(b.forge.pull_request(b.root(), 1).await).0, Outage::Failing);
    for hidden in [path, json!(["repository", "pullRequest", "headChecks"])] {
        b.github.fail(Match::any(), 1, failures::hole(hidden, "FORBIDDEN"));
        assert_eq!(ci(&b).await, (Unreadable, vec![]));
    }

    for (place, value, expected) in [
        ("commit/oid", json!("an-older-head"), (CiState::None, vec![])),
        ("contexts/nodes/0", json!({"__typename": "NewKind"}), (Failing, vec![Failed])),
    ] {
        let place = format!("/data/repository/pullRequest/headChecks/{place}");
        b.github.fail(
            Match::any(),
            1,
            Failure::edit(move |it| *it.pointer_mut(&place).unwrap() = value.clone()),
        );
        assert_eq!(ci(&b).await, expected);
    }
}

#[tokio::test]
async fn a_log_comes_plain_and_capped_from_a_host_that_gets_no_token() {
    let (b, _) = Bench::drafted().await;
    let end = format!(
        "2026-01-02T03:04:05.1234567Z \x1b[31mFAILED\x1b[0m with {TOKEN}\x07\r\n\x1b]0;unended\n##[error]Exit 1\n"
    );
    let log = format!("{}{end}{}", "é noise\n".repeat(200_000), "cleaning up\n".repeat(5000));
    b.repo.set_jobs(BRANCH, [Job::failed("a", &log), Job::cancelled("b"), Job::passed("c")]);
    let logs = b.forge.failed_jobs(b.root(), 1).await.unwrap();
    let [log] = &logs[..] else { panic!("{} logs", logs.len()) };
    assert!(log.text.ends_with("noise\nFAILED with [hidden]\n\n##[error]Exit 1"));
    assert!(log.text.len() <= 32 << 10 && !format!("{log:?}").contains("signature"));
    let downloads = b.github.storage().requests();
    assert!(matches!(&downloads[..], [only] if only.authorization().is_none()));
}

#[tokio::test]
async fn a_job_whose_log_cannot_be_had_gives_its_summary() {
    let (b, _) = Bench::drafted().await;
    let jobs = [
        red("a").summary("in short"),
        red("b").external().summary("2 tests failed"),
        Job::status("c", "FAILURE").summary("coverage fell"),
        Job::check("d", "FAILURE"),
    ];
    b.repo.set_jobs(BRANCH, jobs);
    for (failure, times, first) in [
        (Failure::Disconnect, 1, "it broke"),
        (Failure::Disconnect, 2, "a\nin short"),
        (Reply::text(403, "expired").into(), 1, "a\nin short"),
    ] {
        b.github.storage().fail(Match::any(), times, failure);
        let texts =
            Vec::from_iter(b.forge.failed_jobs(b.root(), 1).await.unwrap().into_iter().map(|it| it.text));
        assert_eq!(texts, [first, "b\n2 tests failed", "coverage fell", ""]);
    }
    b.github.fail(Match::rest("GET", "/logs"), 1, failures::rest_rate_limit(403, 600));
    assert_eq!(outage(b.forge.failed_jobs(b.root(), 1).await).0, Outage::RateLimited);
}

#[tokio::test]
async fn a_job_that_stays_pending_hides_no_failure_and_no_log() {
    let (b, _) = Bench::drafted().await;
    b.repo.set_jobs(BRANCH, [red("a"), Job::status("hold", "PENDING"), Job::skipped("c"), Job::passed("d")]);
    let ci = b.read().await.ci;
    assert_eq!(ci.state, Failing);
    assert_eq!([ci.pending, ci.skipped, ci.passed], [["hold"], ["c"], ["d"]]);
    assert_eq!(b.forge.failed_jobs(b.root(), 1).await.unwrap()[0].text, "it broke");
}

#[tokio::test]
async fn a_required_check_must_report_and_run_whoever_asks() {
    let (b, _) = Bench::drafted().await;
    b.repo.require_checks(&["test"]);
    b.repo.require_checks_by_ruleset(&["lint"]);
    let (lint, test) = (|| Job::status("lint", "SUCCESS"), || Job::passed("test"));
    for is_admin in [false, true] {
        b.repo.set_admin(is_admin);
        for (jobs, state, pending) in [
            (vec![], Pending, &["lint", "test"][..]),
            (vec![Job::passed("quick")], Pending, &["lint", "test"]),
            (vec![lint()], Pending, &["test"]),
            (vec![lint(), Job::skipped("test")], Skipped, &[]),
            (vec![lint(), Job::skipped("test").workflow("CI", "push"), test()], Passing, &[]),
            (vec![lint(), test(), Job::skipped("docs")], Passing, &[]),
            (vec![red("test")], Failing, &["lint"]),
        ] {
            b.repo.set_jobs(BRANCH, jobs.clone());
            let ci = b.read().await.ci;
            assert_eq!(ci.state, state, "{jobs:?}");
            assert_eq!(ci.pending, pending, "{jobs:?}");
        }
    }

    let denied = json!(["repository", "pullRequest", "baseRef", "branchProtectionRule"]);
    b.repo.set_admin(false);
    b.repo.set_jobs(BRANCH, []);
    b.github.fail(Match::any(), 1, failures::hole(denied.clone(), "FORBIDDEN"));
    assert_eq!(b.read().await.ci.pending, ["lint", "test"]);
    b.github.fail(Match::any(), 1, failures::hole(denied, "INTERNAL"));
    assert_eq!(outage(b.forge.pull_request(b.root(), 1).await).0, Outage::Failing);
}

#[tokio::test]
async fn hidden_checks_are_no_pass_and_the_statuses_beside_them_count() {
    let (b, _) = Bench::drafted().await;
    assert!(b.forge.can_read_checks(b.root()).await.unwrap());
    b.github.set_checks_hidden(true);
    assert!(!b.forge.can_read_checks(b.root()).await.unwrap());

    b.repo.require_checks(&["0"]);
    b.repo.set_jobs("main", [red("0")]);
    b.repo.set_jobs(BRANCH, [Job::status("deploy", "SUCCESS")]);
    b.repo.add_jobs(BRANCH, (0..120).map(|index| Job::passed(&index.to_string())));
    let read = b.read().await.ci;
    assert_eq!((read.state, read.passed, read.pending), (Unreadable, vec!["deploy".to_owned()], vec![]));
    b.repo.add_jobs(BRANCH, [Job::status("deploy", "FAILURE")]);
    assert_eq!(ci(&b).await, (Failing, vec![Failed]));
}

#[tokio::test]
async fn a_failure_with_no_steps_listed_is_judged_by_other_evidence_once() {
    let (b, _) = Bench::drafted().await;
    let (unlisted, refused) = (|| red("a").steps_unlisted(), || Job::never_started("a"));
    let records = || Match::when(|it| it.path.contains("/actions/jobs/") && !it.path.ends_with("/logs"));
    let billing = "The job was not started because recent account payments have failed.";
    for (job, has_record, cause, requests) in [
        (unlisted().annotation("Process completed with exit code 1."), true, Failed, 1),
        (refused().annotation(billing), true, NotStarted, 1),
        (unlisted(), true, Failed, 2),
        (refused(), true, NotStarted, 2),
        (unlisted(), false, Failed, 3),
        (refused(), false, NotStarted, 3),
    ] {
        b.repo.set_jobs(BRANCH, [job.clone()]);
        b.github.fail(records(), usize::from(!has_record), failures::not_found());
        let before = b.github.count(Match::any());
        for _repeat in 0..2 {
            assert_eq!(ci(&b).await, (Failing, vec![cause]), "{job:?}");
        }
        assert_eq!(b.github.count(Match::any()) - before, 2 + requests, "{job:?}");
    }

    b.repo.set_jobs(BRANCH, [unlisted()]);
    b.github.fail(records(), 1, failures::server_error(502));
    assert_eq!(outage(b.forge.pull_request(b.root(), 1).await).0, Outage::Failing);
    assert_eq!(b.forge.failed_jobs(b.root(), 1).await.unwrap()[0].text, "it broke");
}
