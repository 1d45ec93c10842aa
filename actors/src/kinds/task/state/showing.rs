//! The record that clients see of a task's state.

use coli_protocol::{Hold, PullRequestState, SessionId, Task};

use super::{Rest, State, Step};

impl State {
    pub fn hold(&self) -> Option<Hold> {
        if self.terminal.is_some() {
            Some(Hold::Attached)
        } else {
            self.is_manual.then_some(Hold::AwaitingStart)
        }
    }

    fn session(&self) -> Option<SessionId> {
        match (&self.run, &self.examination, &self.step) {
            (Some(run), ..) => Some(run.id.clone()),
            (None, Some(examination), Step::Examining { .. }) => Some(examination.session.clone()),
            _ => None,
        }
    }

    /// Sets every field of `task` that follows from the state alone.
    pub fn show_in(&self, task: &mut Task) {
        let Self { issue, repo, options, memory, workspace, checked, offer, .. } = self;
        task.status = self.status();
        task.error =
            if let Step::Resting(Rest::Failed(error)) = &self.step { Some(error.clone()) } else { None };
        task.question = self.question.clone();
        task.hold = self.hold();
        task.delay =
            self.agenda.delays().chain(self.in_queue.iter().flat_map(|it| &it.landing.delay)).next().cloned();
        task.slot = self.slot.clone();
        task.session = self.session();

        task.title = issue.title.clone();
        task.url = issue.url.clone();
        task.parent = issue.parent.clone();
        task.project = issue.project.clone();
        task.blockers = issue.blockers.clone();
        task.sub_issues = issue.sub_issues.clone();
        task.issue_closed = issue.is_closed;
        task.proposed_split = self.coordinator.proposed_split.clone();

        task.repo = repo.name.clone();
        task.repo_path = repo.path.clone();
        task.repo_pinned = repo.pinned;
        task.package = repo.package.clone();
        task.model = options.model.clone();
        task.instructions = options.instructions.clone();
        task.scope = options.scope.clone();
        task.auto_rebase = options.auto_rebase;
        task.auto_dispatch_subs = options.auto_dispatch_subs;

        task.triage = memory.triage.clone();
        task.subtasks = memory.subtasks.clone();
        task.route = memory.route.clone();
        task.spend = self.spending.ledger.clone();
        task.day_budget_waived_until = self.spending.day_waived_until;

        task.port = self.port;
        task.workplace = self.workplace.as_ref().map(|workplace| workplace.id.clone());
        task.base = workspace.base.clone();
        task.stacked_on = workspace.supports.last().map(|support| support.key.clone());
        task.supports = workspace.supports.clone();
        task.stacks = options.stacks;
        task.reverts = self.work.revert.as_ref().map(|revert| revert.of.clone());
        task.branch = workspace.branch.clone();
        task.worktree = self.worktree().map(|it| it.path.clone());
        task.setup = self.worktree().and_then(|it| it.setup_result.clone());
        task.conversation = self.conversation().cloned();
        task.context = self.conversation().and(self.worktree()).and_then(|it| it.context);
        task.clashes = self.clashes.clone();
        task.integration = self.work.integration.clone();

        task.checked_commit = checked.commit.clone();
        task.checks = checked.results.clone();
        task.evidence = checked.evidence.clone();
        task.checks_void = checked.is_void;
        task.pr = offer.as_ref().map(|it| it.pr.clone());
        task.pr_pinned = offer.as_ref().is_some_and(|it| it.is_pinned);
        let is_ready = self.open_pr().is_some_and(|pr| pr.state == PullRequestState::Ready);
        task.promotion_void = is_ready && self.promotion().is_none();
        task.landing = self.in_queue.as_ref().map(|it| Box::new(it.landing.clone()));
        task.replies = offer.iter().flat_map(|it| it.replies.clone()).collect();
        task.maintenance = self.maintenance();
    }
}
