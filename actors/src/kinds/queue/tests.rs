//! The queue's rules, with the test as the forge, the checks and the tasks.

use std::collections::{BTreeSet, HashSet};

use coli_protocol::{CheckResult, IssueKey, OperationId, PullRequest, PullRequestState, QueueId, Timestamp};
use coli_providers::ProviderError;
use proptest::prelude::*;

use super::notes::{Batch, Member, Phase, Suite};
use super::{Duty, Outcome, Progress, Record, rules};
use crate::checking::{CheckOutcome, Examined};
use crate::entity::tests::{pick, seeded};
use crate::entity::{Input, Kind};
use crate::settings::Settings;
use crate::world::mail::queue::{Order, Span, Standing, Terms};

/// A tree is the set of changes in it. Number 0 is a commit of the operator's.
type Tree = BTreeSet<u32>;

#[derive(Default)]
struct Sim {
    record: Option<Record>,
    base: Tree,
    /// A tree fails if it has all of one of these.
    faults: Vec<Tree>,
    is_forced: bool,
    checked: HashSet<Tree>,
    left: Vec<(u32, Standing)>,
    orders: u32,
}

fn key(number: u32) -> IssueKey {
    format!("LOC-{number}").parse().unwrap()
}

fn number(key: &IssueKey) -> u32 {
    key.as_str()[4..].parse().unwrap()
}

fn name(tree: &Tree) -> String {
    serde_json::to_string(tree).unwrap()
}

impl Sim {
    fn with_faults(faults: &[&[u32]]) -> Self {
        Self { faults: faults.iter().map(|it| it.iter().copied().collect()).collect(), ..Self::default() }
    }

    fn take(&mut self, input: Input<Record>) {
        if let Ok(decision) =
            rules::decide(&QueueId::new("q"), self.record.as_ref(), input, Timestamp::default())
        {
            self.record = decision.record;
        }
    }

    fn order(&mut self, order: Order) {
        self.orders += 1;
        self.take(Input::Order { id: OperationId::new(self.orders.to_string()), order });
    }

    fn join(&mut self, numbers: impl IntoIterator<Item = u32>) {
        let keys = numbers.into_iter().filter(|it| !self.base.contains(it)).map(key).collect();
        self.order(Order::Join { repo: "app".into(), base: "main".into(), keys, terms: Terms::default() });
    }

    fn is_green(&self, tree: &Tree) -> bool {
        !self.faults.iter().any(|fault| fault.is_subset(tree))
    }

    fn duties(&self) -> Vec<Duty> {
        self.record.iter().flat_map(Kind::duties).collect()
    }

    fn survey(&self, Record { notes, .. }: &Record) -> Progress {
        let mut tree = self.base.clone();
        let mut member = |key: &IssueKey| {
            tree.insert(number(key));
            let (head, description) = Default::default();
            Member {
                key: key.clone(),
                number: 1,
                head,
                fork_point: None,
                description,
                is_forced: self.is_forced,
                tree: name(&tree),
            }
        };
        let keys = Vec::from_iter(notes.entries.iter().map(|entry| &entry.key));
        let cure = notes.possible_cures.iter().flatten().find(|key| keys.contains(key));
        let keys = cure.map_or(keys, |cure| vec![cure]);
        let members = Vec::from_iter(keys.into_iter().take(notes.room()).map(&mut member));
        let suites = vec![Suite { key: members[0].key.clone(), recipe: Default::default() }];
        let onto = name(&self.base);
        let batch = Batch {
            onto_tree: onto.clone(),
            onto,
            commit: name(&tree),
            members,
            suites,
            phase: Phase::Holding,
        };
        Progress::Surveyed { standings: Vec::new(), batch: Some(Box::new(batch)) }
    }

    fn check(&mut self, batch: &Batch) -> Progress {
        let tree = if matches!(batch.phase, Phase::Blaming(..)) { &batch.onto } else { &batch.commit };
        let tree: Tree = serde_json::from_str(tree).unwrap();
        let passed = self.is_green(&tree);
        self.checked.insert(tree);
        let result =
            CheckResult::builder().name("test").command("t").passed(passed).exit_code((!passed).into());
        Progress::Checked(Examined::Checked(vec![CheckOutcome {
            result: result.build(),
            altered: Vec::new(),
        }]))
    }

    fn merge(&mut self, batch: &Batch) -> Progress {
        if batch.onto_tree != name(&self.base) {
            return Progress::Merged { outcomes: Vec::new(), is_stale: true };
        }
        let landed = |member: &Member| {
            let pr = PullRequest::builder().number(1).state(PullRequestState::Merged).title("").body("");
            let pr = Box::new(pr.branch("").base("main").head("").build());
            let span = Some(Span { before: String::new(), after: member.tree.clone() });
            (member.key.clone(), Outcome::Left(Standing::Landed { pr, span, is_unchecked: false }))
        };
        for member in &batch.members {
            assert!(self.base.insert(number(&member.key)), "{} lands twice", member.key);
        }
        assert!(self.checked.contains(&self.base), "{:?} has not been checked", self.base);
        assert!(self.is_forced || self.is_green(&self.base), "{:?} is red", self.base);
        Progress::Merged { outcomes: batch.members.iter().map(landed).collect(), is_stale: false }
    }

    fn perform(&mut self, duty: Duty) {
        let record = self.record.clone().unwrap();
        let progress = match (&duty, &record.notes.batch) {
            (Duty::Tell(key), _) => {
                let bulletin = &record.notes.entries.iter().find(|it| it.key == *key).unwrap().bulletin;
                if bulletin.standing.is_leaving() {
                    self.left.push((number(key), bulletin.standing.clone()));
                }
                Progress::Told { bulletin: Box::new(bulletin.clone()), is_held: true }
            }
            (Duty::Survey { .. }, _) => self.survey(&record),
            (Duty::Check(_), Some(batch)) => self.check(batch),
            (Duty::Merge(_), Some(batch)) => self.merge(batch),
            _ => Progress::Done,
        };
        self.take(Input::Progress { duty, result: Ok(progress) });
    }

    /// Lets everything succeed, until the queue is gone.
    fn finish(&mut self) {
        for _ in 0..10_000 {
            let Some(record) = &self.record else { return };
            match (record.duties().pop(), record.alarm(&Settings::default())) {
                (Some(duty), _) => self.perform(duty),
                (None, Some(at)) => self.take(Input::Alarm(at)),
                (None, None) => panic!("it is stuck: {record:#?}"),
            }
        }
        panic!("it goes round in circles: {:#?}", self.record);
    }

    fn those(&self, is_wanted: fn(&Standing) -> bool) -> Vec<u32> {
        self.left.iter().filter(|(_, standing)| is_wanted(standing)).map(|(number, _)| *number).collect()
    }
}

#[test]
fn ten_that_work_together_take_one_run() {
    let mut sim = Sim::default();
    sim.join(1..=10);
    sim.finish();
    assert_eq!((sim.base.len(), sim.checked.len()), (10, 1));
}

#[test]
fn nine_of_ten_land_in_at_most_seven_runs_wherever_the_bad_one_is() {
    for bad in 1..=10 {
        let mut sim = Sim::with_faults(&[&[bad]]);
        sim.join(1..=10);
        sim.finish();
        assert_eq!(sim.those(|it| matches!(it, Standing::SentBack { .. })), [bad]);
        assert_eq!(sim.base.len(), 9);
        assert!(sim.checked.len() <= 7, "{} runs with number {bad}", sim.checked.len());
    }
}

#[test]
fn of_two_that_fail_together_the_later_goes_back() {
    let mut sim = Sim::with_faults(&[&[2, 5]]);
    sim.join(1..=6);
    sim.finish();
    assert_eq!(sim.those(|it| matches!(it, Standing::SentBack { .. })), [5]);
}

#[test]
fn a_red_base_sends_nobody_back_and_takes_only_what_is_forced() {
    for is_forced in [false, true] {
        let mut sim = Sim { base: [0].into(), is_forced, ..Sim::with_faults(&[&[0]]) };
        sim.join(1..=10);
        sim.finish();
        let refused = sim.those(|it| matches!(it, Standing::Refused(words) if words.contains("--force")));
        assert_eq!((sim.base.len() - 1, refused.len()), if is_forced { (10, 0) } else { (0, 10) });
        // The batch and the base, and then each alone, in case one is the cure.
        assert_eq!(sim.checked.len(), if is_forced { 2 } else { 12 });
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn in_any_history_the_base_gets_only_green_trees_and_the_queue_ends(
        faults in prop::collection::vec(prop::collection::btree_set(1..12_u32, 1..3), 0..3),
        history in prop::collection::vec((0..20_u32, 0..1000_u32), 0..300),
    ) {
        let mut sim = Sim { faults, ..Sim::default() };
        for (happening, number) in history {
            let duty = pick(sim.duties(), number as usize);
            let mut fail = |error| duty.clone().into_iter().for_each(|duty| sim.take(Input::Progress { duty, result: Err(ProviderError::clone(&error)) }));
            match happening {
                0 => fail(ProviderError::unavailable("Down.")),
                1 if !matches!(duty, Some(Duty::Tell(_))) => fail(ProviderError::Refused("No.".into())),
                2 => sim.join((1..12).filter(|it| number >> (it % 10) & 1 == 1)),
                3 => sim.order(Order::Withdraw(key(number % 12))),
                4 => sim.order(Order::Suspend),
                5 => drop(sim.base.insert(100 + number)),
                6 => sim.take(Input::Alarm(Timestamp(u64::MAX))),
                _ => duty.into_iter().for_each(|duty| sim.perform(duty)),
            }
        }
        sim.finish();
    }
}
