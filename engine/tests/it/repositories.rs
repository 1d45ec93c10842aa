//! Which repository a task lands in, and worktrees that are not as they were left.

use coli_engine::config::RepoConfig;
use coli_engine::protocol::{ErrorCode, Status, command};
use serde_json::json;

use crate::bench::{Bench, assert_has};

async fn with_two_repos() -> Bench {
    let mut bench = Bench::stopped();
    let mut docs = RepoConfig::new(bench.new_repo("docs"));
    docs.description = Some("The manual".into());
    bench.config.repos = vec![RepoConfig::new(&bench.repo), docs];
    bench.restart().await;
    bench
}

#[tokio::test]
async fn triage_picks_the_repository_and_the_unused_worktree_goes() {
    let bench = with_two_repos().await;
    let key = bench.begin_with("Fix a typo", |options| options.triage = true).await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "docs: The manual");
    assert_eq!(turn.brief().other_dirs, [bench.home.join("docs")]);
    turn.conclude(json!({"verdict": "do", "reason": "In the manual.", "repo": "Docs"}));

    assert_eq!(bench.turn().await.brief().cwd, bench.home.join("docs-worktrees/LOC-1"));
    assert_eq!(bench.task(&key).await.unwrap().repo, "docs");
    assert_eq!(bench.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[tokio::test]
async fn a_pinned_repository_is_not_triages_to_change() {
    let bench = with_two_repos().await;
    bench
        .begin_with("Fix a typo", |options| (options.triage, options.repo) = (true, Some("docs".into())))
        .await;
    let turn = bench.turn().await;
    assert!(turn.brief().other_dirs.is_empty());
    turn.conclude(json!({"verdict": "do", "reason": "", "repo": "app"}));
    assert_eq!(bench.turn().await.brief().cwd, bench.home.join("docs-worktrees/LOC-1"));
}

#[tokio::test]
async fn only_listed_repositories_are_worked_on_and_the_first_is_the_default() {
    let bench = with_two_repos().await;
    let (key, stranger) = (bench.file("Anything", &[]).await, bench.new_repo("stranger"));
    let refusal = bench.refused(bench.dispatching(&key, |options| options.root = Some(stranger))).await;
    assert_has(&refusal.message, "not among the configured repositories (app, docs)");
    let refusal = bench.refused(bench.dispatching(&key, |options| options.repo = Some("dcos".into()))).await;
    assert_has(&refusal.message, "There are: app, docs");

    bench.ok(bench.dispatching(&key, |options| options.root = Some(bench.home.clone()))).await;
    assert_eq!(bench.task(&key).await.unwrap().repo, "app");
}

#[tokio::test]
async fn a_task_is_moved_only_while_it_rests() {
    let bench = with_two_repos().await;
    let (key, _turn) = (bench.begin("Misplaced").await, bench.turn().await);
    let edit = command::Edit::new(key.clone()).repo("docs".to_owned());
    assert_eq!(bench.request(edit.clone()).await.unwrap_err().code, ErrorCode::WrongState);
    bench.ok(command::Cancel::new(key.clone())).await;
    bench.ok(edit).await;
    bench.ok(command::Resume::new(key)).await;
    let turn = bench.turn().await;
    assert_eq!((&turn.brief().cwd, &turn.brief().resume), (&bench.home.join("docs-worktrees/LOC-1"), &None));
}

#[tokio::test]
async fn a_worktree_that_was_deleted_is_made_again_from_its_branch() {
    let bench = Bench::start().await;
    let key = bench.drafted("Swept").await;
    std::fs::remove_dir_all(bench.task(&key).await.unwrap().worktree.unwrap()).unwrap();
    bench.say(&key, "One more thing.", true).await;
    assert!(bench.turn().await.brief().cwd.join("LOC-1.txt").exists());
}

#[tokio::test]
async fn a_base_that_does_not_exist_fails_the_task_before_any_agent() {
    let bench = Bench::with(|config| config.default_branch = Some("trunk".into())).await;
    let key = bench.begin("Lost").await;
    assert_has(&bench.rests(&key, Status::Error).await.error.unwrap(), "`defaultBranch`");
    assert!(bench.has_no_turn().await);
}
