//! The landing queue, on the local forge.

use std::time::Duration;

use coli_engine::protocol::{
    AlertKind, ErrorCode, IssueKey, LandingStage, Maintenance, MergeMethod, PullRequestState, Status, Task,
    WaitReason, command,
};

use crate::bench::{Bench, assert_has, eventually, with_check};

/// It counts its runs, waits while `~/hold` exists, and fails if some `needs-X` has no file `X`.
const CHECK: &str = r#"echo "$PWD" >>~/runs
while [ -e ~/hold ]; do sleep 0.05; done
for need in needs-*; do [ ! -e "$need" ] || [ -e "${need#needs-}" ] || { echo "$need is unmet"; exit 1; }; done"#;

async fn start() -> Bench {
    let bench = Bench::with(|config| with_check(config, CHECK)).await;
    bench.sh(&bench.repo, "touch lib ~/runs; git add lib; git commit -qm 'Add lib'");
    bench
}

fn runs(bench: &Bench) -> usize {
    bench.sh(&bench.home, "cat runs").lines().filter(|dir| dir.ends_with(".landing")).count()
}

fn stage(task: &Task) -> Option<LandingStage> {
    Some(task.landing.as_ref()?.stage)
}

async fn drafts(bench: &Bench, scripts: impl IntoIterator<Item = String>) -> Vec<IssueKey> {
    let mut keys = Vec::new();
    for script in scripts {
        keys.push(bench.drafted_by(&script).await);
    }
    keys
}

/// A promoted task whose landing is held up in its checks.
async fn being_checked(bench: &Bench) -> IssueKey {
    let key = bench.drafted_by("touch a").await;
    bench.sh(&bench.repo, "touch moved; git add moved; git commit -qm Moved; touch ~/hold");
    bench.ok(command::Ready::new(key.clone())).await;
    bench.ok(command::QueueLanding::new(vec![key.clone()])).await;
    eventually(async || runs(bench) == 1).await;
    key
}

#[tokio::test]
async fn ten_drafts_that_work_together_land_with_one_run_as_one_commit_each() {
    let bench = start().await;
    let script = |n| format!("echo 1 >f{n}; git add .; git commit -qm wip; echo 2 >f{n}");
    let keys = drafts(&bench, (0..10).map(script)).await;
    let before = bench.git(&["rev-parse", "main"]);
    assert!(bench.land_all(&keys).await.iter().all(|task| task.status == Status::Done));
    assert_eq!(runs(&bench), 1);
    assert_eq!(bench.git(&["rev-parse", "main~10"]), before);
    assert_eq!(bench.git(&["log", "-1", "--format=%B"]), "Scripted\n\nDone.\n\nIssue: LOC-10");
    eventually(async || bench.mirror().await.state().queues().next().is_none()).await;
    assert_eq!(bench.sh(&bench.home, "ls app-worktrees | grep -c landing || true"), "0");
}

#[tokio::test]
async fn with_one_bad_among_ten_nine_land_and_it_goes_back_to_its_agent() {
    let bench = start().await;
    let script = |n| match n {
        1 => "git mv lib renamed".to_owned(),
        6 => "touch needs-lib".to_owned(),
        _ => format!("touch f{n}"),
    };
    let keys = drafts(&bench, (0..10).map(script)).await;
    let tasks = bench.land_all(&keys).await;
    let left = Vec::from_iter(tasks.iter().filter(|task| task.status != Status::Done));
    assert_eq!(
        Vec::from_iter(left.iter().map(|it| (&it.key, stage(it)))),
        [(&keys[6], Some(LandingStage::SentBack))]
    );
    assert!(runs(&bench) <= 9, "{} runs", runs(&bench));
    bench.sh(&bench.repo, CHECK);

    let turn = bench.turn().await;
    assert_has(turn.prompt(), "needs-lib is unmet");
    turn.finish_after("test -e renamed; git mv needs-lib needs-renamed").await;
    let task = bench.until(&keys[6], |task| task.maintenance.is_none()).await;
    assert_eq!(task.pr.unwrap().state, PullRequestState::Draft);
    bench.land(&keys[6]).await;
    assert!(bench.repo.join("needs-renamed").exists());
}

#[tokio::test]
async fn a_tree_that_has_been_checked_is_not_checked_again_and_a_lone_commit_stays_as_it_is() {
    let bench = start().await;
    let key = bench.drafted_by("touch a; git add a; git commit -qm 'feat: a'").await;
    bench.land(&key).await;
    assert_eq!(runs(&bench), 0);
    assert_eq!(Some(bench.git(&["rev-parse", "main"])), bench.task(&key).await.unwrap().checked_commit);
}

#[tokio::test]
async fn a_conflict_goes_back_to_its_agent_and_holds_up_no_other() {
    let bench = start().await;
    let keys = drafts(&bench, ["echo one >lib", "echo two >lib", "touch c"].map(String::from)).await;
    let tasks = bench.land_all(&keys).await;
    assert_eq!(
        Vec::from_iter(tasks.iter().map(|it| it.status)),
        [Status::Done, Status::PrOpen, Status::Done]
    );
    assert_has(&tasks[1].landing.as_ref().unwrap().words, "conflicts with main in lib");
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "git rebase");
    turn.finish_after(
        "git rebase main || { echo both >lib; git add lib; GIT_EDITOR=: git rebase --continue; }",
    )
    .await;
    let task = bench.until(&keys[1], |task| task.maintenance.is_none()).await;
    assert_eq!(task.pr.unwrap().state, PullRequestState::Draft);
}

#[tokio::test]
async fn a_clean_rebase_keeps_the_promotion_and_any_other_change_loses_it() {
    let bench = start().await;
    let key = bench.drafted_by("touch a").await;
    bench.ok(command::Ready::new(key.clone())).await;
    bench.sh(&bench.repo, "touch moved; git add moved; git commit -qm Moved");
    bench.ok(command::Rebase::new(key.clone())).await;
    let task = bench.until(&key, |task| task.maintenance.is_none()).await;
    assert_eq!(
        bench.git(&["rev-parse", &format!("{}~", task.checked_commit.as_ref().unwrap())]),
        bench.git(&["rev-parse", "main"])
    );
    assert!(task.is_promoted() && bench.has_no_turn().await);

    let worktree = task.worktree.unwrap();
    bench.sh(&worktree, "echo late >a");
    assert_has(
        &bench.request(command::Land::new(key.clone())).await.unwrap_err().message,
        "changed since it was promoted",
    );
    bench.sh(&worktree, "git commit -qam Late");
    bench.ok(command::Rebase::new(key.clone())).await;
    assert!(!bench.until(&key, |task| task.maintenance.is_none()).await.is_promoted());
}

#[tokio::test]
async fn a_forced_promotion_covers_the_uncommitted_work_that_there_was_and_no_other() {
    let bench = start().await;
    let key = bench.drafted_by("touch a").await;
    let worktree = bench.task(&key).await.unwrap().worktree.unwrap();
    bench.sh(&worktree, "echo notes >scratch");
    bench.ok(command::Ready::new(key.clone()).force(true)).await;
    bench.sh(&worktree, "echo late >a");
    assert_eq!(bench.request(command::Land::new(key.clone())).await.unwrap_err().code, ErrorCode::WrongState);
    bench.sh(&worktree, "git checkout a");
    bench.ok(command::Land::new(key)).await;
    assert!(!bench.repo.join("scratch").exists());
}

#[tokio::test]
async fn a_base_that_moves_during_the_checks_is_checked_again() {
    let bench = start().await;
    let key = being_checked(&bench).await;
    assert_eq!(bench.why(&key).await.waits_for, WaitReason::Landing);
    bench.sh(&bench.repo, "touch again; git add again; git commit -qm Again; rm ~/hold");
    assert_eq!(bench.left_queue(&key).await.status, Status::Done);
    assert_eq!((runs(&bench), bench.git(&["log", "-1", "--format=%s", "main~"])), (2, "Again".into()));
}

#[tokio::test]
async fn the_queue_outlives_its_engine() {
    let mut bench = start().await;
    let key = being_checked(&bench).await;
    bench.restart().await;
    bench.sh(&bench.home, "rm hold");
    assert_eq!(bench.left_queue(&key).await.status, Status::Done);
    assert_eq!(bench.git(&["log", "--format=%s", "-2"]), "Scripted\nMoved");
}

#[tokio::test]
async fn cancel_takes_a_task_out_and_ends_its_checks() {
    let bench = start().await;
    let key = being_checked(&bench).await;
    assert_has(&bench.request(command::Resume::new(key.clone())).await.unwrap_err().message, "coli cancel");
    bench.ok(command::Cancel::new(key.clone())).await;
    let task = bench.task(&key).await.unwrap();
    assert!(task.landing.is_none() && task.is_promoted());
    assert!(!task.worktree.unwrap().with_extension("landing").exists() && !bench.repo.join("a").exists());
    assert!(bench.mirror().await.state().sessions().all(|session| !session.id.as_str().contains("landing")));
}

#[tokio::test]
async fn a_red_base_takes_its_cure_and_what_is_forced_and_wakes_no_agent() {
    let bench = start().await;
    let keys = drafts(&bench, ["touch a", "touch b", "touch cure"].map(String::from)).await;
    bench.sh(&bench.repo, "touch needs-cure; git add .; git commit -qm Break");
    let task = bench.land_all(&keys[..1]).await.remove(0);
    assert_eq!((stage(&task), task.alerts[0].kind), (Some(LandingStage::Refused), AlertKind::Landing));
    assert_has(&task.alerts[0].text, "main fails its checks without it too");
    bench.ok(command::Ready::new(keys[0].clone()).force(true)).await;
    bench.ok(command::Land::new(keys[0].clone())).await;
    assert!(bench.land_all(&keys[1..]).await.iter().all(|task| task.status == Status::Done));
    assert!(bench.has_no_turn().await);
}

#[tokio::test]
async fn the_cure_of_a_red_base_is_found_among_changes_that_clash() {
    let bench = start().await;
    let keys =
        drafts(&bench, ["touch a", "git rm -q lib", "touch needs-lib", "touch cure"].map(String::from)).await;
    bench.sh(&bench.repo, "touch needs-cure; git add .; git commit -qm Break");
    let stages = Vec::from_iter(bench.land_all(&keys).await.iter().map(stage));
    assert_eq!(stages, [None, None, Some(LandingStage::SentBack), None]);
    assert_eq!(bench.sh(&bench.repo, "git ls-files | xargs"), "README.md a cure needs-cure");
}

#[tokio::test]
async fn a_promotion_outlasts_a_look_at_the_forge_during_the_checks_of_a_rebase() {
    let bench = start().await;
    let key = bench.drafted_by("touch a").await;
    bench.ok(command::Ready::new(key.clone())).await;
    bench.sh(&bench.repo, "touch moved; git add moved; git commit -qm Moved; touch ~/hold; : >~/runs");
    bench.ok(command::Rebase::new(key.clone())).await;
    eventually(async || bench.sh(&bench.home, "cat runs").contains("LOC-1.check")).await;
    bench.ok(command::Refresh::new()).await;
    assert_eq!(bench.ok(command::QueueLanding::new(vec![key.clone()])).await.refused, []);
    bench.sh(&bench.home, "rm hold");
    assert_eq!(bench.left_queue(&key).await.status, Status::Done);
}

#[tokio::test]
async fn a_commit_of_colis_own_gets_the_description_and_a_duplicate_change_gets_no_commit() {
    let bench = start().await;
    let keys = drafts(&bench, ["touch a", "touch a"].map(String::from)).await;
    assert!(bench.land_all(&keys).await.iter().all(|task| task.status == Status::Done));
    assert_eq!(bench.git(&["log", "-2", "--format=%B"]), "Scripted\n\nDone.\n\nIssue: LOC-1\n\nAdd lib");
}

#[tokio::test]
async fn tasks_land_after_their_blockers_and_one_refusal_holds_up_no_other() {
    let bench = start().await;
    let first = bench.drafted("First").await;
    let second = bench.file("Second", &[&first]).await;
    bench.ok(bench.dispatching(&second, |_| {})).await;
    bench.ok(command::Force::new(second.clone())).await;
    bench.turn().await.deliver().await;
    bench.rests(&second, Status::PrOpen).await;
    let draft = bench.drafted("Still a draft").await;

    assert_eq!(
        bench.ok(command::Promote::new(vec![second.clone(), first.clone()])).await.accepted,
        [first.clone(), second.clone()]
    );
    assert_has(
        &bench.request(command::Land::new(second.clone())).await.unwrap_err().message,
        "has to merge after LOC-1",
    );
    let reply =
        bench.ok(command::QueueLanding::new(vec![draft.clone(), second.clone(), first.clone(), first])).await;
    assert_eq!(Vec::from_iter(reply.refused.iter().map(|it| &it.key)), [&draft]);
    bench.left_queue(&second).await;
    assert_eq!(bench.git(&["log", "--format=%s", "-2"]), "Second\nFirst");
}

#[tokio::test]
async fn the_repository_chooses_the_merge_method() {
    let bench = Bench::on_repo("", |repo| repo.merge_method = Some(MergeMethod::Merge)).await;
    let key = bench.drafted("Ship it").await;
    bench.land(&key).await;
    assert_eq!(Some(bench.git(&["rev-parse", "main^2"])), bench.task(&key).await.unwrap().checked_commit);
    assert_has(&bench.ok(command::Diff::new(key)).await.diff, "+++ b/LOC-1.txt");
}

#[tokio::test]
async fn a_conflict_with_the_base_is_an_alert_and_no_bystanders_fault() {
    let bench = Bench::on_repo("seq 1 40 >lines", |_| {}).await;
    let early = bench.drafted_by("sed -i 1s/.*/mine/ lines").await;
    bench.sh(&bench.repo, "sed -i 1s/.*/theirs/ lines; git commit -qam Moved");
    let bystander = bench.drafted_by("sed -i 40s/.*/far/ lines").await;
    bench.ok(command::Refresh::new()).await;
    let task = bench.task(&early).await.unwrap();
    assert_eq!(
        (&*task.alerts[0].text, &task.clashes[..]),
        ("#1 conflicts with main. `coli rebase LOC-1` rebases it.", &[][..])
    );
    assert_eq!(bench.task(&bystander).await.unwrap().clashes, []);
}

#[tokio::test]
async fn auto_rebase_works_with_no_forge() {
    let bench = Bench::with(|config| {
        config.auto_rebase = true;
        config.poll_interval = Duration::from_hours(1);
    })
    .await;
    let keys = drafts(&bench, ["echo one >README.md", "echo two >README.md"].map(String::from)).await;
    bench.land(&keys[0]).await;
    assert_has(bench.turn().await.prompt(), "git rebase");
    assert_eq!(bench.task(&keys[1]).await.unwrap().maintenance, Some(Maintenance::Rebase));
}
