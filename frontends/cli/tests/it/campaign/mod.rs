//! The fault campaign: real tasks under random faults, and then a check of every guarantee.
//!
//! `docs/reliability.md` has the method. A seed fixes the tasks and the order of the faults, but not
//! where each one lands.

mod agent;
mod errands;
mod faults;
mod guarantees;
mod operator;
mod sabotage;
mod writers;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{env, thread};

use coli_protocol::{Mirror, MirrorError, Response, Snapshot, Spend, State, Update};
use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use self::faults::Faults;
use self::guarantees::{Guarantee, Violation};
use self::operator::{Account, Operator};
use self::writers::Writers;
use crate::elsewhere::sshd::Sshd;
use crate::real_claude::hosted::Hosted;
use crate::world::{Running, World, eventually, signal};

const TASKS: usize = 30;
const FOLLOWERS: usize = 3;
const LONGEST_PAUSE_MS: u64 = 1200;
/// A service's failures pile up until calls meet them. Once the last task's retries are further apart than new failures,
/// the service is down for as long as the faults go on. Its wait by this time is well within an operator's patience.
const LONGEST_STORM: Duration = Duration::from_mins(3);

struct Plan {
    seed: u64,
    tasks: usize,
    /// It gets fewer if its tasks are done first, or its time is up.
    faults: usize,
}

/// A run that has been played. Its daemon has ended, and nothing has been checked yet.
struct Run {
    writers: Writers,
    /// What each operator was told.
    accounts: Vec<Account>,
    /// What each follower made of its stream.
    mirrors: Vec<Result<Mirror, MirrorError>>,
    faults: BTreeMap<&'static str, usize>,
    /// How many sessions each runtime has had.
    sessions: BTreeMap<String, usize>,
    /// How many of its tasks were on the host.
    away: usize,
    hosted: Hosted,
    /// It outlives the daemon, which may have agents to stop there.
    _sshd: Sshd,
}

impl Run {
    fn play(plan: &Plan) -> Self {
        let ((hosted, sshd), mut rng) = (agent::stage(), Rng::with_seed(plan.seed));
        let world = &hosted.world;
        world.ok(&["daemon", "start"]);
        let writers = Writers::watch(&world.home);
        let mut followers: Vec<Running> =
            (0..FOLLOWERS).map(|_| world.spawn(&["--headless", "--follow"])).collect();
        followers.iter_mut().for_each(|follower| _ = follower.expect("snapshot"));

        let mut faults =
            Faults::new(&hosted, &sshd, followers.iter().map(Running::pid).collect(), rng.fork());
        let accounts = thread::scope(|scope| {
            let operate = |number| {
                let operator = Operator::new(&hosted, number, rng.fork());
                scope.spawn(move || operator.see_through())
            };
            let operators: Vec<_> = (0..plan.tasks).map(operate).collect();
            let calm = Instant::now() + LONGEST_STORM;
            let is_over = || Instant::now() > calm || operators.iter().all(|operator| operator.is_finished());
            while faults.count() < plan.faults && !is_over() {
                thread::sleep(Duration::from_millis(rng.u64(..LONGEST_PAUSE_MS)));
                faults.inject_one();
            }
            faults.relent();
            operators.into_iter().map(|operator| operator.join().unwrap()).collect()
        });
        let faults = faults.tally();
        let mirrors = wind_down(world, followers);
        let (mut sessions, state) = (BTreeMap::new(), mirrors.iter().flatten().next().map(Mirror::state));
        let away = state.into_iter().flat_map(State::tasks).filter(|task| task.workplace.is_some()).count();
        for entry in state.into_iter().flat_map(ledger) {
            *sessions.entry(entry.runtime.clone()).or_default() += 1;
        }
        Self { writers, accounts, mirrors, faults, sessions, away, hosted, _sshd: sshd }
    }
}

/// Ends the daemon with a signal, which changes no state, once the followers have heard its last.
fn wind_down(world: &World, mut followers: Vec<Running>) -> Vec<Result<Mirror, MirrorError>> {
    let deadline = Instant::now() + Duration::from_secs(60);
    let version = eventually("the daemon to rest", || {
        world.coli(&["refresh"]);
        let before = snapshot(world);
        thread::sleep(Duration::from_secs(2));
        let is_at_rest = before.state.sessions().next().is_none() && snapshot(world) == before;
        (is_at_rest || Instant::now() > deadline).then_some(before.version)
    });
    followers.iter_mut().for_each(|follower| _ = follower.expect(&format!(r#""version":{version},"#)));
    signal(world.daemon_pid(), Signal::TERM);
    let mirror = |follower: Running| {
        let mut mirror = Mirror::default();
        for line in follower.finish().stdout.lines() {
            let update = match serde_json::from_str(line).unwrap() {
                Response::Snapshot(snapshot) => Update::Snapshot(snapshot),
                Response::Delta(delta) => Update::Delta(delta),
                _ => continue,
            };
            mirror.update(update)?;
        }
        Ok(mirror)
    };
    followers.into_iter().map(mirror).collect()
}

fn snapshot(world: &World) -> Snapshot {
    let lines = world.coli(&["--headless"]).exits(0).json_lines();
    serde_json::from_value(lines[1].clone()).unwrap()
}

fn ledger(state: &State) -> impl Iterator<Item = &Spend> {
    state.tasks().flat_map(|task| &task.spend).chain(state.spend_outside_tasks())
}

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

#[test]
fn every_guarantee_holds_under_random_faults() {
    let (wanted, mut total) = (setting("COLI_CAMPAIGN_FAULTS", 100), BTreeMap::new());
    for seed in setting("COLI_CAMPAIGN_SEED", 1) as u64.. {
        let (start, faults) = (Instant::now(), wanted - total.values().sum::<usize>().min(wanted));
        if faults == 0 {
            break;
        }
        let run = Run::play(&Plan { seed, tasks: TASKS, faults });
        let violations: Vec<Violation> = run.check();
        let sum = |count: fn(&Account) -> usize| run.accounts.iter().map(count).sum::<usize>();
        let summary = json!({
            "seed": seed, "seconds": start.elapsed().as_secs(), "faults": run.faults.values().sum::<usize>(),
            "commands": sum(|it| it.acknowledged), "repeats": sum(|it| it.repeats), "resumed": sum(|it| it.resumed),
            "sessions": run.sessions, "on_the_host": run.away, "violations": violations.len(),
        });
        println!("{summary}");
        assert!(violations.is_empty(), "{violations:#?}");
        run.faults.iter().for_each(|(kind, count)| *total.entry(*kind).or_default() += count);
    }
    println!("{total:#?}");
}

#[test]
fn the_check_fails_for_each_guarantee_that_is_broken_on_purpose() {
    let run = Run::play(&Plan { seed: 1, tasks: 3, faults: 0 });
    assert_eq!((run.check(), run.away), (vec![], 1));
    assert!(
        run.hosted.model.requests().iter().any(|request| request.mentions("You hold")),
        "no lease was held"
    );
    let _strays = sabotage::break_every_guarantee(&run);
    let violations = run.check();
    for (guarantee, words) in sabotage::EXPECTED {
        let is_found = violations.iter().any(|it| it.0 == guarantee && it.1.contains(words));
        assert!(is_found, "{guarantee:?}, {words:?} is not in {violations:#?}");
    }
    assert!(Guarantee::ALL.iter().all(|it| sabotage::EXPECTED.iter().any(|(broken, _)| broken == it)));
}
