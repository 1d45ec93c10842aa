//! Whether a promoted change may land now: by what it lands after, and by the forge's rules.

use coli_protocol::{
    CiCause, CiState, Error, ErrorCode, IssueKey, PullRequest, PullRequestState, ReviewDecision,
};
use coli_providers::Result;
use coli_providers::forge::{Clearance, Protection};

use crate::support::text::list;
use crate::world::World;
use crate::world::mail::queue::{Promoted, Terms};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Go,
    Wait(String),
    Refuse(Error),
    /// It has been merged already.
    Merged(Box<PullRequest>),
}

/// Where a task stands that another has to land after.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ahead {
    Landed,
    /// It can be in the same batch.
    Beside,
    /// It is in some landing queue.
    Queued,
    Elsewhere,
}

pub async fn admit(
    promoted: &Promoted,
    terms: Terms,
    ahead: impl Fn(&IssueKey) -> Ahead,
    world: &World,
) -> Result<Verdict> {
    let forge = world.forge_of(&promoted.task)?;
    match by_order(promoted, forge.lands_whole_batches(), ahead) {
        Verdict::Go => {
            let clearance = forge.clearance(&promoted.task.repo_path, promoted.pr.number).await?;
            Ok(by_forge(promoted, terms, clearance))
        }
        verdict => Ok(verdict),
    }
}

/// The tasks that it has to land after. A forced promotion passes a blocker, but not one that the work is built on.
pub(super) fn predecessors(Promoted { task, is_forced, .. }: &Promoted) -> Vec<&IssueKey> {
    let is_support = |key: &IssueKey| task.supports.iter().any(|support| support.key == *key);
    task.lands_after().into_iter().filter(|key| !is_forced || is_support(key)).collect()
}

fn by_order(promoted: &Promoted, lands_stacks: bool, ahead: impl Fn(&IssueKey) -> Ahead) -> Verdict {
    let Promoted { task, pr, base, fork_point, .. } = promoted;
    let key = &task.key;
    let those =
        |wanted: &[Ahead]| list(predecessors(promoted).into_iter().filter(|it| wanted.contains(&ahead(it))));
    let missing = those(&[Ahead::Elsewhere]);
    if !missing.is_empty() {
        let relation = if task.supports.is_empty() { "has to merge after" } else { "is stacked on" };
        return refuse(format!(
            "{key} {relation} {missing}. Land that first, or in the same command. If it is not to land, close its issue."
        ));
    }
    let needs_rebase = !lands_stacks && (fork_point.is_some() || pr.base != *base);
    let awaited = those(if needs_rebase { &[Ahead::Queued, Ahead::Beside] } else { &[Ahead::Queued] });
    match promoted.maintenance {
        _ if !awaited.is_empty() => Verdict::Wait(format!("It waits for {awaited} to land.")),
        Some(maintenance) => Verdict::Wait(format!("It waits while it is {maintenance}.")),
        None if needs_rebase && !task.supports.is_empty() => {
            Verdict::Wait(format!("It waits to be rebased on {base}."))
        }
        None if needs_rebase => refuse(format!(
            "{key} is still built on another branch. `coli rebase {key}` moves it onto {base}."
        )),
        None => Verdict::Go,
    }
}

fn by_forge(promoted: &Promoted, terms: Terms, Clearance { pr, protection, .. }: Clearance) -> Verdict {
    let key = &promoted.task.key;
    let number = pr.number;
    match pr.state {
        PullRequestState::Merged => return Verdict::Merged(Box::new(pr)),
        PullRequestState::Closed => return refuse(format!("#{number} was closed.")),
        PullRequestState::Ready if pr.head == promoted.pr.head && pr.base == promoted.pr.base => {}
        _ => {
            return refuse(format!(
                "{key} has changed since it was promoted. Look at it again, and then run `coli ready {key}`."
            ));
        }
    }
    let protected = |words: String| Verdict::Refuse(Error::new(ErrorCode::Refused, words));
    let shortfall = if terms.when_green { short_of_green(&pr) } else { None };
    match (protection, shortfall) {
        (_, Some(failure @ Verdict::Refuse(_))) => failure,
        (_, shortfall) if terms.is_admin => shortfall.unwrap_or(Verdict::Go),
        (Protection::Behind(words), _) => {
            protected(format!("{words} `coli rebase {key}` does that, and `--admin` lands it as it is."))
        }
        (_, Some(wait)) => wait,
        (Protection::Blocked(words), None) if terms.when_green => Verdict::Wait(format!("It waits. {words}")),
        (Protection::Blocked(words), None) => {
            protected(format!("{words} `--when-green` waits for that, and `--admin` passes it."))
        }
        (Protection::Unknown, None) => {
            Verdict::Wait(format!("It waits until {} has looked at it.", pr.forge))
        }
        (Protection::Clear, None) => Verdict::Go,
    }
}

/// What keeps CI and the reviews from being green. A job that has not started or was cancelled may yet be run again.
fn short_of_green(pr: &PullRequest) -> Option<Verdict> {
    let number = pr.number;
    let ci = &pr.ci;
    let failed = list(ci.failures.iter().filter(|job| job.cause == CiCause::Failed).map(|job| &job.name));
    let awaited = match (ci.state, pr.review) {
        _ if !failed.is_empty() => return Some(refuse(format!("CI is red on #{number}: {failed}."))),
        (CiState::Unreadable, _) => {
            return Some(refuse(format!(
                "The checks of #{number} cannot be read. `coli doctor` says what to do."
            )));
        }
        // The local forge has no CI.
        (CiState::None, _) if pr.url.is_none() => return None,
        (CiState::None, _) => "CI, which has not reported".to_owned(),
        (CiState::Failing, _) => format!("CI to pass: {}", list(ci.failures.iter().map(|job| &job.name))),
        (CiState::Skipped, _) => format!("CI, which has skipped {}", list(&ci.skipped)),
        (CiState::Passing, Some(ReviewDecision::ChangesRequested | ReviewDecision::ReviewRequired)) => {
            "an approval".to_owned()
        }
        (CiState::Passing, _) => return None,
        _ => format!("CI: {}", list(&ci.pending)),
    };
    Some(Verdict::Wait(format!("It waits for {awaited}.")))
}

fn refuse(words: String) -> Verdict {
    Verdict::Refuse(Error::wrong_state(words))
}
