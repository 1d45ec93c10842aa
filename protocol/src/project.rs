//! Projects, with their milestones and documents.

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::{ProjectId, Timestamp};

/// A group of issues with one goal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Project {
    pub id: ProjectId,
    pub name: String,
    #[builder(default)]
    pub description: String,
    #[builder(default)]
    pub milestones: Vec<Milestone>,
    /// The tracker's own name for where it stands, such as `Planned`.
    pub status: Option<String>,
    pub health: Option<ProjectHealth>,
    pub url: Option<String>,
}

/// A stage of a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Milestone {
    pub name: String,
    /// A calendar day, `YYYY-MM-DD`, in no time zone.
    pub target_date: Option<String>,
}

/// A page of prose that belongs to a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Document {
    pub title: String,
    pub content: String,
    pub updated_at: Timestamp,
}

/// How a project is doing, as a status report says.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Encode,
    Decode,
    strum::Display,
    strum::EnumString,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ProjectHealth {
    OnTrack,
    AtRisk,
    OffTrack,
}

/// A status report on a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct ProjectUpdate {
    pub body: String,
    pub health: Option<ProjectHealth>,
    pub at: Timestamp,
}
