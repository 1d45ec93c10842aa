//! Repositories that keep files in the real Git LFS and the real git-crypt.

use coli_engine::config::CheckConfig;
use coli_engine::protocol::{Status, command};

use crate::bench::{Bench, assert_has};

#[tokio::test]
async fn large_files_are_checked_out_kept_in_checkpoints_and_committed_as_pointers() {
    let script = "git lfs install --local; git lfs track '*.bin'; echo large >old.bin";
    let bench = Bench::on_repo(script, |repo| {
        repo.checks = Some(vec![CheckConfig::new("test", "grep -x large old.bin")])
    })
    .await;
    let key = bench.begin("Add a picture").await;
    let turn = bench.turn().await;
    turn.run("echo new >new.bin; echo staged >staged.bin; git add staged.bin").await;
    bench.ok(command::Cancel::new(key.clone())).await;
    std::fs::remove_dir_all(&turn.brief().cwd).unwrap();

    bench.ok(command::Resume::new(key.clone())).await;
    let turn = bench.turn().await;
    assert_eq!(turn.run("cat old.bin new.bin staged.bin").await, "large\nnew\nstaged");
    turn.deliver().await;
    bench.rests(&key, Status::PrOpen).await;
    bench.land(&key).await;
    assert_has(&bench.git(&["show", "main:new.bin"]), "oid sha256:");
    assert_eq!(bench.sh(&bench.repo, "cat new.bin; git status --short"), "new");
}

/// A clone whose remote is gone, so that nothing can be downloaded. It has `had.bin`, and only a pointer to `far.bin`.
const CUT_OFF: &str = "
    git lfs install --skip-repo; git lfs track '*.bin'; echo had >had.bin; echo far >far.bin; git add .; git commit -qm Large
    git remote add origin ../nowhere; git config lfs.fetchExclude far.bin
    rm far.bin $(grep -rlx far .git/lfs/objects); git checkout -q far.bin";

#[tokio::test]
async fn large_files_are_not_downloaded_again_and_the_agent_is_told_which_are_pointers() {
    let bench = Bench::on_repo(CUT_OFF, |_| {}).await;
    bench.begin("Add a picture").await;
    let turn = bench.turn().await;
    assert_eq!(turn.run("cat had.bin; head -c 7 far.bin").await, "had\nversion");
    assert_has(turn.prompt(), "far.bin");
    assert!(!turn.prompt().contains("had.bin"), "{}", turn.prompt());
    turn.run("git rm -q had.bin; git commit -qm Drop; git lfs prune --force || true").await;
    assert_eq!(bench.sh(&bench.repo, "rm had.bin; git checkout -q had.bin; cat had.bin"), "had");
}

#[tokio::test]
async fn encrypted_files_are_readable_in_the_worktree_and_in_no_object() {
    let script =
        "git-crypt init; echo '*.key filter=git-crypt diff=git-crypt' >.gitattributes; echo hush-1 >old.key";
    let bench = Bench::on_repo(script, |_| {}).await;
    let key = bench.begin("Add a key").await;
    let turn = bench.turn().await;
    turn.run("echo hush-2 >>old.key; echo hush-3 >new.key").await;
    bench.ok(command::Cancel::new(key.clone())).await;
    std::fs::remove_dir_all(&turn.brief().cwd).unwrap();

    bench.ok(command::Resume::new(key.clone())).await;
    let turn = bench.turn().await;
    assert_eq!(turn.run("cat old.key new.key").await, "hush-1\nhush-2\nhush-3");
    let swap =
        "cp $keys/default own; git-crypt keygen other; cat other >$keys/default; cmp -s own $theirs/default";
    let places = "keys=$(git rev-parse --git-dir)/git-crypt/keys; theirs=$COLI_REPO/.git/git-crypt/keys";
    turn.finish_after(&format!("set -e; {places}; {swap}; cat own >$keys/default; rm own other")).await;
    bench.rests(&key, Status::PrOpen).await;
    bench.land(&key).await;
    assert_eq!(bench.sh(&bench.repo, "cat new.key; git status --short"), "hush-3");
    assert!(!bench.git(&["cat-file", "--batch-all-objects", "--batch"]).contains("hush"));
}

#[tokio::test]
async fn a_large_file_in_a_stash_is_kept_with_it() {
    let bench =
        Bench::on_repo("git lfs install --local; git lfs track '*.bin'; echo old >a.bin", |_| {}).await;
    let key = bench.drafted_by("echo stashed >a.bin; git stash -q; echo work >work.txt").await;
    bench.land(&key).await;
    let path = bench.rests(&key, Status::Done).await.worktree.unwrap();
    let removal = command::RemoveWorktree::new(bench.repo.clone(), path).older_than_days(0);
    let kept_in = bench.ok(removal).await.unwrap().kept_in;
    let recover = "git fetch -q $kept/commits.bundle 'refs/*:refs/*'; cp -R $kept/lfs .git; git stash apply -q coli/stash-0";
    assert_eq!(
        bench.sh(&bench.repo, &format!("kept={}/.coli; {recover}; cat a.bin", kept_in.display())),
        "stashed"
    );
}
