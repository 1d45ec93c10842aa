//! The forms that land drafts, or discard one.

use coli_client::present::landing;
use coli_client::present::layout::comma_list;
use coli_protocol::{Choice, State, Task, command, reply};

use super::{Field, Form, Submission};
use crate::cx::{Cx, Severity};

/// `None` if nothing is promoted.
pub fn land(state: &State) -> Option<Form> {
    let promoted =
        Vec::from_iter(state.tasks().filter(|task| task.is_promoted() && !task.status.is_finished()));
    if promoted.is_empty() {
        return None;
    }
    let choice = |task: &&Task| {
        let choice = Choice::new(format!("{} {}", task.key, task.title), landing::facts_in_brief(task));
        (choice, task.queued_landing().is_none())
    };
    let changes =
        Field::any_of("The ticked changes are checked together, and merged", promoted.iter().map(choice));
    let terms = [
        Choice::new("When green", "Wait until CI has passed and the reviews are in."),
        Choice::new("As an admin", "Pass the branch's protection and its merge queue."),
    ];
    let terms = Field::any_of("Terms", terms.map(|term| (term, false)));
    let keys = Vec::from_iter(promoted.iter().map(|task| task.key.clone()));
    Some(Form::new("Land", changes, [terms], move |fields| {
        let ticked = fields[0].picked().into_iter().filter_map(|place| keys.get(place).cloned());
        let terms = fields[1].picked();
        let order = command::QueueLanding::new(ticked.collect());
        Ok(Submission::then(order.when_green(terms.contains(&0)).admin(terms.contains(&1)), announce))
    }))
}

pub fn announce(reply: reply::Accepted, cx: &mut Cx<'_>) {
    let queued = (!reply.accepted.is_empty())
        .then(|| format!("In the landing queue: {}.", comma_list(&reply.accepted)));
    let severity = if reply.refused.is_empty() { Severity::Done } else { Severity::Error };
    let refusals = reply.refused.into_iter().map(|refusal| refusal.error.message);
    cx.flash(severity, Vec::from_iter(queued.into_iter().chain(refusals)).join(" "));
}

pub fn discard(task: &Task) -> Form {
    let key = task.key.clone();
    let field = Field::text("Why, if the issue is to have a comment. The branch stays", "", 4);
    Form::new(format!("Discard the draft of {key}"), field, [], move |fields| {
        let reason = Some(fields[0].typed()).filter(|reason| !reason.is_empty());
        Ok(Submission::of(command::Discard::new(key.clone()).reason(reason), format!("{key} is discarded.")))
    })
}
