//! Whole graphs of tasks under the scheduler: its rules and theirs, with events in any order.

use coli_protocol::*;
use proptest::collection::vec;
use proptest::prelude::*;

use super::{Sim, key, link, pull_request, repo};
use crate::entity::Input;
use crate::scheduler::{pass, why};
use crate::settings::routing::Router;
use crate::world::mail::task::{News, Order};

const PATHS: [&str; 7] = [".", "src", "src/a", "src/ab", "src/a/b", "db", "docs"];

#[derive(Debug, Clone)]
struct Node {
    /// Whether each earlier node blocks it.
    edges: Vec<bool>,
    paths: Vec<&'static str>,
    fails: bool,
}

fn nodes() -> impl Strategy<Value = Vec<Node>> {
    let node = (
        vec(prop::bool::weighted(0.25), 8),
        vec(prop::sample::select(&PATHS[..]), 0..3),
        prop::bool::weighted(0.1),
    );
    vec(node.prop_map(|(edges, paths, fails)| Node { edges, paths, fails }), 1..9)
}

/// Worked out without [`Scope`], which is under test.
fn overlap(one: &Node, other: &Node) -> bool {
    let holds = |outer: &str, inner: &str| outer == "." || std::path::Path::new(inner).starts_with(outer);
    one.paths.iter().any(|a| other.paths.iter().any(|b| holds(a, b) || holds(b, a)))
}

struct Board {
    nodes: Vec<Node>,
    sims: Vec<Sim>,
    schedule: Schedule,
    concurrency: u32,
    clock: u64,
}

impl Board {
    fn new(concurrency: u32) -> Self {
        Self { nodes: Vec::new(), sims: Vec::new(), schedule: Schedule::default(), concurrency, clock: 0 }
    }

    fn blockers(&self, target: usize) -> impl Iterator<Item = usize> {
        (0..target).zip(&self.nodes[target].edges).filter(|(_, blocks)| **blocks).map(|(earlier, _)| earlier)
    }

    fn dispatch(&mut self, node: Node) {
        let (target, scope) =
            (self.nodes.len(), Vec::from_iter(node.paths.iter().map(|path| (*path).to_owned())));
        self.nodes.push(node);
        let blocked_by = self.blockers(target).map(|it| link(it as u32 + 1, IssueState::Unstarted)).collect();
        let mut sim = Sim::new();
        sim.settings.state_sync = false;
        sim.issue = Issue::builder().key(key(target as u32 + 1)).title("").blocked_by(blocked_by).build();
        let options = DispatchOptions::builder().triage(false).scope(scope.try_into().unwrap()).build();
        let dispatch = Order::Dispatch { issue: sim.issue.clone().into(), repo: Some(repo("app")), options };
        self.sims.push(sim);
        self.sim(target).order(dispatch).unwrap();
    }

    fn sim(&mut self, target: usize) -> &mut Sim {
        self.clock += 1000;
        self.sims[target].now = Timestamp(self.clock);
        &mut self.sims[target]
    }

    fn state(&self) -> State {
        let tasks = self.sims.iter().map(|sim| Change::Task {
            key: sim.task().key.clone(),
            change: TaskChange::Created { task: sim.task().clone().into() },
        });
        let mut state = State::default();
        tasks
            .chain(self.schedule.as_changes().into_iter().map(|change| Change::Schedule { change }))
            .for_each(|change| state.apply(&change).unwrap());
        state
    }

    /// Gives whether anything came of it.
    fn round(&mut self) -> bool {
        let (state, mut settings) = (self.state(), self.sims[0].settings.clone());
        settings.concurrency = self.concurrency;
        let router = Router {
            settings: &settings,
            agents: &self.sims[0].agents,
            schedule: state.schedule(),
            now: Timestamp(self.clock),
        };
        let round = pass(&state, state.tasks(), router);
        round.changes.iter().for_each(|change| self.schedule.apply(change));
        let is_news = !round.changes.is_empty() || !round.announcements.is_empty();
        for (task, news) in round.announcements.into_iter().map(|notice| notice.addressed()) {
            self.sim(task.number().parse::<usize>().unwrap() - 1).take(Input::News(news)).unwrap();
        }
        self.require_sound();
        is_news
    }

    /// Takes one task one step on, if it has one to take.
    fn step(&mut self, target: usize) -> bool {
        let (fails, landed) = (
            self.nodes[target].fails,
            Vec::from_iter(
                self.sims
                    .iter()
                    .filter(|it| it.task().status == Status::Done)
                    .map(|it| it.task().key.clone()),
            ),
        );
        let sim = self.sim(target);
        sim.issue
            .blocked_by
            .iter_mut()
            .filter(|link| landed.contains(&link.key))
            .for_each(|link| link.state = IssueState::Completed);
        let before = sim.record.clone();
        // Not `proceed`, which would grant it a slot behind the scheduler's back.
        while let Some(duty) = sim.immediate_duty() {
            sim.report(duty.clone(), Ok(sim.success(&duty)));
        }
        match sim.task().clone() {
            _ if sim.record != before => {}
            Task { session: Some(_), .. } if fails => {
                sim.end(coli_runtimes::Ending::Failed { reason: "No.".into() })
            }
            Task { session: Some(_), .. } => sim.end(coli_runtimes::Ending::finished("Done.")),
            Task { status: Status::PrOpen, pr: Some(was), .. } => sim
                .take(Input::News(News::PullRequest { was, now: pull_request(PullRequestState::Merged) }))
                .unwrap(),
            _ => return false,
        }
        self.require_sound();
        true
    }

    fn require_sound(&self) {
        let running = Vec::from_iter((0..self.sims.len()).filter(|it| {
            self.sims[*it].task().session.is_some()
                || self.sims[*it].task().slot.as_ref().is_some_and(|claim| claim.held)
        }));
        for &one in &running {
            assert!(
                running.iter().all(|other| one == *other || !overlap(&self.nodes[one], &self.nodes[*other])),
                "an overlap runs among {running:?}"
            );
            assert!(self.blockers(one).all(|it| self.status(it) == Status::Done), "{one} has started early");
        }
    }

    fn status(&self, target: usize) -> Status {
        self.sims[target].task().status
    }

    fn expected(&self, target: usize) -> Status {
        match self.nodes[target].fails {
            _ if self.blockers(target).any(|it| self.expected(it) != Status::Done) => Status::Blocked,
            true => Status::Error,
            false => Status::Done,
        }
    }
}

fn free(paths: &[&'static str]) -> Node {
    Node { edges: Vec::new(), paths: paths.to_vec(), fails: false }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(9), cases: 200, ..ProptestConfig::default() })]

    #[test]
    fn no_overlap_runs_together_no_task_starts_early_and_only_dependants_of_a_failure_wait(
        nodes in nodes(), concurrency in 1..5_u32, turns in vec(0..12_usize, 0..120),
    ) {
        let mut board = Board::new(concurrency);
        nodes.into_iter().for_each(|node| board.dispatch(node));
        let all = 0..board.sims.len();
        for turn in turns {
            if all.contains(&turn) { board.step(turn) } else { board.round() };
        }
        while board.round() || all.clone().any(|target| board.step(target)) {}
        for target in all {
            prop_assert_eq!(board.status(target), board.expected(target), "task {}", target);
        }
    }

    /// Only the task that was there first may hold it up, whoever comes after.
    #[test]
    fn none_starves(wanted in prop::sample::select(&PATHS[..]), others in vec(prop::sample::select(&PATHS[..]), 8..16), concurrency in 2..5_u32) {
        let mut board = Board::new(concurrency);
        board.dispatch(free(&[others[0]]));
        board.round();
        board.dispatch(free(&[wanted]));
        board.dispatch(free(&[others[1]]));
        board.round();
        while board.step(0) {}
        for path in &others[2..] {
            board.dispatch(free(&[path]));
        }
        board.round();
        prop_assert_eq!(board.status(1), Status::Working);
    }
}

#[test]
fn why_names_the_holder_of_a_scope_or_the_task_that_is_ahead_for_it() {
    let mut board = Board::new(9);
    for paths in [&["src/a"], &["src"], &["src/ab"], &["db"]] {
        board.dispatch(free(paths));
    }
    board.round();
    let (state, sim) = (board.state(), &board.sims[0]);
    let router = Router {
        settings: &sim.settings,
        agents: &sim.agents,
        schedule: state.schedule(),
        now: Timestamp(0),
    };
    let explained = |number| why(state.task(&key(number)).unwrap(), &state, router).explanation;
    assert_eq!(explained(2), "LOC-2 waits for its scope src/a. LOC-1 (working) holds it.");
    assert_eq!(
        explained(3),
        "LOC-3 waits for its scope src/ab. LOC-2 (queued) is ahead in the queue for it."
    );
    assert_eq!(board.status(3), Status::Working);
}
