//! Work that cannot be lost.

use std::fs;

use coli_engine::config::SetupConfig;
use coli_engine::protocol::{Checkpoint, ErrorCode, IssueKey, Status, command};
use coli_engine::runtime::{Ending, Event};

use crate::bench::{Bench, assert_has, eventually};

async fn checkpoints(bench: &Bench, key: &IssueKey) -> Vec<Checkpoint> {
    bench.ok(command::Checkpoints::new(key.clone())).await.checkpoints
}

#[tokio::test]
async fn a_deleted_worktree_comes_back_with_every_byte_on_resume() {
    let bench = Bench::on_repo(
        "echo '* text=auto' >.gitattributes; printf '.env\\ndeps\\n' >.gitignore; echo A=1 >.env",
        |repo| {
            repo.copy = vec![".env".into()];
            repo.setup = Some(SetupConfig::new("touch deps"));
        },
    )
    .await;
    let key = bench.begin("Add a flag").await;
    let turn = bench.turn().await;
    turn.run(r"echo one >one && git add one && git commit -qm One && echo two >two && git add two").await;
    turn.run(r"printf 'dos\r\n' >>README.md; mkdir new; printf '\0\377' >new/binary").await;
    let look = "find . -type f ! -name .git | sort | xargs cksum; git status --short; git rev-parse HEAD";
    let before = turn.run(look).await;
    bench.ok(command::Cancel::new(key.clone())).await;
    fs::remove_dir_all(&turn.brief().cwd).unwrap();

    bench.ok(command::Resume::new(key.clone())).await;
    let turn = bench.turn().await;
    assert_eq!(turn.run(look).await, before);
    assert_has(turn.prompt(), "restored from its last checkpoint");
    assert_has(&bench.log(&key).await.concat(), "back, from checkpoint 1");
}

#[tokio::test]
async fn a_worktree_that_goes_under_its_agent_is_back_as_the_last_turn_left_it() {
    let bench = Bench::start().await;
    let key = bench.begin("Add a flag").await;
    let turn = bench.turn().await;
    turn.run("echo first >turn.txt").await;
    turn.emit(Event::TurnEnded { usage: Vec::new() });
    eventually(async || checkpoints(&bench, &key).await.len() == 1).await;
    fs::remove_dir_all(&turn.brief().cwd).unwrap();
    turn.end(Ending::finished("Done."));

    let turn = bench.turn().await;
    assert_eq!(turn.run("cat turn.txt").await, "first");
    turn.deliver().await;
    bench.status(&key, Status::PrOpen).await;
}

#[tokio::test]
async fn another_directory_at_the_stored_path_is_left_alone() {
    let bench = Bench::start().await;
    let key = bench.begin("Add a flag").await;
    let turn = bench.turn().await;
    turn.run("echo work >work.txt").await;
    bench.ok(command::Cancel::new(key.clone())).await;
    let old = turn.brief().cwd.clone();
    bench.sh(&bench.repo, "rm -r ../app-worktrees/LOC-1 && git worktree add -qb mine ../app-worktrees/LOC-1");

    bench.ok(command::Cancel::new(key.clone())).await;
    bench.ok(command::Resume::new(key)).await;
    let turn = bench.turn().await;
    assert_eq!(turn.run("basename $PWD; cat work.txt").await, "LOC-1-2\nwork");
    assert_eq!(bench.sh(&old, "git status --short --branch"), "## mine");
}

#[tokio::test]
async fn a_rewind_takes_the_draft_back_and_can_be_undone() {
    let bench = Bench::start().await;
    let key = bench.begin("Add a flag").await;
    let rewind = |number| command::Rewind::new(key.clone(), number);
    bench.turn().await.finish_after("echo good >flag.txt").await;
    let dir = bench.rests(&key, Status::PrOpen).await.worktree.unwrap();
    bench.say(&key, "Do it another way.", true).await;
    let turn = bench.turn().await;
    assert_eq!(bench.request(rewind(1)).await.unwrap_err().code, ErrorCode::WrongState);
    turn.finish_after("echo bad >flag.txt").await;
    bench.rests(&key, Status::PrOpen).await;
    assert_eq!(bench.refused(rewind(9)).await.code, ErrorCode::NotFound);

    fs::write(dir.join("mine.txt"), "by hand").unwrap();
    bench.ok(rewind(1)).await;
    assert_eq!(bench.sh(&dir, "cat flag.txt; git status --short"), "good\n?? flag.txt");
    bench.ok(command::Refresh::new()).await;
    let task = bench.task(&key).await.unwrap();
    assert_eq!((task.status, task.checked_commit), (Status::Interrupted, None));

    let undo = checkpoints(&bench, &key).await.pop().unwrap();
    fs::remove_dir_all(&dir).unwrap();
    bench.ok(rewind(undo.number)).await;
    assert_eq!(bench.sh(&dir, "cat flag.txt mine.txt"), "bad\nby hand");

    bench.ok(rewind(1)).await;
    bench.say(&key, "From here.", true).await;
    let turn = bench.turn().await;
    assert_has(turn.prompt(), "The worktree was rewound");
    turn.finish_after("true").await;
    let pr = bench.rests(&key, Status::PrOpen).await.pr.unwrap();
    assert_eq!((pr.number, bench.git(&["show", &format!("{}:flag.txt", pr.head)]).as_str()), (1, "good"));
}
