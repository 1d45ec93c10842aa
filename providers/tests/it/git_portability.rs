//! A draft holds the work itself, and points at nothing that only this machine has.

use coli_providers::git::{Audience, Committed};

use crate::sandbox::{MAIN, Sandbox};

const SCAFFOLD: &str = "git init -q site; echo page >site/page";
const COMMIT_INSIDE: &str = "git -C site add .; git -C site commit -qm Page";

#[tokio::test]
async fn a_repository_that_a_scaffolder_made_is_committed_as_files_and_its_history_is_kept() {
    for (script, has_history) in [("true", false), (COMMIT_INSIDE, true)] {
        let s = Sandbox::new();
        let worktree = s.worktree("LOC-1").await;
        s.sh(
            &worktree.path,
            &format!("{SCAFFOLD}; {script}; git init -q site/inner; echo deep >site/inner/file"),
        );
        s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
        assert_eq!(s.sh(&s.repo, "git show loc-1-work:site/page loc-1-work:site/inner/file"), "page\ndeep");
        if has_history {
            assert_eq!(s.sh(&s.kept(), "git -C site log --format=%s"), "Page");
        }
        assert_eq!(s.notices(), []);
    }
}

#[tokio::test]
async fn a_clone_goes_back_to_the_agent() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.sh(&worktree.path, "git clone -q . upstream");
    let committed = s.first().commit_leftovers(&worktree, MAIN, "Work").await.unwrap();
    assert!(matches!(&committed, Committed::Obstructed { reason } if reason.starts_with("upstream/ is a")));
    assert!(worktree.path.join("upstream/.git").exists());
}

#[tokio::test]
async fn a_commit_that_points_at_what_only_this_machine_has_is_named() {
    let s = Sandbox::new();
    s.add_submodule();
    let dir = s.worktree("LOC-1").await.path;
    s.first().add_extras(&dir, &[]).await.unwrap();
    let published = "git -C ~/lib commit -q --allow-empty -m Public; git -C lib pull -q origin main";
    let add = "git -c protocol.file.allow=always submodule -q add ~/lib other";
    for (script, for_forge, for_operator) in [
        ("ln -s a.txt link; ln -s /usr/bin/env env; ln -s ../../nowhere dangling".into(), None, None),
        ("ln -s ~/.gitconfig link".into(), Some("the link link"), Some("the link link")),
        (
            "ln -s ../.replicas link; git add .; git commit -qm Link; rm link".into(),
            Some("the link link"),
            None,
        ),
        (published.to_owned(), None, None),
        (
            "git -C lib commit -q --allow-empty -m Mine".into(),
            Some("submodule lib at"),
            Some("submodule lib at"),
        ),
        (format!("{SCAFFOLD}; {COMMIT_INSIDE}"), Some("site as a repository"), Some("site as a repository")),
        (add.to_owned(), Some("other a path on this"), Some("other a path on this")),
    ] {
        s.sh(&dir, "git reset -q --hard --recurse-submodules main; git clean -ffdq");
        s.sh(&dir, &format!("{script}; git add .; git commit -qm Work"));
        for (audience, expected) in [(Audience::Forge, for_forge), (Audience::Operator, for_operator)] {
            let found = s.first().local_reference(&dir, &[s.tip(MAIN)], audience).await.unwrap();
            assert_eq!(found.is_some(), expected.is_some(), "{script}, {audience:?}: {found:?}");
            assert!(found.unwrap_or_default().contains(expected.unwrap_or_default()), "{script}");
        }
    }
}
