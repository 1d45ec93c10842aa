//! A worktree behaves as the operator's checkout does, by their config as it is now.

use coli_providers::git::{Committed, Worktree};

use crate::sandbox::{MAIN, Sandbox, write};

/// Leaves a new file for coli to commit.
async fn commit(s: &Sandbox, worktree: &Worktree) -> Committed {
    s.sh(&worktree.path, "echo more >>b.txt");
    s.first().commit_leftovers(worktree, MAIN, "Work").await.unwrap()
}

async fn refusal(s: &Sandbox, worktree: &Worktree) -> String {
    match commit(s, worktree).await {
        Committed::Obstructed { reason } => reason,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn identity_and_signing_follow_the_conditions_that_hold_for_the_operators_checkout() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.sh(&s.home, r#"
        ssh-keygen -q -t ed25519 -N '' -f key; echo "work@example.com $(cat key.pub)" >signers
        put() { git config --file work.inc "$@"; }
        put user.email work@example.com; put user.signingKey "$PWD/key"; put commit.gpgSign true; put gpg.format ssh
        put gpg.ssh.allowedSignersFile "$PWD/signers"
        git config --global "includeIf.gitdir:$PWD/my répo/.path" work.inc"#);
    commit(&s, &worktree).await;
    assert_eq!(s.run(&["log", "-1", "--format=%ae %G?", "loc-1-work"]), "work@example.com G");

    s.run(&["config", "user.email", "own@example.com"]);
    assert_eq!(s.run_in(&worktree.path, &["config", "user.email"]), "own@example.com");
    s.run_in(&worktree.path, &["config", "user.email", "agent@example.com"]);
    assert_eq!(s.run(&["config", "user.email"]), "own@example.com");
}

#[tokio::test]
async fn a_hook_refuses_wherever_the_operator_keeps_it() {
    let say_no = r#"printf '#!/bin/sh\necho lint says no; exit 1\n' >"$hook"; chmod +x "$hook""#;
    for before in [
        "hook=.git/hooks/pre-commit",
        "hook=../shared/pre-commit; mkdir ../shared; git config --global core.hooksPath '~/shared'",
        "hook=../lint; ln -s ../../../lint .git/hooks/pre-commit",
        "hook=.git/hooks/pre-commit.d/lint; mkdir .git/hooks/pre-commit.d; cd .git/hooks
         printf '#!/bin/sh\\nexec \"$0.d/lint\"\\n' >pre-commit; chmod +x pre-commit; cd ../..",
        // husky's stubs are ignored, so no checkout has them.
        "hook=.husky/_/pre-commit; mkdir -p .husky/_; echo '*' >.husky/_/.gitignore
         git config core.hooksPath .husky/_",
    ] {
        let s = Sandbox::new();
        let worktree = s.worktree("LOC-1").await;
        s.sh(&s.repo, &format!("{before}\n{say_no}"));
        s.first().renew(&worktree).await.unwrap();
        s.first().furnish(&worktree.path, &[]).await.unwrap();
        assert!(refusal(&s, &worktree).await.contains("lint says no"), "{before}");
        assert_eq!(s.sh(&worktree.path, "git status --short"), "A  b.txt", "{before}");
    }
}

#[tokio::test]
async fn a_hook_that_a_setup_installs_stays_in_the_task_and_one_that_the_operator_removes_goes() {
    let s = Sandbox::new();
    let hook = s.hook("commit-msg", "echo no such subject; exit 1");
    let worktree = s.worktree("LOC-1").await;
    assert!(refusal(&s, &worktree).await.contains("no such subject"));
    std::fs::remove_file(hook).unwrap();
    assert!(matches!(commit(&s, &worktree).await, Committed::Changes { .. }));

    let install =
        r#"cd "$(git rev-parse --git-path hooks)"; printf '#!/bin/sh\necho left; exit 1' >pre-commit"#;
    s.sh(&worktree.path, &format!("{install}; chmod +x pre-commit"));
    assert!(refusal(&s, &worktree).await.contains("left"));
    s.commit(&s.repo, "c.txt", "the operator commits freely\n");
}

#[tokio::test]
async fn filters_attributes_excludes_and_tags_are_the_operators() {
    let s = Sandbox::new();
    let worktree = s.worktree("LOC-1").await;
    s.sh(
        &s.repo,
        "
        git config filter.shout.clean 'tr a-z A-Z'; echo 'b.txt filter=shout' >.git/info/attributes
        echo '*.mine' >>.git/info/exclude; git tag -am Release v1",
    );
    write(&worktree.path.join("notes.mine"), "private");
    commit(&s, &worktree).await;
    assert_eq!(
        s.sh(&s.repo, "git ls-tree --name-only loc-1-work; git show loc-1-work:b.txt"),
        "a.txt\nb.txt\nMORE"
    );
    assert!(s.sh(&worktree.path, "git describe").starts_with("v1-1-g"));

    s.sh(&s.repo, "git tag -d v1");
    s.sh(&worktree.path, "git tag own");
    s.first().renew(&worktree).await.unwrap();
    assert_eq!((&*s.sh(&worktree.path, "git tag"), &*s.run(&["tag"])), ("own", ""));
}
