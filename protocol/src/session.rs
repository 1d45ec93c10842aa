//! Sessions that are running now. One that has ended lives on in its task's ledger and log.

use crate::{
    ConversationId, IssueKey, PlanId, ProposalId, ReviewKey, SessionId, Timestamp, Tokens, Workplace,
};

/// How many lines of activity a record keeps. The rest are a paged query.
const RECENT_ACTIVITY: usize = 5;

/// One run of an agent, or of a repository's checks.
#[apply(record)]
pub struct Session {
    /// Its owner's record and ledger refer to it by this.
    pub id: SessionId,
    /// The entity that it runs for.
    pub owner: Owner,
    /// What the session is for.
    pub kind: SessionKind,
    /// Absent for checks, which need no agent.
    pub runtime: Option<String>,
    /// Absent for the runtime's default.
    pub model: Option<String>,
    /// Its agent runs in its own interface, which `attach` enters and `pane` shows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[builder(default)]
    pub has_window: bool,
    /// Absent on the daemon's machine.
    pub workplace: Option<Workplace>,
    /// Why its host is out of reach, while it is. Its agent may well be carrying on.
    pub outage: Option<String>,
    /// When the session started.
    pub started_at: Timestamp,
    /// A running count for display. The task's ledger has the figures that the runtime vouches for.
    #[builder(default)]
    pub tokens: Tokens,
    /// The running cost in millionths of a US dollar, where the runtime gives one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_micro_usd: Option<u64>,
    /// Absent until its runtime reports it, which some never do.
    pub context: Option<ContextFill>,
    /// The last few lines of its log, oldest first.
    pub activity: Vec<Activity>,
}

/// How full a conversation's context window is, in tokens, by its runtime's own figures.
#[apply(wire)]
#[derive(Copy)]
pub struct ContextFill {
    /// What the conversation takes up.
    pub used: u64,
    /// What the window holds in all.
    pub size: u64,
}

impl ContextFill {
    /// `None` for a window of no size, which is how some runtimes say that they do not know.
    pub fn new(used: u64, size: u64) -> Option<Self> {
        (size > 0).then_some(Self { used, size })
    }

    /// Rounded down, and at most 100.
    pub fn percent(self) -> u8 {
        let percent = self.used.saturating_mul(100).checked_div(self.size).unwrap_or_default();
        u8::try_from(percent).map_or(100, |percent| percent.min(100))
    }
}

/// The entity that a session runs for.
#[apply(json_type)]
#[derive(bincode::Encode, bincode::Decode, strum::Display)]
#[serde(tag = "entity", content = "key", rename_all = "snake_case")]
pub enum Owner {
    /// A task, by its issue's key.
    #[strum(transparent)]
    Task(IssueKey),
    /// A proposal that is being written.
    #[strum(transparent)]
    Proposal(ProposalId),
    /// A review of a pull request, or of a task's change.
    #[strum(transparent)]
    Review(ReviewKey),
    /// A plan, whose planner it is.
    #[strum(transparent)]
    Plan(PlanId),
    /// The todo list, which it ranks.
    #[strum(to_string = "todo")]
    Todo,
}

impl Owner {
    /// The task's key, if the owner is a task.
    pub fn task(&self) -> Option<&IssueKey> {
        if let Self::Task(key) = self { Some(key) } else { None }
    }
}

/// What a session is for.
#[apply(keyword)]
#[derive(strum::IntoStaticStr)]
pub enum SessionKind {
    /// A read-only look at the issue, before any work.
    Triage,
    /// The work on the issue itself.
    Work,
    /// Work on an open pull request, in the conversation that made it.
    Maintenance,
    /// The writing of a proposed issue.
    #[strum(serialize = "draft-issue")]
    DraftIssue,
    /// The writing of a proposed project.
    #[strum(serialize = "draft-project")]
    DraftProject,
    /// A read-only judgement of the diff against the acceptance criteria.
    Verify,
    /// A round of a review, or a reply in its conversation.
    Review,
    /// A turn of a plan's conversation.
    Plan,
    /// It manages the sub-issues of a tracking task, and writes no code.
    Coordinator,
    /// The ranking of the todo list.
    Todo,
    /// The runtime's own compaction of the task's conversation.
    Compact,
    /// The repository's `setup` command.
    Setup,
    /// The repository's checks, which need no agent.
    Checks,
    /// The checks, on another tree than the task's commit: the base, with or without the changed tests, or the commit
    /// with its changed files broken.
    Trial,
    /// An agent works out a repository's setup and checks.
    Discovery,
    /// The operator's own terminal, on the task's conversation.
    Attach,
}

/// A conversation that can be resumed, and the runtime that holds it.
#[apply(small_record)]
pub struct Conversation {
    /// The name of the runtime that can resume it.
    #[new(into)]
    pub runtime: String,
    /// That runtime's own name for it.
    pub id: ConversationId,
}

/// One entry of a task's log. Its text may come from an agent, so treat it as untrusted.
#[apply(small_record)]
pub struct Activity {
    /// When it was logged.
    pub at: Timestamp,
    /// Where it comes from.
    pub kind: ActivityKind,
    /// What it says, which may have been cut short.
    #[new(into)]
    pub text: String,
}

impl Activity {
    pub(crate) fn join(&self, recent: &mut Vec<Self>) {
        recent.drain(..recent.len().saturating_sub(RECENT_ACTIVITY - 1));
        recent.push(self.clone());
    }
}

/// Where an [`Activity`] comes from.
#[apply(keyword)]
#[derive(strum::EnumString)]
pub enum ActivityKind {
    /// The agent's own words.
    Said,
    /// A tool that the agent called, or a check that ran.
    Tool,
    /// Something went wrong.
    Warning,
    /// The engine's account of what it did.
    #[serde(other)]
    Note,
}

/// A change to a [`Session`].
#[apply(tagged)]
#[derive(bincode::Encode, bincode::Decode)]
pub enum SessionChange {
    /// Adds the session, which must not exist yet.
    Created {
        /// The whole record, as it starts.
        session: Box<Session>,
    },
    /// Adds a line to `activity`, which keeps the last five.
    Activity(Activity),
    /// Replaces the running count.
    Tokens {
        /// The total so far, and no increment.
        tokens: Tokens,
    },
    /// Replaces the running cost.
    Cost {
        /// The total so far, in millionths of a US dollar.
        cost_micro_usd: u64,
    },
    /// Replaces how full its context is.
    Context {
        /// By the runtime's latest report.
        context: ContextFill,
    },
    /// Its host has gone out of reach, or has come back.
    Outage {
        /// Why it is out of reach. Absent once it is back.
        outage: Option<String>,
    },
    /// The session has ended.
    Removed,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}

impl Session {
    pub(crate) fn apply(&mut self, change: &SessionChange) {
        match change {
            SessionChange::Activity(line) => line.join(&mut self.activity),
            SessionChange::Tokens { tokens } => self.tokens = *tokens,
            SessionChange::Cost { cost_micro_usd } => self.cost_micro_usd = Some(*cost_micro_usd),
            SessionChange::Context { context } => self.context = Some(*context),
            SessionChange::Outage { outage } => self.outage.clone_from(outage),
            SessionChange::Created { .. } | SessionChange::Removed | SessionChange::Unknown => {}
        }
    }
}
