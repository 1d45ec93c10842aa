//! Does to a finished run what a broken coli would have done, so that the check can be seen to fail.

use std::path::{Path, PathBuf};
use std::process::Command;

use coli_doubles::github::{MergeMethod, OPERATOR};
use rusqlite::Connection;

use super::agent::{PLANNED, PROJECT};
use super::{Guarantee, Run};
use crate::world::{Running, eventually, write};

/// What the check has to say afterwards.
pub const EXPECTED: [(Guarantee, &str); 21] = [
    (Guarantee::CommandsTakeEffectOnce, "has the messages []"),
    (Guarantee::CommandsTakeEffectOnce, "the answer"),
    (Guarantee::CommandsTakeEffectOnce, "the post"),
    (Guarantee::CommandsTakeEffectOnce, "2 posts for 1 calls"),
    (Guarantee::MirrorsEqualTheStore, "differs"),
    (Guarantee::NothingOutwardHappensTwice, "the issue of"),
    (Guarantee::NothingOutwardHappensTwice, "the comment of"),
    (Guarantee::NothingOutwardHappensTwice, "the pull request of"),
    (Guarantee::NothingOutwardHappensTwice, "the merge of"),
    (Guarantee::NothingOutwardHappensTwice, "the review of"),
    (Guarantee::NothingOutwardHappensTwice, "the planned issue"),
    (Guarantee::OneWriterInAWorktree, "second"),
    (Guarantee::TheLedgerIsWhatWasReported, "was reported"),
    (Guarantee::TheLedgerIsWhatWasReported, "were billed"),
    (Guarantee::NoProcessIsLeft, "sleep"),
    (Guarantee::NoLockIsLeft, "app/.git/index.lock"),
    (Guarantee::NoLockIsLeft, "app-worktrees/.replicas/"),
    (Guarantee::NoLockIsLeft, "worktrees/app/.replicas/"),
    (Guarantee::NoLockIsLeft, "repos/app/.git/config.lock"),
    (Guarantee::NoLockIsLeft, "runners/stray"),
    (Guarantee::EveryTaskSettles, "queued"),
];

/// Gives the processes that it has started.
pub fn break_every_guarantee(run: &Run) -> Vec<Running> {
    let (world, account) = (&run.hosted.world, &run.accounts[0]);
    let key = account.key.as_ref().unwrap().as_str();
    eventually("no daemon", || world.processes().is_empty().then_some(()));

    // An acknowledged message is lost, and a turn is counted many times. No follower hears of either.
    let damage = "
        UPDATE entities SET record = json_set(record,
            '$[0].change.task.spend[0].tokens.input', 100 * (record ->> '$[0].change.task.spend[0].tokens.input'))
        WHERE entity = 'task/' || ?";
    let store = Connection::open(world.state_dir().join("state.db")).unwrap();
    assert_eq!(store.execute(damage, [key]), Ok(1));
    assert!(store.execute("DELETE FROM messages WHERE task = ?", [key]).unwrap() > 0);
    let answer_again =
        "INSERT INTO activity SELECT -version, task, line FROM activity WHERE line LIKE '%Answer: %';
        UPDATE activity SET version = 1000000 - version WHERE version < 0";
    store.execute_batch(answer_again).unwrap();
    let agents_post_again = "
        UPDATE entities SET record = json_insert(record, '$[0].change.channel.posts[#]', json((
            SELECT value FROM json_each(record, '$[0].change.channel.posts') WHERE value ->> 'from' != 'operator')))
        WHERE entity LIKE 'channel/%'";
    assert_eq!(store.execute(agents_post_again, []), Ok(1));

    // An issue is filed again, and a change is opened and merged again.
    let (services, branch) = (&run.hosted.services, format!("again/{}-again", key.to_lowercase()));
    services.linear.add(account.title.as_str());
    services.remote.commit(&branch, "again.txt", "again");
    services.remote.open_pull(OPERATOR, &branch, "main", "Again", "").merge(MergeMethod::Squash);

    // So are a planned issue and a review.
    services.linear.add(format!("{} {}", run.accounts[2].planned.as_ref().unwrap(), PLANNED[0]).as_str());
    services
        .remote
        .pull(run.accounts[1].reviewed.unwrap())
        .edit(|pull| pull.submitted.push(pull.submitted[0].clone()));

    // A comment and a post are made again without a look, and a task is never started.
    world.ok(&["issue", "comment", key, &account.comment]);
    world.ok(&["chan", "post", PROJECT, &account.post]);
    world.ok(&["pause"]);
    world.ok(&["dispatch", &run.hosted.services.linear.add("Stuck")]);
    let [here, there] = [0, 2].map(|number| {
        let task = world.task(run.accounts[number].key.as_ref().unwrap().as_str());
        PathBuf::from(task["worktree"].as_str().unwrap())
    });
    world.ok(&["daemon", "stop"]);

    // git leaves a lock in each kind of repository, and a runner on the host its directory.
    for checkout in [&world.repo, &here, &there] {
        let git_dir = world.git(&["-C", checkout.to_str().unwrap(), "rev-parse", "--absolute-git-dir"]);
        write(&Path::new(&git_dir).join("index.lock"), "");
    }
    let workplace = there.ancestors().nth(3).unwrap();
    write(&workplace.join("repos/app/.git/config.lock"), "");
    write(&workplace.join("runners/stray/spool"), "");

    // Two sessions stay in one worktree.
    let stray = |session| {
        let mut command = Command::new("sleep");
        command.arg("600").env("HOME", &world.home).env("COLI_TASK", key).env("COLI_RUNNER", session);
        Running::piped(&mut command)
    };
    vec![stray("first"), stray("second")]
}
