//! A landing queue's rules: check a batch once, land it if it passes, and halve it if it fails.
//!
//! A half that passes lands at once, and the search goes on in the other. The last suspect then makes a tree that has
//! failed already, whose result is stored.

use coli_protocol::{
    Change, CheckResult, Error, IssueKey, LandingQueue, OperationId, QueueChange, QueueId, SessionId,
    Timestamp,
};
use coli_providers::ProviderError;
use coli_runtimes::Ending;

use super::notes::{Batch, Entry, Examination, Member, Notes, Phase};
use super::survey::{IN_MERGE_QUEUE, ITS_TURN};
use super::{Duty, Outcome, Progress, Record};
use crate::checking::{Examined, blame, is_fact};
use crate::entity::agenda::{Lane, OrderState};
use crate::entity::{Decision, Input};
use crate::support::text::{list, tail};
use crate::world::mail::queue::{Bulletin, Order, Standing, Terms};

/// How often in a row checks that end early are run again.
const DEATH_RETRIES: u32 = 3;
const QUOTED_OUTPUT_CHARS: usize = 600;

struct Rules {
    queue: LandingQueue,
    notes: Notes,
    now: Timestamp,
}

pub fn decide(
    id: &QueueId,
    before: Option<&Record>,
    input: Input<Record>,
    now: Timestamp,
) -> Result<Decision<Record>, Error> {
    let Record { queue, notes } = match (before, &input) {
        (Some(record), _) => record.clone(),
        (None, Input::Order { order: Order::Join { repo, base, .. }, .. }) => Record {
            queue: LandingQueue::builder().id(id.clone()).repo(repo).base(base).build(),
            notes: Notes::default(),
        },
        (None, _) => return Ok(Decision { record: None, changes: Vec::new() }),
    };
    let mut rules = Rules { queue, notes, now };
    match input {
        Input::Order { id, order } => rules.on_order(id, order)?,
        Input::Progress { duty, result } => rules.on_progress(duty, result),
        Input::Alarm(at) => rules.notes.agenda.on_alarm(at),
        Input::Abandoned { cause } => rules.refuse_all(&format!(
            "coli kept crashing on its queue, and gave up: {cause}. That is a bug in coli."
        )),
        Input::Events { .. } => {}
    }
    rules.advance();

    let Rules { mut queue, notes, .. } = rules;
    queue.keys = notes.entries.iter().map(|entry| entry.key.clone()).collect();
    let is_over = notes.entries.is_empty() && notes.agenda.leftovers.is_empty();
    let change = match before {
        _ if is_over => before.map(|_| QueueChange::Removed),
        Some(before) if before.queue == queue => None,
        _ => Some(QueueChange::Saved { queue: Box::new(queue.clone()) }),
    };
    Ok(Decision {
        record: (!is_over).then_some(Record { queue, notes }),
        changes: Vec::from_iter(change.map(|change| Change::Queue { key: id.clone(), change })),
    })
}

impl Rules {
    fn on_order(&mut self, id: OperationId, order: Order) -> Result<(), Error> {
        if self.notes.agenda.has_taken(&id) {
            return Ok(());
        }
        match order {
            Order::Join { keys, terms, .. } => {
                self.notes.is_suspended = false;
                self.notes.agenda.clear_lane(Lane::Step);
                keys.into_iter().for_each(|key| self.join(key, terms, &id));
            }
            Order::Withdraw(key) => self.withdraw(&key)?,
            // A merge that has begun is seen through by the next daemon.
            Order::Suspend if self.is_merging() => {}
            Order::Suspend => {
                self.break_up();
                self.notes.is_suspended = true;
                let words = "It waits, as the daemon was stopped. `coli unpause` goes on.";
                for entry in self.notes.entries.iter_mut().filter(|it| !it.bulletin.standing.is_leaving()) {
                    entry.stand(Standing::Waiting(words.to_owned()));
                }
            }
        }
        self.notes.orders += 1;
        self.notes.agenda.remember(id, OrderState::AwaitsQuiet);
        Ok(())
    }

    /// One that is here already keeps its place, on the new terms.
    fn join(&mut self, key: IssueKey, terms: Terms, order: &OperationId) {
        match self.notes.entries.iter_mut().find(|entry| entry.key == key) {
            Some(entry) => {
                entry.terms = terms;
                entry.bulletin.order = order.clone();
                entry.is_told = false;
            }
            None => {
                let standing = Standing::Waiting(ITS_TURN.to_owned());
                let bulletin =
                    Bulletin { queue: self.queue.id.clone(), order: order.clone(), standing, delay: None };
                let joined_at = self.now;
                self.notes.entries.push(Entry {
                    key,
                    terms,
                    joined_at,
                    bulletin,
                    is_told: false,
                    is_in_merge_queue: false,
                });
            }
        }
    }

    fn withdraw(&mut self, key: &IssueKey) -> Result<(), Error> {
        let is_member = self.members().iter().any(|member| member.key == *key);
        match self.notes.entries.iter().find(|entry| entry.key == *key) {
            Some(entry) if entry.is_in_merge_queue => Err(Error::wrong_state(format!(
                "{key} is in the forge's own merge queue. Take it out there."
            ))),
            Some(_) if is_member && self.is_merging() && !self.notes.agenda.is_delayed(Lane::Step) => {
                Err(Error::wrong_state(format!("{key} has passed its checks, and is being merged.")))
            }
            Some(entry) if !entry.bulletin.standing.is_leaving() => {
                if is_member {
                    self.break_up();
                }
                self.stand(key, Standing::Withdrawn);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn on_progress(&mut self, duty: Duty, result: Result<Progress, ProviderError>) {
        let lane = match duty {
            Duty::Tell(_) => Lane::Mail,
            Duty::Clear(_) => Lane::Leftovers,
            _ => Lane::Step,
        };
        if self.notes.agenda.wait_out(lane, &result, self.now).is_some() {
            return;
        }
        match (duty, result) {
            (Duty::Clear(session), result) => {
                self.notes.agenda.leftovers.retain(|it| it.session != session);
                if let Err(error) = result {
                    tracing::warn!(%session, %error, "the checkout of a landing was not cleared away");
                }
            }
            (Duty::AwaitUnpause, _) => self.notes.is_suspended = false,
            (Duty::Tell(key), Ok(Progress::Told { bulletin, is_held })) => {
                self.on_told(&key, &bulletin, is_held)
            }
            (Duty::Merge(key), Err(refusal)) => {
                self.break_up();
                self.stand(&key, Standing::Refused(refusal.to_string()));
            }
            (Duty::Check(_), Err(refusal)) => {
                self.refuse_batch(&format!("Its checks could not be run. {refusal}"))
            }
            (_, Err(refusal)) => self.refuse_all(&refusal.to_string()),
            (_, Ok(Progress::Surveyed { standings, batch })) => {
                standings.into_iter().for_each(|(key, standing)| self.stand(&key, standing));
                self.notes.batch = batch.map(|batch| *batch);
            }
            (_, Ok(Progress::Checked(examined))) => self.on_checked(examined),
            (_, Ok(Progress::Merged { outcomes, is_stale })) => self.on_merged(outcomes, is_stale),
            (_, Ok(Progress::Done | Progress::Told { .. })) => {}
        }
    }

    fn on_told(&mut self, key: &IssueKey, bulletin: &Bulletin, is_held: bool) {
        let is_latest = |entry: &Entry| entry.key == *key && entry.bulletin == *bulletin;
        let Some(place) = self.notes.entries.iter().position(is_latest) else { return };
        self.notes.entries[place].is_told = true;
        match bulletin.standing {
            // It has been taken up again since the survey.
            Standing::Held { .. } if !is_held && !self.is_merging() => self.break_up(),
            _ if bulletin.standing.is_leaving() => drop(self.notes.entries.remove(place)),
            _ => {}
        }
    }

    fn on_checked(&mut self, examined: Examined) {
        self.end_examination();
        let results = match examined {
            Examined::Checked(outcomes) => Vec::from_iter(outcomes.into_iter().map(|outcome| outcome.result)),
            Examined::Unready(failure) => vec![failure],
            Examined::Ended(Ending::Died { .. }) if self.notes.deaths < DEATH_RETRIES => {
                return self.notes.deaths += 1;
            }
            Examined::Ended(ending) => {
                let reason = ending.reason().unwrap_or("They were stopped.");
                return self.refuse_batch(&format!("Its checks could not be run. {reason}"));
            }
        };
        self.notes.deaths = 0;
        let Some(batch) = &mut self.notes.batch else { return };
        match batch.phase.clone() {
            Phase::Checking(suite) => {
                let failures = Vec::from_iter(results.into_iter().filter(|result| !result.passed));
                batch.phase = if failures.is_empty() {
                    Phase::Checking(suite + 1)
                } else {
                    Phase::Blaming(suite, failures)
                };
            }
            Phase::Blaming(suite, failures) => self.on_failed(suite, failures, &results),
            Phase::Holding | Phase::Merging => {}
        }
    }

    /// `on_base` is what the same checks give without the batch.
    fn on_failed(&mut self, suite: usize, failures: Vec<CheckResult>, on_base: &[CheckResult]) {
        let Some(batch) = &mut self.notes.batch else { return };
        let base = self.queue.base.clone();
        let names = list(failures.iter().map(|failure| &failure.name));
        let is_broken = |it: &&CheckResult| {
            !it.passed && !is_fact(it) && failures.iter().any(|own| own.command == it.command)
        };
        if let Some(broken) = on_base.iter().find(is_broken) {
            let output = tail(broken.output.trim(), QUOTED_OUTPUT_CHARS);
            return self.refuse_batch(&format!("`{}` cannot run on this machine. {output}", broken.command));
        }
        let is_red_base = blame::compare(&Vec::from_iter(&failures), &batch.onto, on_base).is_to_blame;
        let is_unspecific = failures.iter().any(|failure| failure.failed_tests.is_empty());
        let unforced =
            Vec::from_iter(batch.members.iter().filter(|it| !it.is_forced).map(|it| it.key.clone()));
        match &batch.members.clone()[..] {
            _ if is_red_base && unforced.is_empty() => batch.phase = Phase::Checking(suite + 1),
            [only]
                if is_red_base && self.notes.possible_cures.iter().flatten().any(|key| *key == only.key) =>
            {
                self.notes.possible_cures.iter_mut().for_each(|keys| keys.retain(|key| *key != only.key));
                self.break_up();
            }
            // With no tests named, one may cure the base while another breaks it anew.
            members @ [_, _, ..] if is_red_base && is_unspecific && self.notes.possible_cures.is_none() => {
                self.break_up();
                self.notes.possible_cures = Some(members.iter().map(|member| member.key.clone()).collect());
            }
            _ if is_red_base => {
                self.break_up();
                for key in unforced {
                    let words = format!(
                        "{base} fails its checks without it too: {names}. Mend that first, or promote it with \
                         `coli ready {key} --force` to land it all the same."
                    );
                    self.stand(&key, Standing::Refused(words));
                }
            }
            [Member { key, head, .. }] => {
                self.break_up();
                let words = format!("Merged onto {base}, it fails its checks: {names}.");
                self.stand(key, Standing::SentBack { words, head: head.clone(), failures });
            }
            members => {
                self.break_up();
                self.notes.suspects = Some(members.len());
            }
        }
    }

    fn on_merged(&mut self, outcomes: Vec<(IssueKey, Outcome)>, is_stale: bool) {
        for (key, outcome) in outcomes {
            if let Some(batch) = &mut self.notes.batch
                && let Some(member) = batch.members.extract_if(.., |member| member.key == key).next()
                && let Outcome::Left(Standing::Landed { span: Some(span), .. }) = &outcome
            {
                batch.onto.clone_from(&span.after);
                batch.onto_tree = member.tree;
            }
            match outcome {
                Outcome::Left(standing) => self.stand(&key, standing),
                Outcome::InMergeQueue => {
                    self.acquit_one();
                    self.stand(&key, Standing::Waiting(IN_MERGE_QUEUE.to_owned()));
                    self.notes
                        .entries
                        .iter_mut()
                        .filter(|it| it.key == key)
                        .for_each(|it| it.is_in_merge_queue = true);
                }
            }
        }
        if is_stale || self.members().is_empty() {
            self.break_up();
        }
    }

    /// Takes the steps that follow from how the queue stands.
    fn advance(&mut self) {
        self.hold_members();
        let is_held =
            |member: &Member| self.notes.entries.iter().any(|it| it.key == member.key && it.is_told);
        let are_all_held = self.members().iter().all(is_held);
        if let Some(batch) = &mut self.notes.batch {
            if batch.phase == Phase::Holding && are_all_held {
                batch.phase = Phase::Checking(0);
            }
            if batch.phase == Phase::Checking(batch.suites.len()) {
                batch.phase = Phase::Merging;
            }
        }
        self.hold_members();
        self.begin_examination();
        let delay = self.notes.agenda.delays().next().cloned();
        for entry in self.notes.entries.iter_mut().filter(|entry| !entry.bulletin.standing.is_leaving()) {
            if entry.bulletin.delay != delay {
                entry.bulletin.delay.clone_from(&delay);
                entry.is_told = false;
            }
        }
        if self.notes.entries.iter().all(|entry| entry.is_told) {
            self.notes.agenda.settle(&OrderState::AwaitsQuiet, Ok(()));
        }
    }

    fn hold_members(&mut self) {
        let Some(Batch { members, suites, phase, .. }) = self.notes.batch.clone() else { return };
        let base = &self.queue.base;
        let is_merging = phase == Phase::Merging;
        let words = match members.len() {
            _ if is_merging => format!("Merging into {base}."),
            1 => format!("Checking {base} with it merged in."),
            several => format!("Checking {base} with a batch of {several} merged in."),
        };
        for Member { key, head, .. } in members {
            let hosts_checks = suites.iter().any(|suite| suite.key == key);
            self.stand(&key, Standing::Held { words: words.clone(), head, hosts_checks, is_merging });
        }
    }

    fn begin_examination(&mut self) {
        let Notes { batch, examination: None, agenda, .. } = &self.notes else { return };
        let Some(Batch { phase: Phase::Checking(place) | Phase::Blaming(place, _), suites, .. }) = batch
        else {
            return;
        };
        let (Some(suite), true) = (suites.get(*place).cloned(), agenda.leftovers.is_empty()) else { return };
        self.notes.sessions += 1;
        let session = SessionId::new(format!("{}.landing{}", suite.key, self.notes.sessions));
        self.notes.examination = Some(Examination { session, key: suite.key, recipe: suite.recipe });
    }

    fn end_examination(&mut self) {
        self.notes.agenda.leftovers.extend(self.notes.examination.take());
    }

    /// Ends the batch. What is left of it waits for the next survey.
    fn break_up(&mut self) {
        self.end_examination();
        self.notes.deaths = 0;
        self.notes.agenda.clear_lane(Lane::Step);
        for member in self.notes.batch.take().into_iter().flat_map(|batch| batch.members) {
            self.stand(&member.key, Standing::Waiting(ITS_TURN.to_owned()));
        }
    }

    fn refuse_batch(&mut self, words: &str) {
        let members = self.members().to_vec();
        self.break_up();
        members.iter().for_each(|member| self.stand(&member.key, Standing::Refused(words.to_owned())));
    }

    fn refuse_all(&mut self, words: &str) {
        self.break_up();
        for entry in self.notes.entries.iter_mut().filter(|entry| !entry.bulletin.standing.is_leaving()) {
            entry.stand(Standing::Refused(words.to_owned()));
        }
    }

    fn stand(&mut self, key: &IssueKey, standing: Standing) {
        match standing {
            Standing::Landed { .. } => self.acquit_one(),
            // Without it, the rest may pass together.
            _ if standing.is_leaving() => self.notes.suspects = None,
            _ => {}
        }
        if standing.is_leaving() {
            self.notes.possible_cures = None;
        }
        if let Some(entry) = self.notes.entries.iter_mut().find(|entry| entry.key == *key) {
            entry.stand(standing);
        }
    }

    fn acquit_one(&mut self) {
        self.notes.suspects = self.notes.suspects.map(|suspects| suspects - 1).filter(|left| *left > 0);
    }

    fn members(&self) -> &[Member] {
        self.notes.batch.as_ref().map_or(&[], |batch| &batch.members)
    }

    fn is_merging(&self) -> bool {
        self.notes.batch.as_ref().is_some_and(|batch| batch.phase == Phase::Merging)
    }
}
