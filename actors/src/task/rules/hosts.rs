//! Which host a task is on, when it needs its workplace there, and moving to another.

use coli_protocol::{Error, Hold, LOCAL_HOST, OperationId, Workplace};
use coli_providers::ProviderError;
use coli_providers::host::ProcessId;

use super::Machine;
use crate::task::notes::{Lane, Leftover, Readiness, Restored, Standing};

impl Machine<'_> {
    /// `named` is what the dispatch asks for.
    pub(super) fn choose_host(&mut self, named: Option<&str>) -> Result<(), Error> {
        let is_unplaced = self.task.branch.is_none() && self.notes.is_quiet() && !self.notes.is_stationed;
        let host = match named {
            Some(name) => self.cx.settings.host_named(name)?,
            None if self.notes.counters.tickets == 0 && is_unplaced && self.task.workplace.is_none() => {
                self.cx.settings.repo_options(&self.task.repo_path).host.clone()
            }
            None => return Ok(()),
        };
        match host.as_deref() {
            same if same == self.task.host() => {}
            _ if is_unplaced => self.settle_on(host),
            other => {
                let (key, other) = (&self.task.key, other.unwrap_or(LOCAL_HOST));
                return Err(Error::wrong_state(format!(
                    "{key} has its work on {}. `coli move {key} --host {other}` moves that.",
                    self.host_name()
                )));
            }
        }
        Ok(())
    }

    pub(super) fn move_house(
        &mut self,
        id: &OperationId,
        to: Option<String>,
        is_lost: bool,
    ) -> Result<Standing, Error> {
        self.require_detached()?;
        let (key, from) = (self.task.key.clone(), self.host_name().to_owned());
        if is_lost && self.task.workplace.is_none() {
            return Err(Error::wrong_state(format!("{key} is on the daemon's machine, which is not lost.")));
        }
        if !is_lost && to.as_deref() == self.task.host() {
            return Err(Error::wrong_state(format!("{key} is on {from} already.")));
        }
        self.abandon_compaction();
        self.let_go_of_base();
        if self.task.question.is_some() {
            self.stop_work();
        } else if self.is_under_way() || self.task.hold == Some(Hold::AwaitingStart) {
            self.queue();
        }
        if !is_lost {
            self.notes.is_stationed |= self.task.workplace.is_some() && self.task.worktree.is_some();
            self.keep_work("before it moved");
            self.notes.leftovers.push_back(Leftover::Move { order: id.clone(), to });
            self.task.slot.take_if(|claim| !claim.held);
            return Ok(Standing::AwaitsQuiet);
        }
        self.give_up_on_run();
        // An agent that had finished may have done more than was fetched.
        if self.notes.leftovers.iter().any(|it| matches!(it, Leftover::Checkpoint { .. })) {
            self.need_agent();
        }
        self.warn(format!("The operator gives {from} up as lost, with whatever was not fetched from there."));
        self.on_vacated(id, to, None);
        Ok(Standing::AwaitsQuiet)
    }

    pub(super) fn on_vacated(
        &mut self,
        order: &OperationId,
        to: Option<String>,
        refusal: Option<ProviderError>,
    ) {
        if let Some(refusal) = refusal {
            self.warn(format!("It could not be moved. {refusal}"));
            return self.settle_orders(|taken| taken.id == *order, Err(refusal.into()));
        }
        let (task, notes) = (&mut self.task, &mut self.notes);
        notes.leftovers.retain(|it| {
            matches!(
                it,
                Leftover::Session(_) | Leftover::Checks(_) | Leftover::Bases | Leftover::Checkpoints(_)
            )
        });
        notes.setbacks.retain(|lane, _| matches!(lane, Lane::Tracker | Lane::Forge));
        notes.orders.iter_mut().for_each(|order| order.held_up_by = None);
        // A conversation is a file on the machine that had it.
        (task.worktree, task.setup, task.conversation, notes.triage_conversation) = (None, None, None, None);
        (notes.readiness, notes.is_stationed, notes.visitors) = (Readiness::default(), false, Vec::new());
        notes.restored = task.branch.as_ref().map(|_| Restored::Remade);
        self.settle_on(to);
        self.note(format!("Moved to {}.", self.host_name()));
    }

    fn settle_on(&mut self, host: Option<String>) {
        self.task.workplace = host.map(|host| Workplace::new(host, &self.task.key, self.cx.now));
        // A slot that was granted on the old host goes back with its ticket.
        self.task.slot.take_if(|claim| !claim.held);
    }

    pub(super) fn visit(&mut self, client: ProcessId) {
        if self.task.workplace.is_some() && !self.notes.visitors.contains(&client) {
            self.notes.visitors.push(client);
        }
    }

    pub(super) fn on_visitor_gone(&mut self, client: ProcessId) {
        self.notes.visitors.retain(|other| *other != client);
        self.keep_work("when the operator left");
    }

    /// This is stored before any duty runs, so no crash can leave a pod that the task does not know of.
    pub(super) fn follow_host(&mut self) {
        self.notes.is_stationed |= self.task.workplace.is_some() && self.notes.needs_its_site();
    }

    /// Whether its worktree is on a host where nothing has run since its last checkpoint.
    pub(super) fn has_left_its_host(&self) -> bool {
        self.task.workplace.is_some() && !self.notes.is_stationed
    }

    fn host_name(&self) -> &str {
        self.task.host().unwrap_or(LOCAL_HOST)
    }
}
