//! Each write is cut short at every step in turn, and then repeated.

use std::ffi::OsString;
use std::path::Path;
use std::process::Output;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{fs, io};

use async_trait::async_trait;
use coli_protocol::PullRequestState;
use coli_providers::forge::Forge;
use coli_providers::git::{Git, Worktree};
use coli_providers::host::{ByteStream, Host, HostCommand, LocalHost, ProcessId};

use crate::forge::{BRANCH, Change, open};
use crate::sandbox::{MAIN, STORE, Sandbox, environment, read};

/// The git commands that can change something.
const WRITES: &[&str] = &["--add", "--unset-all", "branch", "add", "unlock", "remove", "merge", "update-ref"];

/// The local host, until it has made a number of changes. From then on it only fails.
struct Mortal {
    host: LocalHost,
    changes_left: AtomicUsize,
}

impl Mortal {
    fn git(s: &Sandbox, changes: usize) -> Git {
        Git::new(Arc::new(Self { host: LocalHost::new(environment(&s.home)), changes_left: changes.into() }))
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

    async fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.step(true, self.host.remove_dir(path)).await
    }

    async fn read(&self, path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.host.read(path, limit).await
    }

    async fn exists(&self, path: &Path) -> io::Result<bool> {
        self.host.exists(path).await
    }

    async fn copy(&self, from: &Path, to: &Path, files: &[std::path::PathBuf]) -> io::Result<()> {
        self.step(true, self.host.copy(from, to, files)).await
    }

    async fn size(&self, dir: &Path) -> io::Result<u64> {
        self.host.size(dir).await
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

    async fn spawn_detached(&self, command: HostCommand) -> io::Result<ProcessId> {
        self.host.spawn_detached(command).await
    }

    async fn connect_runner(&self, dir: &Path) -> io::Result<Option<Box<dyn ByteStream>>> {
        self.host.connect_runner(dir).await
    }

    async fn identify(&self, pid: u32) -> io::Result<Option<ProcessId>> {
        self.host.identify(pid).await
    }

    async fn end_runner(&self, dir: &Path) -> io::Result<()> {
        self.host.end_runner(dir).await
    }
}

#[tokio::test]
async fn cutting_a_worktree_is_finished_by_a_repeat() {
    for changes in 1.. {
        let s = Sandbox::new();
        let survived = Mortal::git(&s, changes).ensure_worktree(&s.request("LOC-1")).await.is_ok();
        let worktree = s.worktree("LOC-1").await;
        assert_eq!(
            worktree,
            Worktree { path: s.root().join("LOC-1"), branch: "loc-1-work".into() },
            "{changes}"
        );
        assert_eq!((s.branches().as_str(), s.worktree_count()), ("loc-1-work main", 2));
        assert_eq!(read(&worktree.path.join("a.txt")), "one\n");
        assert!(!s.run(&["worktree", "list"]).contains("locked"));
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
        let survived = Mortal::git(&s, changes).release_unused(&s.repo, &worktree, MAIN, STORE).await.is_ok();
        assert!(s.git.release_unused(&s.repo, &worktree, MAIN, STORE).await.unwrap());
        assert_eq!((s.branches().as_str(), s.worktree_count()), ("main", 1));
        assert!(!read(&s.repo.join(".git/config")).contains(STORE));
        if survived {
            return assert!(changes > 2);
        }
    }
}

#[tokio::test]
async fn landing_is_finished_by_a_repeat_and_merges_once() {
    for changes in 1.. {
        let Change { s, forge, .. } = Change::ready().await;
        s.commit(&s.repo, "c.txt", "the base moves on\n");
        let head = s.tip(BRANCH);
        let survived = open(&s, Mortal::git(&s, changes)).await.land(&s.repo, 1, &head).await.is_ok();
        assert_eq!(forge.land(&s.repo, 1, &head).await.unwrap().state, PullRequestState::Merged);
        assert_eq!(s.run(&["rev-list", "--merges", "--count", MAIN]), "1", "{changes}");
        assert_eq!(read(&s.repo.join("b.txt")), "new\n");
        assert_eq!((s.worktree_count(), fs::read_dir(s.home.join("scratch")).unwrap().count()), (2, 0));
        if survived {
            return assert!(changes > 5);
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
