//! Does to a finished run what a broken coli would have done, so that the check can be seen to fail.

use std::process::Command;

use rusqlite::Connection;

use super::Run;
use crate::world::{Running, eventually, write};

/// Gives the processes that it has started.
pub fn break_every_guarantee(run: &Run) -> Vec<Running> {
    let (world, account) = (&run.hosted.world, &run.accounts[0]);
    let key = account.key.as_ref().unwrap().as_str();
    eventually("no daemon", || world.processes().is_empty().then_some(()));

    // An acknowledged message is lost, and a turn is counted twice. No follower hears of either.
    let damage = "
        UPDATE entities SET record = json_set(record,
            '$[0].change.task.messages', json('[]'),
            '$[0].change.task.spend[0].tokens.input', 2 * (record ->> '$[0].change.task.spend[0].tokens.input'))
        WHERE entity = 'task/' || ?";
    assert_eq!(Connection::open(world.state_dir().join("state.db")).unwrap().execute(damage, [key]), Ok(1));

    // A comment is posted again without a look, and a task is never started.
    world.ok(&["issue", "comment", key, &account.comment]);
    world.ok(&["pause"]);
    world.ok(&["dispatch", &run.hosted.services.linear.add("Stuck")]);
    world.ok(&["daemon", "stop"]);

    // Two sessions stay in one worktree, and git's lock with them.
    write(&world.repo.join(".git/worktrees").join(key).join("index.lock"), "");
    let stray = |session| {
        let mut command = Command::new("sleep");
        command.arg("600").env("HOME", &world.home).env("COLI_TASK", key).env("COLI_RUNNER", session);
        Running::piped(&mut command)
    };
    vec![stray("first"), stray("second")]
}
