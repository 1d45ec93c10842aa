//! Everything that a client can ask of the engine, with one struct for each [`Command`].
//!
//! `new` takes what a command requires, and a method sets each of its other parameters. Its [`Call`]
//! implementation names its reply.
//!
//! ```
//! use coli_protocol::{Command, command};
//!
//! let force = command::Force::new("LOC-1".parse().unwrap()).stack(true);
//! assert!(matches!(force.into(), Command::Force { stack: true, .. }));
//! ```

use std::path::PathBuf;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::limits::*;
use crate::reply::{self, Done};
use crate::table::commands;
use crate::{
    ActivityPage, Attachment, AuditVerdict, Call, ChannelName, ConfigReport, DispatchOptions, EngineStatus,
    Finding, IssueFilter, IssueKey, LineQuestion, MessageId, MessagePage, Milestone, NewIssue, Patch,
    Placement, PlanId, ProjectHealth, ProposalId, ProposalKind, Proposed, QuestionId, Recipient, ReviewKey,
    ReviewVerdict, SplitItem, Timestamp, Version, Wait,
};

// An entry is `handler: Name(required) { optional } -> Reply, Effect, Pace, [limits];`.
// An idempotency key is stored with a hash of its command's JSON. So a new parameter has to be left out of
// that while it is unset, and the others keep their order.
commands! {
    /// Any command or query. Each is made from its struct in [`command`](crate::command), with `into`.
    #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
    #[cfg_attr(test, derive(schemars::JsonSchema))]
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Command;

    // Issues and projects. A `project` is a project's name or id.
    tracker: TrackerHandler {
        /// Files an issue.
        create_issue: CreateIssue(
            #[serde(flatten)]
            issue: NewIssue,
        ) -> reply::Key, Acts, Waits, [prose("description", &issue.description)];

        /// Closes an issue as completed, or as cancelled.
        close_issue: CloseIssue(key: IssueKey) {
            /// Close it as cancelled, and not as completed.
            cancelled: bool,
        } -> Done, Acts, Waits, [];

        /// Moves a closed issue to `unstarted`. An open one stays as it is.
        reopen_issue: ReopenIssue(key: IssueKey) -> Done, Acts, Waits, [];

        /// Posts a comment on an issue.
        comment_issue: CommentIssue(key: IssueKey, text: String)
            -> Done, Acts, Waits, [prose("comment", text)];

        /// The issues that match a filter.
        list_issues: ListIssues(
            #[serde(flatten)]
            filter: IssueFilter,
        ) -> reply::Issues, Reads, Waits, [];

        /// One issue, with its comments.
        get_issue: GetIssue(key: IssueKey) -> reply::Issue, Reads, Waits, [];

        /// The teams that issues can be filed in.
        list_teams: ListTeams() -> reply::Teams, Reads, Waits, [];

        /// Creates a project.
        create_project: CreateProject(name: String) { description: String }
            -> reply::Project, Acts, Waits, [prose("description", description)];

        /// Adds a milestone to a project, or updates the one of that name.
        add_milestone: AddMilestone(project: String, milestone: Milestone) -> Done, Acts, Waits, [];

        /// Creates the project's document of this title, or replaces its content.
        save_document: SaveDocument(project: String, title: String, content: String)
            -> Done, Acts, Waits, [prose("document", content)];

        /// Posts a status report. Without `health`, the project keeps the one that it has.
        post_project_update: PostProjectUpdate(project: String, text: String) {
            health: Option<ProjectHealth>,
        } -> Done, Acts, Waits, [prose("update", text)];

        /// The tracker's projects.
        list_projects: ListProjects() -> reply::Projects, Reads, Waits, [];

        /// One project, with its documents and its status reports.
        get_project: GetProject(project: String) -> reply::Project, Reads, Waits, [];
    }

    // Issues and projects that an agent writes.
    proposals: ProposalHandler {
        /// Has an agent write an issue or a project from a sentence. Replies at once, and deltas tell when it
        /// is written.
        propose: Propose(kind: ProposalKind, sentence: String) {
            /// The directory that the client was run in, whose repository the agent may read.
            root: Option<PathBuf>,
            /// Outranks the configured model for this kind of draft.
            model: Option<String>,
            /// For an issue, where it goes.
            #[serde(flatten)]
            placement: Placement,
        } -> reply::Proposal, Acts, Waits, [
            not_blank(sentence, "Say in a sentence what it should be about."),
            prose("request", sentence),
            model_name(model),
        ];

        /// Files what was written, or `content` in its place.
        file_proposal: FileProposal(proposal: ProposalId) {
            /// Absent to file what the agent wrote.
            content: Option<Proposed>,
        } -> reply::Proposal, Acts, Waits, [proposed(content)];

        /// Drops a proposal, and files nothing.
        discard_proposal: DiscardProposal(proposal: ProposalId) -> Done, Acts, Waits, [];
    }

    // Orders to a task.
    orders: OrderHandler {
        /// Starts a task for an issue, or starts a stopped one again with these options.
        dispatch: Dispatch(
            /// The issue, whose key the task takes.
            key: IssueKey,
            #[serde(flatten)]
            options: DispatchOptions,
        ) -> Done, Publishes, Waits, [model_name(&options.model), instructions_text(&options.instructions)];

        /// Answers the task's questions: for each, an option's number or label, or free text.
        answer: Answer(
            key: IssueKey,
            /// One for each question, in their order.
            answers: Vec<String>,
        ) {
            /// If given, the answers are refused unless these questions are still the open ones.
            question: Option<QuestionId>,
        } -> Done, Publishes, Waits, [each_prose("answer", answers)];

        /// Sends a message to a task's agent. The reply has the tasks that got it.
        send: Send(
            /// A task's key, or `@all`.
            key: Recipient,
            text: String,
            /// Whether a task with no agent starts one. In JSON it is true by default.
            #[serde(default = "yes")]
            wake: bool,
        ) -> reply::Keys, Publishes, Quick, [message(text)];

        /// Stops the task's agent, resumably, or takes the task out of its landing queue. Replies once its processes
        /// are gone.
        cancel: Cancel(key: IssueKey) -> Done, Publishes, Waits, [];

        /// Sets a stopped task going again. For a tracking task, it starts the coordinator.
        resume: Resume(key: IssueKey) -> Done, Publishes, Waits, [];

        /// Starts a blocked task. Its blockers then only have to merge before it.
        force: Force(key: IssueKey) {
            /// Build on the branch of its one open blocker, and move onto the base when that has landed.
            stack: bool,
        } -> Done, Acts, Waits, [];

        /// Rebases the open pull request on its base. An agent resolves any conflicts.
        rebase: Rebase(key: IssueKey) -> Done, Acts, Waits, [];

        /// Posts the agent's replies to review comments.
        post_replies: PostReplies(key: IssueKey) {
            /// Replies to discard, numbered from 1.
            drop: Vec<u32>,
            /// If given, the command is refused unless the waiting replies still have these texts.
            shown: Option<Vec<String>>,
        } -> Done, Acts, Waits, [];

        /// Posts triage's `too_big` or `needs_info` verdict as a comment on the issue.
        escalate: Escalate(key: IssueKey) -> Done, Acts, Waits, [];

        /// Changes a task's options, its repository or its pull request. Options hold from its next session.
        edit: Edit(key: IssueKey) {
            /// The task's own model. Clearing goes back to the configured ones.
            #[serde(skip_serializing_if = "Patch::is_keep")]
            model: Patch,
            /// The operator's own words for the task's prompts.
            #[serde(skip_serializing_if = "Patch::is_keep")]
            instructions: Patch,
            /// Moves a task that is not running to this repository.
            repo: Option<String>,
            /// Pins this pull request. Clearing lets go of the present one, which is then never adopted
            /// again.
            #[serde(skip_serializing_if = "Patch::is_keep")]
            pr: Patch<u64>,
            /// Outranks the `autoRebase` setting, until it is cleared.
            #[serde(skip_serializing_if = "Patch::is_keep")]
            auto_rebase: Patch<bool>,
            /// Outranks the `autoDispatchSubs` setting, until it is cleared.
            #[serde(skip_serializing_if = "Patch::is_keep")]
            auto_dispatch_subs: Patch<bool>,
        } -> Done, Publishes, Waits, [model_name(model), instructions_text(instructions)];

        /// Removes a task that is not running. Its issue, and a branch with work on it, stay.
        forget: Forget(key: IssueKey) -> Done, Acts, Waits, [];

        /// Files the sub-issues that triage or a coordinator proposed.
        approve_split: ApproveSplit(key: IssueKey) {
            /// Items to leave out, numbered from 1. Leaving out all of a coordinator's discards them.
            drop: Vec<u32>,
            /// Whether the new sub-issues get tasks at once.
            dispatch: bool,
            /// If given, the command is refused unless these are still the items.
            shown: Option<Vec<SplitItem>>,
        } -> reply::Keys, Acts, Waits, [];

        /// Moves the work to another model. Replies once the present agent's processes are gone.
        handover: Handover(
            key: IssueKey,
            /// A model's name, or `runtime/model`.
            model: String,
        ) -> Done, Acts, Waits, [
            require(!model.is_empty(), "Name the model to hand over to."),
            model_name(model),
        ];

        /// Compacts the task's conversation when its agent is next idle. Replies once the runtime has
        /// confirmed it.
        compact: Compact(key: IssueKey) -> Done, Acts, Waits, [];

        /// Takes a checkpoint, and then puts the worktree and its branch back as checkpoint `number` has
        /// them.
        rewind: Rewind(
            key: IssueKey,
            /// As `Checkpoints` lists it.
            number: u32,
        ) -> Done, Acts, Waits, [];

        /// Has the task's work go on on another host, or on `local`, from its latest checkpoint.
        move_task: Move(
            key: IssueKey,
            /// A name under `hosts`, or `local`.
            host: String,
        ) {
            /// The host that it is on is lost for good, with whatever has not been fetched from there.
            lost: bool,
        } -> Done, Acts, Waits, [];
    }

    // From a draft to its base, and the ways back.
    landing: LandingHandler {
        /// Promotes the draft. `force` does so despite blockers that are not promoted, or work that is
        /// uncommitted, unchecked or failing.
        #[exhaustive = true]
        ready: Ready(key: IssueKey) { force: bool } -> Done, Acts, Waits, [];
        /// Promotes several drafts, blockers first. One that is refused holds up only those that land after it.
        promote: Promote(keys: Vec<IssueKey>) {
            /// As for `Ready`.
            force: bool,
        } -> reply::Accepted, Acts, Waits, [several(keys)];
        /// Puts the promoted change in the landing queue of its base, and replies once it has landed.
        #[exhaustive = true]
        land: Land(key: IssueKey) -> Done, Acts, Waits, [];
        /// Puts promoted changes in the landing queues of their bases. Replies once they are in, and each task's
        /// `landing` tells how far it has got.
        queue_landing: QueueLanding(keys: Vec<IssueKey>) {
            /// Pass the branch's protection and its merge queue, if the forge lets the operator. The checks still run.
            admin: bool,
            /// Wait until CI has passed and the reviews are in, for the commit that was promoted.
            when_green: bool,
        } -> reply::Accepted, Acts, Waits, [several(keys)];
        /// Closes the task's pull request, and keeps its branch. Its issue stays open.
        discard: Discard(key: IssueKey) {
            /// Posted as a comment on the issue.
            reason: Option<String>,
        } -> Done, Acts, Waits, [prose("reason", reason)];
        /// Files an issue and starts a task, whose draft undoes what this one has landed.
        revert: Revert(key: IssueKey) -> reply::Key, Acts, Waits, [];
    }

    // What there is to know of a task.
    tasks: TaskHandler {
        /// Every task, finished ones included.
        list_tasks: ListTasks() -> reply::Tasks, Reads, Quick, [];

        /// One task.
        get_task: GetTask(key: IssueKey) -> reply::Task, Reads, Quick, [];

        /// A page of a task's log, oldest first.
        logs: Logs(key: IssueKey) {
            /// Start after this version; by default, at the beginning.
            after: Option<Version>,
            /// The most lines to give: 200 by default, and never more than 1,000.
            limit: Option<u32>,
        } -> ActivityPage, Reads, Quick, [];

        /// A page of all that was sent to a task's agent, oldest first.
        messages: Messages(key: IssueKey) {
            /// Start after the message with this id; by default, at the beginning.
            after: Option<MessageId>,
            /// The most messages to give: 100 by default, and never more.
            limit: Option<u32>,
        } -> MessagePage, Reads, Quick, [];

        /// The task's change against its base, uncommitted work included. Once it has landed, what has landed.
        diff: Diff(key: IssueKey) -> reply::Diff, Reads, Waits, [];

        /// What the task waits for.
        why: Why(key: IssueKey) -> Wait, Reads, Quick, [];

        /// A task's checkpoints, oldest first.
        checkpoints: Checkpoints(key: IssueKey) -> reply::Checkpoints, Reads, Waits, [];
    }

    // A task's conversation, window and worktree in a terminal. A `pid` is the client's, on the daemon's
    // machine.
    terminals: TerminalHandler {
        /// Stops the agent and lends its conversation to a terminal, until `Detach` or until the process
        /// `pid` ends.
        attach: Attach(key: IssueKey, pid: u32) -> Attachment, Acts, Waits, [];

        /// Takes back the conversation that `Attach` lent.
        detach: Detach(key: IssueKey) -> Done, Acts, Waits, [];

        /// Says how to open a shell in the task's worktree, whose pod stays while the process `pid` lives.
        shell: Shell(key: IssueKey, pid: u32) -> Attachment, Acts, Waits, [];

        /// The text that the window of the task's agent shows now.
        pane: Pane(key: IssueKey) -> reply::Pane, Reads, Waits, [];
    }

    // Reviews. A command that starts an agent's turn replies at once, and deltas tell when that is over.
    reviews: ReviewHandler {
        /// Every review. It asks the forges for news first.
        list_reviews: ListReviews() -> reply::Reviews, Refreshes, Waits, [];

        /// One review, with what its document says now.
        get_review: GetReview(key: ReviewKey) -> reply::Review, Refreshes, Waits, [];

        /// Has an agent review a pull request or a task's change, or do its next round.
        start_review: StartReview(key: ReviewKey) {
            /// This and `instructions` stay on the review, for all its sessions.
            #[serde(skip_serializing_if = "Patch::is_keep")]
            model: Patch,
            /// The operator's own words for the review's agent.
            #[serde(skip_serializing_if = "Patch::is_keep")]
            instructions: Patch,
        } -> reply::Review, Acts, Waits, [model_name(model), instructions_text(instructions)];

        /// Says something in the conversation that wrote the review.
        chat_review: ChatReview(key: ReviewKey, text: String) -> reply::Review, Acts, Waits, [message(text)];

        /// Asks about some lines. The answer becomes a finding there.
        ask_review: AskReview(
            key: ReviewKey,
            #[serde(flatten)]
            question: LineQuestion,
        ) -> reply::Review, Acts, Waits, [line_question(question)];

        /// Puts `new` in the place of `old`. Without `old` it adds, and without `new` it drops.
        edit_finding: EditFinding(
            key: ReviewKey,
            /// The finding as the review has it now.
            old: Option<Finding>,
            /// The finding as it is to be.
            new: Option<Finding>,
        ) -> reply::Review, Acts, Waits, [finding_edit(old, new)];

        /// The change that was reviewed.
        review_diff: ReviewDiff(key: ReviewKey) -> reply::Diff, Reads, Waits, [];

        /// What posting the review would send. It asks the forge for news first.
        preview_review: PreviewReview(key: ReviewKey) {
            verdict: ReviewVerdict,
            /// The operator's own words, for the end of the body.
            note: Option<String>,
        } -> reply::ReviewPreview, Refreshes, Waits, [prose("note", note)];

        /// Posts what `PreviewReview` shows. Replies once the forge has it.
        post_review: PostReview(key: ReviewKey) {
            verdict: ReviewVerdict,
            /// The operator's own words, for the end of the body.
            note: Option<String>,
            /// If given, the command is refused unless the preview still has this hash.
            shown: Option<String>,
            /// The preview's `unsent_review`, which is then deleted.
            discard_unsent: Option<u64>,
        } -> reply::Review, Acts, Waits, [prose("note", note)];

        /// Sends findings on a task's change to that task's agent.
        send_findings: SendFindings(key: IssueKey) {
            /// By default, all that ask for something.
            findings: Option<Vec<Finding>>,
        } -> reply::Review, Acts, Waits, [];

        /// Lends the review's conversation to a terminal, as `Attach` does a task's.
        attach_review: AttachReview(key: ReviewKey, pid: u32) -> Attachment, Acts, Waits, [];

        /// Takes back the conversation that `AttachReview` lent.
        detach_review: DetachReview(key: ReviewKey) -> reply::Review, Acts, Waits, [];

        /// Stops a review's agent, or its attempts to post. Its document stays.
        cancel_review: CancelReview(key: ReviewKey) -> reply::Review, Acts, Waits, [];

        /// Removes a review with its worktree.
        forget_review: ForgetReview(key: ReviewKey) -> Done, Acts, Waits, [];
    }

    // Plans. A `plan` is a plan's id, or its project's name. Here too a turn is not waited for.
    plans: PlanHandler {
        /// Starts a plan from a goal, a written draft or a project's design, or opens a project's.
        new_plan: NewPlan() {
            /// The first thing that is said to the planner. Without it, no agent starts.
            goal: Option<String>,
            /// A draft to start from: prose, and one `plan` fence.
            draft: Option<String>,
            /// A project's name or id. Given alone, it opens the plan that the project has, if any.
            project: Option<String>,
            /// A configured name, or an absolute path.
            repo: Option<String>,
            /// The directory that the client was run in.
            root: Option<PathBuf>,
            /// The planner's; by default, the configured one.
            model: Option<String>,
        } -> reply::Plan, Acts, Waits, [
            plan_origin(goal, draft, project),
            prose("goal", goal),
            prose("draft", draft),
            model_name(model),
        ];

        /// Every plan.
        list_plans: ListPlans() -> reply::Plans, Reads, Quick, [];

        /// One plan.
        get_plan: GetPlan(plan: PlanId) -> reply::Plan, Reads, Quick, [];

        /// Says something to the planner. No words approve anything.
        chat_plan: ChatPlan(plan: PlanId, text: String) -> reply::Plan, Acts, Waits, [message(text)];

        /// Replaces the draft.
        edit_plan: EditPlan(
            plan: PlanId,
            /// The whole new text: prose, and one `plan` fence.
            draft: String,
        ) {
            /// If given, the command is refused unless the draft is still at this revision.
            revision: Option<u64>,
        } -> reply::Plan, Acts, Waits, [prose("draft", draft)];

        /// Puts the tracker's copy of the design in the place of the prose. The fence stays.
        pull_plan: PullPlan(plan: PlanId) {
            /// Keep the prose, and let it be published over the `outside_edit`.
            keep_draft: bool,
        } -> reply::Plan, Acts, Waits, [];

        /// Writes the prose to the project's design, unless that has moved. Replies once the tracker has it.
        publish_plan: PublishPlan(plan: PlanId) {
            /// If given, the command is refused unless the draft is still at this revision.
            revision: Option<u64>,
        } -> reply::Plan, Acts, Waits, [];

        /// Files what the project lacks of the revision with this hash. Replies once the tracker has it all.
        approve_plan: ApprovePlan(
            plan: PlanId,
            /// The plan's `hash`. It is refused unless that is still the present one.
            hash: String,
        ) {
            /// Whether each issue that nobody has taken up gets a task, with no triage.
            dispatch: bool,
            /// Later waves wait until their blockers have landed, and do not start on their drafts.
            #[serde(skip_serializing_if = "std::ops::Not::not")]
            no_stack: bool,
        } -> reply::Plan, Acts, Waits, [];

        /// A status report from the record, for `PostProjectUpdate`.
        compose_plan_update: ComposePlanUpdate(plan: PlanId) -> reply::ProjectUpdate, Reads, Waits, [];

        /// Lends the planner's conversation to a terminal, as `Attach` does a task's.
        attach_plan: AttachPlan(plan: PlanId, pid: u32) -> Attachment, Acts, Waits, [];

        /// Takes back the conversation that `AttachPlan` lent.
        detach_plan: DetachPlan(plan: PlanId) -> reply::Plan, Acts, Waits, [];

        /// Stops the planner, or the attempts to write to the tracker.
        cancel_plan: CancelPlan(plan: PlanId) -> reply::Plan, Acts, Waits, [];

        /// Removes a plan with its worktree. Its project and its issues stay.
        forget_plan: ForgetPlan(plan: PlanId) -> Done, Acts, Waits, [];
    }

    // Joining the changes of several tasks.
    integration: IntegrationHandler {
        /// What joining these tasks' changes would do.
        preview_integration: PreviewIntegration(keys: Vec<IssueKey>)
            -> reply::Integration, Reads, Waits, [sources(keys)];

        /// Starts a task that merges, checks and offers what the preview with this hash shows.
        integrate: Integrate(
            keys: Vec<IssueKey>,
            /// The preview's `hash`, which is stale once the base or a source has moved.
            hash: String,
        ) {
            /// Have an agent resolve its conflicts. Otherwise a preview that has any is refused.
            resolve: bool,
        } -> reply::Key, Acts, Waits, [sources(keys)];
    }

    // Channels and leases. A `channel` is a channel's name, or a project's.
    channels: ChannelHandler {
        /// Every channel that exists.
        list_channels: ListChannels() -> reply::Channels, Reads, Quick, [];

        /// One channel, which is empty for a family or a project that has not used its own yet.
        get_channel: GetChannel(channel: ChannelName)
            -> reply::Channel, Reads, Waits, [channel_name(channel)];

        /// Posts as the operator. Running members are told at once, and nobody is woken.
        post_to_channel: PostToChannel(
            channel: ChannelName,
            /// Up to [`MAX_POST_CHARS`](crate::MAX_POST_CHARS) characters.
            text: String,
        ) -> reply::Channel, Acts, Waits, [channel_name(channel), prose("post", text)];

        /// Every lease, held or waiting.
        list_leases: ListLeases() -> reply::Leases, Reads, Quick, [];
    }

    // The todo list.
    todo: TodoHandler {
        /// Gathers and scores what needs the operator, and replies. A delta brings the ranking.
        refresh_todo: RefreshTodo(
            /// Whether an agent ranks it then. In JSON it is true by default.
            #[serde(default = "yes")]
            rank: bool,
        ) -> reply::Todo, Acts, Waits, [];

        /// The list as it was last gathered.
        get_todo: GetTodo() -> reply::Todo, Reads, Quick, [];

        /// Stops the ranking, and keeps the list.
        cancel_ranking: CancelRanking() -> reply::Todo, Acts, Waits, [];
    }

    // Worktrees and the audit log.
    housekeeping: HousekeepingHandler {
        /// The worktrees of every repository that coli has worked in.
        list_worktrees: ListWorktrees() {
            /// Outranks `worktreeRetentionDays`.
            older_than_days: Option<u32>,
        } -> reply::Worktrees, Reads, Waits, [];

        /// Removes a worktree, if `ListWorktrees` would still call it removable. It may keep some of its
        /// files.
        remove_worktree: RemoveWorktree(
            /// Its repository, as `ListWorktrees` gives it.
            repo: PathBuf,
            /// The worktree, as `ListWorktrees` gives it.
            path: PathBuf,
        ) {
            /// Outranks `worktreeRetentionDays`.
            older_than_days: Option<u32>,
        } -> Option<reply::Kept>, FreesDisk, Waits, [];

        /// A page of the audit log, oldest first. It is empty past the end.
        audit: Audit() {
            /// Start after the entry with this number. Without it, the page is the last.
            after: Option<u64>,
        } -> reply::Audit, Reads, Quick, [];

        /// Whether the audit log is as it was written.
        verify_audit: VerifyAudit() -> AuditVerdict, Reads, Waits, [];
    }

    // When agents may start, and when the pollers ask.
    schedule: ScheduleHandler {
        /// Grants no slot until `Unpause`. Agents that are running carry on.
        pause: Pause() -> Done, Publishes, Quick, [];

        /// Ends a pause, whatever began it.
        unpause: Unpause() -> Done, Publishes, Quick, [];

        /// Sets the time after which nothing starts, or clears it.
        curfew: Curfew() {
            /// Absent to clear it.
            at: Option<Timestamp>,
        } -> Done, Acts, Quick, [];

        /// Asks the tracker and the forge for news now, and replies when it has been applied.
        refresh: Refresh() -> Done, Acts, Waits, [];
    }

    // The variables that a repository's tasks get.
    environment: EnvironmentHandler {
        /// Which variables a repository's tasks get.
        get_environment: GetEnvironment() {
            /// A configured name, or an absolute path.
            repo: Option<String>,
            /// The directory that the client was run in.
            root: Option<PathBuf>,
        } -> reply::Environment, Reads, Waits, [];

        /// Gives a repository the variables of this client's hello, as a dispatch does.
        update_environment: UpdateEnvironment() {
            /// A configured name, or an absolute path.
            repo: Option<String>,
            /// The directory that the client was run in.
            root: Option<PathBuf>,
        } -> reply::Environment, Acts, Waits, [];
    }

    // The engine itself.
    engine: EngineHandler {
        /// Writes the config, the store and the transcripts to a new file.
        backup: Backup(
            /// An absolute path on the daemon's machine.
            file: PathBuf,
        ) -> crate::Backup, Administers, Waits, [];

        /// Reads the config files again, and applies them to the running engine.
        reload_config: ReloadConfig() -> Done, Administers, Waits, [];

        /// The configuration that the engine has now.
        get_config: GetConfig() -> ConfigReport, Reads, Waits, [];

        /// The end of the daemon's log, oldest first.
        daemon_log: DaemonLog() {
            /// How many lines at most; by default, 500.
            lines: Option<u32>,
        } -> reply::Log, Reads, Quick, [];

        /// The engine's account of itself.
        status: Status() -> EngineStatus, Reads, Quick, [];

        /// Ends the daemon. Unless `keep_agents`, it first interrupts them and pauses.
        shutdown: Shutdown() {
            /// Leave detached agents running, for the next daemon to find.
            keep_agents: bool,
        } -> Done, Stops, Waits, [];

        /// Starts the connection's stream of updates: the deltas after `since`, or else a snapshot.
        subscribe: Subscribe() {
            /// The version that the client has already.
            since: Option<Version>,
        } -> Done, Reads, Quick, [];
    }
}

pub(crate) fn yes() -> bool {
    true
}
