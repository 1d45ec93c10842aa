//! The Linear tracker, when Linear fails.

use std::time::Duration;

use coli_doubles::linear::failures;
use coli_doubles::{Failure, Linear, Match, Point, Reply};
use coli_protocol::{IssueFilter, IssueState, Milestone, NewIssue, OperationId, Outage};
use coli_providers::ProviderError::{NotFound, Refused};
use coli_providers::http::Secret;
use coli_providers::tracker::Tracker;
use serde_json::{Value, json};

use crate::http::outage;
use crate::tracker_conformance::key;
use crate::tracker_linear::{empty, open};

const MINUTE: Duration = Duration::from_secs(60);

/// Loses the reply to the next write of `$field`. The call must fail for now, and succeed when repeated.
macro_rules! after_a_lost_reply {
    ($double:expr, $field:expr, $call:expr) => {{
        $double.fail(Match::field($field), 1, Failure::LoseReply);
        assert_eq!(outage($call.await).0, Outage::Failing, $field);
        $call.await.unwrap()
    }};
}
pub(crate) use after_a_lost_reply;

#[tokio::test]
async fn a_rate_limit_in_any_form_stops_requests_until_its_reset() {
    for (reply, minutes) in [
        (failures::rate_limited(20 * MINUTE), 20),
        (failures::complexity_limited(30 * MINUTE), 30),
        (failures::too_many_requests(10 * MINUTE), 10),
        (failures::rate_limited_without_headers(), 1),
    ] {
        let (tracker, linear) = empty().await;
        linear.fail(Match::any(), 1, reply);
        let (cause, message, wait) = outage(tracker.whoami().await);
        assert!(cause == Outage::RateLimited && message.starts_with("Linear"), "{message}");
        assert_eq!(wait.unwrap().as_secs().div_ceil(300), u64::div_ceil(minutes, 5));

        let (cause, again, _) = outage(tracker.issues(&[key("ENG-1")]).await);
        assert_eq!((cause, again, linear.count(Match::any())), (Outage::RateLimited, message, 1));
    }
}

#[tokio::test]
async fn requests_go_on_once_the_wait_that_was_reported_is_over() {
    let (tracker, linear) = empty().await;
    linear.fail(Match::any(), 1, failures::rate_limited(Duration::ZERO));
    let mut result = tracker.whoami().await;
    for _ in 0..3 {
        if result.is_err() {
            tokio::time::sleep(outage(result).2.unwrap()).await;
            result = tracker.whoami().await;
        }
    }
    assert_eq!((result, linear.count(Match::any())), (Ok(Some(Linear::ME.into())), 2));
}

#[tokio::test]
async fn a_budget_that_is_spent_is_not_overdrawn() {
    let (tracker, linear) = empty().await;
    linear.leave_requests(1);
    tracker.whoami().await.unwrap();
    assert_eq!((outage(tracker.whoami().await).0, linear.count(Match::any())), (Outage::RateLimited, 1));
}

#[tokio::test]
async fn a_passing_failure_is_never_taken_for_an_answer() {
    let (tracker, linear) = empty().await;
    let keys = [key(&linear.add("There"))];
    let page = |edit: fn(&mut Value)| Failure::edit(move |body| edit(&mut body["data"]["issues"]));
    let vanished = json!({"message": "Entity not found: Team", "extensions": {"type": "invalid input"}});
    for failure in [
        failures::bad_gateway().into(),
        Reply::text(503, "").into(),
        Reply::text(404, "Not Found").into(),
        Reply::text(200, "<html>Sign in to this network</html>").into(),
        failures::of_type("lock timeout", "Busy").into(),
        failures::of_type("a new kind", "Who knows").into(),
        Reply::json(200, json!({"data": null, "errors": [vanished]})).into(),
        failures::partial_data(),
        page(|page| page["nodes"][0]["state"] = Value::Null),
        page(|page| page["pageInfo"] = json!({"hasNextPage": true, "endCursor": null})),
        Failure::Disconnect,
    ] {
        linear.fail(Match::any(), 1, failure);
        let (cause, message, _) = outage(tracker.issues(&keys).await);
        assert!(cause == Outage::Failing && message.contains("Linear"), "{message}");
        assert_eq!(tracker.issues(&keys).await.unwrap().len(), 1);
    }
    linear.fail(Match::any(), usize::MAX, page(|page| page["pageInfo"]["hasNextPage"] = true.into()));
    assert!(outage(tracker.list_issues(&IssueFilter::default()).await).1.contains("lost its place"));
}

#[tokio::test]
async fn silence_is_a_time_out() {
    let linear = Linear::start();
    let tracker = open(&linear, |settings| settings.timeout = Duration::from_millis(50)).await;
    linear.fail(Match::any(), 1, Failure::Hang);
    assert!(outage(tracker.whoami().await).1.starts_with("Linear did not answer in time"));
}

#[tokio::test]
async fn a_missing_wrong_or_expired_key_asks_for_a_new_one() {
    let (tracker, linear) = empty().await;
    for (key, requests) in [(None, 0), (Some(" \n"), 0), (Some("lin_api_wrong"), 1)] {
        let tracker = open(&linear, |settings| settings.key = key.map(Secret::new)).await;
        let (cause, message, _) = outage(tracker.whoami().await);
        assert!(cause == Outage::LoggedOut && message.contains("LINEAR_API_KEY"), "{message}");
        assert!(!format!("{message} {tracker:?}").contains("lin_api"));
        assert_eq!(linear.count(Match::any()), requests);
    }
    linear.fail(Match::any(), 1, failures::key_sent_as_bearer());
    assert_eq!(outage(tracker.teams().await).0, Outage::LoggedOut);
    linear.expire_key();
    assert_eq!(outage(tracker.teams().await).0, Outage::LoggedOut);
    linear.renew_key();
    assert_eq!(tracker.teams().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_key_goes_bare_and_an_oauth_token_as_a_bearer() {
    let linear = Linear::start();
    for token in [Linear::KEY, Linear::OAUTH_TOKEN] {
        for written in [format!("{token}\r\n"), format!("Bearer {token}")] {
            let tracker = open(&linear, |settings| settings.key = Some(Secret::new(written))).await;
            assert_eq!(tracker.whoami().await.unwrap().unwrap(), Linear::ME);
        }
    }
}

#[tokio::test]
async fn a_refusal_has_linears_words_without_the_key() {
    let (tracker, linear) = empty().await;
    let issue = key(&linear.add("Read only"));
    for (failure, words) in [
        (failures::of_type("forbidden", &format!("{} may not write", Linear::KEY)).into(), "may not write"),
        (failures::of_type("usage limit exceeded", "The plan is full.").into(), "The plan is full."),
        (failures::invalid_query("Unknown field").into(), "upgrade coli"),
        (Failure::edit(|body| body["data"]["result"]["success"] = false.into()), "declined"),
    ] {
        linear.fail(Match::writes(), 1, failure);
        let Err(Refused(message)) = tracker.link(&issue, "https://forge.test", "").await else { panic!() };
        assert!(message.contains(words) && !message.contains(Linear::KEY), "{message}");
    }
}

#[tokio::test]
async fn an_issue_that_is_deleted_under_a_write_is_not_found() {
    let (tracker, linear) = empty().await;
    let issue = key(&linear.add("Doomed"));
    let hold = linear.hold(Match::writes(), Point::BeforeEffect);
    let (result, ()) = tokio::join!(tracker.assign_to_me(&issue), async {
        hold.reached().await;
        linear.delete(issue.as_str());
        hold.release();
    });
    assert!(matches!(result, Err(NotFound(_))), "{result:?}");
}

#[tokio::test]
async fn a_repeat_that_overtakes_the_first_try_still_makes_one_issue() {
    let (tracker, linear) = empty().await;
    let (id, issue) = (OperationId::new("once"), NewIssue::titled("Once"));
    let hold = linear.hold(Match::writes(), Point::BeforeEffect);
    let (first, second) = tokio::join!(tracker.create_issue(&id, &issue), async {
        hold.reached().await;
        let second = tracker.create_issue(&id, &issue).await;
        hold.release();
        second
    });
    assert_eq!((first, second, linear.issues().len()), (Ok(key("ENG-1")), Ok(key("ENG-1")), 1));
}

#[tokio::test]
async fn a_lost_reply_to_any_write_leaves_one_of_everything() {
    let (tracker, linear) = empty().await;
    let id = OperationId::new;
    let blockers = vec![key(&linear.add("One")), key(&linear.add("Two"))];
    let new = NewIssue::builder().title("New").blocked_by(blockers).build();
    after_a_lost_reply!(linear, "issueCreate", tracker.create_issue(&id("a"), &new));
    let issue = after_a_lost_reply!(linear, "issueRelationCreate", tracker.create_issue(&id("b"), &new));
    after_a_lost_reply!(linear, "issueUpdate", tracker.move_issue(&issue, IssueState::Started));
    after_a_lost_reply!(linear, "issueUpdate", tracker.assign_to_me(&issue));
    after_a_lost_reply!(linear, "attachmentCreate", tracker.link(&issue, "https://forge.test", "PR"));
    after_a_lost_reply!(linear, "commentCreate", tracker.comment(&id("b"), &issue, "Hello"));

    let [_, _, first, second] = linear.issues().try_into().unwrap();
    assert_eq!([first.blocked_by.len(), second.blocked_by.len()], [2, 2]);
    assert_eq!([second.assignees.len(), second.attachments.len(), second.comments.len()], [1, 1, 1]);
    assert_eq!(second.state, "In Progress");

    let made =
        after_a_lost_reply!(linear, "projectCreate", tracker.create_project(&id("c"), "Launch", "")).id;
    let beta = Milestone::builder().name("Beta").build();
    after_a_lost_reply!(linear, "projectMilestoneCreate", tracker.save_milestone(&made, &beta));
    after_a_lost_reply!(
        linear,
        "projectUpdateCreate",
        tracker.post_project_update(&id("d"), &made, "Ok", None)
    );
    after_a_lost_reply!(linear, "documentCreate", tracker.save_document(&made, "Plan", "Draft"));
    after_a_lost_reply!(linear, "documentUpdate", tracker.save_document(&made, "Plan", "Final"));

    let [project] = tracker.projects().await.unwrap().try_into().unwrap();
    let [document] = tracker.documents(&made).await.unwrap().try_into().unwrap();
    assert_eq!((project.milestones, &*document.content), (vec![beta], "Final"));
    assert_eq!(tracker.project_updates(&made).await.unwrap().len(), 1);
}
