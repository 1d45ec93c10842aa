//! Slots, blockers and merge order.

use std::collections::HashSet;
use std::sync::Arc;

use coli_engine::protocol::{
    BlockerKind, ErrorCode, Hold, IssueKey, IssueState, Status, WaitReason, command,
};
use coli_engine::runtime::{Ending, Scripted};
use tokio::sync::watch;

use crate::bench::{Bench, assert_has, patiently};

#[tokio::test(flavor = "multi_thread")]
async fn fifty_tasks_finish_eight_at_a_time_each_after_its_blockers() {
    let blockers_of = |number: usize| match number {
        ..=12 => Vec::new(),
        _ if number.is_multiple_of(3) => vec![number - 12, number - 7],
        _ => vec![number - 10],
    };
    // Agents that run now, and the most that ever did.
    let running = Arc::new(watch::Sender::new((0, 0)));
    let count = Arc::clone(&running);
    let runtime = Scripted::new(move |agent| {
        let count = Arc::clone(&count);
        async move {
            count.send_modify(|(now, peak)| (*now, *peak) = (*now + 1, (*now + 1).max(*peak)));
            // The first ones hold their slots until all eight are taken.
            count.subscribe().wait_for(|(_, peak)| *peak >= 8).await.map(drop).unwrap();
            let number = agent.brief().owner.task().unwrap().number().parse().unwrap();
            let has_landed = |blocker: &usize| agent.brief().cwd.join(format!("{blocker}.txt")).exists();
            let early = !blockers_of(number).iter().all(has_landed);
            agent.write(format!("{number}.txt"), if early { "early" } else { "in order" }).await?;
            count.send_modify(|(now, _)| *now -= 1);
            Ok(Ending::finished("Done."))
        }
    });
    let mut bench = Bench::stopped();
    bench.config.concurrency = 8;
    bench.restart_as(bench.bare_builder().runtime(runtime)).await;
    let mut keys: Vec<IssueKey> = Vec::new();
    for number in 1..=50 {
        let blockers: Vec<_> = blockers_of(number).into_iter().map(|blocker| &keys[blocker - 1]).collect();
        keys.push(bench.file(&format!("Part {number}"), &blockers).await);
    }
    let mut mirror = bench.mirror().await;
    let mut updates = bench.subscribe(Some(mirror.version()));
    for key in keys.iter().rev() {
        bench.ok(bench.dispatching(key, |_| {})).await;
    }

    let mut landed = HashSet::new();
    while mirror.state().tasks().filter(|task| task.status == Status::Done).count() < 50 {
        mirror.update(patiently(updates.next()).await.unwrap()).unwrap();
        let tasks = || mirror.state().tasks();
        assert!(tasks().filter(|task| task.slot.as_ref().is_some_and(|claim| claim.held)).count() <= 8);
        assert_eq!(tasks().find(|task| task.status == Status::Error), None);
        for task in tasks().filter(|task| task.status == Status::PrOpen) {
            if landed.insert(task.key.clone()) {
                bench.land(&task.key).await;
            }
        }
    }
    assert_eq!(*running.borrow(), (0, 8));
    for number in 1..=50 {
        assert_eq!(std::fs::read_to_string(bench.repo.join(format!("{number}.txt"))).unwrap(), "in order");
    }
}

#[tokio::test]
async fn a_blocker_clears_by_event_even_when_the_tracker_never_hears_of_it() {
    let bench = Bench::with(|config| config.state_sync = false).await;
    let first = bench.drafted("First").await;
    let second = bench.file("Second", &[&first]).await;
    bench.ok(bench.dispatching(&second, |_| {})).await;
    let wait = bench.why(&second).await;
    assert_eq!((wait.waits_for, wait.on), (WaitReason::Blockers, vec![first.clone()]));

    bench.land(&first).await;
    let turn = bench.turn().await;
    bench.ok(command::Refresh::new()).await;
    turn.deliver().await;
    assert!(!bench.status(&second, Status::PrOpen).await.blockers[0].open);
    assert_eq!(bench.issue(&first).await.state, IssueState::Unstarted);
}

#[tokio::test]
async fn closing_an_issue_cancels_its_task_and_frees_what_it_blocked() {
    let bench = Bench::start().await;
    let (first, turn) = (bench.begin("First").await, bench.turn().await);
    let second = bench.file("Second", &[&first]).await;
    bench.ok(bench.dispatching(&second, |_| {})).await;
    bench.ok(command::CloseIssue::new(first.clone()).cancelled(true)).await;
    turn.stopped().await;
    bench.rests(&first, Status::Cancelled).await;
    assert_eq!(bench.turn().await.task(), second);

    let resume = command::Resume::new(first.clone());
    assert_has(&bench.request(resume.clone()).await.unwrap_err().message, "coli issue reopen");
    bench.ok(command::ReopenIssue::new(first.clone())).await;
    bench.ok(resume).await;
    assert_eq!(bench.turn().await.task(), first);
}

#[tokio::test]
async fn a_forced_task_starts_and_stays_a_draft_until_its_blocker_has_landed() {
    let bench = Bench::start().await;
    let first = bench.drafted("First").await;
    let mut forced = Vec::new();
    for title in ["Second", "Third"] {
        let key = bench.file(title, &[&first]).await;
        bench.ok(bench.dispatching(&key, |_| {})).await;
        bench.ok(command::Force::new(key.clone())).await;
        let turn = bench.turn().await;
        assert_has(turn.prompt(), "ahead of LOC-1");
        turn.deliver().await;
        assert_eq!(bench.status(&key, Status::PrOpen).await.blockers[0].kind, BlockerKind::Merge);
        let refusal = bench.request(command::Ready::new(key.clone())).await.unwrap_err();
        assert_eq!(refusal.code, ErrorCode::WrongState);
        assert_has(&refusal.message, "has to merge after LOC-1");
        forced.push(key);
    }
    bench.ok(command::Ready::new(forced[1].clone()).force(true)).await;
    bench.land(&first).await;
    bench.until(&forced[0], |task| !task.blockers[0].open).await;
    bench.land(&forced[0]).await;
}

#[tokio::test]
async fn the_queue_says_who_holds_the_slots_and_a_pause_holds_it() {
    let bench = Bench::with(|config| config.concurrency = 1).await;
    let (first, turn, second) = (bench.begin("First").await, bench.turn().await, bench.begin("Second").await);
    let wait = bench.why(&second).await;
    assert_eq!((wait.waits_for, wait.on), (WaitReason::Slot, vec![first.clone()]));

    bench.ok(command::Pause::new()).await;
    turn.deliver().await;
    bench.rests(&first, Status::PrOpen).await;
    bench.begin("Third").await;
    assert_eq!(bench.why(&second).await.waits_for, WaitReason::Unpause);
    bench.ok(command::Unpause::new()).await;
    assert_eq!(bench.turn().await.task(), second);
}

#[tokio::test]
async fn a_manual_task_gets_a_worktree_with_no_slot_and_an_agent_on_resume() {
    let bench = Bench::start().await;
    bench.ok(command::Pause::new()).await;
    let key = bench.begin_with("By hand", |options| (options.manual, options.triage) = (true, true)).await;
    let task = bench.until(&key, |task| task.worktree.is_some()).await;
    assert_eq!((task.status, task.hold, task.slot), (Status::Working, Some(Hold::AwaitingStart), None));
    std::fs::write(task.worktree.unwrap().join("skeleton.rs"), "").unwrap();
    bench.ok(command::Unpause::new()).await;
    bench.say(&key, "Fill it in.", true).await;
    assert_eq!(bench.why(&key).await.waits_for, WaitReason::Operator);

    bench.ok(command::Resume::new(key.clone())).await;
    let turn = bench.turn().await;
    assert!(turn.brief().cwd.join("skeleton.rs").exists());
    assert_has(turn.prompt(), "Fill it in.");
}

#[tokio::test]
async fn an_issue_that_was_reopened_blocks_again() {
    let bench = Bench::start().await;
    let first = bench.drafted("First").await;
    bench.land(&first).await;
    bench.until(&first, |task| task.issue_closed).await;
    bench.ok(command::ReopenIssue::new(first.clone())).await;
    let second = bench.file("Second", &[&first]).await;
    bench.ok(bench.dispatching(&second, |_| {})).await;
    bench.drafted("Goes through the scheduler meanwhile").await;
    assert_eq!(bench.task(&second).await.unwrap().status, Status::Blocked);
}
