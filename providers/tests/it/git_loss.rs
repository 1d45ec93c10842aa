//! Nothing that only a worktree has is removed or overwritten, unless a copy is kept and the operator is told where.

use std::fs;

use coli_protocol::PlanId;
use coli_providers::git::{Condition, ReplicaOwner, Worktree};

use crate::sandbox::{MAIN, STORE, Sandbox, read};

const PRUNE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";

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
    s.first().add_extras(&worktree.path, &[".env*".into()]).await.unwrap();
    s.sh(
        &worktree.path,
        "
        mkdir -p out/deep out/target out/__pycache__; touch out/target/labels out/__pycache__/a
        mkdir -p node_modules/x target cache; touch node_modules/x/i.js target/app a.pyc cache/CACHEDIR.TAG
        echo results >out/deep/run.csv; chmod 555 out/deep; ln -s deep out/latest; echo edited >.env.test
        git update-index --assume-unchanged a.txt; echo hidden >a.txt
        git init -q site; cd site; echo page >page; git add .; git commit -qm Page",
    );
    let names = s.first().to_keep(&worktree.path).await.unwrap().unwrap();
    assert!(names.contains(".env.test") && !names.contains("target/app"), "{names}");

    s.first().remove(&worktree, "now").await.unwrap();
    let kept = s.kept();
    assert_eq!(s.made(), "");
    assert_eq!(
        files_in(&s, &kept),
        ".env.test a.txt out/deep/run.csv out/latest out/target/labels site/.git site/page"
    );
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
    let replica = s.replicas().of(ReplicaOwner::plan(&s.repo, STORE, &PlanId::new("plan-1")));
    let dir = replica.stage(None, MAIN).await.unwrap();
    s.sh(&dir, "echo edited >a.txt; echo idea >notes.md; echo staged >new.md; git add new.md");
    replica.clear(Some(&dir)).await.unwrap();
    assert_eq!((&*s.made(), &*s.sh(&s.kept(), "cat a.txt notes.md new.md")), ("", "edited\nidea\nstaged"));
}

#[tokio::test]
async fn a_folder_that_is_moved_into_a_directory_of_the_setups_is_kept() {
    let (s, worktree) = ignoring("data/\n").await;
    // Files that are written in one tick of the clock have the same time.
    let tick = "touch ~/then ~/now; until [ ~/now -nt ~/then ]; do touch ~/now; done";
    s.sh(&worktree.path, &format!("mkdir ~/labels; echo typed >~/labels/day-1; {tick}"));
    s.git.spare_untracked(&worktree.path).await.unwrap();
    s.sh(&worktree.path, &format!("mkdir data; touch data/fetched; {tick}"));
    s.git.set_aside_untracked(&worktree.path).await.unwrap();
    s.sh(&worktree.path, "mv ~/labels data/");
    s.first().remove(&worktree, "now").await.unwrap();
    assert_eq!(files_in(&s, &s.kept()), "data/labels/day-1");
}

#[tokio::test]
async fn kept_commits_outlive_the_checkpoints_and_the_operators_other_branches() {
    let s = Sandbox::new();
    s.sh(&s.repo, "git switch -qc wip; git commit -q --allow-empty -m Wip; git switch -q main");
    let worktree = s.worktree("LOC-1").await;
    s.sh(
        &worktree.path,
        "git switch -qc side wip; git commit -q --allow-empty -m Side; git notes add -m Noted",
    );
    s.first().checkpoint(&worktree, "now").await.unwrap();
    s.sh(&worktree.path, "git switch -q loc-1-work");
    s.first().remove(&worktree, "now").await.unwrap();
    s.first().drop_spent_checkpoints(&worktree.path).await.unwrap();
    s.sh(&s.repo, &format!("git branch -qD wip; {PRUNE}"));
    s.run(&["fetch", s.kept().join(".coli/commits.bundle").to_str().unwrap(), "refs/*:refs/*"]);
    assert_eq!(s.run(&["log", "--format=%s %N", "-2", "side"]), "Side Noted\n\nWip");
}

#[tokio::test]
async fn what_was_built_on_a_branch_that_was_pruned_before_coli_looked_is_kept() {
    let s = Sandbox::new();
    s.sh(&s.repo, "git switch -qc wip; git commit -q --allow-empty -m Wip; git switch -q main");
    let worktree = s.worktree("LOC-1").await;
    s.sh(
        &worktree.path,
        "git switch -qc side wip; echo side >b.txt; git add .; git commit -qm Side; git switch -q -",
    );
    s.sh(&s.repo, &format!("git branch -qD wip; {PRUNE}"));
    s.first().keep_up(&worktree.path, Some("main")).await.unwrap();
    assert_eq!(s.sh(&worktree.path, "git branch --format='%(refname:short)'"), "loc-1-work\nmain\nside");
    s.first().remove(&worktree, "now").await.unwrap();
    assert_eq!(s.sh(&s.kept(), "git --git-dir=.coli cat-file -p side:b.txt"), "side");
}

#[tokio::test]
async fn the_commits_of_a_submodule_that_is_no_longer_checked_out_are_unsaved_work() {
    let s = Sandbox::new();
    s.add_submodule();
    let dir = s.worktree("LOC-1").await.path;
    s.first().add_extras(&dir, &[]).await.unwrap();
    s.sh(&dir, "git -C lib commit -q --allow-empty -m Mine; git submodule -q deinit -f lib");
    assert!(s.first().unsaved_work(&dir).await.unwrap().unwrap().contains("submodule lib"));
}

#[tokio::test]
async fn a_replicas_own_branches_tags_and_stashes_outlive_what_they_were_built_on() {
    let s = Sandbox::new();
    s.sh(
        &s.repo,
        "for it in a b c; do git switch -qc $it main; echo $it >wip; git add .; git commit -qm $it; done",
    );
    s.run(&["switch", "-q", "main"]);
    let worktree = s.worktree("LOC-1").await;
    let side = "echo more >>side.txt; git add .; git commit -qm Side";
    for work in [
        &format!("git switch -qc side a; {side}; git tag mark b"),
        &format!("{side}; git switch -q c; echo stashed >wip; git stash -q; git switch -q loc-1-work"),
    ] {
        s.sh(&worktree.path, work);
        s.first().keep_up(&worktree.path, Some("main")).await.unwrap();
    }
    s.sh(&worktree.path, "git gc -q --prune=now");
    s.sh(&s.repo, &format!("git branch -qD a b c; {PRUNE}"));
    s.first().keep_up(&worktree.path, Some("main")).await.unwrap();
    assert_eq!(
        s.sh(&worktree.path, "git fsck --no-dangling; git show side:wip mark:wip stash^:wip"),
        "a\nb\nc"
    );

    s.first().remove(&worktree, "now").await.unwrap();
    s.run(&["fetch", s.kept().join(".coli/commits.bundle").to_str().unwrap(), "refs/*:refs/*"]);
    assert_eq!(s.run(&["log", "--format=%s", "main..side"]), "Side\nSide\na");
}

#[tokio::test]
async fn a_removal_keeps_the_settings_excludes_and_hooks_that_somebody_added_and_none_of_a_tools() {
    let s = Sandbox::new();
    s.hook("commit-msg", "exit 0");
    s.hook("pre-push", &format!("call_lefthook {}", s.repo.display()));
    s.run(&["config", "http.extraHeader", "hush"]);
    let worktree = s.worktree("LOC-1").await;
    let add = |name: &str| {
        let script = format!(
            r#"git config alias.{name} status; cd "$(git rev-parse --git-common-dir)"
               echo {name} >>info/exclude; echo 'echo {name}' >hooks/{name}"#
        );
        s.sh(&worktree.path, &script);
    };
    let setup = async || {
        s.git.spare_untracked(&worktree.path).await.unwrap();
        add("installed");
        s.git.set_aside_untracked(&worktree.path).await.unwrap();
    };
    setup().await;
    s.sh(
        &worktree.path,
        r#"git branch -qu main; git sparse-checkout set docs
           hooks=$(git rev-parse --git-path hooks); mv "$hooks/commit-msg" "$hooks/commit-msg.old"
           printf '#!/bin/sh\ncall_lefthook %s\n' "$PWD" >"$hooks/pre-push"
           mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; git config core.hooksPath .husky/_"#,
    );
    assert_eq!(s.first().to_keep(&worktree.path).await.unwrap(), None);

    add("mine");
    s.sh(&worktree.path, r#"echo 'make lint' >>"$(git rev-parse --git-common-dir)/hooks/pre-push""#);
    setup().await;
    s.first().remove(&worktree, "now").await.unwrap();
    let kept = s.kept().join(".coli/git");
    assert_eq!(files_in(&s, &kept), "config hooks/mine hooks/pre-push info/exclude");
    assert_eq!(s.sh(&kept, "git config --file config --list; cat info/exclude"), "alias.mine=status\nmine");
}

#[tokio::test]
async fn a_stash_outlives_a_rewritten_base_in_a_task_that_has_no_checkpoint() {
    let (s, worktree) = ignoring("").await;
    s.sh(&worktree.path, "echo stashed >a.txt; git stash -q");
    s.first().keep_up(&worktree.path, None).await.unwrap();
    s.sh(&s.repo, "git commit -q --amend -m Reworded");
    s.first().keep_up(&worktree.path, Some("main")).await.unwrap();
    s.sh(&worktree.path, "git reset -q --hard main");
    s.first().follow(&worktree).await.unwrap();
    s.sh(&s.repo, PRUNE);
    assert_eq!(s.sh(&worktree.path, "git stash pop -q; cat a.txt; git checkout -q a.txt"), "stashed");
    assert!(s.git.last_checkpoints(&s.repo, STORE).await.unwrap().is_empty());

    s.first().remove(&worktree, "now").await.unwrap();
    s.first().drop_spent_checkpoints(&worktree.path).await.unwrap();
    assert_eq!(s.run(&["for-each-ref", "refs/coli"]), "");
}

#[tokio::test]
async fn a_ref_whose_commit_is_gone_holds_up_neither_the_others_nor_a_removal() {
    let s = Sandbox::new();
    s.sh(&s.repo, "for it in a b; do git switch -qc $it main; git commit -q --allow-empty -m $it; done");
    s.run(&["switch", "-q", "main"]);
    let worktree = s.worktree("LOC-1").await;
    s.sh(&worktree.path, "git branch dead a; git branch sound b");
    s.sh(&s.repo, &format!("git branch -qD a; {PRUNE}"));
    assert_eq!(s.first().unsaved_work(&worktree.path).await.unwrap(), None);

    s.first().keep_up(&worktree.path, None).await.unwrap();
    s.sh(&s.repo, &format!("git branch -qD b; {PRUNE}"));
    assert_eq!(s.sh(&worktree.path, "git log -1 --format=%s sound"), "b");
    s.first().remove(&worktree, "now").await.unwrap();
    assert_eq!(s.made(), "");
}

#[tokio::test]
async fn a_removal_keeps_a_setting_in_a_submodule_and_none_of_a_checkout_hooks() {
    let s = Sandbox::new();
    s.add_submodule();
    s.hook("post-checkout", "git config blame.ignoreRevsFile .revs");
    let worktree = s.worktree("LOC-1").await;
    s.first().add_extras(&worktree.path, &[]).await.unwrap();
    s.first().run_checkout_hook(&worktree.path).await.unwrap();
    assert_eq!(s.sh(&worktree.path, "git config blame.ignoreRevsFile"), ".revs");
    s.sh(&worktree.path, "git -C lib remote add fork ../fork");
    s.first().remove(&worktree, "now").await.unwrap();
    assert_eq!(files_in(&s, &s.kept()), ".coli/git/modules/lib/config");
}
