//! Where a task's setup and checks come from, and what happens when they do not work.

use coli_engine::config::{CheckConfig, RepoConfig, SetupConfig};
use coli_engine::inspect::Inspector;
use coli_engine::protocol::{AlertKind, IssueKey, SessionKind, Status, Task, WaitReason, command};
use serde_json::json;

use crate::bench::{Bench, asked, assert_has};

fn commands(task: &Task) -> Vec<&str> {
    task.checks.iter().map(|check| check.command.as_str()).collect()
}

#[tokio::test]
async fn the_bases_manifest_implies_the_check_whatever_the_operator_or_the_agent_has() {
    let bench = Bench::on_repo(r"printf 'check:\n\ttrue\n' >Makefile", |_| {}).await;
    bench.sh(
        &bench.repo,
        "git switch -qc other; git rm -q Makefile; git commit -qm Gone; echo 'module a' >go.mod",
    );
    let key = bench.drafted_by("echo 'checks = []' >.coli.toml").await;
    assert_eq!(commands(&bench.task(&key).await.unwrap()), ["make check"]);
}

#[tokio::test]
async fn a_package_has_its_own_file_whose_commands_start_there_and_the_config_outranks_it() {
    let file = r#"setup = "touch ready"
guidance = "Prefer marmalade."
[[checks]]
name = "test"
cmd = "test -e ready""#;
    let mut bench = Bench::on_repo(
        &format!("mkdir -p 'my web/src'; touch 'my web/src/a'; echo '{file}' >'my web/.coli.toml'"),
        |_| {},
    )
    .await;
    let inside = Some(bench.repo.join("my web/src"));
    let key = bench.begin_with("In the package", |options| options.root = inside.clone()).await;
    let turn = bench.turn().await;
    for part in ["gave you this from `my web`", "> Prefer marmalade."] {
        assert_has(turn.prompt(), part);
    }
    turn.finish_after("test -e 'my web/ready'; touch work").await;
    let task = bench.rests(&key, Status::PrOpen).await;
    assert_eq!((task.package.as_deref(), task.checks[0].passed), (Some("my web"), true));

    bench.config.repos[0].setup = Some(SetupConfig::Off);
    bench.config.repos[0].checks = Some(vec![CheckConfig::new("own", "test ! -e 'my web/ready'")]);
    bench.restart().await;
    let key = bench.begin_with("Outranked", |options| options.root = inside).await;
    bench.turn().await.deliver().await;
    let task = bench.rests(&key, Status::PrOpen).await;
    assert_eq!((task.checks[0].name.as_str(), task.checks[0].passed, task.setup), ("own", true, None));
}

#[tokio::test]
async fn a_file_that_asks_for_a_permission_is_refused_until_the_base_mends_it() {
    let bench =
        Bench::on_repo("echo 'agentPermissionMode = \"bypassPermissions\"' >.coli.toml", |_| {}).await;
    let key = bench.begin("Anything").await;
    assert_has(
        asked(&bench.rests(&key, Status::NeedsInput).await),
        "`agentPermissionMode` cannot be set here",
    );
    bench.sh(
        &bench.repo,
        "echo 'setup = \"test -e needed\"' >.coli.toml; touch needed; git add .; git commit -qm Mend",
    );
    bench.answer(&key, ["Try again"]).await.unwrap();
    assert_eq!(bench.turn().await.brief().kind, SessionKind::Work);
}

/// Three tasks whose setup has failed, the one that asks first.
async fn in_trouble() -> (Bench, Vec<IssueKey>) {
    let bench = Bench::on_repo("echo 'touch ready' >bootstrap", |repo| {
        repo.setup = Some(SetupConfig::new("test -e ~/mended || { echo registry is down; exit 1; }"));
    })
    .await;
    let mut keys = Vec::new();
    for title in ["One", "Two", "Three"] {
        keys.push(bench.begin(title).await);
    }
    let mut tasks = Vec::new();
    for key in &keys {
        tasks.push(
            bench
                .until(key, |task| {
                    task.status == Status::NeedsInput
                        || task.status == Status::Queued && !task.alerts.is_empty()
                })
                .await,
        );
    }
    tasks.sort_by_key(|task| task.question.is_none());
    assert_has(asked(&tasks[0]), "registry is down");
    for waiting in &tasks[1..] {
        assert_eq!((waiting.status, waiting.alerts[0].kind), (Status::Queued, AlertKind::Commands));
        assert_eq!(bench.why(&waiting.key).await.waits_for, WaitReason::Setup);
    }
    (bench, tasks.into_iter().map(|task| task.key).collect())
}

#[tokio::test]
async fn one_task_asks_for_the_whole_repository_and_its_answer_goes_for_all_across_a_restart() {
    let (mut bench, keys) = in_trouble().await;
    bench.restart().await;
    bench.sh(&bench.home, "touch mended");
    assert!(bench.has_no_turn().await);
    bench.ok(command::Resume::new(keys[0].clone())).await;
    for _ in &keys {
        bench.turn().await.deliver().await;
    }
    for key in &keys {
        bench.rests(key, Status::PrOpen).await;
    }
}

#[tokio::test]
async fn an_agent_works_the_commands_out_and_they_are_proved_and_saved() {
    let (bench, keys) = in_trouble().await;
    bench.answer(&keys[0], ["Have an agent work it out"]).await.unwrap();
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "> registry is down");
    turn.run("touch by-hand").await;
    let check = "test -e ready && test ! -e by-hand";
    turn.conclude(json!({"setup": "sh bootstrap", "checks": [{"name": "test", "cmd": check}], "reason": "The README says so."}));
    assert_has(asked(&bench.rests(&keys[0], Status::NeedsInput).await), "On the base, test passes.");
    assert!(bench.has_no_turn().await);

    bench.answer(&keys[0], ["Save to .coli.toml"]).await.unwrap();
    for _ in &keys {
        bench.turn().await.deliver().await;
    }
    for key in &keys {
        assert_eq!(commands(&bench.rests(key, Status::PrOpen).await), [check]);
    }
    assert_eq!(bench.git(&["status", "--porcelain"]), "?? .coli.toml");
    assert_has(&bench.sh(&bench.repo, "cat .coli.toml"), "setup = \"sh bootstrap\"");
}

#[tokio::test]
async fn a_check_that_cannot_start_is_asked_about_and_can_be_left_out() {
    let checks = vec![CheckConfig::new("test", "true"), CheckConfig::new("lint", "no-such-linter")];
    let bench = Bench::on_repo("", |repo| repo.checks = Some(checks)).await;
    let key = bench.begin("Anything").await;
    bench.turn().await.deliver().await;
    assert_has(asked(&bench.rests(&key, Status::NeedsInput).await), "The check `lint` cannot start");
    bench.answer(&key, ["Go on without"]).await.unwrap();
    assert_eq!(commands(&bench.rests(&key, Status::PrOpen).await), ["true"]);
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn a_bases_recipe_is_read_from_the_configured_remote_and_not_from_a_fork() {
    let bench = Bench::stopped();
    bench.sh(
        &bench.repo,
        r#"git remote add origin ../fork.git
        git remote add upstream ../upstream.git
        git update-ref refs/remotes/origin/main HEAD
        echo 'teardown = "dropdb app"' >.coli.toml && git add . && git commit -qm Teardown
        git update-ref refs/remotes/upstream/main HEAD"#,
    );
    let mut repo = RepoConfig::new(&bench.repo);
    repo.github = Some("acme/app".into());
    repo.remote = Some("upstream".into());
    let inspector = Inspector::new(bench.environment());
    let recipe = inspector.recipe(&bench.config, &repo, &bench.repo, &bench.home).await.unwrap();
    assert_eq!(recipe.teardown.unwrap().command, "dropdb app");
}
