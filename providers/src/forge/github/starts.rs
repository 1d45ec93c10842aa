//! Finding out whether a failed job ran, when GitHub lists no steps for it.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::operations::check_annotations::{CheckAnnotationsNodes as Node, ResponseData};
use super::operations::{CheckAnnotations, CheckRun, check_annotations, present};
use super::refresh::is_failing;
use crate::github::GithubApi;
use crate::http::Method;
use crate::{ProviderError, Result};

/// The most ids that `nodes` takes.
const BATCH: usize = 100;
/// Enough of a log to tell that there is one.
const LOG_SAMPLE: usize = 256;

/// How Actions annotates a job that it refused, or that no runner took.
const REFUSED: [&str; 2] = ["job was not started", "job was not acquired"];
/// How a runner annotates a job that it ran.
const RAN: [&str; 2] = ["exit code", "exceeded the maximum execution time"];

/// By the check run's id.
pub(super) type Starts = HashMap<String, Start>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, smart_default::SmartDefault)]
pub(super) enum Start {
    #[default]
    Ask(#[default(Witness::Annotations)] Witness),
    Ran,
    NeverRan,
    NoEvidence,
}

/// The cheapest first. Each is asked only if the one before could not tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Witness {
    Annotations,
    Record,
    Log,
}

/// One request.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Inquiry {
    Annotations { runs: Vec<String> },
    Record { run: String, job: i64 },
    Log { run: String, job: i64 },
}

/// A job as the REST API has it.
#[derive(Deserialize)]
struct Record {
    runner_id: Option<u64>,
    runner_name: Option<String>,
    steps: Option<Vec<IgnoredAny>>,
}

impl Inquiry {
    pub fn next(runs: &[&CheckRun], starts: &Starts) -> Option<Self> {
        let awaiting =
            |witness| runs.iter().filter(move |run| starts.get(&run.id) == Some(&Start::Ask(witness)));
        let first = |witness| awaiting(witness).find_map(|run| Some((run.id.clone(), run.database_id?)));
        let unread: Vec<_> = awaiting(Witness::Annotations).take(BATCH).map(|run| run.id.clone()).collect();
        if !unread.is_empty() {
            return Some(Self::Annotations { runs: unread });
        }
        if let Some((run, job)) = first(Witness::Record) {
            return Some(Self::Record { run, job });
        }
        first(Witness::Log).map(|(run, job)| Self::Log { run, job })
    }

    /// Takes each of its runs a step further. `repo` is `owner/name`.
    pub async fn make(self, api: &GithubApi, repo: &str) -> Result<Vec<(String, Start)>> {
        match self {
            Self::Annotations { runs } => {
                let variables = check_annotations::Variables { ids: runs.clone() };
                let reply = api.graphql_partial::<CheckAnnotations>(variables).await?;
                api.check(&reply, |error| !is_failing(&api.error(error)))?;
                let data: Option<ResponseData> = reply.decode(api.service())?;
                let mut nodes = data.into_iter().flat_map(|data| data.nodes);
                Ok(runs.into_iter().map(|run| (run, by_annotations(nodes.next().flatten()))).collect())
            }
            Self::Record { run, job } => {
                let record = api.rest(Method::GET, &format!("/repos/{repo}/actions/jobs/{job}"), None).await;
                Ok(vec![(run, if_shown(record)?.map_or(Start::Ask(Witness::Log), |it| by_record(&it)))])
            }
            Self::Log { run, job } => {
                let log = api.tail(&format!("/repos/{repo}/actions/jobs/{job}/logs"), LOG_SAMPLE).await;
                let has_log = if_shown(log)?.is_some_and(|log| !log.trim_ascii().is_empty());
                Ok(vec![(run, if has_log { Start::Ran } else { Start::NoEvidence })])
            }
        }
    }
}

/// What is gone, or kept from the token, is no evidence. An outage says nothing yet.
fn if_shown<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Ok(shown) => Ok(Some(shown)),
        Err(error @ ProviderError::Unavailable { .. }) => Err(error),
        Err(error) => {
            tracing::debug!(%error, "a job's record or log cannot be had");
            Ok(None)
        }
    }
}

fn by_annotations(node: Option<Node>) -> Start {
    let Some(Node::CheckRun(run)) = node else { return Start::Ask(Witness::Record) };
    let notes = run.annotations.iter().flat_map(|annotations| present(&annotations.nodes));
    let said: String = notes.map(|note| note.message.to_lowercase()).collect();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    if says(&RAN) {
        Start::Ran
    } else if says(&REFUSED) {
        Start::NeverRan
    } else {
        Start::Ask(Witness::Record)
    }
}

/// A job that was refused has the runner 0, whose name is empty.
fn by_record(record: &Record) -> Start {
    let had_runner = record.runner_id.is_some_and(|id| id > 0)
        || record.runner_name.as_ref().is_some_and(|name| !name.is_empty());
    let has_steps = record.steps.as_ref().is_some_and(|steps| !steps.is_empty());
    if had_runner || has_steps { Start::Ran } else { Start::NeverRan }
}
