//! Who a session is to the others, and what it can reach.

use std::path::PathBuf;

use coli_protocol::{ChannelName, IssueKey, Plan, Sender, SessionKind, Task};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Seat {
    pub who: Sender,
    /// The narrowest first, which is the default.
    pub channels: Vec<(ChannelScope, ChannelName)>,
    pub role: Role,
}

/// One of a session's own memberships.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChannelScope {
    Family,
    Project,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    Triage,
    Worker { repo_path: PathBuf },
    Manager(Family),
}

/// The tasks that a manager has a say in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Family {
    SubIssuesOf(IssueKey),
    /// The dispatched issues of a plan's project, by its name. A new plan has none yet.
    Project(Option<String>),
}

impl Seat {
    pub fn of_task(task: &Task, kind: SessionKind) -> Option<Self> {
        let (role, head) = match kind {
            SessionKind::Triage if task.parent.is_some() => (Role::Triage, task.parent.as_ref()),
            SessionKind::Work | SessionKind::Maintenance => {
                let own = (!task.sub_issues.is_empty()).then_some(&task.key);
                (Role::Worker { repo_path: task.repo_path.clone() }, task.parent.as_ref().or(own))
            }
            SessionKind::Coordinator => {
                (Role::Manager(Family::SubIssuesOf(task.key.clone())), Some(&task.key))
            }
            _ => return None,
        };
        let family = head.map(|head| (ChannelScope::Family, ChannelName::of_family(head)));
        let project =
            task.project.as_deref().map(|name| (ChannelScope::Project, ChannelName::of_project(name)));
        Some(Self {
            who: Sender::Task(task.key.clone()),
            channels: family.into_iter().chain(project).collect(),
            role,
        })
    }

    pub fn of_plan(plan: &Plan) -> Self {
        Self {
            who: Sender::Plan,
            channels: Vec::from_iter(plan.channel().map(|name| (ChannelScope::Project, name))),
            role: Role::Manager(Family::Project(plan.project.as_ref().map(|_| plan.title.clone()))),
        }
    }

    /// What its tools offer. Some runtimes keep a conversation's first tools for good, so a planner has its
    /// project's before there is one.
    pub(super) fn scopes(&self) -> Vec<ChannelScope> {
        match self.role {
            Role::Manager(Family::Project(_)) => vec![ChannelScope::Project],
            _ => self.channels.iter().map(|(scope, _)| *scope).collect(),
        }
    }

    pub(super) fn channel(&self, wanted: Option<ChannelScope>) -> Option<&ChannelName> {
        self.channels.iter().find(|(scope, _)| wanted.is_none_or(|it| it == *scope)).map(|(_, name)| name)
    }
}
