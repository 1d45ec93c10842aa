//! Starting a task, and changing how and where it is done.

use coli_protocol::{
    DispatchOptions, Error, Hold, Issue, IssueState, Patch, PullRequestState, Scope, Status, Task, Timestamp,
};

use super::Machine;
use crate::issues::Background;
use crate::task::notes::{Errand, Notes, Stage, Step};
use crate::task::{Edit, Record, RepoChoice};

pub fn new_record(issue: &Issue, repo: Option<&RepoChoice>, now: Timestamp) -> Result<Record, Error> {
    let Some(repo) = repo else {
        return Err(Error::bad_request(format!(
            "Which repository is {} for? Run coli inside it, give `--repo`, or list it under `repos`.",
            issue.key
        )));
    };
    let task = Task::builder()
        .key(issue.key.clone())
        .title(&issue.title)
        .repo(&repo.name)
        .repo_path(&repo.path)
        .repo_pinned(repo.pinned)
        .maybe_package(repo.package.clone())
        .created_at(now)
        .build();
    Ok(Record { task, notes: Notes::default() })
}

impl Machine<'_> {
    pub(super) fn dispatch(
        &mut self,
        issue: &Issue,
        repo: Option<RepoChoice>,
        options: DispatchOptions,
    ) -> Result<(), Error> {
        let key = &self.task.key;
        if !issue.state.is_open() {
            return Err(Error::wrong_state(format!(
                "{key} is closed. `coli issue reopen {key}` comes first."
            )));
        }
        self.require_detached()?;
        self.require_own_pr()?;
        if self.task.status == Status::PrOpen || self.task.maintenance.is_some() {
            return Err(Error::wrong_state(format!(
                "{key} has its draft. `coli send {key} TEXT` asks for changes."
            )));
        }
        if self.is_under_way() || self.notes.has_split_to_file() {
            return Err(Error::wrong_state(format!(
                "{key} is under way already. `coli logs {key} -f` follows it."
            )));
        }

        self.revive();
        // Where the client happens to stand does not move a task that exists.
        if let Some(repo) = repo.filter(|_| options.repo.is_some()) {
            self.move_to(repo)?;
        }
        self.choose_host(options.host.as_deref())?;
        if self.notes.stage == Stage::Triage && (options.manual || !options.triage) {
            self.notes.stage = Stage::Work;
        }
        self.task.hold = options.manual.then_some(Hold::AwaitingStart);
        if !options.scope.is_empty() {
            self.set_scope(options.scope);
        }
        let given = |text: Option<String>| text.map_or(Patch::Keep, Patch::Set);
        self.set_options(given(options.model), given(options.instructions));
        self.notes.background = Background::of(issue);
        self.take_issue(issue);
        let host = self.task.host().map(|host| format!(", on {host}")).unwrap_or_default();
        self.note(format!("Dispatched in {}{host}.", self.task.repo));
        self.queue();
        self.claim_issue(issue);
        if self.task.open_pr().is_none() {
            self.sync_issue(IssueState::Started);
        }
        Ok(())
    }

    pub(super) fn edit(&mut self, edit: Edit) -> Result<(), Error> {
        if let Some(repo) = edit.repo {
            self.move_to(repo)?;
        }
        match edit.pr {
            Patch::Keep => {}
            Patch::Clear => self.pin(None)?,
            Patch::Set(pr) => self.pin(Some(pr))?,
        }
        self.set_options(edit.model, edit.instructions);
        edit.auto_rebase.apply_to(&mut self.task.auto_rebase);
        edit.auto_dispatch_subs.apply_to(&mut self.task.auto_dispatch_subs);
        Ok(())
    }

    pub(super) fn on_replanned(&mut self, repo: Option<RepoChoice>, scope: Scope, model: Option<String>) {
        if self.is_yet_to_begin() {
            repo.into_iter().for_each(|repo| self.change_repo(repo));
            self.set_scope(scope);
            self.set_options(model.map_or(Patch::Clear, Patch::Set), Patch::Keep);
            self.note("It has the scope, repository and model of its plan's latest approval.");
        } else if !self.task.status.is_finished() {
            self.warn("Its plan now has another scope, repository or model for it. It had begun, so it keeps its own.");
        }
    }

    pub(super) fn on_unplanned(&mut self) {
        let key = self.task.key.clone();
        if self.is_yet_to_begin() {
            self.rest(Status::Interrupted);
            self.warn(format!(
                "Its plan no longer has it, so it does not start. `coli resume {key}` starts it anyway."
            ));
        } else if !self.task.status.is_finished() {
            self.warn("Its plan no longer has it. It had begun, so it goes on.");
        }
    }

    fn is_yet_to_begin(&self) -> bool {
        matches!(self.task.status, Status::Queued | Status::Blocked | Status::Interrupted)
            && self.task.worktree.is_none()
            && !self.is_under_way()
    }

    fn set_scope(&mut self, scope: Scope) {
        if scope != self.task.scope {
            // A slot that was granted for the old scope goes back with its ticket.
            self.task.slot.take_if(|claim| !claim.held);
            self.task.scope = scope;
        }
    }

    fn set_options(&mut self, model: Patch, instructions: Patch) {
        let was = self.task.model.clone();
        for (patch, value) in [(model, &mut self.task.model), (instructions, &mut self.task.instructions)] {
            patch.apply_to(value);
            value.take_if(|text| text.trim().is_empty());
        }
        if self.task.model != was {
            self.note_model_change();
        }
    }

    fn move_to(&mut self, repo: RepoChoice) -> Result<(), Error> {
        if repo.path != self.task.repo_path {
            self.require_detached()?;
            let key = &self.task.key;
            if self.is_under_way() || self.task.hold.is_some() {
                return Err(Error::wrong_state(format!(
                    "{key} is under way. `coli cancel {key}` before you move it."
                )));
            }
            if let Some(pr) = self.task.open_pr() {
                let (number, repo) = (pr.number, &self.task.repo);
                return Err(Error::wrong_state(format!(
                    "{key} has #{number} open in {repo}. Close that before you move it."
                )));
            }
            self.forget_pull_request();
            self.start_over();
        }
        self.change_repo(repo);
        Ok(())
    }

    pub(super) fn change_repo(&mut self, repo: RepoChoice) {
        if repo.path != self.task.repo_path {
            self.release_workspace();
            self.task.package = repo.package;
            self.note(format!("Moved from {} to {}.", self.task.repo, repo.name));
        }
        (self.task.repo, self.task.repo_path, self.task.repo_pinned) = (repo.name, repo.path, repo.pinned);
    }

    /// Readies a finished task for more work. Without an open pull request, that begins anew.
    pub(super) fn revive(&mut self) {
        if self.task.status == Status::Done || self.task.pr.as_ref().is_some_and(|pr| !pr.state.is_open()) {
            if let Some(pr) = self.task.pr.clone().filter(|pr| !pr.state.is_open()) {
                self.forget_pull_request();
                // A squash left the old commits on the branch, and they must not be offered twice.
                if pr.state == PullRequestState::Merged {
                    self.notes.remote_tip = Some(pr.head.clone());
                    (self.notes.fork_point, self.notes.wants_rebase) = (Some(pr.head), true);
                }
            }
            self.start_over();
        }
        self.task.issue_closed = false;
    }

    /// The issue is to be implemented afresh, by an agent that is given the whole prompt.
    fn start_over(&mut self) {
        if self.notes.stage == Stage::Deliver {
            self.notes.stage = Stage::Work;
        }
        (self.notes.errand, self.notes.summary, self.task.conversation) = (Errand::Implement, None, None);
        (self.task.integration, self.notes.is_merge_due) = (None, false);
    }

    /// Whether the task has got past the queue and has not come to rest.
    pub(super) fn is_under_way(&self) -> bool {
        !matches!(self.notes.step, Step::Idle | Step::Queued)
    }
}
