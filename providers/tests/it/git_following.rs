//! A task's branch at home, which follows its replica's and which the operator may work on too.

use coli_providers::git::{Committed, Drift, Effort, Intake, Lag, Worktree};

use crate::sandbox::{MAIN, Sandbox};

const BRANCH: &str = "loc-1-work";

/// A task with one commit, whose branch the operator has checked out.
async fn shared() -> (Sandbox, Worktree) {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.commit_for("LOC-1", &worktree, "b.txt", "work\n").await;
    s.run(&["switch", BRANCH]);
    (s, worktree)
}

#[tokio::test]
async fn a_commit_by_hand_and_a_rewrite_are_drift_until_they_are_followed() {
    let s = Sandbox::new();
    let (replica, worktree) = (s.first(), s.worktree("LOC-1").await);
    for script in
        ["git commit --allow-empty -m Hand", "git commit --amend --allow-empty -m Other", "git reset main"]
    {
        assert_eq!(replica.drift(&worktree).await.unwrap(), Drift::None);
        s.sh(&worktree.path, script);
        assert_eq!(replica.drift(&worktree).await.unwrap(), Drift::Apart);
        assert_eq!(replica.follow(&worktree).await.unwrap(), None);
        assert_eq!(s.tip(BRANCH), s.sh(&worktree.path, "git rev-parse HEAD"), "{script}");
    }
}

#[tokio::test]
async fn a_branch_is_not_moved_under_the_operator_and_follows_once_they_have_left() {
    let (s, worktree) = shared().await;
    let (before, head) = (s.tip(BRANCH), s.commit(&worktree.path, "c.txt", "more\n"));
    s.first().checkpoint(&worktree, "now").await.unwrap();
    let lag = s.first().follow(&worktree).await.unwrap().unwrap();
    assert!(lag.to_string().contains(&format!("git merge {head:.10}")), "{lag}");
    assert_eq!((s.tip(BRANCH), &*s.run(&["status", "--short"])), (before, ""));
    s.run(&["cat-file", "-e", &head]);

    s.run(&["switch", "main"]);
    assert_eq!(s.first().follow(&worktree).await.unwrap(), None);
    assert_eq!(s.tip(BRANCH), head);
}

#[tokio::test]
async fn what_the_operator_does_to_the_branch_is_taken_in_beside_the_agents_work() {
    let mine = "echo mine >mine.txt; git add mine.txt";
    for (theirs, ours, files) in [
        (format!("{mine}; git commit -m Mine"), "true", "a.txt b.txt mine.txt new.txt"),
        (format!("{mine}; git commit --amend -m Mine"), "true", "a.txt b.txt mine.txt new.txt"),
        ("git reset --hard main".into(), "true", "a.txt new.txt"),
        (format!("{mine}; git commit -m Mine"), "git reset --hard main", "a.txt mine.txt new.txt"),
    ] {
        let (s, worktree) = shared().await;
        s.sh(&s.repo, &format!("{theirs}; git switch main"));
        s.sh(&worktree.path, &format!("{ours}; echo new >new.txt"));
        let tip = s.tip(BRANCH);
        assert_eq!(s.first().follow(&worktree).await.unwrap(), Some(Lag::Operators { tip, ahead: None }));
        let committed = s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
        assert_eq!(committed, Committed::Changes { head: s.tip(BRANCH) }, "{theirs}");
        assert_eq!(s.run(&["ls-tree", "--name-only", BRANCH]).replace('\n', " "), files, "{theirs}");
    }
}

#[tokio::test]
async fn a_commit_of_the_operators_that_conflicts_goes_to_the_agent_and_stays_at_home() {
    let (s, worktree) = shared().await;
    let tip = s.commit(&s.repo, "b.txt", "mine\n");
    s.run(&["switch", "main"]);
    s.commit(&worktree.path, "b.txt", "the agent's\n");
    let intake = s.first().take_in_from_home(&worktree, Effort::Plain).await.unwrap();
    assert_eq!(intake, Intake::Left { tip: tip.clone() });
    let committed = s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
    let advice = format!("git merge {tip}");
    assert!(
        matches!(&committed, Committed::Obstructed { reason } if reason.contains(&advice)),
        "{committed:?}"
    );
    assert_eq!(s.tip(BRANCH), tip);

    s.sh(&worktree.path, &format!("{advice} || true; echo both >b.txt; git commit -qam Both"));
    let committed = s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
    assert_eq!(committed, Committed::Changes { head: s.tip(BRANCH) });
}
