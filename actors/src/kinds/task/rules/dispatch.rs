//! Starting a task, and changing how and where it is done.

use coli_protocol::{
    DispatchOptions, Error, Issue, IssueState, Patch, PullRequestState, Scope, Status, Task, Timestamp,
};

use super::Rules;
use crate::kinds::task::Record;
use crate::kinds::task::state::{Rest, Stage, State, Work};
use crate::settings::RepoChoice;
use crate::world::issues::Background;
use crate::world::mail::task::Edit;

pub fn new_record(issue: &Issue, repo: Option<&RepoChoice>, now: Timestamp) -> Result<Record, Error> {
    let Some(repo) = repo else {
        return Err(Error::bad_request(format!(
            "Which repository is {} for? Run coli inside it, give `--repo`, or list it under `repos`.",
            issue.key
        )));
    };
    let task =
        Task::builder().key(issue.key.clone()).title(&issue.title).repo(&repo.name).repo_path(&repo.path);
    Ok(Record { task: task.created_at(now).build(), state: State::new(repo.clone()) })
}

impl Rules<'_> {
    pub(super) fn dispatch(
        &mut self,
        issue: &Issue,
        repo: Option<RepoChoice>,
        options: DispatchOptions,
    ) -> Result<(), Error> {
        let key = self.key;
        if !issue.state.is_open() {
            return Err(Error::wrong_state(format!(
                "{key} is closed. `coli issue reopen {key}` comes first."
            )));
        }
        self.require_detached()?;
        self.require_own_pr()?;
        if self.state.status() == Status::PrOpen || self.state.maintenance().is_some() {
            return Err(Error::wrong_state(format!(
                "{key} has its draft. `coli send {key} TEXT` asks for changes."
            )));
        }
        if self.state.is_under_way() || self.state.has_split_to_file() {
            return Err(Error::wrong_state(format!(
                "{key} is under way already. `coli logs {key} -f` follows it."
            )));
        }

        self.revive();
        // Where the client happens to stand does not move a task that exists.
        if options.repo.is_some()
            && let Some(repo) = repo
        {
            self.move_to(repo)?;
        }
        self.choose_host(options.host.as_deref())?;
        if self.state.stage == Stage::Triage && (options.manual || !options.triage) {
            self.state.stage = Stage::Work;
        }
        self.state.is_manual = options.manual;
        if options.stack {
            self.state.options.stacks = true;
        }
        if !options.scope.is_empty() {
            self.set_scope(options.scope);
        }
        let given = |text: Option<String>| text.map_or(Patch::Keep, Patch::Set);
        self.set_options(given(options.model), given(options.instructions));
        self.state.issue.background = Background::of(issue);
        self.take_issue(issue);
        let host = self.state.host().map(|host| format!(", on {host}")).unwrap_or_default();
        self.note(format!("Dispatched in {}{host}.", self.state.repo.name));
        self.queue();
        self.claim_issue(issue);
        if self.state.open_pr().is_none() {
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
        edit.auto_rebase.apply_to(&mut self.state.options.auto_rebase);
        edit.auto_dispatch_subs.apply_to(&mut self.state.options.auto_dispatch_subs);
        Ok(())
    }

    pub(super) fn on_replanned(&mut self, repo: Option<RepoChoice>, scope: Scope, model: Option<String>) {
        if self.is_yet_to_begin() {
            if let Some(repo) = repo {
                self.change_repo(repo);
            }
            self.set_scope(scope);
            self.set_options(model.map_or(Patch::Clear, Patch::Set), Patch::Keep);
            self.note("It has the scope, repository and model of its plan's latest approval.");
        } else if !self.state.status().is_finished() {
            self.warn("Its plan now has another scope, repository or model for it. It had begun, so it keeps its own.");
        }
    }

    pub(super) fn on_unplanned(&mut self) {
        let key = self.key;
        if self.is_yet_to_begin() {
            self.rest(Rest::Stopped);
            self.warn(format!(
                "Its plan no longer has it, so it does not start. `coli resume {key}` starts it anyway."
            ));
        } else if !self.state.status().is_finished() {
            self.warn("Its plan no longer has it. It had begun, so it goes on.");
        }
    }

    fn is_yet_to_begin(&self) -> bool {
        matches!(self.state.status(), Status::Queued | Status::Blocked | Status::Interrupted)
            && self.state.workspace.worktree.is_none()
            && !self.state.is_under_way()
    }

    fn set_scope(&mut self, scope: Scope) {
        if scope != self.state.options.scope {
            // A slot that was granted for the old scope goes back with its ticket.
            self.state.slot.take_if(|claim| !claim.held);
            self.state.options.scope = scope;
        }
    }

    fn set_options(&mut self, model: Patch, instructions: Patch) {
        let was = self.state.options.model.clone();
        for (patch, value) in
            [(model, &mut self.state.options.model), (instructions, &mut self.state.options.instructions)]
        {
            patch.apply_to(value);
            value.take_if(|text| text.trim().is_empty());
        }
        if self.state.options.model != was {
            self.note_model_change();
        }
    }

    fn move_to(&mut self, repo: RepoChoice) -> Result<(), Error> {
        if repo.path != self.state.repo.path {
            self.require_detached()?;
            let key = self.key;
            if self.state.is_under_way() || self.state.hold().is_some() {
                return Err(Error::wrong_state(format!(
                    "{key} is under way. `coli cancel {key}` before you move it."
                )));
            }
            if let Some(pr) = self.state.open_pr() {
                let number = pr.number;
                let repo = &self.state.repo.name;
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
        if repo.path == self.state.repo.path {
            self.state.repo = RepoChoice { package: self.state.repo.package.take(), ..repo };
            return;
        }
        self.release_workspace();
        self.note(format!("Moved from {} to {}.", self.state.repo.name, repo.name));
        self.state.repo = repo;
    }

    /// Readies a finished task for more work. Without an open pull request, that begins anew.
    pub(super) fn revive(&mut self) {
        if let Some(pr) =
            self.state.offer.as_ref().map(|offer| offer.pr.clone()).filter(|pr| !pr.state.is_open())
        {
            self.forget_pull_request();
            // A squash left the old commits on the branch, and they must not be offered twice.
            if pr.state == PullRequestState::Merged {
                self.state.workspace.remote_tip = Some(pr.head.clone());
                self.state.workspace.fork_point = Some(pr.head);
                self.state.workspace.wants_rebase = true;
            }
            self.start_over();
        } else if self.state.status() == Status::Done {
            self.start_over();
        }
        self.state.issue.is_closed = false;
    }

    /// The issue is to be implemented afresh, by an agent that is given the whole prompt.
    fn start_over(&mut self) {
        if self.state.stage == Stage::Deliver {
            self.state.stage = Stage::Work;
        }
        self.state.work = Work::default();
        self.state.forget_conversation();
    }
}
