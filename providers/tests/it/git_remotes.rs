use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use coli_protocol::Outage;
use coli_providers::forge::{Push, Pushed};
use coli_providers::git::Remote;
use coli_providers::{ProviderError, Result};

use crate::sandbox::{Sandbox, assert_refused, write};

/// A repository whose `origin` is a bare one, of which someone else has a clone.
struct Shared {
    s: Sandbox,
    bare: PathBuf,
    other: PathBuf,
}

impl Shared {
    fn new() -> Self {
        let s = Sandbox::new();
        s.run(&["clone", "--bare", ".", "../bare.git"]);
        s.run(&["clone", "../bare.git", "../other"]);
        let (bare, other) = (s.home.join("bare.git"), s.home.join("other"));
        s.run(&["remote", "add", "origin", bare.to_str().unwrap()]);
        Self { s, bare, other }
    }

    async fn origin(&self) -> Remote {
        self.s.git.remote(&self.s.repo, "origin").await.unwrap().unwrap()
    }

    async fn push(&self, head: &str, expected_tip: Option<&str>) -> Result<Pushed> {
        let push =
            Push { branch: "work".into(), head: head.into(), expected_tip: expected_tip.map(Into::into) };
        self.s.git.push(&self.s.repo, &self.origin().await, &push).await
    }

    async fn fetch(&self, branch: &str) -> Result<Option<String>> {
        self.s.git.fetch_pushed(&self.s.repo, &self.origin().await, branch).await
    }

    fn someone_pushes(&self, branch: &str) -> String {
        let commit = self.s.commit(&self.other, "theirs.txt", branch);
        self.s.run_in(&self.other, &["push", "--force", "origin", &format!("HEAD:refs/heads/{branch}")]);
        commit
    }

    fn remote_tip(&self) -> String {
        self.s.run_in(&self.bare, &["rev-parse", "work"])
    }
}

pub fn script(path: &Path, lines: &str) {
    write(path, &format!("#!/bin/sh\n{lines}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn outage<T>(outcome: Result<T>) -> Option<Outage> {
    match outcome.err().unwrap() {
        ProviderError::Unavailable { cause, .. } => Some(cause),
        _ => None,
    }
}

#[tokio::test]
async fn a_remote_is_read_with_its_rewrites_by_either_means() {
    for flags in [&[][..], &["--object-format=sha256"]] {
        let s = Sandbox::init(flags);
        s.run(&["config", "url.https://example.com/.insteadOf", "ex:"]);
        s.run(&["config", "url.git@example.com:.pushInsteadOf", "ex:"]);
        s.run(&["remote", "add", "short", "ex:o/r"]);
        s.run(&["remote", "add", "split", "ex:o/r"]);
        s.run(&["remote", "set-url", "--push", "split", "ex:me/r"]);
        s.run(&["remote", "add", "many", "/first"]);
        s.run(&["remote", "set-url", "--add", "many", "/second"]);
        for (name, expected) in [
            ("short", ["ex:o/r", "https://example.com/o/r", "ex:o/r", "git@example.com:o/r"]),
            ("split", ["ex:o/r", "https://example.com/o/r", "ex:me/r", "https://example.com/me/r"]),
            ("many", ["/first"; 4]),
        ] {
            let Remote { fetch, push, .. } = s.git.remote(&s.repo, name).await.unwrap().unwrap();
            assert_eq!([fetch.written, fetch.effective, push.written, push.effective], expected);
        }
        for name in ["origin", "", "--all", "a b", "a\0"] {
            assert!(s.git.remote(&s.repo, name).await.unwrap().is_none());
        }
    }
}

#[tokio::test]
async fn fetching_leaves_what_is_the_operators_alone() {
    let r = Shared::new();
    let s = &r.s;
    s.run(&["config", "remote.origin.fetch", "+refs/heads/*:refs/heads/*"]);
    s.run(&["config", "fetch.prune", "true"]);
    s.run(&["branch", "fix"]);
    s.run_in(&r.bare, &["tag", "v1", "main"]);
    let theirs = r.someone_pushes("main");
    let own_refs = || s.run(&["for-each-ref", "refs/heads", "refs/tags"]);
    let before = own_refs();

    let start = s.git.fetch_base(&s.repo, &r.origin().await, "main").await.unwrap().unwrap();
    assert_eq!((start.as_str(), s.tip(&start)), ("refs/remotes/origin/main", theirs));
    let fix = r.someone_pushes("fix");
    assert_eq!(r.fetch("fix").await.unwrap(), Some(fix));
    s.run_in(&r.bare, &["branch", "-D", "fix"]);
    let nested = r.someone_pushes("fix/x");
    assert_eq!(r.fetch("fix/x").await.unwrap(), Some(nested));
    for branch in ["fix", "*", "main:refs/heads/x", "--all", ""] {
        assert_eq!(r.fetch(branch).await.unwrap(), None);
    }
    assert_eq!(own_refs(), before);
    assert_eq!(s.run(&["for-each-ref", "--format=%(refname)", "refs/remotes"]), start);
    assert!(!s.repo.join(".git/FETCH_HEAD").exists());
}

#[tokio::test]
async fn a_branch_is_fetched_from_where_it_is_pushed_to() {
    let r = Shared::new();
    r.s.run(&["init", "--bare", "../fork.git"]);
    r.s.run(&["remote", "set-url", "--push", "origin", r.s.home.join("fork.git").to_str().unwrap()]);
    r.someone_pushes("work");
    let head = r.s.commit(&r.s.repo, "b.txt", "new\n");
    assert_eq!(r.push(&head, None).await.unwrap(), Pushed::Done);
    assert_eq!(r.fetch("work").await.unwrap(), Some(head));
}

#[tokio::test]
async fn only_the_leased_tip_is_overwritten() {
    let r = Shared::new();
    let s = &r.s;
    let first = s.commit(&s.repo, "b.txt", "new\n");
    s.run(&["config", "push.followTags", "true"]);
    s.run(&["tag", "--message=Private", "v1"]);
    assert_eq!(r.push(&first, None).await.unwrap(), Pushed::Done);
    assert_eq!(s.run_in(&r.bare, &["tag"]), "");

    s.run(&["commit", "--amend", "-m", "Reworded"]);
    let second = s.tip("HEAD");
    assert_eq!(r.push(&second, None).await.unwrap(), Pushed::BranchMoved);
    for _repeat in 0..2 {
        assert_eq!(r.push(&second, Some(&first)).await.unwrap(), Pushed::Done);
    }
    let descendant = s.commit(&s.repo, "c.txt", "more\n");
    assert_eq!(r.push(&descendant, Some(&first)).await.unwrap(), Pushed::Done);
    assert_eq!(r.remote_tip(), descendant);

    let theirs = r.someone_pushes("work");
    assert_eq!(r.push(&first, Some(&descendant)).await.unwrap(), Pushed::BranchMoved);
    r.fetch("work").await.unwrap();
    assert_eq!(r.push(&first, Some(&descendant)).await.unwrap(), Pushed::BranchMoved);
    assert_eq!(r.remote_tip(), theirs);

    s.run_in(&r.bare, &["branch", "-D", "work"]);
    assert_eq!(r.push(&first, Some(&descendant)).await.unwrap(), Pushed::Done);
}

#[tokio::test]
async fn a_hook_on_either_side_is_a_refusal_in_its_own_words() {
    let r = Shared::new();
    let head = r.s.commit(&r.s.repo, "b.txt", "new\n");
    let hook =
        r.s.hook("pre-push", "echo 'test failed: connection reset, authentication failed' >&2; exit 1");
    assert_refused(r.push(&head, None).await, "test failed");
    fs::remove_file(hook).unwrap();
    script(&r.bare.join("hooks/pre-receive"), "echo 'GH006: Protected branch update failed'; exit 1");
    assert_refused(r.push(&head, Some(&head)).await.and(r.push(&head, None).await), "GH006");
    assert_refused(r.push("--mirror", None).await, "no commit");
}

#[tokio::test]
async fn an_outage_and_a_failed_login_are_told_from_a_refusal() {
    let r = Shared::new();
    let ssh = r.s.home.join("ssh");
    r.s.run(&["config", "core.sshCommand", ssh.to_str().unwrap()]);
    r.s.run(&["remote", "set-url", "origin", "git@example.invalid:o/r.git"]);
    for (said, expected) in [
        ("ssh: connect to host example.invalid port 22: Connection timed out", Some(Outage::Failing)),
        ("git@example.invalid: Permission denied (publickey).", Some(Outage::LoggedOut)),
        ("Host key verification failed.", Some(Outage::LoggedOut)),
        ("ERROR: Repository not found.", None),
        ("ERROR: Permission to o/r.git denied to someone.", None),
    ] {
        script(&ssh, &format!("echo '{said}' >&2; exit 255"));
        assert_eq!(outage(r.fetch("main").await), expected, "{said}");
        assert_eq!(outage(r.push("main", None).await), expected, "{said}");
    }
}
