//! Discarding a draft, and reading or reverting what has landed.

use coli_engine::protocol::{ErrorCode, IssueKey, IssueState, PullRequestState, Status, command};

use crate::bench::{Bench, assert_has, eventually, with_check};

async fn changed_files(bench: &Bench, key: &IssueKey) -> Vec<String> {
    let diff = bench.ok(command::Diff::new(key.clone())).await.diff;
    diff.lines()
        .filter_map(|line| Some(line.strip_prefix("diff --git a/")?.split(' ').next()?.to_owned()))
        .collect()
}

#[tokio::test]
async fn a_discarded_draft_keeps_its_branch_and_its_issue_hears_why() {
    let bench = Bench::start().await;
    let key = bench.drafted("Unwanted").await;
    bench.ok(command::Discard::new(key.clone()).reason("Wrong approach.".to_owned())).await;
    let task = bench.task(&key).await.unwrap();
    let pr = task.pr.unwrap();
    assert_eq!((task.status, pr.state), (Status::Cancelled, PullRequestState::Closed));
    assert_eq!(bench.git(&["rev-parse", &pr.branch]), pr.head);
    assert_has(&bench.ok(command::GetIssue::new(key.clone())).await.comments[0].body, "Wrong approach.");
    eventually(async || bench.issue(&key).await.state == IssueState::Unstarted).await;
    assert_eq!(
        bench.request(command::Discard::new(key.clone())).await.unwrap_err().code,
        ErrorCode::WrongState
    );

    bench.ok(command::Resume::new(key.clone())).await;
    bench.turn().await.finish_after("touch more").await;
    assert_eq!(bench.rests(&key, Status::PrOpen).await.pr.unwrap().number, 2);
}

#[tokio::test]
async fn a_revert_undoes_one_task_with_no_agent_however_that_has_landed() {
    for by_hand in [None, Some("--ff-only"), Some("--no-ff"), Some("--squash")] {
        let bench = Bench::start().await;
        let key = bench.drafted_by("touch a; git add a; git commit -qm One; echo new >README.md").await;
        assert_has(
            &bench.request(command::Revert::new(key.clone())).await.unwrap_err().message,
            "coli discard",
        );
        match by_hand {
            None => bench.land(&key).await,
            Some(flag) => {
                bench.sh(
                    &bench.repo,
                    &format!("git merge -q {flag} loc-1-scripted -m Merged; git commit -qm Merged || true"),
                );
                bench.ok(command::Refresh::new()).await;
            }
        }
        bench.sh(&bench.repo, "touch later; git add later; git commit -qm Later");
        assert_eq!(changed_files(&bench, &key).await, ["README.md", "a"], "{by_hand:?}");

        let undo = bench.ok(command::Revert::new(key.clone())).await.key;
        assert_eq!(bench.ok(command::Revert::new(key.clone())).await.key, undo);
        let task = bench.rests(&undo, Status::PrOpen).await;
        assert_eq!(
            (task.reverts, task.spend.len(), &*task.title),
            (Some(key.clone()), 0, "Revert \"Scripted\"")
        );
        bench.land(&undo).await;
        assert_has(&bench.request(command::Revert::new(key)).await.unwrap_err().message, "nothing to revert");
        assert_eq!(
            bench.sh(&bench.repo, "git ls-files; cat README.md"),
            "README.md\nlater\napp",
            "{by_hand:?}"
        );
    }
}

#[tokio::test]
async fn a_revert_that_conflicts_gets_an_agent() {
    let bench = Bench::start().await;
    let key = bench.drafted_by("echo new >README.md; touch a").await;
    bench.land(&key).await;
    bench.sh(&bench.repo, "echo newer >README.md; git commit -qam Later");
    let undo = bench.ok(command::Revert::new(key)).await.key;
    let turn = bench.turn().await;
    let rebase = turn.prompt().split('`').find(|it| it.starts_with("git rebase --onto")).unwrap().to_owned();
    turn.finish_after(&format!(
        "{rebase} || {{ echo both >README.md; git add .; GIT_EDITOR=: git rebase --continue; }}"
    ))
    .await;
    bench.rests(&undo, Status::PrOpen).await;
    assert_eq!(changed_files(&bench, &undo).await, ["README.md", "a"]);
}

#[tokio::test]
async fn a_revert_that_fails_its_checks_says_so_and_starts_no_agent() {
    let bench = Bench::with(|config| with_check(config, "[ ! -e user ] || [ -e a ]")).await;
    let key = bench.drafted_by("touch a").await;
    bench.land(&key).await;
    bench.sh(&bench.repo, "touch user; git add user; git commit -qm Later");
    let undo = bench.ok(command::Revert::new(key)).await.key;
    assert_has(&bench.rests(&undo, Status::Error).await.error.unwrap(), "Without the change of LOC-1");
    assert!(bench.has_no_turn().await);
}
