//! What commands give back. A command's [`Call`](crate::Call) implementation names its own.

use std::path::PathBuf;
use std::sync::Arc;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::table::replies;
use crate::{
    AuditEntry, Checkpoint, Comment, Document, Error, IssueKey, Lease, ProjectId, RepoEnvironment, Team,
    WorktreeReport,
};

replies! {
    records {
        /// A page of a task's log.
        Activity(crate::ActivityPage),
        /// A page of a task's messages.
        Messages(crate::MessagePage),
        /// What a task waits for.
        Wait(crate::Wait),
        /// What to run in a terminal.
        Attachment(crate::Attachment),
        /// The engine's account of itself.
        Status(crate::EngineStatus),
        /// The configuration that the engine has now.
        Config(crate::ConfigReport),
        /// What the new backup holds.
        Backup(crate::Backup),
        /// Whether the audit log is as it was written.
        AuditVerdict(crate::AuditVerdict),
    }
    structs {
        /// The issue or the task that a command made.
        Key { key: IssueKey }
        /// The issues that a command filed, or the tasks that it reached.
        Keys { keys: Vec<IssueKey> }
        /// What a command on several tasks did with each.
        Accepted {
            /// Blockers first.
            accepted: Vec<IssueKey>,
            /// The others.
            refused: Vec<crate::Refusal>,
        }
        /// One issue, with its comments.
        Issue {
            /// As the tracker has it now.
            issue: crate::Issue,
            /// Oldest first.
            comments: Vec<Comment>,
        }
        /// The issues that match a filter, in the tracker's order.
        Issues { issues: Vec<crate::Issue> }
        /// One project, with what belongs to it.
        Project {
            /// As the tracker has it now.
            project: crate::Project,
            /// Its documents, with their content.
            documents: Vec<Document>,
            /// Its status reports, oldest first.
            updates: Vec<crate::ProjectUpdate>,
        }
        /// The teams that issues can be filed in, in the tracker's order.
        Teams { teams: Vec<Team> }
        /// One proposal.
        Proposal { proposal: crate::Proposal }
        /// The tracker's projects, in the tracker's order.
        Projects { projects: Vec<crate::Project> }
        /// One task.
        Task { task: crate::Task }
        /// Every task, finished ones included, in the order of their keys.
        Tasks { tasks: Vec<Arc<crate::Task>> }
        /// A task's change, or the one that was reviewed.
        Diff {
            /// A unified diff, as git prints it.
            diff: String,
        }
        /// What an agent's window shows.
        Pane {
            /// Its text. An agent wrote it, so treat it as untrusted.
            pane: String,
        }
        /// The end of the daemon's log, oldest first.
        Log { log: Vec<String> }
        /// A task's checkpoints, oldest first.
        Checkpoints { checkpoints: Vec<Checkpoint> }
        /// The worktrees of every repository that coli has worked in.
        Worktrees { worktrees: Vec<WorktreeReport> }
        /// A worktree was removed, and files that only it had were kept.
        Kept {
            /// The directory on the daemon's machine that has them.
            kept_in: PathBuf,
        }
        /// A page of the audit log: up to 500 entries, oldest first.
        Audit { audit: Vec<AuditEntry> }
        /// One review.
        Review { review: crate::Review }
        /// Every review, in the order of their keys.
        Reviews { reviews: Vec<crate::Review> }
        /// What posting a review would send.
        ReviewPreview {
            /// Its `hash` is what `PostReview` takes as `shown`.
            preview: crate::ReviewPreview,
        }
        /// The todo list.
        Todo {
            /// As it was last gathered. A ranking may still be under way.
            todo: crate::Todo,
        }
        /// One plan.
        Plan { plan: crate::Plan }
        /// Every plan, oldest first.
        Plans { plans: Vec<crate::Plan> }
        /// A status report that is composed, and not posted.
        ProjectUpdate {
            /// The project that it is for.
            project: ProjectId,
            /// Its text and its health, for `PostProjectUpdate`.
            update: crate::ProjectUpdate,
        }
        /// What integrating some tasks would do.
        Integration {
            /// Its `hash` is what `Integrate` takes.
            integration: crate::Integration,
        }
        /// One channel, with its posts.
        Channel { channel: crate::Channel }
        /// Every channel that exists, in the order of their names.
        Channels { channels: Vec<crate::Channel> }
        /// Every lease, held or waiting, in the order in which they were claimed.
        Leases { leases: Vec<Lease> }
        /// The variables that a repository's tasks get.
        Environment {
            /// It has names, and no value.
            environment: RepoEnvironment,
        }
    }
}

/// The command succeeded, and has nothing to give.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
#[non_exhaustive]
pub struct Done {}

impl From<Done> for Outcome {
    fn from(done: Done) -> Self {
        Self::Done(done)
    }
}

impl TryFrom<Outcome> for Done {
    type Error = Error;

    /// Any outcome will do, since a later version may give more.
    fn try_from(_: Outcome) -> Result<Self, Error> {
        Ok(Self {})
    }
}

impl From<Option<Kept>> for Outcome {
    fn from(kept: Option<Kept>) -> Self {
        kept.map_or(Self::Done(Done {}), Self::from)
    }
}

impl TryFrom<Outcome> for Option<Kept> {
    type Error = Error;

    fn try_from(outcome: Outcome) -> Result<Self, Error> {
        match outcome {
            Outcome::Done(_) => Ok(None),
            other => other.try_into().map(Some),
        }
    }
}
