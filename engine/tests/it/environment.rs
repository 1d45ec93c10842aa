//! The variables that a repository's agents, checks and hooks get.

use std::collections::BTreeMap;
use std::path::Path;

use coli_engine::Handle;
use coli_engine::config::CheckConfig;
use coli_engine::protocol::{AlertKind, IssueKey, Status, WaitReason, command};

use crate::bench::{Bench, assert_has};

fn shell(bench: &Bench, cwd: &Path, own: &[(&str, &str)]) -> Handle {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        (name.into_string().unwrap(), value.into_string().unwrap())
    };
    let mut variables = BTreeMap::from_iter(bench.environment().into_iter().map(text));
    variables.insert("PWD".into(), cwd.display().to_string());
    variables.extend(own.iter().map(|(name, value)| ((*name).into(), (*value).into())));
    bench.in_shell(variables)
}

async fn begin(bench: &Bench, shell: &Handle, repo: &Path) -> IssueKey {
    let key = bench.file("Anything", &[]).await;
    shell
        .request(bench.dispatching(&key, |options| options.repo = Some(repo.display().to_string())))
        .await
        .unwrap();
    key
}

#[tokio::test]
async fn each_repository_has_its_own_shell_which_outlives_the_engine() {
    let mut bench = Bench::start().await;
    let other = bench.new_repo("other");
    for (repo, value) in [(&bench.repo, "a"), (&other, "b")] {
        let email = format!("{value}@example.invalid");
        let key =
            begin(&bench, &shell(&bench, repo, &[("MODE", value), ("GIT_AUTHOR_EMAIL", &email)]), repo).await;
        bench.turn().await.finish_after("echo $MODE $GITHUB_TOKEN >seen").await;
        let branch = bench.rests(&key, Status::PrOpen).await.branch.unwrap();
        assert_eq!(bench.git_in(repo, &["show", &format!("{branch}:seen")]), value);
        assert_eq!(bench.git_in(repo, &["log", "-1", "--format=%ae", &branch]), email);
    }
    bench.restart().await;
    begin(&bench, &shell(&bench, &other, &[("MODE", "b")]), &bench.repo).await;
    assert_eq!(bench.turn().await.run("echo $MODE").await, "a", "a shell in another project replaces none");
    let stranger = bench.new_repo("stranger");
    begin(&bench, &shell(&bench, &stranger, &[("MODE", "c")]), &bench.repo).await;
    assert_eq!(bench.turn().await.run("echo $MODE").await, "a", "nor one in a project that coli has not met");
}

#[tokio::test]
async fn what_points_into_the_operators_checkout_points_into_each_checkout_and_output_is_not_shared() {
    let check = r#"test "$LIBS" = "$PWD/lib:$PWD/lib:/usr/lib" && test -z "$CARGO_TARGET_DIR""#;
    let bench =
        Bench::on_repo("ln -s app ../link", |repo| repo.checks = Some(vec![CheckConfig::new("test", check)]))
            .await;
    bench.sh(
        &bench.repo,
        "echo 'echo $LIBS >~/hooked' >hook; install -m 755 hook .git/hooks/pre-commit; rm hook",
    );
    let link = bench.home.join("link");
    bench.sh(&bench.repo, "git worktree add -q ../feature");
    let libs = format!("{}/lib:{}/feature/lib:/usr/lib", link.display(), bench.home.display());
    let key = begin(
        &bench,
        &shell(&bench, &link, &[("LIBS", &libs), ("CARGO_TARGET_DIR", "/shared")]),
        &bench.repo,
    )
    .await;
    bench.turn().await.finish_after(&format!("{check} && touch work")).await;
    let task = bench.rests(&key, Status::PrOpen).await;
    assert!(task.checks[0].passed);
    assert_eq!(
        bench.sh(&bench.home, "cat hooked"),
        format!("{0}/lib:{0}/lib:/usr/lib", task.worktree.unwrap().display())
    );
}

#[tokio::test]
async fn a_secret_is_never_stored_and_a_task_that_has_lost_it_waits_and_says_what_supplies_it() {
    let secret = [("API_KEY", "made-up-0123456789")];
    let mut bench =
        Bench::on_repo("", |repo| repo.checks = Some(vec![CheckConfig::new("test", "echo $API_KEY")])).await;
    let key = begin(&bench, &shell(&bench, &bench.repo, &secret), &bench.repo).await;
    let _turn = bench.turn().await;
    bench.restart().await;

    let task = bench.until(&key, |task| !task.alerts.is_empty() && task.slot.is_none()).await;
    assert_eq!((task.status, task.alerts[0].kind), (Status::Queued, AlertKind::LostSecret));
    let wait = bench.why(&key).await;
    assert_eq!(wait.waits_for, WaitReason::Secret);
    assert_has(&wait.explanation, "API_KEY. Run `coli env update` in");

    let _ = shell(&bench, &bench.repo, &[]).request(command::Resume::new(key.clone())).await;
    assert_eq!(
        bench.why(&key).await.waits_for,
        WaitReason::Secret,
        "a shell that lacks it too changes nothing"
    );

    let update = command::UpdateEnvironment::new().root(bench.repo.clone());
    bench.refused(update.clone()).await;
    shell(&bench, &bench.repo, &secret).request(update).await.unwrap();
    bench.turn().await.finish_after("test ${#API_KEY} = 18 && touch work").await;
    assert_eq!(bench.rests(&key, Status::PrOpen).await.checks[0].output.trim(), "[hidden]");
    crate::bench::eventually(async || bench.mirror().await.state().sessions().count() == 0).await;
    assert_eq!(bench.sh(&bench.home, "grep -rl made-up-0123 . || true"), "");
}
