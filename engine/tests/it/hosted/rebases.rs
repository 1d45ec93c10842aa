//! Conflicts, stacks, and branches that somebody else pushes to.

use coli_doubles::github::MergeMethod;
use coli_engine::protocol::{AlertKind, ErrorCode, IssueKey, Maintenance, Patch, Status, command};
use coli_engine::runtime::Ending;

use super::Hosted;
use crate::bench::{Bench, Turn, assert_has};

/// Runs the first git command that the prompt spells out for the conflict, and resolves that.
async fn resolve(turn: Turn, verb: &str, file: &str, content: &str) {
    let command = turn.prompt().split('`').find(|part| part.starts_with(&format!("git {verb} "))).unwrap();
    assert!(!turn.sh(command).await.unwrap().status.success(), "there was no conflict");
    let finish = format!("printf {content} >{file} && git add -A && GIT_EDITOR=: git {verb} --continue");
    assert!(turn.sh(finish).await.unwrap().status.success());
    turn.end(Ending::finished("Resolved."));
}

#[tokio::test]
async fn a_clean_rebase_needs_no_agent_and_keeps_somebody_elses_commit() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "mine").await;
    let (main, branch) =
        (hosted.remote.commit("main", "b.txt", "base"), hosted.pull(&key).await.record().branch);
    hosted.remote.commit(&branch, "c.txt", "theirs");
    hosted.ok(command::Rebase::new(key.clone())).await;
    assert_eq!(hosted.maintained(&key).await.spend.len(), 1);
    assert_eq!(hosted.remote.git(&["merge-base", "main", &branch]), main);
    assert_eq!(hosted.files(&key).await, "a.txt c.txt");
}

#[tokio::test]
async fn a_commit_that_is_pushed_during_a_rebase_is_not_lost() {
    let hosted = Hosted::with(|config| config.auto_rebase = true).await;
    let key = hosted.editing("README.md", "mine").await;
    let pull = hosted.pull(&key).await;
    hosted.remote.commit("main", "README.md", "base");
    pull.set_mergeability_unknown(true);
    hosted.tick().await;
    assert_eq!(hosted.task(&key).await.unwrap().maintenance, None);
    pull.set_mergeability_unknown(false);
    hosted.tick().await;

    let turn = hosted.turn().await;
    hosted.remote.commit(&pull.record().branch, "late.txt", "theirs");
    resolve(turn, "rebase", "README.md", "both").await;
    assert_eq!(hosted.maintained(&key).await.alerts, []);
    assert_eq!(hosted.files(&key).await, "README.md late.txt");
    assert_eq!(
        hosted.remote.git(&["merge-base", "main", &pull.record().branch]),
        hosted.remote.tip("main").unwrap()
    );
}

#[tokio::test]
async fn a_push_that_conflicts_with_the_agents_work_goes_back_to_it() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "one").await;
    hosted.say(&key, "Change it.", true).await;
    let turn = hosted.turn().await;
    let theirs = hosted.remote.commit(&hosted.pull(&key).await.record().branch, "a.txt", "theirs");
    turn.write("a.txt", "ours").await.unwrap();
    turn.end(Ending::finished(""));

    // Saying that it is done does not make it so.
    hosted.turn().await.end(Ending::finished("Merged."));
    resolve(hosted.turn().await, "merge", "a.txt", "both").await;
    let pr = hosted.status(&key, Status::PrOpen).await.pr.unwrap();
    assert_eq!(hosted.remote.git(&["merge-base", &theirs, &pr.branch]), theirs);
}

#[tokio::test]
async fn of_overlapping_pull_requests_only_the_next_to_land_is_rebased() {
    let hosted = Hosted::with(|config| config.auto_rebase = true).await;
    let [older, promoted] =
        [hosted.editing("README.md", "one").await, hosted.editing("README.md", "two").await];
    let opted_out = hosted.editing("other.txt", "three").await;
    hosted.ok(command::Edit::new(opted_out.clone()).auto_rebase(Patch::Set(false))).await;
    hosted.ok(command::Ready::new(promoted.clone())).await;
    hosted.remote.commit("main", "README.md", "base");
    hosted.remote.commit("main", "other.txt", "base");
    hosted.tick().await;

    let turn = hosted.turn().await;
    assert_eq!(turn.task(), promoted);
    resolve(turn, "rebase", "README.md", "two").await;
    hosted.maintained(&promoted).await;
    hosted.tick().await;
    assert_has(&hosted.alert(&older, AlertKind::Conflict).await, &format!("when {promoted} has landed"));
    assert_has(&hosted.alert(&opted_out, AlertKind::Conflict).await, "`coli rebase");

    let refusal = hosted.request(command::Land::new(promoted.clone())).await.unwrap_err();
    assert_has(&refusal.message, "changed since it was promoted");
    hosted.land(&promoted).await;
    hosted.tick().await;
    assert_eq!(hosted.task(&older).await.unwrap().maintenance, Some(Maintenance::Rebase));
}

/// A blocker with two commits, and a task that is stacked on it and has its agent running.
async fn stacked(bench: &Bench) -> (IssueKey, IssueKey, Turn) {
    let (blocker, turn) = (bench.begin("First").await, bench.turn().await);
    let key = bench.file("Second", &[&blocker]).await;
    bench.ok(bench.dispatching(&key, |_| {})).await;
    let force = command::Force::new(key.clone()).stack(true);
    assert_has(&bench.request(force.clone()).await.unwrap_err().message, "has no open pull request");
    turn.sh("echo 1 >a.txt && git add -A && git commit -m One && echo 2 >a.txt").await.unwrap();
    turn.end(Ending::finished(""));
    bench.rests(&blocker, Status::PrOpen).await;

    bench.ok(force).await;
    let turn = bench.turn().await;
    assert!(turn.brief().cwd.join("a.txt").exists());
    assert_has(turn.prompt(), &format!("stacked on {blocker}"));
    turn.write("b.txt", "on top").await.unwrap();
    (blocker, key, turn)
}

#[tokio::test]
async fn a_stacked_task_is_restacked_after_its_blocker_is_squashed() {
    let hosted = Hosted::start().await;
    let (blocker, key, turn) = stacked(&hosted).await;
    turn.end(Ending::finished(""));
    let pr = hosted.rests(&key, Status::PrOpen).await.pr.unwrap();
    assert_eq!(pr.base, hosted.pull(&blocker).await.record().branch);
    hosted.ok(command::Ready::new(key.clone()).force(true)).await;
    assert_eq!(
        hosted.request(command::Land::new(key.clone())).await.unwrap_err().code,
        ErrorCode::WrongState
    );

    hosted.pull(&blocker).await.merge(MergeMethod::Squash);
    hosted.tick().await;
    hosted.until(&key, |task| task.stacked_on.is_none()).await;
    assert_eq!(hosted.maintained(&key).await.spend.len(), 1);
    assert_eq!(hosted.pull(&key).await.record().base, "main");
    assert_eq!(hosted.remote.git(&["rev-list", "--count", &format!("main..{}", pr.branch)]), "1");
    assert_eq!(hosted.files(&key).await, "b.txt");
}

#[tokio::test]
async fn a_blocker_that_lands_during_the_work_is_left_before_the_draft() {
    let bench = Bench::start().await;
    let (blocker, key, turn) = stacked(&bench).await;
    bench.git(&["merge", "--squash", &bench.task(&blocker).await.unwrap().branch.unwrap()]);
    bench.git(&["commit", "-m", "Squashed"]);
    bench.ok(command::Refresh::new()).await;
    bench.until(&key, |task| !task.blockers[0].open).await;
    turn.end(Ending::finished(""));
    let pr = bench.status(&key, Status::PrOpen).await.pr.unwrap();
    assert_eq!(
        (pr.base.as_str(), bench.git(&["rev-list", "--count", &format!("main..{}", pr.branch)]).as_str()),
        ("main", "1")
    );
    bench.land(&key).await;
}

#[tokio::test]
async fn what_somebody_changed_in_a_merge_survives_a_rebase() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "mine").await;
    let branch = hosted.pull(&key).await.record().branch;
    hosted.remote.commit("main", "b.txt", "");
    let clone = hosted.home.join("theirs");
    hosted.git_in(
        &hosted.home,
        &["clone", "--branch", &branch, hosted.remote.path().to_str().unwrap(), "theirs"],
    );
    hosted.git_in(&clone, &["merge", "--no-commit", "origin/main"]);
    std::fs::write(clone.join("a.txt"), "mended in the merge").unwrap();
    hosted.git_in(&clone, &["commit", "-am", "Merge"]);
    hosted.git_in(&clone, &["push"]);
    let main = hosted.remote.commit("main", "c.txt", "");
    hosted.ok(command::Rebase::new(key.clone())).await;
    hosted.maintained(&key).await;
    assert_eq!(hosted.remote.git(&["merge-base", "main", &branch]), main);
    assert_eq!(hosted.remote.git(&["show", &format!("{branch}:a.txt")]), "mended in the merge");
}

#[tokio::test]
async fn an_agent_that_drops_somebody_elses_commit_is_sent_back() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "mine").await;
    let theirs = hosted.remote.commit(&hosted.pull(&key).await.record().branch, "b.txt", "theirs");
    hosted.say(&key, "Tidy up.", true).await;
    let turn = hosted.turn().await;
    turn.sh("git reset --hard HEAD^").await.unwrap();
    turn.deliver().await;
    assert_has(hosted.turn().await.prompt(), &format!("git merge {theirs}"));
}

#[tokio::test]
async fn a_closed_pull_requests_branch_is_not_overwritten_on_resume() {
    let hosted = Hosted::start().await;
    let key = hosted.editing("a.txt", "mine").await;
    let pull = hosted.pull(&key).await;
    let theirs = hosted.remote.commit(&pull.record().branch, "b.txt", "theirs");
    pull.close();
    hosted.tick().await;
    hosted.ok(command::Resume::new(key.clone())).await;
    hosted.turn().await.deliver().await;
    assert_has(&hosted.status(&key, Status::Error).await.error.unwrap(), "nothing was pushed");
    assert_eq!(hosted.remote.tip(&pull.record().branch), Some(theirs));
}

#[tokio::test]
async fn a_restack_that_did_not_finish_does_not_land_on_the_blockers_branch() {
    let hosted = Hosted::start().await;
    let (blocker, key, turn) = stacked(&hosted).await;
    turn.end(Ending::finished(""));
    hosted.rests(&key, Status::PrOpen).await;
    hosted.ok(command::Ready::new(key.clone()).force(true)).await;
    hosted.remote.commit("main", "b.txt", "in the way");
    hosted.pull(&blocker).await.merge(MergeMethod::Squash);
    hosted.tick().await;
    hosted.turn().await.end(Ending::Failed { reason: "No.".into() });
    hosted.maintained(&key).await;
    assert_has(&hosted.request(command::Land::new(key)).await.unwrap_err().message, "would still merge into");
}

#[tokio::test]
async fn an_integration_is_one_more_draft_and_its_sources_are_done_when_it_lands() {
    let hosted = Hosted::start().await;
    let (a, b) = (hosted.editing("a", "one").await, hosted.editing("b", "two").await);
    let key = hosted.integrate(&hosted.preview(&[&a, &b]).await, false).await;
    let pr = hosted.rests(&key, Status::PrOpen).await.pr.unwrap();
    assert_eq!((pr.number, pr.title.as_str()), (3, "Integrate ENG-1, ENG-2"));
    hosted.land(&key).await;
    for source in [&a, &b] {
        hosted.until(source, |task| task.status == Status::Done && task.issue_closed).await;
    }
}
