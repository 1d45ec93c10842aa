//! Repositories that are not one folder with a `.git`, that move, or that a crash has left locked.

use std::fs;
use std::process::{Command, Stdio};

use coli_providers::forge::Forge;
use coli_providers::git::{Committed, WorktreeRequest};

use crate::forge::{BRANCH, Change, draft, open};
use crate::sandbox::{MAIN, Sandbox, assert_refused, environment, read};

#[tokio::test]
async fn a_bare_repository_is_worked_through_the_worktree_of_its_default_branch() {
    work_in_a_bare_layout("").await;
}

#[tokio::test]
async fn a_bare_repository_stays_bare_once_a_worktree_of_it_is_sparse() {
    work_in_a_bare_layout("git -C app/main sparse-checkout set docs").await;
}

async fn work_in_a_bare_layout(then: &str) {
    let mut s = Sandbox::new();
    s.sh(
        &s.home,
        "
        git clone -q --bare 'my répo' app/.bare; cd app; echo 'gitdir: .bare' >.git
        git worktree add -q -b feature feature; git worktree add -q main main",
    );
    s.sh(&s.home, then);
    for dir in ["app", "app/.bare", "app/feature", "app/main"] {
        let found = s.git.discover(&s.home.join(dir)).await.unwrap();
        assert_eq!(
            (found.root, &*found.name, &*found.default_branch),
            (s.home.join("app/main"), "app", "main")
        );
    }
    s.repo = s.home.join("app/main");
    s.git.require_usable(&s.repo).await.unwrap();
    let c = Change::drafted(s).await;
    c.forge.mark_ready(&c.s.repo, 1).await.unwrap();
    c.land().await.unwrap();
    assert_eq!(c.s.sh(&c.s.repo, "cat b.txt; git status --short"), "new");
}

#[tokio::test]
async fn a_default_branch_that_only_the_remote_has_is_started_from_and_landed_on() {
    let mut s = Sandbox::new();
    s.sh(&s.home, "git clone -q 'my répo' clone; cd clone; git switch -qc topic; git branch -D main");
    s.repo = s.home.join("clone");
    s.commit(&s.repo, "topic.txt", "not the base\n");
    assert_eq!(s.git.discover(&s.repo).await.unwrap().default_branch, "main");
    let forge = open(&s, s.git.clone()).await;
    let start_point = forge.start_point(&s.repo, "main").await.unwrap();
    let worktree = s.first().cut(&WorktreeRequest { start_point, ..s.request("LOC-1") }).await.unwrap();
    s.commit_for("LOC-1", &worktree, "b.txt", "new\n").await;
    forge.open_draft(&s.repo, &draft(&s, BRANCH)).await.unwrap();
    forge.mark_ready(&s.repo, 1).await.unwrap();
    let c = Change { s, forge, worktree };
    c.land().await.unwrap();
    assert_eq!(c.s.run(&["ls-tree", "--name-only", MAIN]), "a.txt\nb.txt");
}

#[tokio::test]
async fn a_worktree_goes_on_when_its_repository_has_moved_with_or_without_it() {
    for is_along in [false, true] {
        let mut s = Sandbox::new();
        let worktree = s.worktree("LOC-1").await;
        s.sh(&worktree.path, "echo work >b.txt; git add b.txt");
        fs::create_dir(s.home.join("new")).unwrap();
        fs::rename(&s.repo, s.home.join("new/app")).unwrap();
        s.repo = s.home.join("new/app");
        let mut replicas = s.replicas();
        if is_along {
            replicas.root = s.home.join("new/app-worktrees");
            fs::rename(s.root(), &replicas.root).unwrap();
        }
        let (expected, replica) = (replicas.root.join("LOC-1"), replicas.of_task(s.task_in_repo("LOC-1")));
        let worktree =
            replica.cut(&WorktreeRequest { known: Some(worktree), ..s.request("LOC-1") }).await.unwrap();
        assert_eq!(worktree.path, expected);
        let committed = replica.commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
        assert_eq!(committed, Committed::Changes { head: s.tip(BRANCH) });
    }
}

#[tokio::test]
async fn a_worktree_that_was_moved_by_hand_does_not_share_its_index_with_the_one_made_in_its_place() {
    let s = Sandbox::new();
    let (worktree, moved) = (s.worktree("LOC-1").await, s.home.join("moved"));
    s.sh(&worktree.path, "echo work >b.txt");
    fs::rename(&worktree.path, &moved).unwrap();
    assert_eq!(s.recut(&worktree).await, worktree);
    s.sh(&moved, "git add b.txt 2>/dev/null || true");
    assert_eq!(s.sh(&worktree.path, "git status --short"), "");
    assert_eq!(read(&moved.join("b.txt")), "work\n");
}

#[tokio::test]
async fn a_lock_is_cleared_once_its_owner_is_dead_and_not_before() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.sh(&worktree.path, "echo work >b.txt");
    // It holds the index's lock for as long as it waits for a path.
    let mut owner = Command::new("git");
    owner
        .args(["update-index", "--stdin"])
        .current_dir(&worktree.path)
        .env_clear()
        .envs(environment(&s.home));
    let (mut owner, lock) =
        (owner.stdin(Stdio::piped()).spawn().unwrap(), s.admin("LOC-1").join("index.lock"));
    while !lock.exists() {
        tokio::task::yield_now().await;
    }
    let committed = s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
    assert!(
        matches!(&committed, Committed::Obstructed { reason } if reason.contains("index.lock")),
        "{committed:?}"
    );

    owner.kill().unwrap();
    owner.wait().unwrap();
    let at_home = s.repo.join(".git/refs/heads/loc-1-work.lock");
    fs::write(&at_home, "").unwrap();
    let committed = s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
    assert_eq!(committed, Committed::Changes { head: s.tip(BRANCH) });
    assert!(!lock.exists() && !at_home.exists());
}

#[tokio::test]
async fn a_bare_repository_with_no_worktree_says_how_to_get_one() {
    let s = Sandbox::new();
    s.sh(&s.home, "git clone -q --bare 'my répo' app.git");
    assert_refused(s.git.discover(&s.home.join("app.git")).await, "git worktree add");
}
