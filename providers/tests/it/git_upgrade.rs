//! Worktrees of format 1, which are linked worktrees of the operator's repository.

use coli_providers::git::{Checkpointed, Committed, Drift, Worktree};

use crate::sandbox::{MAIN, STORE, Sandbox};

/// LOC-1's, with the marks of format 1.
pub fn linked_worktree(s: &Sandbox) -> Worktree {
    s.sh(&s.repo, &format!("
        git worktree add -q -b loc-1-work '../my répo-worktrees/LOC-1'
        git config branch.loc-1-work.coli-owner '{STORE} LOC-1'; printf '{STORE} LOC-1' >.git/worktrees/LOC-1/coli-owner"));
    Worktree { path: s.root().join("LOC-1"), branch: "loc-1-work".into() }
}

fn is_linked(s: &Sandbox) -> bool {
    s.run(&["worktree", "list"]).contains("LOC-1")
}

#[tokio::test]
async fn one_in_which_an_agent_runs_is_checkpointed_and_left_as_it_is() {
    let s = Sandbox::new();
    let (replica, worktree) = (s.first(), linked_worktree(&s));
    s.commit(&worktree.path, "b.txt", "work\n");
    assert_eq!(replica.checkpoint(&worktree, "now").await.unwrap(), Checkpointed::As(1));
    replica.renew_loan(&worktree.path).await.unwrap();
    assert_eq!(replica.follow(&worktree).await.unwrap(), None);
    assert_eq!(replica.drift(&worktree).await.unwrap(), Drift::Unsettled);
    assert!(is_linked(&s));

    let committed = replica.commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
    assert_eq!(committed, Committed::Changes { head: s.tip("loc-1-work") });
    assert_eq!((is_linked(&s), replica.drift(&worktree).await.unwrap()), (false, Drift::None));
}

#[tokio::test]
async fn a_rebase_that_is_under_way_goes_on_after_the_conversion_and_a_prune() {
    let s = Sandbox::new();
    let worktree = linked_worktree(&s);
    s.commit(&worktree.path, "b.txt", "first\n");
    s.commit(&worktree.path, "a.txt", "ours\n");
    s.commit(&s.repo, "a.txt", "theirs\n");
    assert!(!s.attempt(&worktree.path, &["rebase", "main"]).status.success());
    let before = s.sh(&worktree.path, "git status");

    assert!(s.first().renew(&worktree).await.unwrap());
    s.sh(&s.repo, "git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!((is_linked(&s), s.sh(&worktree.path, "git status")), (false, before));
    s.sh(&worktree.path, "echo both >a.txt; git add a.txt; git rebase --continue");
    assert_eq!(s.first().follow(&worktree).await.unwrap(), None);
    assert_eq!(s.sh(&s.repo, "git show loc-1-work:a.txt loc-1-work:b.txt"), "both\nfirst");
}

#[tokio::test]
async fn a_submodule_and_a_sparse_checkout_come_along_with_their_work() {
    let s = Sandbox::new();
    s.add_submodule();
    s.commit(&s.repo, "out/a.txt", "out\n");
    let worktree = linked_worktree(&s);
    s.sh(&worktree.path, "
        git sparse-checkout set --skip-checks lib; git -c protocol.file.allow=always submodule -q update --init
        git -C lib commit -q --allow-empty -m Mine; echo edited >lib/lib.txt");
    let state = || s.sh(&worktree.path, "git status; git sparse-checkout list; cd lib; git log; git status");
    let before = state();
    assert!(s.first().renew(&worktree).await.unwrap());
    assert_eq!((is_linked(&s), state()), (false, before));
}

#[tokio::test]
async fn one_that_the_operator_made_is_never_converted() {
    let s = Sandbox::new();
    s.run(&["worktree", "add", "-b", "loc-1-work", "../my répo-worktrees/LOC-1"]);
    let theirs = Worktree { path: s.root().join("LOC-1"), branch: "loc-1-work".into() };
    assert!(!s.first().renew(&theirs).await.unwrap());
    s.first().remove(&theirs, "now").await.unwrap();
    assert!(is_linked(&s) && theirs.path.join("a.txt").exists());
}
