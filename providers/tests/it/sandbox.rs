//! A real repository with a home of its own, out of reach of the machine's git config.

use std::ffi::OsString;
use std::fmt::Debug;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use coli_providers::git::{
    Git, Keeper, Notice, Replicas, TaskInRepo, TaskReplica, Witness, Worktree, WorktreeRequest,
};
use coli_providers::host::LocalHost;
use coli_providers::{ProviderError, Result};
use tempfile::TempDir;

pub const MAIN: &str = "refs/heads/main";
pub const STORE: &str = "store-1";

pub struct Sandbox {
    _temp: TempDir,
    pub home: PathBuf,
    pub repo: PathBuf,
    pub git: Git,
    told: Arc<Told>,
}

#[derive(Default)]
struct Told(Mutex<Vec<Notice>>);

#[async_trait]
impl Witness for Told {
    async fn hear(&self, notice: Notice) -> Result<()> {
        self.0.lock().unwrap().push(notice);
        Ok(())
    }
}

impl Sandbox {
    /// A repository on `main` with one commit, which holds `a.txt`.
    pub fn new() -> Self {
        let sandbox = Self::init(&[]);
        sandbox.commit(&sandbox.repo, "a.txt", "one\n");
        sandbox
    }

    pub fn init(flags: &[&str]) -> Self {
        let temp = tempfile::tempdir().unwrap();
        let home = temp.path().canonicalize().unwrap();
        let repo = home.join("my répo");
        let config = "[user]\nname = Operator\nemail = operator@example.com\n[maintenance]\nauto = false\n";
        write(&home.join(".gitconfig"), config);
        fs::create_dir(&repo).unwrap();
        let git = Git::new(Arc::new(LocalHost::new(environment(&home))));
        let sandbox = Self { _temp: temp, home, repo, git, told: Arc::default() };
        sandbox.run(&[&["init", "--initial-branch=main"], flags].concat());
        sandbox
    }

    pub fn attempt(&self, dir: &Path, args: &[&str]) -> Output {
        Command::new("git")
            .args(args)
            .current_dir(dir)
            .env_clear()
            .envs(environment(&self.home))
            .output()
            .unwrap()
    }

    #[track_caller]
    pub fn run_in(&self, dir: &Path, args: &[&str]) -> String {
        let output = self.attempt(dir, args);
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        self.run_in(&self.repo, args)
    }

    pub fn commit(&self, dir: &Path, file: &str, content: &str) -> String {
        write(&dir.join(file), content);
        self.run_in(dir, &["add", "--force", "--", file]);
        self.run_in(dir, &["commit", "-m", &format!("Write {content:?} to {file}")]);
        self.run_in(dir, &["rev-parse", "HEAD"])
    }

    pub fn tip(&self, revision: &str) -> String {
        self.run(&["rev-parse", revision])
    }

    pub fn branches(&self) -> String {
        self.run(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]).replace('\n', " ")
    }

    /// What the root of the worktrees holds, replicas and their deeds included.
    pub fn made(&self) -> String {
        let listing =
            r"find . -maxdepth 2 \( -path './.replicas/*' -o ! -path './*/*' \) ! -name '.*' | cut -c3-";
        if !self.root().exists() {
            return String::new();
        }
        self.sh(&self.root(), &format!("{listing} | LC_ALL=C sort")).replace('\n', " ")
    }

    /// The admin directory of a task's worktree.
    pub fn admin(&self, name: &str) -> PathBuf {
        self.root().join(format!(".replicas/{name}/.git/worktrees/{name}"))
    }

    /// What the operator has been told since the last call.
    pub fn notices(&self) -> Vec<Notice> {
        std::mem::take(&mut self.told.0.lock().unwrap())
    }

    /// The directory of the one set of copies that the operator has been told of since the last call.
    #[track_caller]
    pub fn kept(&self) -> PathBuf {
        let notices = self.notices();
        let [Notice { words, kept_in: Some(dir) }] = &notices[..] else { panic!("{notices:?}") };
        assert!(words.contains(dir.to_str().unwrap()), "{words}");
        dir.clone()
    }

    pub fn hook(&self, name: &str, script: &str) -> PathBuf {
        let path = self.repo.join(".git/hooks").join(name);
        write(&path, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub fn root(&self) -> PathBuf {
        self.home.join("my répo-worktrees")
    }

    pub fn request(&self, key: &str) -> WorktreeRequest {
        let branch = format!("{}-work", key.to_lowercase());
        WorktreeRequest { branch, start_point: MAIN.to_owned(), known: None }
    }

    pub fn replicas(&self) -> Replicas {
        let keeper = Keeper { dir: self.home.join("kept"), witness: self.told.clone() };
        Replicas { home: self.git.clone(), there: self.git.clone(), depot: None, root: self.root(), keeper }
    }

    pub fn task(&self, key: &str) -> TaskReplica {
        self.replicas().of_task(self.task_in_repo(key))
    }

    /// The replica of LOC-1.
    pub fn first(&self) -> TaskReplica {
        self.task("LOC-1")
    }

    pub fn task_in_repo(&self, key: &str) -> TaskInRepo {
        TaskInRepo { repo: self.repo.clone(), store_id: STORE.to_owned(), key: key.parse().unwrap() }
    }

    #[track_caller]
    pub fn sh(&self, dir: &Path, script: &str) -> String {
        let mut shell = Command::new("sh");
        let output = shell
            .args(["-ec", script])
            .current_dir(dir)
            .env_clear()
            .envs(environment(&self.home))
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    /// Adds `lib`, which has `lib.txt`, from a path that git would refuse to clone by itself.
    pub fn add_submodule(&self) {
        self.sh(
            &self.home,
            "git init -qb main lib && cd lib && echo lib >lib.txt && git add . && git commit -qm Lib",
        );
        self.sh(
            &self.repo,
            "git -c protocol.file.allow=always submodule -q add ../lib && git commit -qm 'Add lib'",
        );
    }

    pub async fn worktree(&self, key: &str) -> Worktree {
        self.cut(key).await.unwrap()
    }

    pub async fn cut(&self, key: &str) -> Result<Worktree> {
        self.task(key).cut(&self.request(key)).await
    }

    /// As when LOC-1 starts again, having stored `known`.
    pub async fn recut(&self, known: &Worktree) -> Worktree {
        let request = WorktreeRequest { known: Some(known.clone()), ..self.request("LOC-1") };
        self.first().cut(&request).await.unwrap()
    }

    /// Commits in a task's worktree, and has its branch at home follow.
    pub async fn commit_for(&self, key: &str, worktree: &Worktree, file: &str, content: &str) -> String {
        let commit = self.commit(&worktree.path, file, content);
        assert_eq!(self.task(key).follow(worktree).await.unwrap(), None);
        commit
    }
}

pub fn environment(home: &Path) -> Vec<(OsString, OsString)> {
    vec![
        ("PATH".into(), std::env::var_os("PATH").unwrap()),
        ("HOME".into(), home.into()),
        ("GIT_CONFIG_NOSYSTEM".into(), "1".into()),
        ("GIT_EDITOR".into(), ":".into()),
    ]
}

pub fn write(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

#[track_caller]
pub fn assert_refused<T: Debug>(outcome: Result<T>, words: &str) {
    assert!(matches!(&outcome, Err(ProviderError::Refused(said)) if said.contains(words)), "{outcome:?}");
}
