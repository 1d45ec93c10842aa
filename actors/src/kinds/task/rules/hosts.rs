//! Which host a task is on, when it needs its workplace there, and moving to another.

use coli_protocol::{Error, LOCAL_HOST, OperationId, Workplace};
use coli_providers::ProviderError;
use coli_providers::host::ProcessId;

use super::Rules;
use crate::entity::agenda::{Lane, OrderState};
use crate::kinds::task::state::{Leftover, Restored, WorkplaceState};

impl Rules<'_> {
    /// `named` is what the dispatch asks for.
    pub(super) fn choose_host(&mut self, named: Option<&str>) -> Result<(), Error> {
        let is_unplaced = self.state.workspace.branch.is_none()
            && self.state.is_quiet()
            && !self.state.is_workplace_in_use();
        let host = match named {
            Some(name) => self.cx.settings.host_named(name)?,
            None if self.state.counters.tickets == 0 && is_unplaced && self.state.workplace.is_none() => {
                self.cx.settings.repo_options(&self.state.repo.path).host.clone()
            }
            None => return Ok(()),
        };
        match host.as_deref() {
            same if same == self.state.host() => {}
            _ if is_unplaced => self.settle_on(host),
            other => {
                let key = self.key;
                let other = other.unwrap_or(LOCAL_HOST);
                return Err(Error::wrong_state(format!(
                    "{key} has its work on {}. `coli move {key} --host {other}` moves that.",
                    self.host_name()
                )));
            }
        }
        Ok(())
    }

    pub(super) fn move_to_host(
        &mut self,
        id: &OperationId,
        to: Option<String>,
        is_lost: bool,
    ) -> Result<OrderState, Error> {
        self.require_detached()?;
        let key = self.key.clone();
        let from = self.host_name().to_owned();
        if is_lost && self.state.workplace.is_none() {
            return Err(Error::wrong_state(format!("{key} is on the daemon's machine, which is not lost.")));
        }
        if !is_lost && to.as_deref() == self.state.host() {
            return Err(Error::wrong_state(format!("{key} is on {from} already.")));
        }
        self.abandon_compaction();
        self.let_go_of_base();
        if self.state.question.is_some() {
            self.stop_for_answer();
        } else if self.state.is_under_way() || self.state.is_manual {
            self.queue();
        }
        if !is_lost {
            if self.state.workspace.worktree.is_some() {
                self.use_workplace();
            }
            self.keep_work("before it moved");
            self.state.agenda.leftovers.push_back(Leftover::Move { order: id.clone(), to });
            self.state.slot.take_if(|claim| !claim.held);
            return Ok(OrderState::AwaitsQuiet);
        }
        self.give_up_on_run();
        // An agent that had finished may have done more than was fetched.
        if self.state.agenda.leftovers.iter().any(|it| matches!(it, Leftover::Checkpoint { .. })) {
            self.need_agent();
        }
        self.warn(format!("The operator gives {from} up as lost, with whatever was not fetched from there."));
        self.on_vacated(id, to, None);
        Ok(OrderState::AwaitsQuiet)
    }

    pub(super) fn on_vacated(
        &mut self,
        order: &OperationId,
        to: Option<String>,
        refusal: Option<ProviderError>,
    ) {
        if let Some(refusal) = refusal {
            self.warn(format!("It could not be moved. {refusal}"));
            return self.state.agenda.fail_order(order, refusal.into());
        }
        let agenda = &mut self.state.agenda;
        agenda.leftovers.retain(|it| !it.needs_the_worktree() && !matches!(it, Leftover::Move { .. }));
        agenda.clear_lanes_but(&[Lane::Tracker, Lane::Forge]);
        let workspace = &mut self.state.workspace;
        workspace.worktree = None;
        workspace.restored = workspace.branch.is_some().then_some(Restored::Remade);
        self.settle_on(to);
        self.note(format!("Moved to {}.", self.host_name()));
    }

    fn settle_on(&mut self, host: Option<String>) {
        let workplace = host.map(|host| Workplace::new(host, self.key, self.cx.now));
        self.state.workplace = workplace.map(|workplace| WorkplaceState {
            id: workplace,
            is_in_use: false,
            visitors: Vec::new(),
        });
        // A slot that was granted on the old host goes back with its ticket.
        self.state.slot.take_if(|claim| !claim.held);
    }

    pub(super) fn visit(&mut self, client: ProcessId) {
        if let Some(workplace) =
            self.state.workplace.as_mut().filter(|workplace| !workplace.visitors.contains(&client))
        {
            workplace.visitors.push(client);
        }
    }

    pub(super) fn on_visitor_gone(&mut self, client: ProcessId) {
        if let Some(workplace) = &mut self.state.workplace {
            workplace.visitors.retain(|other| *other != client);
        }
        self.keep_work("when the operator left");
    }

    /// This is stored before any duty runs, so no crash can leave a pod that the task does not know of.
    pub(super) fn follow_host(&mut self) {
        if self.state.needs_its_site() {
            self.use_workplace();
        }
    }

    fn use_workplace(&mut self) {
        if let Some(workplace) = &mut self.state.workplace {
            workplace.is_in_use = true;
        }
    }

    pub(super) fn on_host_left(&mut self, refusal: Option<ProviderError>) {
        if let Some(refusal) = refusal {
            self.warn(format!("Its pod may be left. {refusal}"));
        }
        if let Some(workplace) = &mut self.state.workplace {
            workplace.is_in_use = false;
        }
    }

    /// Whether its worktree is on a host where nothing has run since its last checkpoint.
    pub(super) fn has_left_its_host(&self) -> bool {
        self.state.workplace.is_some() && !self.state.is_workplace_in_use()
    }

    fn host_name(&self) -> &str {
        self.state.host().unwrap_or(LOCAL_HOST)
    }
}
