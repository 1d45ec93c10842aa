//! What about a task's pull request waits for the operator.

use coli_client::present::layout::labelled;
use coli_client::present::{Text, Tone, pull_request, task};
use coli_protocol::{AlertKind, Task};

use super::details;

/// Where a follower leaves off.
pub fn summary(task: &Task) -> Text {
    let [ci, review, merge] = pull_request::facts(task);
    let url = task.pr.as_ref().and_then(|pr| pr.url.clone());
    details([("change", url.into()), ci, review, merge, ("needs you", task::alerts(task))])
}

/// For under a table of tasks, whose rows already count the replies.
pub fn alerts_by_key(tasks: &[Task]) -> Text {
    labelled(tasks.iter().flat_map(|task| {
        let alerts = task.alerts.iter().filter(|alert| alert.kind != AlertKind::Replies);
        let all = alerts.map(|alert| alert.text.clone()).chain(task.clashes.iter().map(ToString::to_string));
        all.map(|words| (Tone::Strong.of(&task.key), Tone::Attention.of(words)))
    }))
}
