use std::sync::Arc;

use coli_providers::ProviderError;
use coli_providers::git::{Git, Repository};
use coli_providers::host::LocalHost;

use crate::sandbox::{Sandbox, assert_refused};

/// git2 reads the first kind of repository, and only the CLI the second.
const FORMATS: [&str; 2] = ["--object-format=sha1", "--object-format=sha256"];

#[tokio::test]
async fn the_main_worktree_is_found_from_anywhere_in_the_repository() {
    for format in FORMATS {
        let s = Sandbox::init(&[format]);
        s.commit(&s.repo, "src/a.txt", "one\n");
        let linked = s.worktree("LOC-1").await.path;
        std::os::unix::fs::symlink(&s.repo, s.home.join("link")).unwrap();
        let expected =
            Repository { root: s.repo.clone(), name: "my répo".into(), default_branch: "main".into() };
        for dir in
            [s.repo.clone(), s.repo.join("src"), s.repo.join(".git"), linked.join("src"), s.home.join("link")]
        {
            assert_eq!(s.git.discover(&dir).await.unwrap(), expected, "{format} {dir:?}");
        }
    }
}

#[tokio::test]
async fn a_submodule_is_a_repository_of_its_own() {
    let (s, library) = (Sandbox::new(), Sandbox::new());
    s.run(&["-c", "protocol.file.allow=always", "submodule", "add", library.repo.to_str().unwrap(), "lib"]);
    assert_eq!(s.git.discover(&s.repo.join("lib")).await.unwrap().root, s.repo.join("lib"));
}

#[tokio::test]
async fn the_default_branch_is_the_best_local_one() {
    for format in FORMATS {
        let s = Sandbox::init(&[format]);
        s.commit(&s.repo, "a.txt", "one\n");
        s.run(&["branch", "-m", "topic"]);
        let steps: [(&[&str], &str); 7] = [
            (&["config", "init.defaultBranch", "trunk"], "topic"),
            (&["branch", "trunk"], "trunk"),
            (&["branch", "master"], "master"),
            (&["branch", "main"], "main"),
            (&["symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/1"], "main"),
            (&["branch", "release/1"], "release/1"),
            (&["switch", "--detach"], "release/1"),
        ];
        for (step, expected) in steps {
            s.run(step);
            assert_eq!(s.git.discover(&s.repo).await.unwrap().default_branch, expected, "{format} {step:?}");
        }
    }
}

#[tokio::test]
async fn what_cannot_be_worked_in_says_how_to_mend_it() {
    for format in FORMATS {
        let s = Sandbox::init(&[format]);
        assert_refused(s.git.discover(&s.repo).await, "git commit");
        for dir in [s.home.clone(), s.home.join("absent")] {
            assert!(matches!(s.git.discover(&dir).await, Err(ProviderError::NotFound(_))));
        }
        let bare = Sandbox::init(&[format, "--bare"]);
        assert_refused(bare.git.discover(&bare.repo).await, "Clone it");
    }
}

#[tokio::test]
async fn the_version_is_read_and_a_missing_git_is_named() {
    let s = Sandbox::new();
    let banner = std::process::Command::new("git").arg("version").output().unwrap().stdout;
    assert_eq!(format!("git version {}\n", s.git.version().await.unwrap()).into_bytes(), banner);
    let without = Git::new(Arc::new(LocalHost::new(vec![("PATH".into(), s.home.clone().into())])));
    assert_refused(without.discover(&s.repo).await, "Install git");
}
