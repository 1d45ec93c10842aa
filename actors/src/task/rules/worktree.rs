//! The worktree's own life: being seeded and set up, checkpoints and rewinds.

use coli_protocol::{Error, Hold, OperationId, Status};
use coli_providers::ProviderError;
use coli_providers::git::{Cut, CutFrom};
use coli_runtimes::runner::Check;

use super::Machine;
use super::progress::OBSTRUCTION_RETRIES;
use crate::moves::Moved;
use crate::recipe::Recipe;
use crate::task::has_expired;
use crate::task::input::Progress;
use crate::task::notes::{Leftover, Place, Restored, Stage, Standing, Step, Trouble};

impl Machine<'_> {
    pub(super) fn place(&self) -> Option<Place> {
        let (path, branch) = self.task.worktree.clone().zip(self.task.branch.clone())?;
        Some(Place { repo: self.task.repo_path.clone(), path, branch })
    }

    /// Has a checkpoint taken once no session runs, unless one is due then anyway.
    pub(super) fn keep_work(&mut self, reason: &str) {
        let is_due = self.notes.leftovers.iter().any(|it| matches!(it, Leftover::Checkpoint { .. }));
        if let Some(place) = self.place().filter(|_| !is_due && !self.has_left_its_host()) {
            self.notes.leftovers.push_back(Leftover::Checkpoint { place, reason: reason.to_owned() });
        }
    }

    /// A task that is under way sees to that in its next step.
    pub(super) fn on_drifted(&mut self) {
        let is_idle = !self.is_under_way() && self.notes.run.is_none() && self.notes.terminal.is_none();
        let is_at_rest = is_idle && self.task.workplace.is_none();
        if let Some(leftover) =
            self.place().map(Leftover::Drift).filter(|_| is_at_rest && !self.notes.forgotten)
            && !self.notes.leftovers.contains(&leftover)
        {
            self.notes.leftovers.push_back(leftover);
        }
    }

    /// Its worktree stays where it is.
    pub(super) fn on_repo_moved(&mut self, Moved { from, name, to }: Moved) {
        for repo in self.notes.leftovers.iter_mut().filter_map(Leftover::repo_mut).filter(|it| **it == from) {
            repo.clone_from(&to);
        }
        if self.task.repo_path == from {
            self.note(format!("Its repository has moved to {}.", to.display()));
            (self.task.repo, self.task.repo_path) = (name, to);
            self.on_drifted();
        }
    }

    /// The log says what it is whenever that changes.
    pub(super) fn take_recipe(&mut self, recipe: Recipe) {
        let words =
            |recipe: &Recipe| [("Setup", recipe.describe_setup()), ("Checks", recipe.describe_checks())];
        for (now, was) in words(&recipe).into_iter().zip(words(&self.notes.recipe)) {
            if let (label, Some(text)) = &now
                && now != was
            {
                self.note(format!("{label}: {text}."));
            }
        }
        self.task.package = Some(recipe.layout.package.clone()).filter(|package| !package.is_empty());
        self.notes.recipe = recipe;
    }

    pub(super) fn on_cut(
        &mut self,
        Cut { id, from, pointers }: Cut,
        setup: Option<Check>,
        warnings: Vec<String>,
    ) {
        let readiness = &mut self.notes.readiness;
        readiness.setup = setup;
        readiness.rest_of_setup = None;
        let was = readiness.cut.replace(id);
        if was == readiness.cut {
            return;
        }
        readiness.done = None;
        readiness.is_seed_due = true;
        readiness.pointers.clone_from(&pointers);
        if let Some(files) = pointers {
            self.warn(format!(
                "Its worktree has only pointers for files in Git LFS, and its agent is told: {files}."
            ));
        }
        match from {
            CutFrom::Checkpoint(number) => self.note(format!("Its worktree is back, from checkpoint {number}.")),
            CutFrom::BranchDespite(number) => self.warn(format!(
                "Its worktree is back, from its branch, which has been rewritten since checkpoint {number}. `coli rewind {} {number}` goes back to that.",
                self.task.key
            )),
            CutFrom::PartOf(number) => self.warn(format!(
                "Its worktree is back, from checkpoint {number}, without its edits to files that the branch has changed since. `coli rewind {} {number}` goes back to those.",
                self.task.key
            )),
            CutFrom::Branch => {}
        }
        if from != CutFrom::Branch {
            self.notes.restored.get_or_insert(Restored::Remade);
        }
        warnings.iter().for_each(|warning| self.warn(warning));
    }

    /// Goes on from a worktree that is up to date.
    pub(super) fn begin_in_worktree(&mut self) {
        let holds_slot = self.task.slot.as_ref().is_some_and(|claim| claim.held);
        let readiness = &self.notes.readiness;
        let can_be_seeded = readiness.is_seed_due && self.notes.recipe.has_something_to_reuse();
        self.notes.step = match self.notes.stage {
            _ if self.notes.is_merge_due => Step::Combining,
            _ if (readiness.is_setup_due() || self.notes.mending.is_some()) && !holds_slot => {
                return self.back_to_queue();
            }
            _ if let Some(step) = self.step_of_mending() => step,
            _ if let Some(problem) = self.notes.recipe.problem.clone() => {
                return self.on_trouble(Trouble::File(problem));
            }
            _ if readiness.is_setup_due() && can_be_seeded => Step::Seeding,
            _ if readiness.is_setup_due() => Step::SettingUp,
            _ if self.task.hold == Some(Hold::AwaitingStart) => Step::Idle,
            Stage::Triage | Stage::Work => Step::Agent,
            Stage::Deliver => Step::Committing,
        };
    }

    pub(super) fn on_seeded(&mut self, rest_of_setup: Option<Check>) {
        let readiness = &mut self.notes.readiness;
        readiness.is_seed_due = false;
        readiness.rest_of_setup = rest_of_setup;
        if readiness.rest_of_setup.is_some() {
            self.notes.step = Step::SettingUp;
            return;
        }
        self.note("Its dependencies are copied from the prepared base.");
        self.notes.leftovers.extend(self.task.worktree.clone().map(Leftover::SetupOutput));
        self.task.setup = None;
        self.on_set_up();
    }

    pub(super) fn on_set_up(&mut self) {
        if let Some(failure) = self.task.setup.clone().filter(|result| !result.passed) {
            return self.on_trouble(Trouble::Setup(*failure));
        }
        let readiness = &mut self.notes.readiness;
        readiness.done = readiness.setup.as_ref().map(|setup| setup.command.clone());
        readiness.is_seed_due = false;
        match readiness.is_hook_due {
            // Preparing runs it, now that it has what it may need.
            true => self.notes.step = Step::Preparing,
            false => self.begin_in_worktree(),
        }
    }

    pub(super) fn on_cleared(&mut self, leftover: &Leftover, result: Result<Progress, ProviderError>) {
        self.notes.leftovers.retain(|other| other != leftover);
        match (leftover, result) {
            (Leftover::Move { order, to }, result) => self.on_vacated(order, to.clone(), result.err()),
            (_, Ok(Progress::SetAside(Some(files)))) => {
                self.note(format!("The setup left untracked files, which coli will not commit: {files}."));
            }
            (_, Ok(Progress::TakenIn)) => self.note("Its worktree has taken in what you did to its branch."),
            (_, Ok(Progress::WorktreeGone)) => self.on_worktree_gone(),
            (Leftover::Rewind { number, .. }, Ok(Progress::Rewound { worktree, before })) => {
                self.note(format!("Rewound to checkpoint {number}. Checkpoint {before} has what was there."));
                (self.task.worktree, self.task.branch) = (Some(worktree.path), Some(worktree.branch));
                self.on_rewound();
            }
            (Leftover::Rewind { order, .. }, Err(refusal)) => {
                self.warn(format!("It could not be rewound. {refusal}"));
                self.settle_orders(|taken| taken.id == *order, Err(refusal.into()));
            }
            (Leftover::Checkpoint { .. }, Err(refusal)) => self.warn_of_no_checkpoint(&refusal),
            (_, Err(refusal)) => self.warn(format!("Its worktree could not be tidied. {refusal}")),
            (_, Ok(_)) => {}
        }
    }

    pub(super) fn on_turn_kept(&mut self, turn: u64, result: Result<Progress, ProviderError>) {
        if let Some(run) = &mut self.notes.run {
            run.unsaved_turn.take_if(|unsaved| *unsaved == turn);
        }
        result.err().iter().for_each(|refusal| self.warn_of_no_checkpoint(refusal));
    }

    fn warn_of_no_checkpoint(&mut self, refusal: &ProviderError) {
        self.warn(format!("No checkpoint could be taken. {refusal}"));
    }

    /// It went while an agent worked in it, who has to make up for what the last checkpoint lacks.
    fn on_worktree_gone(&mut self) {
        if !matches!(self.notes.step, Step::Agent | Step::Committing) {
            return;
        }
        self.notes.restored = Some(Restored::Remade);
        self.need_agent();
        self.notes.retries.obstructions += 1;
        if self.notes.retries.obstructions > OBSTRUCTION_RETRIES {
            return self.fail("Its worktree keeps being deleted. Find what does that, and then resume it.");
        }
        self.warn("Its worktree is gone, and is made again.");
        self.notes.step = Step::Preparing;
    }

    pub(super) fn rewind(&mut self, id: &OperationId, number: u32) -> Result<Standing, Error> {
        self.require_detached()?;
        if self.is_under_way() || self.task.maintenance.is_some() {
            return Err(self.refusal(&format!("so `coli cancel {}` comes first", self.task.key)));
        }
        if self.is_being_merged() {
            return Err(self.refusal("and is being merged"));
        }
        self.require_own_pr()?;
        self.place().ok_or_else(|| {
            self.refusal(&format!("and has no worktree until `coli resume {}`", self.task.key))
        })?;
        // Its pull request no longer has what the worktree does, and must not be mended or promoted.
        if self.task.status == Status::PrOpen {
            (self.task.status, self.notes.upkeep.is_off) = (Status::Interrupted, true);
        }
        self.notes.leftovers.push_back(Leftover::Rewind { order: id.clone(), number });
        Ok(Standing::AwaitsQuiet)
    }

    fn on_rewound(&mut self) {
        self.notes.restored = Some(Restored::Rewound);
        if !self.task.status.is_finished() {
            self.void_evidence(None);
        }
    }

    /// Its worktree stays, for `gc`.
    pub(super) fn expire(&mut self) {
        if has_expired(&self.task, self.cx.settings.retention, self.cx.now) && !self.notes.forgotten {
            self.notes.leftovers.extend(self.place().map(Leftover::Checkpoints));
            self.notes.forgotten = true;
        }
    }
}
