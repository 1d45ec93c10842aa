//! One list of what needs the operator next.

use crate::{IssueKey, Need, ProjectId, ReviewKey, SessionId, Spend, State, Timestamp};

/// The list as it was last gathered. [`TodoItem::is_handled`] tells what has been done since.
#[apply(record)]
pub struct Todo {
    /// The most pressing first.
    pub items: Vec<TodoItem>,
    /// When the rows were gathered and scored.
    pub gathered_at: Timestamp,
    /// Whether the order and the wording are an agent's. Otherwise they follow from the scores.
    #[builder(default)]
    pub is_ranked: bool,
    /// What could not be gathered, and how the ranking went.
    pub notes: Vec<String>,
    /// The session that ranks it now.
    pub session: Option<SessionId>,
    /// Its ledger: an entry for each session.
    pub spend: Vec<Spend>,
}

/// One row of the [`Todo`] list.
#[apply(record)]
pub struct TodoItem {
    /// Such as `task:LOC-1`.
    pub key: String,
    /// What it points at.
    pub subject: TodoSubject,
    /// Its subject's title or name.
    pub title: String,
    /// Its subject's page, if it has one.
    pub url: Option<String>,
    /// The next move. A ranking may reword this and `reason`, and nothing else.
    pub next: String,
    /// Why it is worth doing now.
    pub reason: String,
    /// The sum of its facts' points.
    pub score: i32,
    /// Follows from `score`, whatever a ranking says.
    pub urgency: Urgency,
    /// What it was scored on.
    pub facts: Vec<TodoFact>,
    /// The ranking did not think it worth a place. Such rows come last.
    #[builder(default)]
    pub is_left_out: bool,
}

/// What a [`TodoItem`] points at.
#[apply(json_type)]
#[derive(bincode::Encode, bincode::Decode)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum TodoSubject {
    /// A review that is wanted, or that waits to be posted.
    Review { key: ReviewKey },
    /// A task that needs the operator.
    Task { key: IssueKey },
    /// An open issue of the operator's that no task works on.
    Issue { key: IssueKey },
    /// A milestone that is near, with several of the operator's issues open.
    Milestone {
        /// The project that it is a stage of.
        project: ProjectId,
        /// The operator's open issues in it.
        issues: Vec<IssueKey>,
    },
    /// A project with issues of the operator's that is at risk or off track.
    Project { project: ProjectId },
}

/// Something that a [`TodoItem`] was scored on.
#[apply(small_record)]
pub struct TodoFact {
    /// The fact, in a few words.
    #[new(into)]
    pub text: String,
    /// What it adds to the score. It may be negative.
    pub points: i32,
}

/// A [`TodoItem`]'s score in a word.
#[apply(keyword)]
pub enum Urgency {
    /// 70 points or more.
    Now,
    /// From 40 to 69 points.
    Soon,
    /// Under 40 points.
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
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum TodoChange {
    /// Replaces the list.
    Saved {
        /// The whole list.
        todo: Box<Todo>,
    },
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}
