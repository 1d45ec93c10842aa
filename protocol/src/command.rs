//! Everything that a client can ask of the engine.

use std::path::PathBuf;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{
    ChannelName, Dispatch, EditTask, Finding, IssueFilter, IssueKey, LineQuestion, Milestone, NewIssue,
    NewPlan, Patch, Placement, PlanId, ProjectHealth, ProposalId, ProposalKind, Proposed, QuestionId,
    Recipient, ReviewKey, ReviewVerdict, SplitItem, Timestamp, Version,
};

/// The longest description, message, answer, comment, document or instruction.
pub const MAX_TEXT_BYTES: usize = 256 * 1024;

/// A command or a query. Each names the [`Outcome`](crate::Outcome) that it gives, if not `Done`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Command {
    /// Files an issue. Gives `Key`.
    CreateIssue(NewIssue),
    /// Closes an issue as completed, or as cancelled.
    CloseIssue {
        /// The issue.
        key: IssueKey,
        /// Close it as cancelled, and not as completed.
        #[serde(default)]
        cancelled: bool,
    },
    /// Moves a closed issue to `unstarted`. An open one stays as it is.
    ReopenIssue {
        /// The issue.
        key: IssueKey,
    },
    /// Posts a comment on an issue.
    CommentIssue {
        /// The issue.
        key: IssueKey,
        /// The comment's body.
        text: String,
    },
    /// Gives `Issues`.
    ListIssues(IssueFilter),
    /// Gives `Issue`.
    GetIssue {
        /// The issue.
        key: IssueKey,
    },

    /// Gives `Teams`.
    ListTeams,

    /// Has an agent write an issue or a project from a sentence. Gives `Proposal` at once, and
    /// deltas tell when it is written.
    Propose {
        /// Whether it is an issue or a project.
        kind: ProposalKind,
        /// What the operator asks for.
        sentence: String,
        /// The directory that the client was run in, whose repository the agent may read.
        root: Option<PathBuf>,
        /// Outranks the configured model for this kind of draft.
        model: Option<String>,
        /// For an issue, where it goes.
        #[serde(flatten)]
        placement: Placement,
    },
    /// Files what was written, or `content` in its place. Gives `Proposal`.
    FileProposal {
        /// The proposal's id.
        proposal: ProposalId,
        /// Absent to file what the agent wrote.
        content: Option<Proposed>,
    },
    /// Drops a proposal, and files nothing.
    DiscardProposal {
        /// The proposal's id.
        proposal: ProposalId,
    },

    /// Gives `Project`.
    CreateProject {
        /// The name of the new project.
        name: String,
        /// What the project is for, in prose.
        #[serde(default)]
        description: String,
    },
    /// Adds a milestone to a project, or updates the one of that name.
    AddMilestone {
        /// The project's name or id.
        project: String,
        /// Its name tells whether it is new.
        milestone: Milestone,
    },
    /// Creates the project's document of this title, or replaces its content.
    SaveDocument {
        /// The project's name or id.
        project: String,
        /// Tells it from the project's other documents.
        title: String,
        /// The whole text.
        content: String,
    },
    /// Posts a status report. Without `health`, the project keeps the one that it has.
    PostProjectUpdate {
        /// The project's name or id.
        project: String,
        /// The report's text.
        text: String,
        /// How the project is doing now.
        health: Option<ProjectHealth>,
    },
    /// Gives `Projects`.
    ListProjects,
    /// Gives `Project`.
    GetProject {
        /// The project's name or id.
        project: String,
    },

    /// Starts a task for an issue, or starts a stopped one again with these options.
    Dispatch(Dispatch),
    /// Answers the task's questions: for each, an option's number or label, or free text.
    Answer {
        /// The task.
        key: IssueKey,
        /// One for each question, in their order.
        answers: Vec<String>,
        /// If given, the answers are refused unless these questions are still the open ones.
        question: Option<QuestionId>,
    },
    /// Sends a message to a task's agent. Gives `Keys`: the tasks that got it.
    Send {
        /// A task's key, or `@all`.
        key: Recipient,
        /// Up to [`MAX_TEXT_BYTES`] bytes.
        text: String,
        /// Whether a task with no agent starts one.
        #[serde(default = "yes")]
        wake: bool,
    },
    /// Stops the task's agent, resumably. Replies once its processes are gone.
    Cancel {
        /// The task.
        key: IssueKey,
    },
    /// For a tracking task, starts its coordinator.
    Resume {
        /// The task.
        key: IssueKey,
    },
    /// Starts a blocked task. Its blockers then only have to merge before it.
    Force {
        /// The task.
        key: IssueKey,
        /// Build on the branch of its one open blocker, and move onto the base when that has landed.
        #[serde(default)]
        stack: bool,
    },
    /// Rebases the open pull request on its base. An agent resolves any conflicts.
    Rebase {
        /// The task.
        key: IssueKey,
    },
    /// Posts the agent's replies to review comments.
    PostReplies {
        /// The task.
        key: IssueKey,
        /// Replies to discard, numbered from 1.
        #[serde(default)]
        drop: Vec<u32>,
        /// If given, the command is refused unless the waiting replies still have these texts.
        shown: Option<Vec<String>>,
    },
    /// Posts triage's `too_big` or `needs_info` verdict as a comment on the issue.
    Escalate {
        /// The task.
        key: IssueKey,
    },
    /// Promotes the draft. `force` does so despite blockers that have not landed, or work that is
    /// uncommitted or unchecked.
    Ready {
        /// The task.
        key: IssueKey,
        /// Promote it despite those.
        #[serde(default)]
        force: bool,
    },
    /// Merges the promoted change.
    Land {
        /// The task.
        key: IssueKey,
    },
    /// Changes a task's options, its repository or its pull request.
    Edit(EditTask),
    /// Removes a task that is not running. Its issue, and a branch with work on it, stay.
    Forget {
        /// The task.
        key: IssueKey,
    },
    /// Files the sub-issues that triage or a coordinator proposed. Gives `Keys`.
    ApproveSplit {
        /// The task that is split.
        key: IssueKey,
        /// Items to leave out, numbered from 1. Leaving out all of a coordinator's discards them.
        #[serde(default)]
        drop: Vec<u32>,
        /// Whether the new sub-issues get tasks at once.
        #[serde(default)]
        dispatch: bool,
        /// If given, the command is refused unless these are still the items.
        shown: Option<Vec<SplitItem>>,
    },
    /// Stops the agent and lends its conversation to a terminal, until `Detach` or until the
    /// process `pid` ends. Gives `Attachment`.
    Attach {
        /// The task.
        key: IssueKey,
        /// The client's process, on the daemon's machine.
        pid: u32,
    },
    /// Takes back the conversation that `Attach` lent.
    Detach {
        /// The task.
        key: IssueKey,
    },

    /// Moves the work to another model. Replies once the present agent's processes are gone.
    Handover {
        /// The task.
        key: IssueKey,
        /// A model's name, or `runtime/model`.
        model: String,
    },
    /// Compacts the task's conversation when its agent is next idle. Replies once the runtime has
    /// confirmed it.
    Compact {
        /// The task.
        key: IssueKey,
    },

    /// Takes a checkpoint, and then puts the worktree and its branch back as checkpoint `number` has them.
    Rewind {
        /// The task.
        key: IssueKey,
        /// As `Checkpoints` lists it.
        number: u32,
    },
    /// A task's checkpoints, oldest first. Gives `Checkpoints`.
    Checkpoints {
        /// The task.
        key: IssueKey,
    },

    /// Gives `Tasks`.
    ListTasks,
    /// Gives `Task`.
    GetTask {
        /// The task.
        key: IssueKey,
    },
    /// A page of a task's log, oldest first. Gives `Activity`.
    Logs {
        /// The task.
        key: IssueKey,
        /// Start after this version; by default, at the beginning.
        after: Option<Version>,
        /// The most lines to give: 200 by default, and never more than 1,000.
        limit: Option<u32>,
    },
    /// The task's change against its base, uncommitted work included. Gives `Diff`.
    Diff {
        /// The task.
        key: IssueKey,
    },
    /// Has the task's work go on on another host, or on `local`, from its latest checkpoint.
    Move {
        /// The task.
        key: IssueKey,
        /// A name under `hosts`, or `local`.
        host: String,
        /// The host that it is on is lost for good, with whatever has not been fetched from there.
        #[serde(default)]
        lost: bool,
    },
    /// Says how to open a shell in the task's worktree, whose pod stays while the process `pid` lives. Gives `Attachment`.
    Shell {
        /// The task.
        key: IssueKey,
        /// The client's process, on the daemon's machine.
        pid: u32,
    },
    /// The text that the window of the task's agent shows now. Gives `Pane`.
    Pane {
        /// The task.
        key: IssueKey,
    },
    /// What the task waits for. Gives `Wait`.
    Why {
        /// The task.
        key: IssueKey,
    },

    /// Asks the forges for news first. Gives `Reviews`.
    ListReviews,
    /// Gives `Review`.
    GetReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
    },
    /// Has an agent review a pull request or a task's change, or do its next round. Gives `Review` at
    /// once, as do the other commands that change one.
    StartReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
        /// This and `instructions` stay on the review, for all its sessions.
        #[serde(default, skip_serializing_if = "Patch::is_keep")]
        model: Patch,
        /// The operator's own words for the review's agent.
        #[serde(default, skip_serializing_if = "Patch::is_keep")]
        instructions: Patch,
    },
    /// Says something in the conversation that wrote the review.
    ChatReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
        /// Up to [`MAX_TEXT_BYTES`] bytes.
        text: String,
    },
    /// The answer becomes a finding at those lines.
    AskReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
        /// The lines, and what is asked about them.
        #[serde(flatten)]
        question: LineQuestion,
    },
    /// Puts `new` in the place of `old`. Without `old` it adds, and without `new` it drops.
    EditFinding {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
        /// The finding as the review has it now.
        old: Option<Finding>,
        /// The finding as it is to be.
        new: Option<Finding>,
    },
    /// The change that was reviewed. Gives `Diff`.
    ReviewDiff {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
    },
    /// Gives `ReviewPreview`.
    PreviewReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
        /// What it says of the change as a whole.
        #[serde(default)]
        verdict: ReviewVerdict,
        /// The operator's own words, for the end of the body.
        note: Option<String>,
    },
    /// Posts what `PreviewReview` shows. Replies once the forge has it.
    PostReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
        /// What it says of the change as a whole.
        #[serde(default)]
        verdict: ReviewVerdict,
        /// The operator's own words, for the end of the body.
        note: Option<String>,
        /// If given, the command is refused unless the preview still has this hash.
        shown: Option<String>,
        /// The preview's `unsent_review`, which is then deleted.
        discard_unsent: Option<u64>,
    },
    /// Sends findings on a task's change to that task's agent.
    SendFindings {
        /// The task.
        key: IssueKey,
        /// By default, all that ask for something.
        findings: Option<Vec<Finding>>,
    },
    /// Lends the review's conversation to a terminal, as `Attach` does a task's. Gives `Attachment`.
    AttachReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
        /// The client's process, on the daemon's machine.
        pid: u32,
    },
    /// Takes back the conversation that `AttachReview` lent.
    DetachReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
    },
    /// Stops a review's agent, or its attempts to post. Its document stays.
    CancelReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
    },
    /// Removes a review with its worktree. Gives `Done`.
    ForgetReview {
        /// The review: `owner/repo#7`, a pull request's address, or a task's key.
        key: ReviewKey,
    },

    /// Starts a plan, or opens a project's. Gives `Plan` at once, as do the other commands that change one.
    /// Those take its project's name in place of its id too.
    NewPlan(NewPlan),
    /// Gives `Plans`.
    ListPlans,
    /// Gives `Plan`.
    GetPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
    },
    /// Says something to the planner. No words approve anything.
    ChatPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
        /// Up to [`MAX_TEXT_BYTES`] bytes.
        text: String,
    },
    /// Replaces the draft.
    EditPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
        /// The whole new text: prose, and one `plan` fence.
        draft: String,
        /// If given, the command is refused unless the draft is still at this revision.
        revision: Option<u64>,
    },
    /// Puts the tracker's copy of the design in the place of the prose. The fence stays.
    PullPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
        /// Keep the prose, and let it be published over the `outside_edit`.
        #[serde(default)]
        keep_draft: bool,
    },
    /// Writes the prose to the project's design, unless that has moved. Replies once the tracker has it.
    PublishPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
        /// If given, the command is refused unless the draft is still at this revision.
        revision: Option<u64>,
    },
    /// Files what the project lacks of the revision with this hash. Replies once the tracker has it all.
    ApprovePlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
        /// The plan's `hash`. It is refused unless that is still the present one.
        hash: String,
        /// Whether each issue that nobody has taken up gets a task, with no triage.
        #[serde(default)]
        dispatch: bool,
    },
    /// A status report from the record, for `PostProjectUpdate`. Gives `ProjectUpdate`.
    ComposePlanUpdate {
        /// The plan's id, or its project's name.
        plan: PlanId,
    },
    /// Lends the planner's conversation to a terminal, as `Attach` does a task's. Gives `Attachment`.
    AttachPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
        /// The client's process, on the daemon's machine.
        pid: u32,
    },
    /// Takes back the conversation that `AttachPlan` lent.
    DetachPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
    },
    /// Stops the planner, or the attempts to write to the tracker.
    CancelPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
    },
    /// Removes a plan with its worktree. Its project and its issues stay. Gives `Done`.
    ForgetPlan {
        /// The plan's id, or its project's name.
        plan: PlanId,
    },
    /// Gives `Integration`.
    PreviewIntegration {
        /// The tasks whose changes are to be joined.
        keys: Vec<IssueKey>,
    },
    /// Starts a task that merges, checks and offers what the preview with this hash shows. Gives `Key`.
    Integrate {
        /// The tasks that were previewed.
        keys: Vec<IssueKey>,
        /// The preview's `hash`, which is stale once the base or a source has moved.
        hash: String,
        /// Have an agent resolve its conflicts. Otherwise a preview that has any is refused.
        #[serde(default)]
        resolve: bool,
    },
    /// Gives `Channels`.
    ListChannels,
    /// Gives `Channel`, which is empty for a family or a project that has not used its own yet.
    GetChannel {
        /// The channel's name, or a project's.
        channel: ChannelName,
    },
    /// Posts as the operator. Running members are told at once, and nobody is woken. Gives `Channel`.
    PostToChannel {
        /// The channel's name, or a project's.
        channel: ChannelName,
        /// Up to [`MAX_POST_CHARS`](crate::MAX_POST_CHARS) characters.
        text: String,
    },
    /// Gives `Leases`.
    ListLeases,
    /// Gathers and scores what needs the operator. Gives `Todo` at once, and a delta brings the ranking.
    RefreshTodo {
        /// Whether an agent ranks it then.
        #[serde(default = "yes")]
        rank: bool,
    },
    /// The list as it was last gathered. Gives `Todo`.
    GetTodo,
    /// Stops the ranking, and keeps the list. Gives `Todo`.
    CancelRanking,

    /// The worktrees of every repository that coli has worked in. Gives `Worktrees`.
    ListWorktrees {
        /// Outranks `worktreeRetentionDays`.
        older_than_days: Option<u32>,
    },
    /// Removes a worktree, if `ListWorktrees` would still call it removable. Gives `Kept` if it had files to keep.
    RemoveWorktree {
        /// Its repository, as `ListWorktrees` gives it.
        repo: PathBuf,
        /// The worktree, as `ListWorktrees` gives it.
        path: PathBuf,
        /// Outranks `worktreeRetentionDays`.
        older_than_days: Option<u32>,
    },
    /// Writes the config, the store and the transcripts to a new file. Gives `Backup`.
    Backup {
        /// An absolute path on the daemon's machine.
        file: PathBuf,
    },
    /// A page of the audit log, oldest first. Gives `Audit`, which is empty past the end.
    Audit {
        /// Start after the entry with this number. Without it, the page is the last.
        after: Option<u64>,
    },
    /// Gives `AuditVerdict`.
    VerifyAudit,

    /// Grants no slot until `Unpause`. Agents that are running carry on.
    Pause,
    /// Ends a pause, whatever began it.
    Unpause,
    /// Sets the time after which nothing starts, or clears it.
    Curfew {
        /// Absent to clear it.
        at: Option<Timestamp>,
    },
    /// Asks the tracker and the forge for news now, and replies when it has been applied.
    Refresh,
    /// Which variables a repository's tasks get. Gives `Environment`.
    GetEnvironment {
        /// A configured name, or an absolute path.
        repo: Option<String>,
        /// The directory that the client was run in.
        root: Option<PathBuf>,
    },
    /// Gives a repository the variables of this client's hello, as a dispatch does. Gives `Environment`.
    UpdateEnvironment {
        /// A configured name, or an absolute path.
        repo: Option<String>,
        /// The directory that the client was run in.
        root: Option<PathBuf>,
    },
    /// Reads the config files again, and applies them to the running engine.
    ReloadConfig,
    /// The configuration that the engine has now. Gives `Config`.
    GetConfig,
    /// The end of the daemon's log, oldest first. Gives `Log`.
    DaemonLog {
        /// How many lines at most; by default, 500.
        lines: Option<u32>,
    },
    /// Gives `Status`.
    Status,
    /// Ends the daemon. Unless `keep_agents`, it first interrupts them and pauses.
    Shutdown {
        /// Leave detached agents running, for the next daemon to find.
        #[serde(default)]
        keep_agents: bool,
    },
    /// Starts the connection's stream of updates: the deltas after `since`, or else a snapshot.
    Subscribe {
        /// The version that the client has already.
        since: Option<Version>,
    },
}

impl Command {
    /// Whether it only reads. Agents may send these, and nothing else.
    pub fn is_query(&self) -> bool {
        matches!(
            self,
            Self::ListIssues(_)
                | Self::GetIssue { .. }
                | Self::ListTeams
                | Self::GetEnvironment { .. }
                | Self::ListProjects
                | Self::GetProject { .. }
                | Self::ListTasks
                | Self::ListReviews
                | Self::GetTodo
                | Self::ListChannels
                | Self::GetChannel { .. }
                | Self::ListLeases
                | Self::ListPlans
                | Self::GetPlan { .. }
                | Self::ComposePlanUpdate { .. }
                | Self::PreviewIntegration { .. }
                | Self::GetReview { .. }
                | Self::ReviewDiff { .. }
                | Self::PreviewReview { .. }
                | Self::GetTask { .. }
                | Self::Logs { .. }
                | Self::Diff { .. }
                | Self::Pane { .. }
                | Self::Why { .. }
                | Self::Checkpoints { .. }
                | Self::ListWorktrees { .. }
                | Self::Audit { .. }
                | Self::VerifyAudit
                | Self::GetConfig
                | Self::DaemonLog { .. }
                | Self::Status
                | Self::Subscribe { .. }
        )
    }
}

pub(crate) fn yes() -> bool {
    true
}
