//! What a plan can be told and asked.

use coli_protocol::{PlanId, Project};
use coli_providers::ProviderError;
use coli_providers::host::ProcessId;

use super::Addressee;
use crate::settings::RepoChoice;
use crate::support::address::Reply;
use crate::support::digest::Digest;

impl Addressee for PlanId {
    type Order = Order;
    type News = News;
    type Query = Query;
}

/// The tracker's copy of a project's design.
#[derive(Clone)]
pub struct Design {
    pub project: Project,
    pub text: String,
}

pub struct Beginning {
    pub repo: RepoChoice,
    pub model: Option<String>,
    pub design: Option<Design>,
    pub draft: Option<String>,
    pub goal: Option<String>,
}

pub enum Order {
    Begin(Box<Beginning>),
    /// Takes the tracker's copy, if the draft has nothing that would be lost.
    Reopen(Design),
    Pull(Design),
    KeepDraft,
    Chat(String),
    Edit {
        draft: String,
        revision: Option<u64>,
    },
    Publish {
        revision: Option<u64>,
    },
    Approve {
        hash: String,
        dispatch: bool,
        stacks: bool,
    },
    Attach(ProcessId),
    Detach,
    /// With the words that say why.
    Stop(&'static str),
    Forget,
}

pub enum News {
    /// Its project has this name now.
    Renamed(String),
    /// The tracker's copy, as it was read while the draft counted as cut from `base`.
    Design {
        base: Digest,
        text: String,
    },
    RepoMoved(crate::world::moves::Moved),
    SettingsChanged,
}

pub enum Query {
    /// The design as it was last approved, whatever has been written since.
    ApprovedProse(Reply<Result<Option<String>, ProviderError>>),
}
