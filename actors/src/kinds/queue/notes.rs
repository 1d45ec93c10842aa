//! All that a landing queue knows.

use coli_protocol::{CheckResult, IssueKey, SessionId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::entity::agenda::{Agenda, NoAction};
use crate::settings::recipe::Recipe;
use crate::world::mail::queue::{Bulletin, Standing, Terms};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    /// In the order of their arrival. One that leaves stays here until its task has heard.
    pub entries: Vec<Entry>,
    pub batch: Option<Batch>,
    /// So many of the next to land have failed together.
    pub suspects: Option<usize>,
    /// The base is red, and these have yet to be tried alone, in case one is the cure.
    pub possible_cures: Option<Vec<IssueKey>>,
    pub examination: Option<Examination>,
    pub agenda: Agenda<NoAction, Examination>,
    /// The daemon was stopped, and nothing starts until its pause has ended.
    pub is_suspended: bool,
    /// How often in a row the checks have ended early.
    pub deaths: u32,
    pub orders: u64,
    pub sessions: u64,
}

impl Notes {
    /// The most that the next batch may have.
    pub fn room(&self) -> usize {
        self.suspects.map_or(usize::MAX, |suspects| suspects.div_ceil(2))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub key: IssueKey,
    pub terms: Terms,
    pub joined_at: Timestamp,
    pub bulletin: Bulletin,
    /// Whether its task has that bulletin.
    pub is_told: bool,
    /// The forge's own merge queue has it.
    pub is_in_merge_queue: bool,
}

impl Entry {
    pub fn stand(&mut self, standing: Standing) {
        if self.bulletin.standing != standing {
            self.bulletin.standing = standing;
            self.is_told = false;
        }
    }
}

/// The changes that are checked together.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// The tip of the base, and its tree. Both move on as members land.
    pub onto: String,
    pub onto_tree: String,
    /// Has every member merged in.
    pub commit: String,
    /// Those that have yet to land, in their order.
    pub members: Vec<Member>,
    /// The members' recipes, each once.
    pub suites: Vec<Suite>,
    pub phase: Phase,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub key: IssueKey,
    pub number: u64,
    pub head: String,
    pub fork_point: Option<String>,
    pub description: String,
    pub is_forced: bool,
    /// The base's tree, once this and those before it have landed.
    pub tree: String,
}

/// A recipe, and the task in whose name its checks run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    pub key: IssueKey,
    pub recipe: Recipe,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Its tasks are being told to stay as they are.
    Holding,
    /// The suite in this place runs on the merged tree.
    Checking(usize),
    /// It has failed there, and runs on the bare base.
    Blaming(usize, Vec<CheckResult>),
    Merging,
}

/// One run of a suite, from when it gets its id until its checkout is gone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Examination {
    pub session: SessionId,
    pub key: IssueKey,
    pub recipe: Recipe,
}
