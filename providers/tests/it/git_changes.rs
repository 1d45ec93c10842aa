use std::fs;

use coli_providers::ProviderError;
use coli_providers::git::{CHECKLIST_FILE, Committed, DIFF_LIMIT, Worktree};

use crate::sandbox::{MAIN, Sandbox, write};

async fn commit(s: &Sandbox, worktree: &Worktree) -> Committed {
    s.first().commit_leftovers(worktree, MAIN, "#7 --amend $(id)\n\nWhy.").await.unwrap()
}

async fn assert_obstructed(s: &Sandbox, worktree: &Worktree, words: &str) {
    let head = s.run_in(&worktree.path, &["rev-parse", "HEAD"]);
    let outcome = commit(s, worktree).await;
    assert!(
        matches!(&outcome, Committed::Obstructed { reason } if reason.contains(words)),
        "{words}: {outcome:?}"
    );
    assert_eq!(s.run_in(&worktree.path, &["rev-parse", "HEAD"]), head);
}

async fn diff(s: &Sandbox, worktree: &Worktree) -> String {
    s.first().diff(worktree, MAIN).await.unwrap()
}

#[tokio::test]
async fn leftovers_are_committed_once_as_the_user() {
    let s = Sandbox::new();
    s.run(&["config", "commit.cleanup", "strip"]);
    let worktree = s.worktree("LOC-1").await;
    write(&worktree.path.join("new/b.txt"), "work\n");
    write(&worktree.path.join(CHECKLIST_FILE), "- [x] done");
    fs::remove_file(worktree.path.join("a.txt")).unwrap();

    let outcome = commit(&s, &worktree).await;
    assert_eq!(outcome, Committed::Changes { head: s.tip(&worktree.branch) });
    assert_eq!(commit(&s, &worktree).await, outcome);
    assert_eq!(s.run(&["ls-tree", "-r", "--name-only", &worktree.branch]), "new/b.txt");
    let log = s.run(&["log", "-1", "--format=%an %ce %B", &worktree.branch]);
    assert_eq!(log, "Operator operator@example.com #7 --amend $(id)\n\nWhy.");
}

#[tokio::test]
async fn without_an_identity_the_commit_is_colis() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.run(&["config", "--global", "--remove-section", "user"]);
    write(&worktree.path.join("b.txt"), "work\n");
    commit(&s, &worktree).await;
    assert_eq!(s.run(&["log", "-1", "--format=%an %ce", &worktree.branch]), "coli coli@localhost");
}

#[tokio::test]
async fn work_that_was_undone_is_no_change_even_after_the_base_moves() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    assert_eq!(commit(&s, &worktree).await, Committed::NoChanges);
    s.commit(&worktree.path, "a.txt", "two\n");
    write(&worktree.path.join("a.txt"), "one\n");
    s.commit(&s.repo, "b.txt", "the base moves on\n");
    assert_eq!(commit(&s, &worktree).await, Committed::NoChanges);
}

#[tokio::test]
async fn nothing_is_committed_in_the_middle_of_something() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    let dir = &worktree.path;
    s.commit(dir, "a.txt", "ours\n");
    s.commit(&s.repo, "a.txt", "theirs\n");
    s.first().renew_loan(dir).await.unwrap();
    let patch = s.run(&["format-patch", "-1", "-o", s.home.to_str().unwrap()]);
    for args in [
        &["merge", "main"][..],
        &["rebase", "main"],
        &["rebase", "--apply", "main"],
        &["cherry-pick", "main"],
        &["revert", "main"],
        &["am", &patch],
    ] {
        assert!(!s.attempt(dir, args).status.success());
        assert_obstructed(&s, &worktree, &format!("`git {} --continue`", args[0])).await;
        s.run_in(dir, &[args[0], "--abort"]);
    }

    s.attempt(dir, &["merge", "--squash", "main"]);
    assert_obstructed(&s, &worktree, "conflicts in a.txt.").await;
    s.run_in(dir, &["reset", "--hard"]);
    s.run_in(dir, &["switch", "--detach"]);
    assert_obstructed(&s, &worktree, "a detached HEAD").await;
    s.run_in(dir, &["switch", "-c", "elsewhere"]);
    assert_obstructed(&s, &worktree, "the branch elsewhere").await;
}

#[tokio::test]
async fn a_hooks_refusal_goes_back_with_its_output() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.hook("pre-commit", "seq 100000; echo b.txt is not formatted; exit 7");
    write(&worktree.path.join("b.txt"), "work\n");
    assert_obstructed(&s, &worktree, "b.txt is not formatted").await;
}

#[tokio::test]
async fn a_git_that_is_killed_is_an_outage_and_no_refusal() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.hook("pre-commit", "kill -9 $PPID");
    write(&worktree.path.join("b.txt"), "work\n");
    let killed = s.first().commit_leftovers(&worktree, MAIN, "Work").await;
    assert!(
        matches!(&killed, Err(ProviderError::Unavailable { message, .. }) if message.contains("was killed")),
        "{killed:?}"
    );

    s.hook("pre-commit", "true");
    commit(&s, &worktree).await;
    assert_eq!(s.run_in(&worktree.path, &["show", "HEAD:b.txt"]), "work");
}

#[tokio::test]
async fn a_broken_worktree_never_commits_to_the_repository_around_it() {
    let s = Sandbox::new();
    let worktree = Worktree { path: s.repo.join("trees/LOC-1"), branch: "main".into() };
    write(&worktree.path.join("b.txt"), "work\n");
    let before = s.tip(MAIN);
    assert!(s.first().commit_leftovers(&worktree, MAIN, "Work").await.is_err());
    assert_eq!(s.tip(MAIN), before);
}

#[tokio::test]
async fn the_diff_has_all_the_work_and_none_of_the_bases() {
    let s = Sandbox::new();
    for (key, value) in [("color.ui", "always"), ("diff.external", "false"), ("diff.noprefix", "true")] {
        s.run(&["config", key, value]);
    }
    s.commit(&s.repo, "touched.txt", "same\n");
    let worktree = s.worktree("LOC-1").await;
    let dir = &worktree.path;
    assert_eq!(diff(&s, &worktree).await, "");
    s.commit(dir, "b.txt", "committed\n");
    s.commit(&s.repo, "base.txt", "the base moves on\n");
    write(&dir.join("a.txt"), "two\n");
    write(&dir.join("touched.txt"), "same\n");
    write(&dir.join("new/é.txt"), "untracked\n");
    write(&dir.join(":(odd)*"), "odd\n");
    write(&dir.join(CHECKLIST_FILE), "ignored\n");
    let git_dir = s.admin("LOC-1");
    let state = || (fs::read(git_dir.join("index")).unwrap(), fs::read_dir(&git_dir).unwrap().count());
    let before = state();

    let patch = diff(&s, &worktree).await;
    let added: Vec<_> = patch.lines().filter(|line| line.starts_with('+')).collect();
    let expected = [
        "+++ b/a.txt",
        "+two",
        "+++ b/b.txt",
        "+committed",
        "+++ b/:(odd)*",
        "+odd",
        "+++ b/new/é.txt",
        "+untracked",
    ];
    assert_eq!(added, expected);
    assert_eq!((patch.matches("diff --git").count(), patch.matches("new file").count()), (4, 3), "{patch}");
    assert_eq!(state(), before);

    s.first().remove(&worktree, "now").await.unwrap();
    let patch = diff(&s, &worktree).await;
    assert!(patch.ends_with("+committed\n") && patch.matches("diff --git").count() == 1, "{patch}");
    s.run(&["branch", "-D", &worktree.branch]);
    assert!(matches!(s.first().diff(&worktree, MAIN).await, Err(ProviderError::NotFound(_))));
}

#[tokio::test]
async fn a_huge_diff_is_cut_and_says_so() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    write(&worktree.path.join("huge.txt"), &format!("{}\n", "é".repeat(500)).repeat(20_000));
    let patch = diff(&s, &worktree).await;
    assert!((DIFF_LIMIT - 2000..DIFF_LIMIT + 100).contains(&patch.len()));
    assert!(patch.lines().last().unwrap().contains("truncated"));
}
