//! What a coordinator or a planner can do to its own issues. The operator could do each by hand.

use coli_protocol::{Error, ErrorCode, IssueKey, IssueLink, OperationId, Sender, State, Task};

use super::seat::Family;
use super::tools::{Cancel, Message, Propose};
use crate::support::prompts::quote;
use crate::support::prompts::split::proposed_split;
use crate::support::text::{clip, list, one_line};
use crate::world::World;
use crate::world::mail::task::Order;

const MAX_MESSAGE_CHARS: usize = 4000;
const MAX_QUOTED_CHARS: usize = 300;

impl Family {
    fn tasks<'a>(&self, state: &'a State) -> Vec<&'a Task> {
        match self {
            Self::SubIssuesOf(_) => {
                self.links(state).iter().filter_map(|link| state.task(&link.key)).collect()
            }
            Self::Project(name) => {
                state.tasks().filter(|task| name.is_some() && task.project == *name).collect()
            }
        }
    }

    fn links<'a>(&self, state: &'a State) -> &'a [IssueLink] {
        match self {
            Self::SubIssuesOf(parent) => state.task(parent).map_or(&[], |parent| &parent.sub_issues),
            Self::Project(_) => &[],
        }
    }

    pub fn member(&self, named: &str, state: &State) -> Result<IssueKey, Error> {
        let key = named.parse::<IssueKey>().ok();
        if let Some(task) = self.tasks(state).into_iter().find(|task| Some(&task.key) == key.as_ref()) {
            return Ok(task.key.clone());
        }
        Err(match self.links(state).iter().find(|link| Some(&link.key) == key.as_ref()) {
            Some(link) => {
                Error::wrong_state(format!("{} has no agent. Only the operator can dispatch it.", link.key))
            }
            None => {
                let named = clip(&one_line(named), MAX_QUOTED_CHARS);
                Error::new(ErrorCode::Forbidden, format!("{named} is not a sub-issue of this family."))
            }
        })
    }

    pub fn report(&self, state: &State) -> String {
        let undispatched = self.links(state).iter().filter(|link| state.task(&link.key).is_none());
        let undispatched = undispatched
            .map(|link| format!("{} ({}, not dispatched): {}", link.key, link.state, one_line(&link.title)));
        let entries =
            Vec::from_iter(self.tasks(state).into_iter().map(|task| entry(task, state)).chain(undispatched));
        if entries.is_empty() { "No issue has been dispatched.".to_owned() } else { entries.join("\n\n") }
    }
}

fn entry(task: &Task, state: &State) -> String {
    let quoted = |what: &str, text: &str| format!("{what}:\n{}", quote(&clip(text, MAX_QUOTED_CHARS)));
    let blockers = list(task.blockers.iter().filter(|it| it.open).map(|it| &it.key));
    let running = task.session.iter().filter_map(|id| state.session(id)).flat_map(|it| &it.activity);
    let lines = [
        Some(format!("{} ({}): {}", task.key, task.status.phrase(), one_line(&task.title))),
        task.pr.as_ref().map(|pr| format!("Pull request #{}: {}, CI {}", pr.number, pr.state, pr.ci.state)),
        (!blockers.is_empty()).then(|| format!("Blocked by {blockers}")),
        task.question
            .iter()
            .flat_map(|set| &set.questions)
            .next()
            .map(|it| quoted("It asks the operator", &it.text)),
        task.error.as_ref().map(|error| quoted("Error", error)),
        task.activity
            .iter()
            .chain(running)
            .max_by_key(|line| line.at)
            .map(|line| quoted("Last activity", &line.text)),
    ];
    Vec::from_iter(lines.into_iter().flatten()).join("\n")
}

pub async fn status(family: &Family, world: &World) -> Result<String, Error> {
    let family = family.clone();
    Ok(world.registry.read(move |view| family.report(view.state())).await?)
}

pub async fn message(
    family: &Family,
    from: &Sender,
    Message { key, message }: Message,
    id: &OperationId,
    world: &World,
) -> Result<String, Error> {
    let key = member(family, key, world).await?;
    if !(1..=MAX_MESSAGE_CHARS).contains(&message.trim().chars().count()) {
        return Err(Error::bad_request(format!("A message has 1 to {MAX_MESSAGE_CHARS} characters.")));
    }
    world.order(&key, id, Order::Relay { from: from.clone(), text: message }).await?;
    let when = match world.task(&key).await? {
        Some(task) if task.question.is_some() => {
            " It reads this once the operator has answered its question."
        }
        Some(task) if !task.status.is_in_flight() && task.session.is_none() => {
            " It reads this when the operator next starts it."
        }
        _ => "",
    };
    Ok(format!("Sent to {key}.{when}"))
}

pub async fn cancel(
    family: &Family,
    by: &Sender,
    Cancel { key, reason }: Cancel,
    id: &OperationId,
    world: &World,
) -> Result<String, Error> {
    let key = member(family, key, world).await?;
    if reason.trim().is_empty() {
        return Err(Error::bad_request("Give the operator a reason."));
    }
    world.order(&key, id, Order::CallOff { by: by.clone(), reason }).await?;
    Ok(format!("{key} is stopped. The operator can resume it."))
}

pub async fn propose(
    family: &Family,
    proposal: Propose,
    id: &OperationId,
    world: &World,
) -> Result<String, Error> {
    let Family::SubIssuesOf(parent) = family else {
        let words =
            "Nothing was proposed. Put the issues in the draft's `plan` fence, which the operator approves.";
        return Err(Error::new(ErrorCode::Forbidden, words));
    };
    world.order(parent, id, Order::Propose(proposed_split(&proposal.issues))).await?;
    Ok("They are on the parent's card. Nothing is filed until the operator approves.".to_owned())
}

async fn member(family: &Family, named: String, world: &World) -> Result<IssueKey, Error> {
    let family = family.clone();
    world.registry.read(move |view| family.member(&named, view.state())).await?
}
