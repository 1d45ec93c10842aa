//! What a tick costs, and what becomes of tasks when a service fails or an issue goes away.

use std::time::Duration;

use coli_doubles::github::{self, Job, MergeMethod, OPERATOR};
use coli_doubles::{Match, linear};
use coli_engine::protocol::{
    AlertKind, CiState, ErrorCode, IssueKey, Outage, Patch, Status, Timestamp, Trouble, command,
};

use super::Hosted;
use crate::bench::assert_has;

impl Hosted {
    async fn trouble(&self, poller: &str) -> Trouble {
        assert_eq!(self.request(command::Refresh::new()).await.unwrap_err().code, ErrorCode::Unavailable);
        let mirror = self.mirror().await;
        mirror.state().health().iter().find(|health| health.poller == poller).unwrap().trouble.clone()
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tick_with_two_hundred_open_pull_requests_makes_at_most_ten_requests() {
    let hosted = Hosted::with(|config| (config.state_sync, config.ci_autofix) = (false, false)).await;
    hosted.ok(command::Pause::new()).await;
    let head = hosted.remote.commit("work", "a.txt", "");
    for number in 1..=200 {
        hosted.remote.git(&["branch", &format!("work-{number}"), &head]);
        hosted.remote.open_pull(OPERATOR, &format!("work-{number}"), "main", "Work", "");
        let key = hosted.begin("Work").await;
        hosted.ok(command::Edit::new(key).pr(Patch::Set(number))).await;
    }
    hosted.remote.set_jobs(&head, [Job::failed("test", "")]);

    let requests = || hosted.github.count(Match::any()) + hosted.linear.count(Match::any());
    for _ in 0..12 {
        let before = requests();
        hosted.tick().await;
        assert!(requests() - before <= 10, "{} requests", requests() - before);
    }
    let settled = hosted.mirror().await;
    assert_eq!(
        settled.state().tasks().filter(|task| task.pr.as_ref().unwrap().ci.state == CiState::Failing).count(),
        200
    );
    hosted.tick().await;
    assert_eq!(hosted.mirror().await.version(), settled.version());
}

#[tokio::test]
async fn a_rate_limit_is_published_with_its_end_and_waited_out_in_silence() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "").await;
    crate::bench::eventually(async || hosted.linear.issue(key.as_str()).state == "In Review").await;
    hosted.github.fail(Match::any(), 1, github::failures::graphql_rate_limit("RATE_LIMITED", 0, 3600));
    hosted.linear.fail(Match::any(), 1, linear::failures::rate_limited(Duration::from_hours(1)));
    for poller in ["forge:github.com", "tracker:linear"] {
        let trouble = hosted.trouble(poller).await;
        assert_eq!(trouble.cause, Outage::RateLimited);
        assert!(trouble.until.unwrap() > Timestamp::now() + Duration::from_mins(50));
    }
    let requests = || hosted.github.count(Match::any()) + hosted.linear.count(Match::any());
    let before = (requests(), hosted.mirror().await);
    hosted.trouble("tracker:linear").await;
    assert_eq!((requests(), hosted.mirror().await), before);
    assert_eq!(hosted.task(&key).await.unwrap().status, Status::PrOpen);
}

#[tokio::test]
async fn an_expired_token_and_a_server_fault_delay_the_draft_and_fail_no_task() {
    let hosted = Hosted::start().await;
    let open = hosted.editing("a.txt", "").await;
    let (key, turn) = (hosted.begin("Waits").await, hosted.turn().await);
    hosted.github.expire_token();
    hosted.linear.expire_key();
    turn.deliver().await;
    assert_eq!(hosted.until(&key, |task| task.delay.is_some()).await.status, Status::Checks);
    for poller in ["forge:github.com", "tracker:linear"] {
        assert_eq!(hosted.trouble(poller).await.cause, Outage::LoggedOut);
    }

    hosted.github.fail(Match::rest("POST", "/pulls"), 1, github::failures::server_error(502));
    hosted.github.set_token(github::TOKEN);
    hosted.linear.renew_key();
    hosted.status(&key, Status::PrOpen).await;
    hosted.tick().await;
    assert_eq!((hosted.mirror().await.state().health(), hosted.remote.pulls().len()), (&[][..], 2));
    assert_eq!(hosted.task(&open).await.unwrap().status, Status::PrOpen);
}

#[tokio::test]
async fn partial_data_is_not_taken_for_deleted_issues() {
    let hosted = Hosted::start().await;
    hosted.ok(command::Pause::new()).await;
    let key = hosted.begin("Stays").await;
    crate::bench::eventually(async || hosted.linear.issue(key.as_str()).state == "In Progress").await;
    hosted.linear.fail(Match::field("issues"), usize::MAX, linear::failures::partial_data());
    assert!(hosted.request(command::Refresh::new()).await.is_err());
    let task = hosted.task(&key).await.unwrap();
    assert_eq!((task.status, task.alerts), (Status::Queued, vec![]));
}

#[tokio::test]
async fn a_forge_that_has_no_drafts_parks_the_task_with_its_words() {
    let hosted = Hosted::start().await;
    hosted.remote.refuse_drafts();
    let key = hosted.begin("Refused").await;
    hosted.turn().await.deliver().await;
    assert_has(&hosted.status(&key, Status::Error).await.error.unwrap().to_lowercase(), "draft");
    assert!(hosted.remote.pulls().is_empty());
}

#[tokio::test]
async fn an_issue_that_is_deleted_is_an_alert_one_that_is_closed_cancels_and_one_that_moves_is_followed() {
    let hosted = Hosted::start().await;
    hosted.ok(command::Pause::new()).await;
    let [deleted, closed, moved] =
        [hosted.begin("A").await, hosted.begin("B").await, hosted.begin("C").await];
    for key in [&deleted, &closed, &moved] {
        crate::bench::eventually(async || hosted.linear.issue(key.as_str()).state == "In Progress").await;
    }
    hosted.linear.add_team("OPS", coli_doubles::Linear::STATES);
    hosted.linear.delete(deleted.as_str());
    hosted.linear.close(closed.as_str());
    let new_key: IssueKey = hosted.linear.move_to_team(moved.as_str(), "OPS").parse().unwrap();
    hosted.tick().await;
    assert_has(&hosted.alert(&deleted, AlertKind::IssueMissing).await, "no longer shows ENG-1");
    assert_eq!(hosted.task(&closed).await.unwrap().status, Status::Cancelled);
    hosted.ok(hosted.dispatching(&new_key, |_| {})).await;
    assert_eq!(
        (hosted.mirror().await.state().tasks().count(), hosted.task(&moved).await.unwrap().alerts),
        (3, vec![])
    );

    hosted.ok(command::Unpause::new()).await;
    for _ in 0..2 {
        hosted.turn().await.deliver().await;
    }
    hosted.status(&deleted, Status::PrOpen).await;
}

#[tokio::test]
async fn a_merge_that_closed_the_issue_is_done_and_frees_its_dependant() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "").await;
    let dependant = hosted.file("Next", &[&key]).await;
    hosted.ok(hosted.dispatching(&dependant, |_| {})).await;
    hosted.pull(&key).await.merge(MergeMethod::Squash);
    // Closing the issue has only the tracker looked at.
    hosted.ok(command::CloseIssue::new(key.clone())).await;
    assert_eq!(hosted.task(&key).await.unwrap().status, Status::Done);
    assert!(hosted.turn().await.brief().cwd.join("a.txt").exists());
}
