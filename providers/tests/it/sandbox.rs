//! A real repository with a home of its own, out of reach of the machine's git config.

use std::ffi::OsString;
use std::fmt::Debug;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;

use coli_providers::git::{Git, Tenant, Worktree, WorktreeRequest};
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
        let sandbox = Self { _temp: temp, home, repo, git };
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

    pub fn worktree_count(&self) -> usize {
        self.run(&["worktree", "list"]).lines().count()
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
        WorktreeRequest {
            repo: self.repo.clone(),
            root: self.root(),
            key: key.parse().unwrap(),
            branch: format!("{}-work", key.to_lowercase()),
            start_point: MAIN.to_owned(),
            store_id: STORE.to_owned(),
            known: None,
        }
    }

    pub fn tenant(&self, key: &str) -> Tenant {
        Tenant { repo: self.repo.clone(), store_id: STORE.to_owned(), key: key.parse().unwrap() }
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
        self.git.ensure_worktree(&self.request(key)).await.unwrap()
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
