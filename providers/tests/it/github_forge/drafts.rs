use coli_doubles::github::{MergeMethod, OPERATOR, PullState, REVIEWER, STRANGER, failures};
use coli_doubles::{Failure, Match};
use coli_protocol::{Outage, PullRequestState};
use coli_providers::forge::{Draft, Forge, GithubForge};
use coli_providers::github::ForgeSettings;
use serde_json::json;

use super::{BRANCH, Bench, bind, outage};
use crate::sandbox::assert_refused;

fn creations() -> Match {
    Match::rest("POST", "/pulls")
}

#[tokio::test]
async fn a_draft_is_opened_once() {
    let b = Bench::new().await;
    let draft = b.push("a.txt", "two\n").await;
    let (first, again) = (b.open(&draft).await.unwrap(), b.open(&draft).await.unwrap());
    assert_eq!((first.number, first.state, &*first.forge), (1, PullRequestState::Draft, "github.com"));
    assert_eq!((&first.id, &first.url, &first.head), (&again.id, &again.url, &draft.head));
    let record = b.repo.pull(1).record();
    assert_eq!((record.is_draft, record.title, record.body), (true, draft.title, draft.body));
    assert_eq!(b.github.count(Match::writes()), 1);
}

#[tokio::test]
async fn a_lost_reply_or_a_list_that_lags_leads_to_the_same_pull_request() {
    let b = Bench::new().await;
    let draft = b.push("a.txt", "two\n").await;
    b.github.fail(creations(), 1, failures::server_error(502));
    assert_eq!(outage(b.open(&draft).await).0, Outage::Failing);
    b.github.fail(creations(), 1, Failure::LoseReply);
    assert_eq!(b.open(&draft).await.unwrap().number, 1);

    let unlisted = Failure::edit(|reply| reply["data"]["repository"]["pullRequests"]["nodes"] = json!([]));
    b.github.fail(Match::field("pullRequests"), 3, unlisted);
    assert_eq!(outage(b.open(&draft).await).0, Outage::Failing);
    assert_eq!(b.open(&draft).await.unwrap().number, 1);
    assert_eq!((b.repo.pulls().len(), b.github.count(creations())), (1, 4));
}

#[tokio::test]
async fn a_refusal_says_what_to_do_and_leaves_nothing_open() {
    let b = Bench::new().await;
    let draft = b.push("a.txt", "two\n").await;
    b.repo.git(&["branch", "empty", "main"]);
    assert_refused(b.open(&Draft { branch: "empty".into(), ..draft.clone() }).await, "Commit the work");
    assert_refused(b.open(&Draft { branch: "unpushed".into(), ..draft.clone() }).await, "`pushRemote`");
    assert_refused(
        b.open(&Draft { base: "develop".into(), ..draft.clone() }).await,
        "has the branch develop",
    );
    b.github.fail(creations(), 1, Failure::edit(|reply| reply["draft"] = false.into()));
    assert_refused(b.open(&draft).await, "not as a draft");
    b.repo.refuse_drafts();
    assert_refused(b.open(&draft).await, "coli opens only drafts");
    assert_eq!(Vec::from_iter(b.repo.pulls().iter().map(|pull| pull.state)), [PullState::Closed]);
}

#[tokio::test]
async fn words_are_replaced_only_while_they_are_colis_own() {
    let b = Bench::new().await;
    let long = Draft { title: "t".repeat(300), body: "é".repeat(70_000), ..b.push("a.txt", "two\n").await };
    assert!(b.open(&long).await.unwrap().body.contains("shortened"));
    let pull = b.repo.pull(1);
    let reworded = |last: Option<&Draft>, text: &str| Draft {
        title: text.into(),
        body: format!("{text}\nMore.\n"),
        last_written: last.map(|last| (last.title.clone(), last.body.clone())),
        ..long.clone()
    };
    b.open(&reworded(None, "Unasked")).await.unwrap();
    assert_eq!(b.github.count(Match::writes()), 1);

    let second = reworded(Some(&long), "Second");
    for _repeat in 0..2 {
        assert_eq!(b.open(&second).await.unwrap().title, "Second");
    }
    assert_eq!(b.github.count(Match::writes()), 2);

    pull.edit(|it| (it.title, it.body) = ("By hand".into(), "Second\r\nMore.".into()));
    b.repo.git(&["branch", "release", "main"]);
    let pr = b.open(&Draft { base: "release".into(), ..reworded(Some(&second), "Third") }).await.unwrap();
    let record = pull.record();
    assert_eq!([&record.title, &record.body, &record.base], ["By hand", "Third\nMore.\n", "release"]);
    assert_eq!([pr.title, pr.body, pr.base], [record.title, record.body, record.base]);
}

#[tokio::test]
async fn only_a_merge_of_this_very_head_takes_the_place_of_a_new_draft() {
    let b = Bench::new().await;
    let draft = b.push("a.txt", "two\n").await;
    b.open(&draft).await.unwrap();
    b.repo.pull(1).close();
    assert_eq!(b.open(&draft).await.unwrap().number, 2);
    b.repo.pull(2).merge(MergeMethod::Squash);
    let merged = b.open(&draft).await.unwrap();
    assert_eq!((merged.number, merged.state), (2, PullRequestState::Merged));
    assert_eq!(b.open(&b.push("b.txt", "new\n").await).await.unwrap().number, 3);
}

#[tokio::test]
async fn a_fork_is_pushed_to_and_its_namesakes_are_not_adopted() {
    for (name, is_named) in [("operator/app", false), ("operator/renamed", true), ("acme/app-fork", true)] {
        let mut b = Bench::new().await;
        let fork = b.github.clone_repo(name, &b.repo.path());
        let (path, url) = (fork.path().display().to_string(), format!("git@github.com:{name}"));
        b.s.run(&["config", &format!("url.{path}.insteadOf"), &url]);
        b.s.run(&["remote", "add", "fork", if is_named { &url } else { &path }]);
        let settings =
            ForgeSettings { github: Some("acme/app"), push_remote: Some("fork"), ..Default::default() };
        b.forge = GithubForge::new(b.api.clone(), b.s.git.clone(), vec![bind(&b.s, settings).await]);
        b.github.clone_repo("stranger/app", &b.repo.path()).commit(BRANCH, "x.txt", "theirs\n");
        b.repo.open_pull(STRANGER, "stranger:work", "main", "Theirs", "");
        let upstream = b.repo.commit(BRANCH, "y.txt", "theirs\n");
        b.repo.open_pull(REVIEWER, BRANCH, "main", "Theirs", "");

        let draft = b.push("a.txt", "two\n").await;
        for _repeat in 0..2 {
            let pr = b.open(&draft).await.unwrap();
            assert_eq!((pr.number, pr.from_fork), (3, true));
        }
        assert_eq!((fork.tip(BRANCH), b.repo.tip(BRANCH)), (Some(draft.head), Some(upstream)));
        assert_eq!(b.repo.pull(3).record().head_repo, name);
    }
}

#[tokio::test]
async fn someone_elses_pull_request_is_adopted_but_not_edited() {
    let b = Bench::new().await;
    let draft = b.push("a.txt", "two\n").await;
    b.repo.git(&["branch", "release", "main"]);
    let pull = b.repo.open_pull(REVIEWER, BRANCH, "release", "Theirs", "");
    let pr = b.open(&draft).await.unwrap();
    assert_eq!((pr.number, pr.opened_by.as_deref(), &*pr.base), (1, Some(REVIEWER), "release"));
    assert_eq!(b.github.count(Match::writes()), 0);
    pull.edit(|it| it.author.clear());
    assert_eq!(b.read().await.opened_by.as_deref(), Some("ghost"));
}

#[tokio::test]
async fn candidates_are_all_that_are_open_but_strangers_forks() {
    let (b, _) = Bench::drafted().await;
    for login in [STRANGER, OPERATOR] {
        b.github.clone_repo(&format!("{login}/app"), &b.repo.path());
        b.repo.open_pull(login, &format!("{login}:work"), "main", "From a fork", "");
    }
    for index in 0..101 {
        b.repo.git(&["branch", &format!("b{index}"), BRANCH]);
        b.repo.open_pull(REVIEWER, &format!("b{index}"), "main", "Theirs", "");
    }
    b.repo.pull(4).close();
    let hidden = json!(["repository", "pullRequests", "nodes", 2, "closingIssuesReferences"]);
    b.github.fail(Match::any(), 1, failures::hole(hidden, "FORBIDDEN"));
    let all = b.forge.candidates(b.root()).await.unwrap();
    assert_eq!(
        Vec::from_iter(all[..3].iter().map(|it| (it.number, it.is_mine))),
        [(1, true), (3, true), (5, false)]
    );
    assert_eq!(
        (all.len(), &all[0].closes[..]),
        (102, &["https://github.com/acme/app/issues/7".to_owned()][..])
    );
}

#[tokio::test]
async fn recent_candidates_are_those_updated_last_in_one_request() {
    let (b, oldest) = Bench::drafted().await;
    for index in 0..102 {
        b.repo.git(&["branch", &format!("b{index}"), BRANCH]);
        b.repo.open_pull(REVIEWER, &format!("b{index}"), "main", "Theirs", "");
    }
    oldest.comment(REVIEWER, "Still wanted.");
    b.repo.pull(103).close();
    let before = b.github.count(Match::any());
    let recent = b.forge.recent_candidates(b.root()).await.unwrap();
    assert_eq!(b.github.count(Match::any()) - before, 1);
    let expected = Vec::from_iter([1].into_iter().chain((4..=102).rev()));
    assert_eq!(Vec::from_iter(recent.iter().map(|it| it.number)), expected);
    assert_eq!(recent[0].closes, ["https://github.com/acme/app/issues/7"]);
}
