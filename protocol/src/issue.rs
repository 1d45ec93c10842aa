//! Issues, in the vocabulary that every tracker is mapped to.

use bincode::Encode;
use serde::{Deserialize, Serialize};

use crate::codec::decode_checked;
use crate::{IssueKey, Timestamp};

/// An issue as its tracker has it.
#[apply(record)]
pub struct Issue {
    /// Such as `LOC-1`. It also names the issue's task.
    pub key: IssueKey,
    /// The issue's one-line summary.
    pub title: String,
    /// The issue's body, which may be empty.
    #[builder(default)]
    pub description: String,
    /// Where it stands in its tracker's workflow.
    #[builder(default)]
    pub state: IssueState,
    /// The tracker's own name for the state, such as `In Progress`.
    pub state_name: Option<String>,
    /// The key of its [`Team`].
    pub team: Option<String>,
    /// Absent if it is nobody's.
    pub assignee: Option<Assignee>,
    /// From 1, urgent, to 4, low. 0 is none.
    #[builder(default)]
    pub priority: Priority,
    /// The names of its labels.
    pub labels: Vec<String>,
    /// The issue that it is a sub-issue of.
    pub parent: Option<IssueLink>,
    /// The issues that it is the parent of, closed ones included.
    pub sub_issues: Vec<IssueLink>,
    /// The issues that have to land before it, closed ones included.
    pub blocked_by: Vec<IssueLink>,
    /// The project's name.
    pub project: Option<String>,
    /// The milestone's name.
    pub milestone: Option<String>,
    /// A calendar day, `YYYY-MM-DD`, in no time zone.
    pub due_date: Option<String>,
    /// The branch name that the tracker suggests.
    pub branch_name: Option<String>,
    /// Its page in the tracker, if it has one.
    pub url: Option<String>,
    /// When it was filed.
    #[builder(default)]
    pub created_at: Timestamp,
}

/// Who an issue is assigned to.
#[apply(small_record)]
pub struct Assignee {
    /// As the tracker shows it.
    #[new(into)]
    pub name: String,
    /// Whether that is the account that coli uses.
    pub is_me: bool,
}

/// What issues are filed in: a Linear team, or a GitHub repository. Their keys start with its own.
#[apply(small_record)]
pub struct Team {
    /// Such as `ENG`, for the issue `ENG-12`.
    #[new(into)]
    pub key: String,
    /// What the tracker calls it.
    #[new(into)]
    pub name: String,
}

/// As much of a related issue as is needed to show it.
#[apply(small_record)]
pub struct IssueLink {
    /// The related issue's key.
    pub key: IssueKey,
    /// The issue's one-line summary.
    #[new(into)]
    pub title: String,
    /// Where it stands in its tracker's workflow.
    pub state: IssueState,
}

/// Where an issue stands in its tracker's workflow.
#[apply(keyword)]
#[derive(Default, strum::EnumString, strum::VariantNames)]
pub enum IssueState {
    /// It waits to be accepted by its team. This is the tracker's triage, and not coli's.
    Triage,
    /// It is accepted, and not planned yet.
    Backlog,
    /// It is to be done, and nobody has begun.
    #[default]
    Unstarted,
    /// Work on it has begun.
    Started,
    /// Its change waits for review.
    InReview,
    /// It was closed as done.
    Completed,
    /// It was closed without being done.
    #[serde(alias = "canceled")]
    Cancelled,
}

impl IssueState {
    /// Each one's name, as in JSON.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// Whether it is neither completed nor cancelled.
    pub fn is_open(self) -> bool {
        !matches!(self, Self::Completed | Self::Cancelled)
    }
}

/// 1 is urgent, 2 high, 3 normal and 4 low. 0 is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Encode, derive_more::Into)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(try_from = "u8", into = "u8")]
pub struct Priority(u8);

decode_checked!(Priority, u8);

impl TryFrom<u8> for Priority {
    type Error = String;

    fn try_from(level: u8) -> Result<Self, String> {
        match level {
            0..=4 => Ok(Self(level)),
            _ => Err(format!("priority {level} does not exist; use 1 (urgent) to 4 (low), or 0 for none")),
        }
    }
}

/// An issue to file.
#[apply(record)]
pub struct NewIssue {
    /// The issue's one-line summary.
    pub title: String,
    /// The issue's body, which may be empty.
    #[serde(default)]
    #[builder(default)]
    pub description: String,
    /// A team's key; by default the parent's team, or else the configured one.
    pub team: Option<String>,
    /// Files it as a sub-issue of this one.
    pub parent: Option<IssueKey>,
    /// Issues that have to land before it.
    #[serde(default)]
    pub blocked_by: Vec<IssueKey>,
    /// From 1, urgent, to 4, low. 0 is none.
    #[serde(default)]
    #[builder(default)]
    pub priority: Priority,
    /// The names of its labels.
    #[serde(default)]
    pub labels: Vec<String>,
    /// A project's name or id.
    pub project: Option<String>,
    /// A milestone of that project, by name.
    pub milestone: Option<String>,
}

impl NewIssue {
    /// An issue with this title and nothing else.
    pub fn titled(title: impl Into<String>) -> Self {
        Self::builder().title(title).build()
    }
}

/// Which issues to list. The default is every open one.
#[apply(record)]
#[derive(Default)]
#[serde(default)]
#[builder(on(bool, default))]
pub struct IssueFilter {
    /// Completed and cancelled issues too.
    pub include_closed: bool,
    /// A team's key. Without this or `project`, the configured team, or else the tracker's own default.
    pub team: Option<String>,
    /// Only issues that are assigned to the account that coli uses.
    pub mine: bool,
    /// Only issues that have all of these.
    pub labels: Vec<String>,
    /// A project's name or id.
    pub project: Option<String>,
    /// Only issues in one of these, whatever `include_closed` says. `started` takes in `in_review`. The engine
    /// applies this, and a tracker need not.
    pub states: Vec<IssueState>,
}

/// A comment on an issue.
#[apply(record)]
pub struct Comment {
    /// The writer's name, if the tracker has one.
    pub author: Option<String>,
    /// Its text. Others may write it, so treat it as untrusted.
    pub body: String,
    /// When it was posted.
    pub at: Timestamp,
}
