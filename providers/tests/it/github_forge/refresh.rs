use std::path::PathBuf;

use coli_doubles::Match;
use coli_doubles::github::{Job, MergeMethod, OPERATOR, REVIEWER, Repo, STRANGER, failures};
use coli_protocol::{CiCause, CiState, Mergeability, Outage, PullRequest, PullRequestState};
use coli_providers::ProviderError;
use coli_providers::forge::{Forge, GithubForge};
use coli_providers::tracker::{GithubTracker, Tracker};
use serde_json::json;

use super::{BRANCH, Bench, outage};

type Known = Vec<(PathBuf, PullRequest)>;

/// Opens pull requests that all have the tip of `work`, and gives them as a task would have stored them.
fn open_many(b: &Bench, repo: &Repo, count: usize) -> Known {
    let head = repo.commit(BRANCH, "b.txt", "new\n");
    let open = |index| {
        let branch = format!("b{index}");
        repo.git(&["branch", &branch, &head]);
        let pull = repo.open_pull(OPERATOR, &branch, "main", "Title", "");
        let pr = PullRequest::builder().number(pull.number()).id(pull.id()).state(PullRequestState::Ready);
        let pr = pr.title("Title").body("").branch(branch).base("main").head(&head).forge("github.com");
        (b.root().to_owned(), pr.mergeability(Mergeability::Mergeable).build())
    };
    (0..count).map(open).collect()
}

/// Stores the news. Gives how many pull requests had any, and how many requests that took.
async fn tick(b: &Bench, forge: &GithubForge, known: &mut Known) -> (usize, usize) {
    let before = b.github.count(Match::any());
    let news = forge.refresh(known).await.unwrap();
    let counts = (news.len(), b.github.count(Match::any()) - before);
    assert!(counts.1 <= 5, "{counts:?}");
    for (place, now) in news {
        known[place].1 = now.unwrap();
    }
    counts
}

fn count(known: &Known, test: impl Fn(&PullRequest) -> bool) -> usize {
    known.iter().filter(|(_, pr)| test(pr)).count()
}

fn has(cause: CiCause) -> impl Fn(&PullRequest) -> bool {
    move |pr| pr.ci.failures.iter().any(|failure| failure.cause == cause)
}

#[tokio::test]
async fn two_hundred_pull_requests_take_five_requests_at_most_and_none_starves() {
    let b = Bench::new().await;
    let repos = [b.repo.clone(), b.github.clone_repo("acme/other", &b.repo.path())];
    let mut known: Known = repos.iter().flat_map(|repo| open_many(&b, repo, 100)).collect();
    for _ in 0..6 {
        assert_eq!(tick(&b, &b.forge, &mut known).await, (30, 5));
    }
    assert_eq!(tick(&b, &b.forge, &mut known).await, (20, 4));
    assert_eq!(tick(&b, &b.forge_on(b.api.clone()), &mut known).await, (0, 2));

    // The first sixty never stop changing.
    repos.iter().for_each(|repo| repo.set_jobs(BRANCH, [Job::failed("test", "")]));
    for _ in 0..7 {
        (1..=60).for_each(|number| b.repo.pull(number).comment(REVIEWER, "Again."));
        tick(&b, &b.forge, &mut known).await;
    }
    assert_eq!(count(&known, has(CiCause::Failed)), 200);
    for _ in 0..2 {
        tick(&b, &b.forge, &mut known).await;
    }
    assert_eq!(tick(&b, &b.forge, &mut known).await, (0, 3));

    // After a restart, what has visibly changed comes first, and every closing at once.
    repos[1].pull(100).set_mergeability_unknown(true);
    (1..=80).for_each(|number| b.repo.pull(number).close());
    assert_eq!(tick(&b, &b.restarted(), &mut known).await, (81, 5));
    assert_eq!(count(&known, |pr| pr.state == PullRequestState::Closed), 80);
    assert_eq!(known[199].1.mergeability, Mergeability::Unknown);
}

#[tokio::test]
async fn a_tick_with_the_tracker_takes_ten_requests_even_when_the_lists_are_halved() {
    let b = Bench::new().await;
    let mut known = open_many(&b, &b.repo, 200);
    let keys = Vec::from_iter((0..200).map(|_| format!("app-{}", b.repo.add_issue("Work")).parse().unwrap()));
    let tracker = GithubTracker::new(b.api.clone(), vec![("app".into(), b.binding.repo.clone())]).unwrap();
    let at_first = known.clone();
    let mut whole_tick = async || {
        let before = b.github.count(Match::any());
        assert_eq!(tracker.issues(&keys).await.unwrap().len(), 200);
        b.forge.recent_candidates(b.root()).await.unwrap();
        (tick(&b, &b.forge, &mut known).await.0, b.github.count(Match::any()) - before)
    };
    assert_eq!(whole_tick().await, (30, 10));
    b.github.fail(Match::any(), 1, failures::server_error(504));
    outage(b.forge.refresh(&at_first).await);
    assert_eq!(whole_tick().await, (10, 10));
}

#[tokio::test]
async fn changes_that_a_glance_cannot_see_arrive_too() {
    let (b, pull) = Bench::drafted().await;
    let mut known = vec![(b.root().to_owned(), b.read().await)];
    let mut changed = async || {
        assert_eq!(tick(&b, &b.forge, &mut known).await.0, 1);
        assert_eq!(known[0].1, b.read().await);
        known[0].1.clone()
    };
    let thread = pull.add_thread(REVIEWER, "a.txt", 1, "Why?");
    assert_eq!(changed().await.feedback.len(), 1);
    pull.resolve(&thread);
    assert_eq!(changed().await.feedback.len(), 0);
    b.repo.set_jobs(BRANCH, [Job::failed("a", ""), Job::running("b")]);
    let ci = changed().await.ci;
    assert_eq!((ci.state, ci.pending.len()), (CiState::Failing, 1));
    b.repo.add_jobs(BRANCH, [Job::passed("b")]);
    let ci = changed().await.ci;
    assert_eq!((ci.state, ci.pending.len()), (CiState::Failing, 0));
    b.repo.set_jobs("main", [Job::failed("a", "")]);
    assert!(has(CiCause::RedOnBase)(&changed().await));
    pull.merge(MergeMethod::Squash);
    assert_eq!(tick(&b, &b.forge, &mut known).await, (1, 1));
    assert_eq!(known[0].1.state, PullRequestState::Merged);
}

#[tokio::test]
async fn news_that_was_not_stored_is_told_again() {
    let (b, pull) = Bench::drafted().await;
    let known = [(b.root().to_owned(), b.read().await)];
    pull.approve(REVIEWER);
    let news = b.forge.refresh(&known).await.unwrap();
    assert_eq!((news.len(), &b.forge.refresh(&known).await.unwrap()), (1, &news));
}

#[tokio::test]
async fn a_red_base_is_read_once_and_many_pages_take_several_calls() {
    let b = Bench::new().await;
    let mut known = open_many(&b, &b.repo, 20);
    b.repo.set_jobs("main", [Job::failed("a", "")]);
    b.repo.set_jobs(BRANCH, [Job::failed("a", "")]);
    assert_eq!(tick(&b, &b.forge, &mut known).await, (20, 4));
    assert_eq!(count(&known, has(CiCause::RedOnBase)), 20);

    known.truncate(2);
    b.repo.set_jobs(BRANCH, [Job::cancelled("first")]);
    b.repo.add_jobs(BRANCH, (0..750).map(|index| Job::passed(&index.to_string())));
    for expected in [0, 1, 1, 2] {
        tick(&b, &b.forge, &mut known).await;
        assert_eq!(count(&known, has(CiCause::Cancelled)), expected);
    }
}

#[tokio::test]
async fn a_refusal_hides_no_other_news_and_an_outage_no_merge() {
    let b = Bench::new().await;
    let gone = b.github.clone_repo("acme/gone", &b.repo.path());
    let mut known = [open_many(&b, &gone, 1), open_many(&b, &b.repo, 4)].concat();
    tick(&b, &b.forge, &mut known).await;
    gone.delete();
    known[2].1.forge = "local".into();
    b.repo.pull(3).approve(REVIEWER);
    b.github.fail(Match::any(), 1, failures::hole(json!(["nodes", 1]), "FORBIDDEN"));
    let mut news = b.forge.refresh(&known[1..]).await.unwrap();
    news.sort_by_key(|(place, _)| *place);
    assert!(matches!(news[..], [(1, Err(ProviderError::Refused(_))), (2, Err(_))]), "{news:?}");
    let news = b.forge.refresh(&[known[0].clone(), known[3].clone()]).await.unwrap();
    assert!(matches!(news[..], [(0, Err(ProviderError::NotFound(_))), (1, Ok(_))]), "{news:?}");

    b.repo.pull(4).merge(MergeMethod::Squash);
    b.github.fail(Match::field("reviewThreads"), 1, failures::graphql_rate_limit("RATE_LIMITED", 0, 600));
    assert!(matches!(b.forge.refresh(&known[3..]).await.unwrap()[..], [(1, Ok(_))]));
    assert_eq!(outage(b.forge.refresh(&known[3..]).await).0, Outage::RateLimited);
}

#[tokio::test]
async fn what_is_too_heavy_for_github_is_asked_in_smaller_parts() {
    let b = Bench::new().await;
    let mut known = open_many(&b, &b.repo, 60);
    let heavy = json!(known[0].1.id);
    let is_too_much = Match::when(move |request| {
        let ids = request.body["variables"]["ids"].as_array().unwrap();
        ids.len() > 50 || (request.selects("contexts") && ids.contains(&heavy))
    });
    b.github.fail(is_too_much, usize::MAX, failures::server_error(504));
    assert_eq!(outage(b.forge.refresh(&known).await).0, Outage::Failing);
    for _ in 0..6 {
        for (place, now) in b.forge.refresh(&known).await.unwrap_or_default() {
            known[place].1 = now.unwrap();
        }
    }
    assert_eq!(count(&known, |pr| pr.url.is_some()), 59);
}

#[tokio::test]
async fn a_head_that_lags_behind_a_push_is_not_reported() {
    let (b, pull) = Bench::drafted().await;
    let mut known = vec![(b.root().to_owned(), b.read().await)];
    pull.set_lagging(true);
    b.repo.set_jobs(BRANCH, [Job::failed("a", "")]);
    let draft = b.push("b.txt", "fixed\n").await;
    assert_eq!(tick(&b, &b.forge_on(b.api.clone()), &mut known).await.0, 0);
    for pr in [b.read().await, b.open(&draft).await.unwrap()] {
        assert_eq!((&pr.head, pr.ci.state), (&draft.head, CiState::None));
        known[0].1 = pr;
    }
    assert_eq!(tick(&b, &b.restarted(), &mut known).await.0, 0);

    let theirs = b.repo.commit(BRANCH, "c.txt", "theirs\n");
    pull.set_lagging(false);
    tick(&b, &b.forge, &mut known).await;
    assert_eq!(known[0].1.head, theirs);
}

#[tokio::test]
async fn a_poll_brings_a_comment_a_newly_trusted_author_and_a_job_that_was_skipped_before() {
    let (b, pull) = Bench::drafted().await;
    let mut known = vec![(b.root().to_owned(), b.read().await)];
    pull.comment(STRANGER, "Rename it.");
    tick(&b, &b.forge, &mut known).await;
    assert_eq!(tick(&b, &b.forge, &mut known).await, (0, 1));
    let trusting = b.forge_on(b.api.clone()).trusting(&[STRANGER.to_owned()]);
    tick(&b, &trusting, &mut known).await;
    assert_eq!(known[0].1.feedback.len(), 1);
    tick(&b, &b.forge, &mut known).await;

    for (job, state) in [(Job::skipped("a"), CiState::Skipped), (Job::passed("a"), CiState::Passing)] {
        b.repo.add_jobs(BRANCH, [job]);
        tick(&b, &b.forge, &mut known).await;
        assert_eq!((known[0].1.ci.state, known[0].1.feedback.len()), (state, 0));
    }
    pull.comment(OPERATOR, "Also in French.");
    tick(&b, &b.forge, &mut known).await;
    assert_eq!(known[0].1.feedback.len(), 1);
    for costly in ["mergeStateStatus", "isInMergeQueue"] {
        assert_eq!(b.github.count(Match::field(costly)), 0);
    }
}

#[tokio::test]
async fn required_checks_cost_a_poll_nothing_and_jobs_in_doubt_stay_within_its_budget() {
    let b = Bench::new().await;
    let mut known = open_many(&b, &b.repo, 20);
    b.repo.require_checks(&["test"]);
    b.repo.require_checks_by_ruleset(&["lint"]);
    assert_eq!(tick(&b, &b.forge, &mut known).await, (20, 3));
    assert_eq!(count(&known, |pr| pr.ci.pending == ["lint", "test"]), 20);

    b.repo.set_jobs(BRANCH, (0..6).map(|index| Job::failed(&index.to_string(), "").steps_unlisted()));
    for _ in 0..3 {
        tick(&b, &b.forge, &mut known).await;
        assert_eq!(count(&known, has(CiCause::NotStarted)), 0);
    }
    assert_eq!(count(&known, has(CiCause::Failed)), 20);
}
