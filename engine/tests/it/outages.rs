//! A tracker that is down, hangs or says no.

use std::sync::Arc;

use coli_engine::protocol::{
    ErrorCode, Issue, IssueFilter, IssueKey, IssueState, NewIssue, OperationId, Status, command,
};
use coli_engine::tracker::{LocalTracker, ProviderError, Tracker, TrackerCapabilities, async_trait};
use serde_json::json;
use tokio::sync::watch;

use crate::bench::{Bench, assert_has, eventually};

#[derive(Clone, Copy, PartialEq)]
enum Weather {
    Fine,
    Down,
    RefusesMoves,
    /// Files an issue, and never says so.
    LosesReplies,
}

#[derive(Clone)]
struct Unreliable {
    real: LocalTracker,
    weather: Arc<watch::Sender<Weather>>,
}

impl Unreliable {
    fn reach(&self) -> Result<&LocalTracker, ProviderError> {
        match *self.weather.borrow() {
            Weather::Down => Err(ProviderError::unavailable("The tracker is down.")),
            _ => Ok(&self.real),
        }
    }

    async fn count(&self) -> usize {
        self.real.list_issues(&IssueFilter::default()).await.unwrap().len()
    }
}

#[async_trait]
impl Tracker for Unreliable {
    fn name(&self) -> &str {
        "unreliable"
    }

    fn capabilities(&self) -> TrackerCapabilities {
        TrackerCapabilities::builder().workflow_states(true).blockers(true).sub_issues(true).build()
    }

    async fn issues(&self, keys: &[IssueKey]) -> Result<Vec<Issue>, ProviderError> {
        self.reach()?.issues(keys).await
    }

    async fn list_issues(&self, filter: &IssueFilter) -> Result<Vec<Issue>, ProviderError> {
        self.reach()?.list_issues(filter).await
    }

    async fn create_issue(&self, id: &OperationId, issue: &NewIssue) -> Result<IssueKey, ProviderError> {
        let is_lost = *self.weather.borrow() == Weather::LosesReplies;
        let key = self.reach()?.create_issue(id, issue).await?;
        if is_lost { std::future::pending().await } else { Ok(key) }
    }

    async fn move_issue(&self, key: &IssueKey, state: IssueState) -> Result<(), ProviderError> {
        if *self.weather.borrow() == Weather::RefusesMoves {
            return Err(ProviderError::Refused("You may not.".into()));
        }
        self.reach()?.move_issue(key, state).await
    }
}

async fn start() -> (Bench, Unreliable) {
    let mut bench = Bench::stopped();
    let real = LocalTracker::open(&bench.home.join("tracker.db"), "LOC").await.unwrap();
    let tracker = Unreliable { real, weather: Arc::new(watch::Sender::new(Weather::Fine)) };
    bench.restart_as(bench.builder().tracker(tracker.clone())).await;
    (bench, tracker)
}

#[tokio::test]
async fn an_outage_delays_what_needs_the_tracker_and_nothing_else() {
    let (bench, tracker) = start().await;
    bench.ok(command::Pause::new()).await;
    let key = bench.begin("Carries on").await;
    tracker.weather.send_replace(Weather::Down);
    bench.ok(command::Unpause::new()).await;
    bench.turn().await.deliver().await;
    let task = bench.until(&key, |task| task.status == Status::PrOpen && task.delay.is_some()).await;
    assert_eq!(task.delay.unwrap().reason, "The tracker is down.");
    assert_eq!(bench.request(command::Refresh::new()).await.unwrap_err().code, ErrorCode::Unavailable);
    assert_eq!(bench.mirror().await.state().health()[0].poller, "tracker:unreliable");
    bench.land(&key).await;

    tracker.weather.send_replace(Weather::Fine);
    eventually(async || bench.issue(&key).await.state == IssueState::Completed).await;
    bench.ok(command::Refresh::new()).await;
    assert_eq!(bench.mirror().await.state().health(), []);
}

#[tokio::test]
async fn an_issue_that_may_not_be_moved_is_a_warning() {
    let (bench, tracker) = start().await;
    tracker.weather.send_replace(Weather::RefusesMoves);
    let key = bench.drafted("Carries on").await;
    assert_has(&bench.log(&key).await.join("\n"), "not moved to started. You may not.");
}

#[tokio::test]
async fn a_restart_finishes_a_keyed_command_without_repeating_it() {
    let (mut bench, tracker) = start().await;
    tracker.weather.send_replace(Weather::LosesReplies);
    let create = command::CreateIssue::new(NewIssue::titled("Once"));
    tokio::select! {
        _ = bench.request_once("import-17", create.clone()) => unreachable!(),
        () = eventually(async || tracker.count().await == 1) => {}
    }
    tracker.weather.send_replace(Weather::Fine);
    bench.restart_as(bench.builder().tracker(tracker.clone())).await;
    bench.request_once("import-17", create).await.unwrap();
    assert_eq!(tracker.count().await, 1);
}

#[tokio::test]
async fn a_split_that_a_restart_cut_short_is_filed_once() {
    let (mut bench, tracker) = start().await;
    let key = bench.begin_with("Big", |options| options.triage = true).await;
    bench
        .turn()
        .await
        .conclude(json!({"verdict": "too_big", "reason": "", "split": [{"title": "A"}, {"title": "B"}]}));
    bench.status(&key, Status::NeedsInput).await;
    tracker.weather.send_replace(Weather::LosesReplies);
    tokio::select! {
        _ = bench.answer(&key, ["Approve"]) => unreachable!(),
        () = eventually(async || tracker.count().await == 2) => {}
    }
    tracker.weather.send_replace(Weather::Fine);
    bench.restart_as(bench.builder().tracker(tracker.clone())).await;
    bench.until(&key, |task| task.sub_issues.len() == 2).await;
    assert_eq!(tracker.count().await, 3);
}
