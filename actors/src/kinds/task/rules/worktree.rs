//! The worktree's own life: being seeded and set up, checkpoints and rewinds.

use coli_protocol::{CheckResult, Error, OperationId, Status};
use coli_providers::ProviderError;
use coli_providers::git::{Cut, CutFrom, Worktree};
use coli_runtimes::runner::Check;

use super::Rules;
use super::progress::OBSTRUCTION_RETRIES;
use crate::entity::agenda::OrderState;
use crate::kinds::task::has_expired;
use crate::kinds::task::progress::Progress;
use crate::kinds::task::state::{
    Checked, CommandTrouble, Leftover, Rest, Restored, Stage, Step, WorktreeRef,
};
use crate::settings::recipe::Recipe;
use crate::world::moves::Moved;

impl Rules<'_> {
    pub(super) fn worktree_ref(&self) -> Option<WorktreeRef> {
        let path = self.state.worktree()?.path.clone();
        let branch = self.state.workspace.branch.clone()?;
        Some(WorktreeRef { repo: self.state.repo.path.clone(), worktree: Worktree { path, branch } })
    }

    /// Has a checkpoint taken once no session runs, unless one is due then anyway.
    pub(super) fn keep_work(&mut self, reason: &str) {
        let is_due = self.state.agenda.leftovers.iter().any(|it| matches!(it, Leftover::Checkpoint { .. }));
        if !is_due
            && !self.has_left_its_host()
            && let Some(target) = self.worktree_ref()
        {
            self.state.agenda.leftovers.push_back(Leftover::Checkpoint { target, reason: reason.to_owned() });
        }
    }

    /// A task that is under way sees to that in its next step.
    pub(super) fn on_drifted(&mut self) {
        let is_idle = !self.state.is_under_way() && self.state.run.is_none() && self.state.terminal.is_none();
        let is_at_rest = is_idle && self.state.workplace.is_none();
        if is_at_rest
            && !self.state.is_forgotten
            && let Some(leftover) = self.worktree_ref().map(Leftover::Drift)
            && !self.state.agenda.leftovers.contains(&leftover)
        {
            self.state.agenda.leftovers.push_back(leftover);
        }
    }

    /// Its worktree stays where it is.
    pub(super) fn on_repo_moved(&mut self, Moved { from, name, to }: Moved) {
        for repo in
            self.state.agenda.leftovers.iter_mut().filter_map(Leftover::repo_mut).filter(|it| **it == from)
        {
            repo.clone_from(&to);
        }
        if self.state.repo.path == from {
            self.note(format!("Its repository has moved to {}.", to.display()));
            self.state.repo.name = name;
            self.state.repo.path = to;
            self.on_drifted();
        }
    }

    /// The log says what it is whenever that changes.
    pub(super) fn take_recipe(&mut self, recipe: Recipe) {
        let words =
            |recipe: &Recipe| [("Setup", recipe.describe_setup()), ("Checks", recipe.describe_checks())];
        for (now, was) in words(&recipe).into_iter().zip(words(&self.state.recipe)) {
            if let (label, Some(text)) = &now
                && now != was
            {
                self.note(format!("{label}: {text}."));
            }
        }
        self.state.repo.package = Some(recipe.layout.package.clone()).filter(|package| !package.is_empty());
        self.state.recipe = recipe;
    }

    pub(super) fn on_cut(&mut self, Cut { id, from, pointers }: Cut, warnings: Vec<String>) {
        let Some(worktree) = self.state.workspace.worktree.as_mut().filter(|it| it.cut.as_ref() != Some(&id))
        else {
            return;
        };
        worktree.cut = Some(id);
        worktree.set_up_by = None;
        worktree.is_seed_due = true;
        worktree.pointers.clone_from(&pointers);
        if let Some(files) = pointers {
            self.warn(format!(
                "Its worktree has only pointers for files in Git LFS, and its agent is told: {files}."
            ));
        }
        match from {
            CutFrom::Checkpoint(number) => self.note(format!("Its worktree is back, from checkpoint {number}.")),
            CutFrom::BranchDespite(number) => self.warn(format!(
                "Its worktree is back, from its branch, which has been rewritten since checkpoint {number}. `coli rewind {} {number}` goes back to that.",
                self.key
            )),
            CutFrom::PartOf(number) => self.warn(format!(
                "Its worktree is back, from checkpoint {number}, without its edits to files that the branch has changed since. `coli rewind {} {number}` goes back to those.",
                self.key
            )),
            CutFrom::Branch => {}
        }
        if from != CutFrom::Branch {
            self.state.workspace.restored.get_or_insert(Restored::Remade);
        }
        warnings.iter().for_each(|warning| self.warn(warning));
    }

    /// Goes on from a worktree that is up to date.
    pub(super) fn begin_in_worktree(&mut self) {
        let holds_slot = self.state.slot.as_ref().is_some_and(|claim| claim.held);
        let is_setup_due = self.state.is_setup_due();
        let is_seed_due = self.state.worktree().is_some_and(|worktree| worktree.is_seed_due);
        let next = match self.state.stage {
            _ if self.state.work.is_merge_due => Step::Combining,
            _ if (is_setup_due || self.state.mending.is_some()) && !holds_slot => {
                return self.back_to_queue();
            }
            _ if let Some(step) = self.step_of_mending() => step,
            _ if let Some(problem) = self.state.recipe.problem.clone() => {
                return self.on_trouble(CommandTrouble::File(problem));
            }
            _ if is_setup_due && is_seed_due && self.state.recipe.has_something_to_reuse() => Step::Seeding,
            _ if is_setup_due => Step::SettingUp,
            _ if self.state.is_manual => Step::Resting(Rest::Manual),
            Stage::Triage | Stage::Work => Step::Agent,
            Stage::Deliver => Step::Committing { follows_agent: false },
        };
        self.state.go(next);
    }

    pub(super) fn on_seeded(&mut self, rest_of_setup: Option<Check>) {
        let Some(worktree) = &mut self.state.workspace.worktree else { return };
        worktree.is_seed_due = false;
        worktree.rest_of_setup = rest_of_setup;
        if worktree.rest_of_setup.is_some() {
            return self.state.go(Step::SettingUp);
        }
        worktree.setup_result = None;
        self.state.agenda.leftovers.push_back(Leftover::SetupOutput(worktree.path.clone()));
        self.note("Its dependencies are copied from the prepared base.");
        self.on_set_up();
    }

    pub(super) fn keep_setup_result(&mut self, result: Option<CheckResult>) {
        if let Some(worktree) = &mut self.state.workspace.worktree {
            worktree.setup_result = result.map(Box::new);
        }
    }

    pub(super) fn on_set_up(&mut self) {
        let Some(worktree) = &mut self.state.workspace.worktree else { return };
        if let Some(failure) = worktree.setup_result.clone().filter(|result| !result.passed) {
            return self.on_trouble(CommandTrouble::Setup(*failure));
        }
        worktree.set_up_by = worktree.setup.as_ref().map(|setup| setup.command.clone());
        worktree.is_seed_due = false;
        if worktree.is_hook_due {
            // Preparing runs the hook, which now has what it may need.
            self.state.go(Step::Preparing);
        } else {
            self.begin_in_worktree();
        }
    }

    pub(super) fn on_cleared(&mut self, leftover: &Leftover, result: Result<Progress, ProviderError>) {
        self.state.agenda.drop_leftover(leftover);
        match (leftover, result) {
            (Leftover::Move { order, to }, result) => self.on_vacated(order, to.clone(), result.err()),
            (_, Ok(Progress::SetAside(Some(files)))) => {
                self.note(format!("The setup left untracked files, which coli will not commit: {files}."));
            }
            (_, Ok(Progress::TakenIn)) => self.note("Its worktree has taken in what you did to its branch."),
            (_, Ok(Progress::WorktreeGone)) => self.on_worktree_gone(),
            (Leftover::Rewind { number, .. }, Ok(Progress::Rewound { worktree, before })) => {
                self.note(format!("Rewound to checkpoint {number}. Checkpoint {before} has what was there."));
                self.state.workspace.worktree.get_or_insert_default().path = worktree.path;
                self.state.workspace.branch = Some(worktree.branch);
                self.on_rewound();
            }
            (Leftover::Rewind { order, .. }, Err(refusal)) => {
                self.warn(format!("It could not be rewound. {refusal}"));
                self.state.agenda.fail_order(order, refusal.into());
            }
            (Leftover::Checkpoint { .. }, Err(refusal)) => self.warn_of_no_checkpoint(&refusal),
            (_, Err(refusal)) => self.warn(format!("Its worktree could not be tidied. {refusal}")),
            (_, Ok(_)) => {}
        }
    }

    pub(super) fn on_turn_kept(&mut self, turn: u64, result: Result<Progress, ProviderError>) {
        if let Some(run) = &mut self.state.run {
            run.unsaved_turn.take_if(|unsaved| *unsaved == turn);
        }
        if let Err(refusal) = result {
            self.warn_of_no_checkpoint(&refusal);
        }
    }

    fn warn_of_no_checkpoint(&mut self, refusal: &ProviderError) {
        self.warn(format!("No checkpoint could be taken. {refusal}"));
    }

    /// It went while an agent worked in it, who has to make up for what the last checkpoint lacks.
    fn on_worktree_gone(&mut self) {
        if !matches!(self.state.step(), Step::Agent | Step::Committing { .. }) {
            return;
        }
        self.state.workspace.restored = Some(Restored::Remade);
        self.need_agent();
        self.state.retries.obstructions += 1;
        if self.state.retries.obstructions > OBSTRUCTION_RETRIES {
            return self.fail("Its worktree keeps being deleted. Find what does that, and then resume it.");
        }
        self.warn("Its worktree is gone, and is made again.");
        self.state.go(Step::Preparing);
    }

    pub(super) fn rewind(&mut self, id: &OperationId, number: u32) -> Result<OrderState, Error> {
        self.require_detached()?;
        if self.state.is_under_way() || self.state.maintenance().is_some() {
            return Err(self.refusal(&format!("so `coli cancel {}` comes first", self.key)));
        }
        self.require_own_pr()?;
        self.worktree_ref()
            .ok_or_else(|| self.refusal(&format!("and has no worktree until `coli resume {}`", self.key)))?;
        // Its pull request no longer has what the worktree does, and must not be mended or promoted.
        if self.state.status() == Status::PrOpen {
            self.state.go(Step::Resting(Rest::Stopped));
            self.state.set_upkeep_off(true);
        }
        self.state.agenda.leftovers.push_back(Leftover::Rewind { order: id.clone(), number });
        Ok(OrderState::AwaitsQuiet)
    }

    fn on_rewound(&mut self) {
        self.state.workspace.restored = Some(Restored::Rewound);
        if !self.state.status().is_finished() {
            self.state.checked = Checked::default();
        }
    }

    /// Its worktree stays, for `gc`.
    pub(super) fn expire(&mut self) {
        if has_expired(self.before, self.cx.settings.retention, self.cx.now) && !self.state.is_forgotten {
            self.state.agenda.leftovers.extend(self.worktree_ref().map(Leftover::Checkpoints));
            self.state.is_forgotten = true;
        }
    }
}
