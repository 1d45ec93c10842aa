//! A task's branch, its worktree, and the host that the worktree is on.

use std::path::PathBuf;

use coli_protocol::{CheckResult, ContextFill, Conversation, Support, Workplace};
use coli_providers::host::ProcessId;
use coli_runtimes::runner::Check;
use serde::{Deserialize, Serialize};

use super::State;

/// The task's branch and all that goes with it. This lasts until the task leaves its repository or needs no branch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Workspace {
    pub base: Option<String>,
    /// The drafts that the work is to be built on, each at its last checked commit.
    pub supports: Vec<Support>,
    /// What `start_point` was made of, while that is not the base.
    pub footing: Option<Footing>,
    /// The base may have something that the work needs and its supports lack.
    pub needs_base: bool,
    pub branch: Option<String>,
    pub start_point: Option<String>,
    /// The commit after which the work is the task's own, while that is not where it left its base:
    /// the work is stacked, or what came before was squashed.
    pub fork_point: Option<String>,
    pub wants_rebase: bool,
    pub obstacle: Option<Obstacle>,
    /// The tip of the branch on the forge, as last pushed or taken in. A push replaces no other.
    pub remote_tip: Option<String>,
    /// The branch's name on the forge, where its own belongs to a pull request that was let go of.
    pub remote_name: Option<String>,
    /// The worktree is not as the agent left it, and the agent has yet to hear so.
    pub restored: Option<Restored>,
    pub worktree: Option<OnDisk>,
}

/// What stacked work starts from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Footing {
    pub supports: Vec<Support>,
    /// The ref of the branch that the whole stack lands on.
    pub base_ref: Option<String>,
}

/// The worktree, and what exists only on the machine that has it. A conversation is a file there.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OnDisk {
    pub path: PathBuf,
    /// Tells one making of the worktree from the next.
    pub cut: Option<String>,
    pub setup: Option<Check>,
    /// The setup's command, once it has succeeded in this cut.
    pub set_up_by: Option<String>,
    pub setup_result: Option<Box<CheckResult>>,
    /// The worktree is new, and no copy from a prepared base has been tried.
    pub is_seed_due: bool,
    /// What a copy from a prepared base has left of the setup to run.
    pub rest_of_setup: Option<Check>,
    /// The `post-checkout` hook waits for the setup.
    pub is_hook_due: bool,
    /// Names the files of Git LFS that the worktree has only as pointers.
    pub pointers: Option<String>,
    pub triage_conversation: Option<Conversation>,
    pub conversation: Option<Conversation>,
    pub context: Option<ContextFill>,
    /// The highest of `contextBands` that the conversation was past at the last reading.
    pub context_band: Option<u8>,
}

/// A task's time in one workplace on a host.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct WorkplaceState {
    pub id: Workplace,
    /// Something may be running there, and so there may be a pod. Otherwise the last checkpoint has all the work.
    pub is_in_use: bool,
    /// The operator's processes that are in the workplace, such as a shell.
    pub visitors: Vec<ProcessId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restored {
    Rewound,
    Remade,
}

/// What git could not do without conflicts, and an agent has to do before anything else.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Obstacle {
    /// Merge what somebody else pushed to the branch.
    TakeIn {
        tip: String,
    },
    Rebase {
        onto: String,
        from: Option<String>,
    },
    /// Merge the base, since a rebase would lose what was changed in the branch's own merges.
    MergeBase {
        onto: String,
    },
}

impl Obstacle {
    /// The commit that the branch contains once this is overcome.
    pub fn commit(&self) -> &str {
        let (Self::TakeIn { tip: commit }
        | Self::Rebase { onto: commit, .. }
        | Self::MergeBase { onto: commit }) = self;
        commit
    }
}

impl OnDisk {
    /// Whether `setup` has succeeded in this cut.
    pub fn has_run(&self, setup: &Check, cut: &str) -> bool {
        self.cut.as_deref() == Some(cut) && self.set_up_by.as_ref() == Some(&setup.command)
    }
}

impl State {
    pub fn worktree(&self) -> Option<&OnDisk> {
        self.workspace.worktree.as_ref()
    }

    pub fn conversation(&self) -> Option<&Conversation> {
        self.worktree()?.conversation.as_ref()
    }

    pub fn forget_conversation(&mut self) {
        if let Some(worktree) = &mut self.workspace.worktree {
            worktree.conversation = None;
        }
    }

    pub fn is_setup_due(&self) -> bool {
        let Some(OnDisk { setup: Some(setup), set_up_by, .. }) = self.worktree() else { return false };
        set_up_by.as_ref() != Some(&setup.command)
    }

    /// Whether the work starts from other drafts than it should.
    pub fn is_due_to_restack(&self) -> bool {
        let Workspace { supports, footing, .. } = &self.workspace;
        *supports != footing.as_ref().map_or(&[][..], |footing| &footing.supports)
    }

    /// Whether the work is built on drafts, or is about to be.
    pub fn is_stacked(&self) -> bool {
        self.workspace.footing.is_some() || !self.workspace.supports.is_empty()
    }

    pub fn host(&self) -> Option<&str> {
        Some(&self.workplace.as_ref()?.id.host)
    }

    pub fn is_workplace_in_use(&self) -> bool {
        self.workplace.as_ref().is_some_and(|workplace| workplace.is_in_use)
    }
}
