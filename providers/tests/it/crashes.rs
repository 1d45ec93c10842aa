//! Each write is cut short at every step in turn, and then repeated.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io};

use async_trait::async_trait;
use coli_providers::forge::{Forge, Merged};
use coli_providers::git::{Git, Replicas, TaskReplica, Worktree};
use coli_providers::host::{ByteStream, Edit, Entry, Host, HostCommand, Links, LocalHost};

use crate::forge::{BRANCH, Change, open};
use crate::git_upgrade::linked_worktree;
use crate::sandbox::{MAIN, Sandbox, environment, read};

/// The git commands that can change something.
const WRITES: &[&str] = &["branch", "config", "fetch", "merge", "read-tree", "update-ref"];

/// The local host, until it has made a number of changes. From then on it only fails.
struct Mortal {
    host: LocalHost,
    changes_left: AtomicUsize,
}

impl Mortal {
    fn git(s: &Sandbox, changes: usize) -> Git {
        Git::new(Arc::new(Self { host: LocalHost::new(environment(&s.home)), changes_left: changes.into() }))
    }

    fn replica(s: &Sandbox, changes: usize) -> TaskReplica {
        let git = Self::git(s, changes);
        Replicas { home: git.clone(), there: git, ..s.replicas() }.of_task(s.task_in_repo("LOC-1"))
    }

    /// The last change is made, but the caller never hears of it.
    async fn step<T>(&self, is_change: bool, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let dead = || Err(io::Error::other("crashed"));
        if self.changes_left.load(Ordering::SeqCst) == 0 {
            return dead();
        }
        let outcome = step.await;
        if is_change && self.changes_left.fetch_sub(1, Ordering::SeqCst) == 1 { dead() } else { outcome }
    }
}

#[async_trait]
impl Host for Mortal {
    async fn run(&self, command: HostCommand, limit: Duration) -> io::Result<Output> {
        let is_change = command.args.iter().any(|arg| WRITES.iter().any(|write| arg == write));
        self.step(is_change, self.host.run(command, limit)).await
    }

    async fn write(&self, path: &Path, content: &[u8]) -> io::Result<()> {
        self.step(true, self.host.write(path, content)).await
    }

    async fn edit(&self, edits: Vec<Edit>) -> io::Result<()> {
        for edit in edits {
            self.step(true, self.host.edit(vec![edit])).await?;
        }
        Ok(())
    }

    async fn read_part(&self, path: &Path, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
        self.host.read_part(path, offset, limit).await
    }

    async fn inspect(&self, paths: &[PathBuf], links: Links) -> io::Result<Vec<Option<Entry>>> {
        self.host.inspect(paths, links).await
    }

    async fn list(&self, dir: &Path, depth: usize) -> io::Result<Vec<(PathBuf, Entry)>> {
        self.host.list(dir, depth).await
    }

    async fn clear_dead_git_locks(&self, common_dir: &Path) -> io::Result<usize> {
        self.host.clear_dead_git_locks(common_dir).await
    }

    async fn read(&self, path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.host.read(path, limit).await
    }

    async fn copy(&self, from: &Path, to: &Path, files: &[PathBuf]) -> io::Result<()> {
        self.step(true, self.host.copy(from, to, files)).await
    }

    async fn free_space(&self, path: &Path) -> io::Result<u64> {
        self.host.free_space(path).await
    }

    async fn has_free_ports(&self, ports: std::ops::Range<u16>) -> io::Result<bool> {
        self.host.has_free_ports(ports).await
    }

    fn environment(&self) -> Vec<(OsString, OsString)> {
        self.host.environment()
    }

    async fn spawn_detached(&self, command: HostCommand) -> io::Result<()> {
        self.host.spawn_detached(command).await
    }

    async fn connect_runner(&self, dir: &Path) -> io::Result<Option<Box<dyn ByteStream>>> {
        self.host.connect_runner(dir).await
    }

    async fn end_runner(&self, dir: &Path) -> io::Result<()> {
        self.host.end_runner(dir).await
    }
}

#[tokio::test]
async fn cutting_a_worktree_is_finished_by_a_repeat() {
    for changes in 1.. {
        let s = Sandbox::new();
        let survived = Mortal::replica(&s, changes).cut(&s.request("LOC-1")).await.is_ok();
        let worktree = s.worktree("LOC-1").await;
        assert_eq!(
            worktree,
            Worktree { path: s.root().join("LOC-1"), branch: "loc-1-work".into() },
            "{changes}"
        );
        assert_eq!(
            (&*s.branches(), &*s.made()),
            ("loc-1-work main", ".replicas/LOC-1 .replicas/LOC-1.json LOC-1")
        );
        assert_eq!(read(&worktree.path.join("a.txt")), "one\n");
        assert_eq!(s.run_in(&worktree.path, &["status", "--short", "--branch"]), "## loc-1-work");
        if survived {
            return assert!(changes > 5);
        }
    }
}

#[tokio::test]
async fn releasing_a_worktree_is_finished_by_a_repeat() {
    for changes in 1.. {
        let s = Sandbox::new();
        let worktree = s.worktree("LOC-1").await;
        let survived = Mortal::replica(&s, changes).release_unused(&worktree, MAIN).await.is_ok();
        assert!(s.first().release_unused(&worktree, MAIN).await.unwrap());
        assert_eq!((&*s.branches(), &*s.made()), ("main", ""), "{changes}");
        if survived {
            return assert!(changes > 2);
        }
    }
}

#[tokio::test]
async fn a_removal_is_finished_by_a_repeat_and_loses_nothing() {
    for changes in 1.. {
        let s = Sandbox::new();
        s.commit(&s.repo, ".gitignore", "*.log\n");
        let worktree = s.worktree("LOC-1").await;
        s.sh(&worktree.path, "echo work >b.txt; echo mine >notes.log");
        let survived = Mortal::replica(&s, changes).remove(&worktree, "now").await.is_ok();
        s.first().remove(&worktree, "now").await.unwrap();
        let kept = s.notices().pop().unwrap().kept_in.unwrap();
        assert_eq!((&*s.made(), &*read(&kept.join("notes.log"))), ("", "mine\n"), "{changes}");
        assert_eq!(read(&s.recut(&worktree).await.path.join("b.txt")), "work\n", "{changes}");
        if survived {
            return assert!(changes > 5);
        }
    }
}

#[tokio::test]
async fn a_conversion_is_finished_by_a_repeat() {
    for changes in 1.. {
        let s = Sandbox::new();
        let worktree = linked_worktree(&s);
        s.sh(&worktree.path, "echo staged >a.txt; git add a.txt; echo more >>a.txt; echo new >b.txt");
        let survived = Mortal::replica(&s, changes).renew(&worktree).await.is_ok();
        assert_eq!(s.recut(&worktree).await, worktree, "{changes}");
        assert_eq!(s.sh(&worktree.path, "git status -sb"), "## loc-1-work\nMM a.txt\n?? b.txt", "{changes}");
        assert_eq!(s.run(&["worktree", "list"]).lines().count(), 1, "{changes}");
        if survived {
            return assert!(changes > 5);
        }
    }
}

#[tokio::test]
async fn following_is_finished_by_a_repeat_and_takes_no_move_of_its_own_for_the_operators() {
    for changes in 1.. {
        let s = Sandbox::new();
        let worktree = s.worktree("LOC-1").await;
        s.commit(&worktree.path, "b.txt", "first\n");
        let survived = Mortal::replica(&s, changes).follow(&worktree).await.is_ok();
        s.sh(&worktree.path, "git commit -q --amend -m Reworded");
        let head = s.commit_for("LOC-1", &worktree, "b.txt", "second\n").await;
        assert_eq!(s.tip(BRANCH), head, "{changes}");
        if survived {
            return assert!(changes > 2);
        }
    }
}

#[tokio::test]
async fn landing_is_finished_by_a_repeat_and_merges_once() {
    for changes in 1.. {
        let c = Change::ready().await;
        let Change { s, forge, .. } = &c;
        s.commit(&s.repo, "c.txt", "the base moves on\n");
        let batch = c.batch(&[1], None).await;
        let is_landed = |outcome: &[Merged]| matches!(outcome, [Merged::Landed { commit: Some(_), .. }]);
        let first_try = open(s, Mortal::git(s, changes)).await.land(&s.repo, &batch).await;
        let survived = first_try.is_ok_and(|outcome| is_landed(&outcome));
        assert!(is_landed(&forge.land(&s.repo, &batch).await.unwrap()), "{changes}");
        assert_eq!(s.tip("main~"), batch.onto, "{changes}");
        assert_eq!(read(&s.repo.join("b.txt")), "new\n");
        if survived {
            return assert!(changes >= 2);
        }
    }
}

#[tokio::test]
async fn a_refresh_runs_and_writes_nothing_until_something_moves() {
    let Change { s, forge, .. } = Change::ready().await;
    let known = [(s.repo.clone(), forge.pull_request(&s.repo, 1).await.unwrap())];
    let without_git = open(&s, Mortal::git(&s, 0)).await;
    let files = || ["forge.db", "forge.db-wal"].map(|file| fs::read(s.home.join(file)).unwrap());
    let stored = files();
    assert_eq!(without_git.refresh(&known).await.unwrap(), []);
    assert!(files() == stored);

    s.commit(&s.repo, "c.txt", "the base moves on\n");
    assert!(matches!(without_git.refresh(&known).await.unwrap()[..], [(0, Err(_))]));
}
