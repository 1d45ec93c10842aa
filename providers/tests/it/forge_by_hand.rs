//! What the forge makes of things that the operator does with git.

use coli_protocol::PullRequestState::{self, Closed, Draft, Merged};
use coli_providers::forge::Forge;

use crate::forge::{BRANCH, Change};
use crate::sandbox::Sandbox;

#[derive(Debug, Clone, Copy)]
enum Step {
    /// A git command, which may stop at a conflict.
    OnBase(&'static str),
    OnBranch(&'static str),
    CommitOnBase(&'static str, &'static str),
    CommitOnBranch(&'static str, &'static str),
    DeleteBranch,
}

use Step::{CommitOnBase, CommitOnBranch, DeleteBranch, OnBase, OnBranch};

const BASE_MOVES: Step = CommitOnBase("c.txt", "unrelated\n");
const SAME_LINE_CHANGES: Step = CommitOnBase("a.txt", "three\n");
const MERGE: Step = OnBase("merge loc-1-work");
const SQUASH: Step = OnBase("merge --squash loc-1-work");
const COMMIT: Step = OnBase("commit --all --message Squashed");

/// The outcome is the same whether the forge looks after every step or only at the end.
async fn check(steps: &[Step], expected: PullRequestState) {
    for is_watching in [false, true] {
        let c = Change::drafted(Sandbox::new()).await;
        for &step in steps {
            if is_watching {
                c.state().await;
            }
            let git = |dir, line: &str| {
                let output = c.s.attempt(dir, &line.split(' ').collect::<Vec<_>>());
                let is_conflict = String::from_utf8_lossy(&output.stdout).contains("CONFLICT");
                assert!(output.status.success() || is_conflict, "{step:?}: {output:?}");
            };
            match step {
                OnBase(line) => git(&c.s.repo, line),
                OnBranch(line) => {
                    c.s.first().renew_loan(&c.worktree.path).await.unwrap();
                    git(&c.worktree.path, line);
                    assert_eq!(c.s.first().follow(&c.worktree).await.unwrap(), None);
                }
                CommitOnBase(file, content) => drop(c.s.commit(&c.s.repo, file, content)),
                CommitOnBranch(file, content) => drop(c.commit(file, content).await),
                DeleteBranch => git(&c.s.repo, "branch -D loc-1-work"),
            }
        }
        let pr = c.forge.pull_request(&c.s.repo, 1).await.unwrap();
        assert_eq!(pr.state, expected, "watching: {is_watching}, {steps:?}");
        if expected.is_open() {
            assert_eq!(pr.head, c.s.tip(BRANCH));
        }
    }
}

#[tokio::test]
async fn a_merge_is_noticed() {
    check(&[MERGE], Merged).await;
    check(&[BASE_MOVES, MERGE, SAME_LINE_CHANGES, DeleteBranch], Merged).await;
    check(&[CommitOnBranch("d.txt", "more\n"), MERGE], Merged).await;
    check(&[OnBranch("rm b.txt"), OnBranch("commit --amend --allow-empty -m Less"), MERGE], Merged).await;
}

#[tokio::test]
async fn a_squash_is_noticed() {
    check(&[SQUASH, COMMIT], Merged).await;
    check(&[BASE_MOVES, SQUASH, COMMIT, SAME_LINE_CHANGES, DeleteBranch], Merged).await;
    check(&[SQUASH, COMMIT, OnBranch("reset --hard main")], Merged).await;
    check(&[SQUASH, COMMIT, OnBranch("merge main")], Merged).await;
    check(&[SAME_LINE_CHANGES, SQUASH, OnBase("commit --all --no-edit")], Merged).await;
}

#[tokio::test]
async fn a_rebase_or_a_cherry_pick_is_noticed() {
    let pick = OnBase("cherry-pick main..loc-1-work");
    check(&[BASE_MOVES, pick, SAME_LINE_CHANGES, DeleteBranch], Merged).await;
    check(&[BASE_MOVES, OnBranch("rebase main"), MERGE, DeleteBranch], Merged).await;
    let resolved = [OnBranch("rebase main"), OnBranch("add a.txt"), OnBranch("rebase --continue")];
    check(&[&[SAME_LINE_CHANGES], &resolved[..], &[MERGE]].concat(), Merged).await;
}

#[tokio::test]
async fn nothing_else_is_taken_for_a_merge() {
    check(&[OnBranch("reset --hard main")], Draft).await;
    check(&[SAME_LINE_CHANGES, OnBranch("reset --hard main"), BASE_MOVES], Draft).await;
    check(&[BASE_MOVES, OnBranch("rebase --onto main HEAD loc-1-work")], Draft).await;
    check(&[BASE_MOVES, OnBranch("rebase main")], Draft).await;
    check(&[OnBranch("revert --no-edit main..HEAD"), BASE_MOVES], Draft).await;
    check(&[BASE_MOVES, OnBase("cherry-pick loc-1-work")], Draft).await;
    check(&[OnBase("branch --move main trunk")], Draft).await;
}

#[tokio::test]
async fn a_branch_deleted_unmerged_is_closed() {
    check(&[SAME_LINE_CHANGES, DeleteBranch], Closed).await;
    check(&[OnBranch("reset --hard main"), DeleteBranch], Closed).await;
    check(&[DeleteBranch, OnBase("gc --prune=now")], Closed).await;
}
