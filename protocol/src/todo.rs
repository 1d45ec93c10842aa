//! One list of what needs the operator next.

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::{IssueKey, Need, ProjectId, ReviewKey, SessionId, Spend, State, Timestamp};

/// The list as it was last gathered. [`TodoItem::is_handled`] tells what has been done since.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Todo {
    pub items: Vec<TodoItem>,
    pub gathered_at: Timestamp,
    /// Whether the order and the wording are an agent's. Otherwise they follow from the scores.
    #[builder(default)]
    pub is_ranked: bool,
    /// What could not be gathered, and how the ranking went.
    #[builder(default)]
    pub notes: Vec<String>,
    /// The session that ranks it now.
    pub session: Option<SessionId>,
    #[builder(default)]
    pub spend: Vec<Spend>,
}

/// One row of the [`Todo`] list.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct TodoItem {
    /// Such as `task:LOC-1`.
    pub key: String,
    pub subject: TodoSubject,
    pub title: String,
    pub url: Option<String>,
    /// The next move. A ranking may reword this and `reason`, and nothing else.
    pub next: String,
    pub reason: String,
    /// The sum of its facts' points.
    pub score: i32,
    pub urgency: Urgency,
    pub facts: Vec<TodoFact>,
    /// The ranking did not think it worth a place. Such rows come last.
    #[builder(default)]
    pub is_left_out: bool,
}

/// What a [`TodoItem`] points at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum TodoSubject {
    Review { key: ReviewKey },
    Task { key: IssueKey },
    Issue { key: IssueKey },
    Milestone { project: ProjectId, issues: Vec<IssueKey> },
    Project { project: ProjectId },
}

/// Something that a [`TodoItem`] was scored on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TodoFact {
    pub text: String,
    pub points: i32,
}

impl TodoFact {
    pub fn new(text: impl Into<String>, points: i32) -> Self {
        Self { text: text.into(), points }
    }
}

/// A [`TodoItem`]'s score in a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Urgency {
    Now,
    Soon,
    Later,
}

impl TodoItem {
    /// Whether it would not be listed now, as far as the state can tell.
    pub fn is_handled(&self, state: &State) -> bool {
        self.subject.is_handled(state)
    }
}

impl TodoSubject {
    /// The list is gathered by this too.
    pub fn is_handled(&self, state: &State) -> bool {
        match self {
            Self::Review { key } => state.review(key).and_then(Need::of_review).is_none(),
            Self::Task { key } => state.task(key).and_then(Need::of_task).is_none(),
            Self::Issue { key } => {
                state.task(key).is_some_and(|task| task.status != crate::Status::Cancelled)
            }
            // One issue's deadline is on that issue's own row.
            Self::Milestone { issues, .. } => {
                issues
                    .iter()
                    .filter(|key| state.task(key).is_none_or(|task| task.status != crate::Status::Done))
                    .count()
                    < 2
            }
            Self::Project { .. } => false,
        }
    }
}

/// A change to the [`Todo`] list, which travels whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum TodoChange {
    Saved {
        todo: Box<Todo>,
    },
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
