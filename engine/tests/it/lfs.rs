//! A repository that keeps files in the real Git LFS.

use coli_engine::config::CheckConfig;
use coli_engine::protocol::{Command, Status};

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
    bench.ok(Command::Cancel { key: key.clone() }).await;
    std::fs::remove_dir_all(&turn.brief().cwd).unwrap();

    bench.ok(Command::Resume { key: key.clone() }).await;
    let turn = bench.turn().await;
    assert_eq!(turn.run("cat old.bin new.bin staged.bin").await, "large\nnew\nstaged");
    turn.deliver().await;
    bench.rests(&key, Status::PrOpen).await;
    bench.land(&key).await;
    assert_has(&bench.git(&["show", "main:new.bin"]), "oid sha256:");
    assert_eq!(bench.sh(&bench.repo, "cat new.bin; git status --short"), "new");
}
