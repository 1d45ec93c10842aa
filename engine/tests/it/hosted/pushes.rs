//! What is pushed, and what never is.

use coli_doubles::{Failure, Match};
use coli_engine::protocol::{Status, command};
use coli_engine::runtime::Ending;

use super::Hosted;
use crate::bench::{assert_has, eventually};

#[tokio::test]
async fn a_commit_with_a_copied_file_or_a_secret_is_not_pushed() {
    let hosted = Hosted::with(|config| config.repos[0].copy = vec![".env".into()]).await;
    hosted.sh(&hosted.repo, "echo .env >>.git/info/exclude; echo API_KEY=only-ours-123 >.env");
    let key = hosted.begin("Add a flag").await;
    hosted.turn().await.finish_after("git add -f .env && git commit -qm Oops").await;

    let turn = hosted.turn().await;
    assert_has(turn.prompt(), "A commit adds .env");
    turn.finish_after("git reset -q HEAD~ && echo only-ours-123 >key.txt").await;
    let turn = hosted.turn().await;
    assert_has(turn.prompt(), "the value of API_KEY in key.txt");
    turn.finish_after("echo hidden >key.txt").await;
    assert_has(&hosted.rests(&key, Status::Error).await.error.unwrap(), "rewrite the commits");
    assert_eq!(hosted.remote.git(&["branch", "--format=%(refname)"]), "refs/heads/main");

    hosted.ok(command::Resume::new(key.clone())).await;
    let turn = hosted.turn().await;
    turn.run("git reset -q origin/main").await;
    turn.end(Ending::finished("It used only-ours-123."));
    hosted.rests(&key, Status::PrOpen).await;
    assert_eq!(hosted.files(&key).await, "key.txt");
    assert_has(&hosted.pull(&key).await.record().body, "It used [hidden].");
    assert!(!hosted.log(&key).await.concat().contains("A commit has only-ours"));
}

#[tokio::test]
async fn a_fresh_clone_takes_the_pushed_work_in_and_does_not_push_over_it() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "first").await;
    hosted.sh(
        &hosted.home,
        &format!("rm -rf app app-worktrees && git clone -q '{}' app", hosted.remote.path().display()),
    );
    hosted.say(&key, "And b.txt.", true).await;
    hosted.edit_and_finish("b.txt", "second").await;
    hosted.rests(&key, Status::PrOpen).await;
    assert_eq!(hosted.files(&key).await, "a.txt b.txt");
}

#[tokio::test]
async fn a_command_that_waited_out_an_outage_replies_with_its_outcome_under_the_same_key() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "one").await;
    hosted.github.fail(Match::writes(), 1, Failure::Disconnect);
    let ready = async || hosted.request_once("once", command::Ready::new(key.clone())).await;
    assert_has(&ready().await.unwrap_err().message, "keeps trying");
    eventually(async || ready().await.is_ok()).await;
    assert!(!hosted.pull(&key).await.record().is_draft);
}
