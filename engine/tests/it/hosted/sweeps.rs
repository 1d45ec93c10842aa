//! What is dispatched without being asked for, and what holds that back.

use coli_doubles::Linear;
use coli_doubles::Seed;
use coli_engine::protocol::{IssueKey, Patch, Status, WaitReason, command};

use super::Hosted;
use crate::bench::Bench;

async fn tasks(bench: &Bench) -> Vec<String> {
    bench.mirror().await.state().tasks().map(|task| task.key.to_string()).collect()
}

#[tokio::test]
async fn three_labelled_issues_are_taken_a_sweep_and_never_somebody_elses() {
    let hosted = Hosted::with(|config| {
        config.auto_dispatch_labels = [("ENG".into(), vec!["agent".into(), "bot".into()])].into()
    })
    .await;
    hosted.tick().await;
    let labelled = || Seed::titled("Labelled").label("agent");
    hosted.linear.add(labelled().assignee("ana"));
    hosted.linear.set_state(&hosted.linear.add(labelled()), "In Progress");
    hosted.linear.add("Unlabelled");
    let free = [
        labelled().assignee(Linear::ME),
        labelled().label("bot"),
        Seed::titled("Other").label("bot"),
        labelled(),
    ];
    let free = free.map(|seed| hosted.linear.add(seed));
    hosted.tick().await;
    assert_eq!(tasks(&hosted).await, free[..3]);
    hosted.tick().await;
    assert_eq!(tasks(&hosted).await, free);
}

#[tokio::test]
async fn five_sub_issues_are_taken_a_sweep_where_the_parent_says_so_and_a_forgotten_one_stays_so() {
    let hosted = Hosted::with(|config| (config.state_sync, config.concurrency) = (false, 1)).await;
    hosted.tick().await;
    let parent = hosted.linear.add("Parent");
    let subs: Vec<_> = (0..7).map(|_| hosted.linear.add(Seed::titled("Part").parent(&parent))).collect();
    let key: IssueKey = parent.parse().unwrap();
    hosted.ok(hosted.dispatching(&key, |options| options.instructions = Some("Be brief.".into()))).await;
    hosted.tick().await;
    assert_eq!(tasks(&hosted).await, [parent]);

    hosted.ok(command::Edit::new(key).auto_dispatch_subs(Patch::Set(true))).await;
    hosted.tick().await;
    assert_eq!(tasks(&hosted).await[1..], subs[..5]);
    let last: IssueKey = subs[4].parse().unwrap();
    assert_eq!(hosted.task(&last).await.unwrap().instructions.as_deref(), Some("Be brief."));
    hosted.ok(command::Forget::new(last)).await;
    hosted.tick().await;
    assert_eq!(tasks(&hosted).await[1..], [&subs[..4], &subs[5..]].concat());
}

#[tokio::test]
async fn max_open_prs_holds_new_work_and_lets_the_open_ones_be_worked_on() {
    let bench = Bench::with(|config| config.max_open_prs = Some(1)).await;
    let (first, turn, second) = (bench.begin("First").await, bench.turn().await, bench.begin("Second").await);
    turn.deliver().await;
    bench.rests(&first, Status::PrOpen).await;
    let wait = bench.why(&second).await;
    assert_eq!((wait.waits_for, wait.on), (WaitReason::OpenPrs, vec![first.clone()]));

    bench.say(&first, "More.", true).await;
    let turn = bench.turn().await;
    assert_eq!(turn.task(), first);
    turn.deliver().await;
    bench.status(&first, Status::PrOpen).await;
    bench.land(&first).await;
    assert_eq!(bench.turn().await.task(), second);
}
