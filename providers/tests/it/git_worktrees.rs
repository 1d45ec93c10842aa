use std::fs;

use coli_providers::git::{CHECKLIST_FILE, Worktree, WorktreeRequest};

use crate::sandbox::{MAIN, STORE, Sandbox, assert_refused, read, write};

fn at(s: &Sandbox, directory: &str, branch: &str) -> Worktree {
    Worktree { path: s.root().join(directory), branch: branch.to_owned() }
}

async fn ensure_known(s: &Sandbox, known: &Worktree) -> Worktree {
    s.git
        .ensure_worktree(&WorktreeRequest { known: Some(known.clone()), ..s.request("LOC-1") })
        .await
        .unwrap()
}

async fn release(s: &Sandbox, worktree: &Worktree) -> bool {
    s.git.release_unused(&s.repo, worktree, MAIN, STORE).await.unwrap()
}

#[tokio::test]
async fn a_worktree_is_cut_once_and_the_operators_checkout_is_untouched() {
    let s = Sandbox::new();
    s.run(&["config", "branch.autoSetupMerge", "always"]);
    write(&s.repo.join("a.txt"), "mine\n");
    write(&s.repo.join(".git/info/exclude"), "*.log");
    let operators = || ["a.txt", ".git/index", ".git/HEAD"].map(|file| fs::read(s.repo.join(file)).unwrap());
    let before = operators();

    let worktree = s.worktree("LOC-1").await;
    assert_eq!(worktree, at(&s, "LOC-1", "loc-1-work"));
    assert_eq!(read(&worktree.path.join("a.txt")), "one\n");
    write(&worktree.path.join(CHECKLIST_FILE), "- [ ] x");
    let retitled = WorktreeRequest { branch: "another-title".into(), ..s.request("loc-1") };
    assert_eq!(s.git.ensure_worktree(&retitled).await.unwrap(), worktree);

    assert_eq!(operators(), before);
    assert_eq!(read(&s.repo.join(".git/info/exclude")), "*.log\n/.colinear-subtasks.md\n");
    assert_eq!(s.run_in(&worktree.path, &["status", "--porcelain", "--branch"]), "## loc-1-work");
    assert!(!s.run(&["worktree", "list"]).contains("locked"));
}

#[tokio::test]
async fn names_that_are_taken_get_a_suffix() {
    let s = Sandbox::new();
    s.run(&["branch", "loc-1-work"]);
    s.run(&["branch", "loc-1-work-2/below"]);
    s.run(&["tag", "loc-1-work-3"]);
    write(&s.root().join("LOC-1/notes.txt"), "mine");
    let other = WorktreeRequest { store_id: "store-2".into(), ..s.request("LOC-1") };
    let theirs = s.git.ensure_worktree(&other).await.unwrap();
    assert_eq!(theirs, at(&s, "LOC-1-2", "loc-1-work-4"));

    let ours = s.worktree("LOC-1").await;
    assert_eq!(ours, at(&s, "LOC-1-3", "loc-1-work-5"));
    assert_eq!(ensure_known(&s, &theirs).await, ours);
    assert_eq!(s.git.ensure_worktree(&other).await.unwrap(), theirs);
    assert!(!release(&s, &theirs).await);
    assert!(!release(&s, &at(&s, "LOC-1", "loc-1-work")).await);
    assert_eq!(read(&s.root().join("LOC-1/notes.txt")), "mine");
}

#[tokio::test]
async fn text_never_becomes_a_flag_or_an_invalid_ref() {
    let s = Sandbox::new();
    for (key, wanted, expected) in
        [("A-1", "--force", "a-1"), ("A-2", "a b..", "a-2"), ("A-3", "main/x", "main-x")]
    {
        let request = WorktreeRequest { branch: wanted.into(), ..s.request(key) };
        assert_eq!(s.git.ensure_worktree(&request).await.unwrap().branch, expected);
    }
    let request = WorktreeRequest { start_point: "--all".into(), ..s.request("A-4") };
    assert_refused(s.git.ensure_worktree(&request).await, "\"--all\"");
    assert_eq!(s.branches(), "a-1 a-2 main main-x");
}

#[tokio::test]
async fn a_deleted_directory_is_cut_again_and_other_registrations_stay() {
    let s = Sandbox::new();
    s.run(&["worktree", "add", "../unplugged"]);
    fs::remove_dir_all(s.home.join("unplugged")).unwrap();
    let worktree = s.worktree("LOC-1").await;
    s.commit(&worktree.path, "b.txt", "work\n");
    fs::remove_dir_all(s.root()).unwrap();

    assert_eq!(ensure_known(&s, &worktree).await, worktree);
    assert_eq!(read(&worktree.path.join("b.txt")), "work\n");
    assert!(s.run(&["worktree", "list"]).contains("unplugged"));

    s.run(&["worktree", "remove", worktree.path.to_str().unwrap()]);
    s.run(&["branch", "-D", &worktree.branch]);
    assert_eq!(ensure_known(&s, &worktree).await, worktree);
    assert_eq!(s.tip(&worktree.branch), s.tip(MAIN));
}

#[tokio::test]
async fn what_the_user_made_in_its_place_is_not_the_tasks() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    let path = worktree.path.to_str().unwrap();
    s.run(&["worktree", "remove", path]);
    s.run(&["branch", "-D", &worktree.branch]);
    s.run(&["worktree", "add", "-b", &worktree.branch, path]);
    assert!(!release(&s, &worktree).await);
    assert_eq!(ensure_known(&s, &worktree).await, at(&s, "LOC-1-2", "loc-1-work-2"));
}

#[tokio::test]
async fn a_branch_that_the_user_has_checked_out_is_left_there() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.run(&["worktree", "remove", worktree.path.to_str().unwrap()]);
    s.run(&["switch", &worktree.branch]);
    assert_refused(s.git.ensure_worktree(&s.request("LOC-1")).await, "is checked out in");
    assert!(!release(&s, &worktree).await);
}

#[tokio::test]
async fn a_worktree_is_found_behind_a_link_off_its_branch_and_after_a_move() {
    let s = Sandbox::new();
    fs::create_dir(s.home.join("real")).unwrap();
    std::os::unix::fs::symlink(s.home.join("real"), s.root()).unwrap();
    let worktree = s.worktree("LOC-1").await;
    fs::remove_dir_all(&worktree.path).unwrap();
    assert_eq!(s.worktree("LOC-1").await, at(&s, "LOC-1", "loc-1-work"));

    s.run_in(&worktree.path, &["switch", "--detach"]);
    assert_eq!(s.worktree("LOC-1").await, worktree);
    s.run_in(&worktree.path, &["switch", &worktree.branch]);
    s.run(&["worktree", "move", worktree.path.to_str().unwrap(), "../moved"]);
    assert_eq!(ensure_known(&s, &worktree).await.path, s.home.join("moved"));
}

#[tokio::test]
async fn repositories_that_share_a_root_do_not_share_a_worktree() {
    let (s, other) = (Sandbox::new(), Sandbox::new());
    let first = s.worktree("LOC-1").await;
    let request = WorktreeRequest { repo: other.repo.clone(), known: Some(first), ..s.request("LOC-1") };
    assert_eq!(s.git.ensure_worktree(&request).await.unwrap(), at(&s, "LOC-1-2", "loc-1-work"));
}

#[tokio::test]
async fn a_failing_checkout_hook_is_quoted_and_leaves_nothing_half_made() {
    let s = Sandbox::new();
    let hook = s.hook("post-checkout", "echo git-lfs was not found >&2; exit 2");
    assert_refused(s.git.ensure_worktree(&s.request("LOC-1")).await, "git-lfs was not found");
    assert_eq!(s.worktree_count(), 1);
    fs::remove_file(hook).unwrap();
    assert_eq!(s.worktree("LOC-1").await, at(&s, "LOC-1", "loc-1-work"));
}

#[tokio::test]
async fn a_worktree_is_released_only_while_it_holds_no_work() {
    let s = Sandbox::new();
    s.run(&["config", "status.showUntrackedFiles", "no"]);
    let mut worktrees = Vec::new();
    for number in 1..=7 {
        worktrees.push(s.worktree(&format!("LOC-{number}")).await);
    }
    let [untracked, edited, committed, detached, locked, deleted, unused] = &worktrees[..] else {
        unreachable!()
    };
    write(&untracked.path.join("new/b.txt"), "work");
    write(&edited.path.join("a.txt"), "work");
    s.commit(&committed.path, "b.txt", "work");
    s.run_in(&detached.path, &["switch", "--detach"]);
    s.commit(&detached.path, "b.txt", "work");
    s.run(&["worktree", "lock", locked.path.to_str().unwrap()]);
    fs::remove_dir_all(&deleted.path).unwrap();
    write(&unused.path.join(CHECKLIST_FILE), "- [ ] x");
    s.commit(&s.repo, "a.txt", "the base moves on");

    for kept in [untracked, edited, committed, detached, locked] {
        assert!(!release(&s, kept).await && kept.path.exists(), "{kept:?}");
    }
    for gone in [deleted, unused, unused] {
        assert!(release(&s, gone).await && !gone.path.exists(), "{gone:?}");
    }
    assert_eq!(s.branches(), "loc-1-work loc-2-work loc-3-work loc-4-work loc-5-work main");
    assert_eq!(s.worktree_count(), 6);
}
