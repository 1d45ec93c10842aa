//! Write scopes, and the conflict radar.

use coli_engine::protocol::{Clash, FlagKind, IssueKey, Status, WaitReason, command};

use crate::bench::{Bench, assert_has};

async fn scoped(bench: &Bench, path: &str) -> IssueKey {
    bench.begin_with(path, |options| options.scope = vec![path.to_owned()].try_into().unwrap()).await
}

#[tokio::test]
async fn an_overlap_waits_for_its_holder_whose_strays_are_flagged() {
    let bench = Bench::start().await;
    let holder = scoped(&bench, "src/a").await;
    let turn = bench.turn().await;
    let (waiter, neighbour) = (scoped(&bench, "src/a/deep").await, scoped(&bench, "src/ab").await);
    let beside = bench.turn().await;
    let wait = bench.why(&waiter).await;
    assert_eq!(
        (beside.task(), wait.waits_for, wait.on),
        (neighbour, WaitReason::Scope, vec![holder.clone()])
    );

    turn.finish_after("mkdir -p src/a && touch src/a/in.rs src/ab.rs").await;
    let task = bench.status(&holder, Status::PrOpen).await;
    assert_eq!(
        Vec::from_iter(task.evidence.unwrap().flags.into_iter().map(|it| (it.kind, it.path))),
        [(FlagKind::OutOfScope, "src/ab.rs".into())]
    );
    assert_has(&task.pr.unwrap().body, "Changed outside its scope: `src/ab.rs`");
    assert_eq!(bench.turn().await.task(), waiter);
}

#[tokio::test]
async fn both_tasks_are_warned_of_a_conflict_before_any_pull_request_and_no_longer_than_it_lasts() {
    let bench = Bench::on_repo("seq 20 > shared; seq 20 > apart", |_| {}).await;
    let mut keys = Vec::new();
    for (word, line) in [("one", 1), ("two", 20)] {
        let key = bench.begin(word).await;
        let turn = bench.turn().await;
        turn.run(&format!(
            "echo {word} | tee shared .colinear-subtasks.md; seq 20 | sed {line}s/^/{word}/ > apart"
        ))
        .await;
        bench.ok(command::Cancel::new(key.clone())).await;
        keys.push(key);
    }
    for (key, other) in [(&keys[0], &keys[1]), (&keys[1], &keys[0])] {
        let task = bench.until(key, |task| !task.clashes.is_empty()).await;
        assert_eq!((task.clashes, task.pr), (vec![Clash::new(other.clone(), vec!["shared".into()])], None));
        assert_eq!(bench.git_in(&task.worktree.unwrap(), &["status", "--short"]), " M apart\n M shared");
    }
    bench.ok(command::Resume::new(keys[1].clone())).await;
    bench.turn().await.finish_after("git checkout shared").await;
    for key in &keys {
        bench.until(key, |task| task.clashes.is_empty()).await;
    }
}
