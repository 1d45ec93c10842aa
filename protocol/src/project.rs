//! Projects, with their milestones and documents.

use crate::{ProjectId, Timestamp};

/// A group of issues with one goal.
#[apply(record)]
pub struct Project {
    /// The tracker's own id for it.
    pub id: ProjectId,
    /// Commands take this in the place of its id.
    pub name: String,
    /// What the project is for, in prose.
    #[builder(default)]
    pub description: String,
    /// Its stages.
    pub milestones: Vec<Milestone>,
    /// The tracker's own name for where it stands, such as `Planned`.
    pub status: Option<String>,
    /// As its status reports last gave it. Absent if none has.
    pub health: Option<ProjectHealth>,
    /// Its page in the tracker, if it has one.
    pub url: Option<String>,
}

/// A stage of a project.
#[apply(record)]
pub struct Milestone {
    /// Tells it from the project's other milestones. Issues refer to it by this.
    pub name: String,
    /// A calendar day, `YYYY-MM-DD`, in no time zone.
    pub target_date: Option<String>,
}

/// A page of prose that belongs to a project.
#[apply(record)]
pub struct Document {
    /// Tells it from the project's other documents.
    pub title: String,
    /// The whole text.
    pub content: String,
    /// When it last changed.
    pub updated_at: Timestamp,
}

/// How a project is doing, as a status report says.
#[apply(keyword)]
#[derive(strum::EnumString)]
pub enum ProjectHealth {
    /// It is going as planned.
    OnTrack,
    /// It may miss its goal.
    AtRisk,
    /// It is not going as planned.
    OffTrack,
}

/// A status report on a project.
#[apply(record)]
pub struct ProjectUpdate {
    /// The report's text.
    pub body: String,
    /// Absent if the report does not say.
    pub health: Option<ProjectHealth>,
    /// When it was posted.
    pub at: Timestamp,
}
