//! Pull requests and branches that exist already.

use coli_doubles::github::{MergeMethod, OPERATOR, REVIEWER};
use coli_engine::protocol::{IssueKey, Patch, Status, command};
use coli_engine::runtime::Ending;

use super::Hosted;
use crate::bench::assert_has;

fn pin(key: &IssueKey, pr: Patch<u64>) -> command::Edit {
    command::Edit::new(key.clone()).pr(pr)
}

#[tokio::test]
async fn the_operators_pull_request_for_the_issue_is_carried_on() {
    let hosted = Hosted::start().await;
    hosted.remote.commit("my-start", "start.txt", "by hand");
    hosted.remote.commit("main", "later.txt", "");
    let pull = hosted.remote.open_pull(OPERATOR, "my-start", "main", "ENG-1: A start", "My words.");
    let key = hosted.begin("Finish it").await;
    let turn = hosted.turn().await;
    assert!(turn.brief().cwd.join("start.txt").exists());
    turn.deliver().await;
    hosted.status(&key, Status::PrOpen).await;
    let body = pull.record().body;
    assert_eq!(
        (hosted.remote.pulls().len(), body.split_once("## What coli saw").unwrap().0),
        (1, "My words.\n\n")
    );
    assert_eq!(hosted.files(&key).await, "ENG-1.txt start.txt");
}

#[tokio::test]
async fn one_that_is_opened_during_the_work_is_joined() {
    let hosted = Hosted::start().await;
    let (key, turn) = (hosted.begin("Raced").await, hosted.turn().await);
    hosted.remote.commit("eng-1-by-hand", "start.txt", "");
    hosted.remote.open_pull(OPERATOR, "eng-1-by-hand", "main", "A start", "");
    turn.deliver().await;
    hosted.status(&key, Status::PrOpen).await;
    assert_eq!((hosted.remote.pulls().len(), hosted.files(&key).await.as_str()), (1, "ENG-1.txt start.txt"));
}

#[tokio::test]
async fn somebody_elses_is_watched_and_never_pushed_to() {
    let hosted = Hosted::start().await;
    for number in 1..=2 {
        hosted.remote.commit(&format!("theirs-{number}"), &format!("{number}.txt"), "");
        hosted.remote.open_pull(
            REVIEWER,
            &format!("theirs-{number}"),
            "main",
            "Mine",
            &format!("Fixes ENG-{number}"),
        );
    }
    let [watched, redone] = [hosted.begin("Taken").await, hosted.begin("Taken too").await];
    assert_eq!(hosted.rests(&watched, Status::PrOpen).await.pr.unwrap().opened_by.as_deref(), Some(REVIEWER));
    assert_has(
        &hosted.request(command::Rebase::new(watched.clone())).await.unwrap_err().message,
        "pushes only to your own",
    );
    hosted.remote.pull(1).merge(MergeMethod::Squash);
    hosted.tick().await;
    assert_eq!(hosted.task(&watched).await.unwrap().status, Status::Done);

    hosted.rests(&redone, Status::PrOpen).await;
    hosted.ok(pin(&redone, Patch::Clear)).await;
    hosted.tick().await;
    hosted.ok(command::Resume::new(redone.clone())).await;
    hosted.turn().await.deliver().await;
    assert_eq!(hosted.status(&redone, Status::PrOpen).await.pr.unwrap().number, 3);
}

#[tokio::test]
async fn a_failed_task_recovers_when_it_gains_a_pull_request_or_has_one_pinned() {
    let hosted = Hosted::start().await;
    let mut keys = Vec::new();
    for branch in ["eng-1-rescue", "unrelated-name"] {
        let key = hosted.begin("Fails").await;
        let turn = hosted.turn().await;
        turn.sh("echo >failed.txt && git add -A && git commit -m Failed").await.unwrap();
        turn.end(Ending::Failed { reason: "No.".into() });
        hosted.rests(&key, Status::Error).await;
        hosted.remote.commit(branch, "fix.txt", branch);
        hosted.remote.open_pull(OPERATOR, branch, "main", "By hand", "");
        keys.push(key);
    }
    hosted.tick().await;
    let task = hosted.task(&keys[0]).await.unwrap();
    assert_eq!((task.status, task.error, task.pr.unwrap().number), (Status::PrOpen, None, 1));
    assert_eq!(hosted.task(&keys[1]).await.unwrap().status, Status::Error);

    assert!(hosted.request(pin(&keys[1], Patch::Set(9))).await.is_err());
    hosted.ok(pin(&keys[1], Patch::Set(2))).await;
    let task = hosted.task(&keys[1]).await.unwrap();
    assert_eq!((task.status, task.pr_pinned), (Status::PrOpen, true));
    hosted.say(&keys[1], "Add to it.", true).await;
    hosted.turn().await.deliver().await;
    hosted.status(&keys[1], Status::PrOpen).await;
    assert_eq!(hosted.files(&keys[1]).await, "ENG-2.txt fix.txt");
}

#[tokio::test]
async fn a_branch_name_that_the_remote_has_is_left_to_its_owner() {
    let hosted = Hosted::start().await;
    let key = hosted.file("Add a flag", &[]).await;
    let suggested = hosted.issue(&key).await.branch_name.unwrap();
    let theirs = hosted.remote.commit(&suggested, "theirs.txt", "");
    hosted.ok(hosted.dispatching(&key, |_| {})).await;
    hosted.turn().await.deliver().await;
    assert_eq!(hosted.status(&key, Status::PrOpen).await.branch, Some(format!("{suggested}-2")));
    assert_eq!(hosted.remote.tip(&suggested), Some(theirs));
}

#[tokio::test]
async fn an_issue_that_is_done_again_does_not_offer_its_squashed_commits_twice() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "one").await;
    hosted.land(&key).await;
    hosted.until(&key, |task| task.issue_closed).await;
    hosted.ok(command::ReopenIssue::new(key.clone())).await;
    hosted.ok(hosted.dispatching(&key, |_| {})).await;
    hosted.edit_and_finish("b.txt", "two").await;
    assert_eq!(hosted.status(&key, Status::PrOpen).await.pr.unwrap().number, 2);
    assert_eq!(hosted.files(&key).await, "b.txt");
}

#[tokio::test]
async fn a_pull_request_from_a_forks_main_is_never_pushed_to_upstreams() {
    let hosted = Hosted::start().await;
    hosted.github.clone_repo("operator/app", &hosted.remote.path()).commit("main", "start.txt", "");
    hosted.remote.open_pull(OPERATOR, "operator:main", "main", "ENG-1: A start", "");
    let key = hosted.begin("From a fork").await;
    assert_has(&hosted.status(&key, Status::Error).await.error.unwrap(), "`pushRemote`");
}

#[tokio::test]
async fn one_that_is_merged_during_a_follow_up_gets_no_successor() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "one").await;
    hosted.say(&key, "More.", true).await;
    let turn = hosted.turn().await;
    hosted.pull(&key).await.merge(MergeMethod::Squash);
    turn.deliver().await;
    hosted.status(&key, Status::Done).await;
    assert_eq!(hosted.remote.pulls().len(), 1);
}

#[tokio::test]
async fn one_that_was_let_go_of_keeps_its_branch_to_itself() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "one").await;
    let first = hosted.pull(&key).await.record();
    hosted.ok(pin(&key, Patch::Clear)).await;
    hosted.say(&key, "Again.", true).await;
    hosted.turn().await.deliver().await;
    assert_eq!(hosted.status(&key, Status::PrOpen).await.pr.unwrap().number, 2);
    assert_eq!(hosted.remote.tip(&first.branch), Some(first.head));
}
