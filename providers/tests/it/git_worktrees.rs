use std::fs;

use coli_providers::git::{CHECKLIST_FILE, Lag, TaskInRepo, Worktree, WorktreeRequest};

use crate::sandbox::{MAIN, Sandbox, assert_refused, read, write};

fn at(s: &Sandbox, directory: &str, branch: &str) -> Worktree {
    Worktree { path: s.root().join(directory), branch: branch.to_owned() }
}

async fn release(s: &Sandbox, key: &str, worktree: &Worktree) -> bool {
    s.task(key).release_unused(worktree, MAIN).await.unwrap()
}

#[tokio::test]
async fn a_worktree_is_cut_once_and_the_operators_checkout_is_untouched() {
    let s = Sandbox::new();
    s.run(&["config", "branch.autoSetupMerge", "always"]);
    write(&s.repo.join("a.txt"), "mine\n");
    write(&s.repo.join(".git/info/exclude"), "*.log");
    let operators = || {
        ["a.txt", ".git/index", ".git/HEAD", ".git/config", ".git/info/exclude"]
            .map(|file| fs::read(s.repo.join(file)).unwrap())
    };
    let before = operators();

    let worktree = s.worktree("LOC-1").await;
    assert_eq!(worktree, at(&s, "LOC-1", "loc-1-work"));
    assert_eq!(read(&worktree.path.join("a.txt")), "one\n");
    write(&worktree.path.join(CHECKLIST_FILE), "- [ ] x");
    let retitled = WorktreeRequest { branch: "another-title".into(), ..s.request("loc-1") };
    assert_eq!(s.task("loc-1").cut(&retitled).await.unwrap(), worktree);

    assert_eq!(operators(), before);
    write(&worktree.path.join("build.log"), "excluded at home");
    assert_eq!(s.run_in(&worktree.path, &["status", "--porcelain", "--branch"]), "## loc-1-work");
    assert!(!s.repo.join(".git/worktrees").exists());
}

#[tokio::test]
async fn names_that_are_taken_get_a_suffix() {
    let s = Sandbox::new();
    s.run(&["branch", "loc-1-work"]);
    s.run(&["branch", "loc-1-work-2/below"]);
    s.run(&["tag", "loc-1-work-3"]);
    write(&s.root().join("LOC-1/notes.txt"), "mine");
    let other = s.replicas().of_task(TaskInRepo { store_id: "store-2".into(), ..s.task_in_repo("LOC-1") });
    let theirs = other.cut(&s.request("LOC-1")).await.unwrap();
    assert_eq!(theirs, at(&s, "LOC-1-2", "loc-1-work-4"));

    let ours = s.worktree("LOC-1").await;
    assert_eq!(ours, at(&s, "LOC-1-3", "loc-1-work-5"));
    assert_eq!(s.recut(&theirs).await, ours);
    assert_eq!(other.cut(&s.request("LOC-1")).await.unwrap(), theirs);
    assert!(!release(&s, "LOC-1", &theirs).await);
    assert!(!release(&s, "LOC-1", &at(&s, "LOC-1", "loc-1-work")).await);
    assert_eq!(read(&s.root().join("LOC-1/notes.txt")), "mine");
}

#[tokio::test]
async fn text_never_becomes_a_flag_or_an_invalid_ref() {
    let s = Sandbox::new();
    for (key, wanted, expected) in
        [("A-1", "--force", "a-1"), ("A-2", "a b..", "a-2"), ("A-3", "main/x", "main-x")]
    {
        let request = WorktreeRequest { branch: wanted.into(), ..s.request(key) };
        assert_eq!(s.task(key).cut(&request).await.unwrap().branch, expected);
    }
    let request = WorktreeRequest { start_point: "--all".into(), ..s.request("A-4") };
    assert_refused(s.task("A-4").cut(&request).await, "\"--all\"");
    assert_eq!(s.branches(), "a-1 a-2 main main-x");
}

#[tokio::test]
async fn a_deleted_directory_is_cut_again_and_other_registrations_stay() {
    let s = Sandbox::new();
    s.run(&["worktree", "add", "../unplugged"]);
    fs::remove_dir_all(s.home.join("unplugged")).unwrap();
    let worktree = s.worktree("LOC-1").await;
    s.commit_for("LOC-1", &worktree, "b.txt", "work\n").await;
    fs::remove_dir_all(s.root()).unwrap();

    assert_eq!(s.recut(&worktree).await, worktree);
    assert_eq!(read(&worktree.path.join("b.txt")), "work\n");
    assert!(s.run(&["worktree", "list"]).contains("unplugged"));

    fs::remove_dir_all(s.root()).unwrap();
    s.run(&["branch", "-D", &worktree.branch]);
    assert_eq!(s.recut(&worktree).await, worktree);
    assert_eq!(s.tip(&worktree.branch), s.tip(MAIN));
}

#[tokio::test]
async fn what_the_user_made_in_its_place_is_not_the_tasks() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    let path = worktree.path.to_str().unwrap();
    fs::remove_dir_all(path).unwrap();
    s.run(&["worktree", "add", "-b", "mine", path]);
    assert!(!release(&s, "LOC-1", &worktree).await);
    assert_eq!(s.recut(&worktree).await, at(&s, "LOC-1-2", "loc-1-work"));
    assert_eq!(s.run_in(&worktree.path, &["branch", "--show-current"]), "mine");
}

#[tokio::test]
async fn a_branch_that_the_user_has_checked_out_is_left_there() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    fs::remove_dir_all(&worktree.path).unwrap();
    s.run(&["switch", &worktree.branch]);
    assert!(!release(&s, "LOC-1", &worktree).await);
    s.commit(&s.recut(&worktree).await.path, "b.txt", "work\n");
    let lag = s.first().follow(&worktree).await.unwrap();
    assert!(matches!(&lag, Some(Lag::CheckedOut { place, .. }) if *place == s.repo), "{lag:?}");
    assert_eq!(s.tip(&worktree.branch), s.tip(MAIN));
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
    s.run_in(&worktree.path, &["worktree", "move", ".", s.home.join("moved").to_str().unwrap()]);
    assert_eq!(s.recut(&worktree).await.path, s.home.join("moved"));
}

#[tokio::test]
async fn repositories_that_share_a_root_do_not_share_a_worktree() {
    let (s, other) = (Sandbox::new(), Sandbox::new());
    let first = s.worktree("LOC-1").await;
    let request = WorktreeRequest { known: Some(first), ..s.request("LOC-1") };
    assert_eq!(
        s.replicas().of_task(other.task_in_repo("LOC-1")).cut(&request).await.unwrap(),
        at(&s, "LOC-1-2", "loc-1-work")
    );
}

#[tokio::test]
async fn the_checkout_hook_waits_until_it_is_asked_for_and_its_failure_is_quoted() {
    let s = Sandbox::new();
    s.hook(
        "post-checkout",
        r#"test -e installed || { echo lefthook was not found >&2; exit 2; }; echo "$@" >ran"#,
    );
    let (replica, dir) = (s.first(), s.worktree("LOC-1").await.path);
    assert_refused(replica.run_checkout_hook(&dir).await, "lefthook was not found");
    assert!(replica.is_checkout_hook_due(&dir).await.unwrap());
    write(&dir.join("installed"), "");
    replica.run_checkout_hook(&dir).await.unwrap();
    assert_eq!(read(&dir.join("ran")), format!("{} {} 1\n", "0".repeat(40), s.tip(MAIN)));
    assert!(!replica.is_checkout_hook_due(&dir).await.unwrap());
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
    s.run_in(&locked.path, &["worktree", "lock", "."]);
    fs::remove_dir_all(&deleted.path).unwrap();
    write(&unused.path.join(CHECKLIST_FILE), "- [ ] x");
    s.commit(&s.repo, "a.txt", "the base moves on");

    let release = async |it: &Worktree| release(&s, it.path.file_name().unwrap().to_str().unwrap(), it).await;
    for kept in [untracked, edited, committed, detached, locked] {
        assert!(!release(kept).await && kept.path.exists(), "{kept:?}");
    }
    for gone in [deleted, unused, unused] {
        assert!(release(gone).await && !gone.path.exists(), "{gone:?}");
    }
    assert_eq!(s.branches(), "loc-1-work loc-2-work loc-3-work loc-4-work loc-5-work main");
    assert!(!s.made().contains("LOC-6") && !s.made().contains("LOC-7"), "{}", s.made());
}
