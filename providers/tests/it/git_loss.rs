//! Nothing that only a worktree has is removed or overwritten, unless a copy is kept and the operator is told where.

use std::fs;

use coli_protocol::PlanId;
use coli_providers::git::{Condition, Owner, Worktree};

use crate::sandbox::{MAIN, STORE, Sandbox, read};

async fn ignoring(patterns: &str) -> (Sandbox, Worktree) {
    let s = Sandbox::new();
    s.commit(&s.repo, ".gitignore", patterns);
    let worktree = s.worktree("LOC-1").await;
    (s, worktree)
}

fn files_in(s: &Sandbox, dir: &std::path::Path) -> String {
    s.sh(dir, "find . -name .git -prune -print -o ! -type d -print | cut -c3- | LC_ALL=C sort")
        .replace('\n', " ")
}

#[tokio::test]
async fn a_removal_keeps_what_somebody_made_and_not_what_a_tool_makes_again() {
    let (s, worktree) = ignoring(".env*\nout/\nnode_modules/\ntarget/\ncache/\n*.pyc\n").await;
    s.sh(&s.repo, "echo one >.env; echo two >.env.test");
    s.first().furnish(&worktree.path, &[".env*".into()]).await.unwrap();
    s.sh(&worktree.path, "
        mkdir -p out/deep node_modules/x target cache; touch node_modules/x/i.js target/app a.pyc cache/CACHEDIR.TAG
        echo results >out/deep/run.csv; chmod 555 out/deep; ln -s deep out/latest; echo edited >.env.test
        git update-index --assume-unchanged a.txt; echo hidden >a.txt
        git init -q site; cd site; echo page >page; git add .; git commit -qm Page");
    let names = s.first().to_keep(&worktree.path).await.unwrap().unwrap();
    assert!(names.contains(".env.test") && !names.contains("target"), "{names}");

    s.first().remove(&worktree, "now").await.unwrap();
    let kept = s.kept();
    assert_eq!(s.made(), "");
    assert_eq!(files_in(&s, &kept), ".env.test a.txt out/deep/run.csv out/latest site/.git site/page");
    assert_eq!(
        s.sh(&kept, "cat .env.test a.txt out/latest/run.csv; git -C site log --format=%s"),
        "edited\nhidden\nresults\nPage"
    );
}

#[tokio::test]
async fn a_removal_keeps_the_stash_and_the_branches_that_only_the_replica_has() {
    let (s, worktree) = ignoring("").await;
    s.sh(
        &worktree.path,
        "
        git switch -qc side; echo side >side.txt; git add .; git commit -qm Side; git switch -q loc-1-work
        echo stashed >a.txt; git stash -q",
    );
    s.first().remove(&worktree, "now").await.unwrap();
    let bundle = s.kept().join(".coli/commits.bundle");
    s.run(&["fetch", bundle.to_str().unwrap(), "refs/*:refs/back/*"]);
    assert_eq!(s.sh(&s.repo, "git show back/heads/side:side.txt back/coli/stash-0:a.txt"), "side\nstashed");
}

#[tokio::test]
async fn a_removal_with_nothing_at_stake_keeps_nothing() {
    let (s, worktree) = ignoring("target/\n").await;
    s.commit(&worktree.path, "b.txt", "work\n");
    s.sh(&worktree.path, "mkdir -p target/pkg; touch target/pkg/mod; chmod -R a-w target; echo more >>b.txt");
    s.first().remove(&worktree, "now").await.unwrap();
    assert_eq!((s.notices(), &*s.made()), (vec![], ""));
    assert_eq!(read(&s.recut(&worktree).await.path.join("b.txt")), "work\nmore\n");
}

#[tokio::test]
async fn nothing_is_removed_if_no_copy_can_be_kept() {
    let (s, worktree) = ignoring("*.log\n").await;
    s.sh(&worktree.path, "echo mine >notes.log; echo 'in the way' >~/kept");
    s.first().remove(&worktree, "now").await.unwrap_err();
    assert_eq!(s.sh(&worktree.path, "git status --short; cat a.txt notes.log"), "one\nmine");
}

#[tokio::test]
async fn a_removal_that_stopped_halfway_is_listed_and_finished_and_keeps_what_came_since() {
    let (s, worktree) = ignoring("").await;
    let deed = s.root().join(".replicas/LOC-1.json");
    let mut content: serde_json::Value = serde_json::from_str(&read(&deed)).unwrap();
    content["phase"] = serde_json::json!({ "removing": { "worktree": worktree.path } });
    s.sh(&worktree.path, "rm .git; touch -t 200001010000 a.txt .gitignore");
    fs::write(&deed, content.to_string()).unwrap();
    s.sh(&worktree.path, r#"until [ later -nt ../.replicas/LOC-1.json ]; do echo mine >later; done"#);

    let listed = s.git.worktrees_of(&s.repo, &[s.root()], STORE).await.unwrap();
    assert!(
        matches!(&listed[..], [it] if it.condition == Condition::HalfRemoved && it.path == worktree.path)
    );
    s.first().remove(&worktree, "now").await.unwrap();
    assert_eq!((&*s.made(), &*files_in(&s, &s.kept())), ("", "later"));
}

#[tokio::test]
async fn a_rebase_keeps_the_ignored_file_that_the_base_has_begun_to_track() {
    let (s, worktree) = ignoring("*.conf\n").await;
    s.commit(&worktree.path, "b.txt", "work\n");
    s.sh(&worktree.path, "echo mine >app.conf; echo mine >other.conf");
    s.commit(&s.repo, "app.conf", "the base's\n");
    assert!(s.first().rebase(&worktree, MAIN, None).await.unwrap());
    let kept = s.kept();
    assert_eq!((&*files_in(&s, &kept), &*read(&kept.join("app.conf"))), ("app.conf", "mine\n"));
    assert_eq!(s.sh(&worktree.path, "cat app.conf other.conf"), "the base's\nmine");
}

#[tokio::test]
async fn a_rewind_keeps_an_edit_that_git_was_told_to_overlook() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let (s, worktree) = ignoring("").await;
        s.first().checkpoint(&worktree, "now").await.unwrap();
        s.sh(&worktree.path, &format!("git update-index {flag} a.txt; echo hidden >a.txt"));
        s.first().rewind(&worktree, 1).await.unwrap();
        assert_eq!(read(&s.kept().join("a.txt")), "hidden\n", "{flag}");
    }
}

#[tokio::test]
async fn what_somebody_wrote_in_a_worktree_that_is_only_for_reading_is_kept() {
    let s = Sandbox::new();
    let replica = s.replicas().of(Owner::plan(&s.repo, STORE, &PlanId::new("plan-1")));
    let dir = replica.stage(None, MAIN).await.unwrap();
    s.sh(&dir, "echo edited >a.txt; echo idea >notes.md");
    replica.clear(Some(&dir)).await.unwrap();
    assert_eq!((&*s.made(), &*s.sh(&s.kept(), "cat a.txt notes.md")), ("", "edited\nidea"));
}
