//! The faults. One counts only if it has hit something.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use coli_doubles::{Failure, Match, Reply, Server};
use coli_engine::Fault;
use coli_protocol::{ChannelName, Response, State};
use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use super::agent::PROJECT;
use crate::elsewhere::sshd::Sshd;
use crate::real_claude::hosted::Hosted;
use crate::world::{Process, signal};

/// In tries at a fault. Others meanwhile meet a daemon that cannot reach its host.
const LONGEST_OUTAGE: usize = 6;

/// A call's failure counts when a call meets it, which is on the double's thread.
#[derive(Clone, Default)]
struct Tally(Arc<Mutex<BTreeMap<&'static str, usize>>>);

impl Tally {
    fn add(&self, kind: &'static str) {
        *self.0.lock().unwrap().entry(kind).or_default() += 1;
    }
}

pub struct Faults<'a> {
    hosted: &'a Hosted,
    sshd: &'a Sshd,
    /// For how many more tries the host stays out of reach.
    outage: usize,
    /// The pids of the followers, and whether each is stalled.
    followers: Vec<(u32, bool)>,
    rng: Rng,
    tally: Tally,
}

impl<'a> Faults<'a> {
    pub fn new(hosted: &'a Hosted, sshd: &'a Sshd, followers: Vec<u32>, rng: Rng) -> Self {
        Self {
            hosted,
            sshd,
            outage: 0,
            followers: followers.into_iter().map(|pid| (pid, false)).collect(),
            rng,
            tally: Tally::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.tally().values().sum()
    }

    pub fn tally(&self) -> BTreeMap<&'static str, usize> {
        self.tally.0.lock().unwrap().clone()
    }

    pub fn inject_one(&mut self) {
        let is = |subcommand: &'static str| {
            move |process: &Process| process.args.get(1..) == Some(&[subcommand.to_owned()])
        };
        let has_arg =
            |process: &Process, args: &[&str]| process.args.iter().any(|arg| args.contains(&arg.as_str()));
        let is_agent =
            |process: &Process| has_arg(process, &["--input-format=stream-json", "app-server", "--acp"]);
        let is_of_a_window = |process: &Process| process.variable("COLI_HOOK").is_some();
        // Drawn whatever the kind, so that what is running cannot change the rest of the sequence.
        let (kind, choice, services) = (self.rng.u8(..112), self.rng.usize(..), &self.hosted.services);
        self.outage = self.outage.saturating_sub(1);
        if self.outage == 0 {
            self.sshd.mend();
        }
        match kind {
            0..7 => self.kill("kill the daemon", choice, is("daemon")),
            7..10 => {
                self.kill("kill the supervisor", choice, is("supervisor"));
                self.kill("kill the daemon", choice, is("daemon"));
                // A stalled follower may be the one whose turn it is to start the next.
                self.wake_followers();
                self.hosted.world.coli(&["daemon", "start"]);
            }
            10..20 => self.kill("kill a runner", choice, is("runner")),
            20..28 => self.kill("kill an agent", choice, is_agent),
            28..32 => self.kill("kill a process of a window", choice, is_of_a_window),
            32..68 => self.panic_an_actor(choice),
            68..78 => self.stall_or_wake(choice),
            78..89 => self.fail_a_call("fail a call to Linear", &services.linear, choice),
            89..100 => self.fail_a_call("fail a call to GitHub", &services.github, choice),
            100..103 => self.kill("kill the host's end of the link", choice, is("host")),
            _ => self.cut_the_link(choice),
        }
    }

    /// Ends what is still going on.
    pub fn relent(&mut self) {
        self.hosted.services.linear.recover();
        self.hosted.services.github.recover();
        self.sshd.mend();
        self.wake_followers();
    }

    fn cut_the_link(&mut self, choice: usize) {
        if self.outage == 0 && !self.hosted.world.pids_of("host").is_empty() {
            self.sshd.cut();
            self.outage = 1 + choice % LONGEST_OUTAGE;
            self.tally.add("cut the link to the host");
        }
    }

    fn kill(&self, kind: &'static str, choice: usize, is_victim: impl Fn(&Process) -> bool) {
        let victims: Vec<_> = self.hosted.world.processes().into_iter().filter(is_victim).collect();
        if let Some(victim) = pick(&victims, choice) {
            signal(victim.pid, Signal::KILL);
            self.tally.add(kind);
        }
    }

    fn panic_an_actor(&self, choice: usize) {
        let state = self.state().unwrap_or_default();
        let tasks: Vec<_> = state.sessions().filter_map(|session| session.owner.task().cloned()).collect();
        let task = pick(&tasks, choice >> 8).cloned();
        let proposal = state.proposals().max_by_key(|proposal| proposal.created_at);
        let review = state.reviews().max_by_key(|review| review.status_since);
        let plan = state.plans().max_by_key(|plan| plan.created_at);
        let (kind, fault) = match choice % 32 {
            0 => ("panic the root", Some(Fault::Root)),
            1 | 2 => ("panic the registry", Some(Fault::Registry)),
            3 | 4 => ("panic the scheduler", Some(Fault::Scheduler)),
            5 | 6 => ("panic the tasks' supervisor", Some(Fault::Entities)),
            7 => ("panic a poller", Some(Fault::TrackerPoller)),
            8 => ("panic a poller", Some(Fault::ForgePoller)),
            9 => ("panic a poller", Some(Fault::RetentionPoller)),
            10 => ("panic a repository", Some(Fault::Repo(self.hosted.world.repo.clone()))),
            11 => ("panic a proposal", proposal.map(|it| Fault::Proposal(it.id.clone()))),
            12 => ("panic a poller", Some(Fault::ReviewPoller)),
            13 => ("panic a poller", Some(Fault::Radar)),
            14 | 15 => ("panic a review", review.map(|it| Fault::Review(it.key.clone()))),
            16 | 17 => ("panic a plan", plan.map(|it| Fault::Plan(it.id.clone()))),
            18 => ("panic a channel", Some(Fault::Channel(ChannelName::of_project(PROJECT)))),
            19 => ("panic the leases", Some(Fault::Leases)),
            20 => ("panic a poller", Some(Fault::BranchPoller)),
            21..24 => ("panic a landing queue", state.queues().next().map(|it| Fault::Queue(it.id.clone()))),
            24..28 => ("panic a task", task.map(Fault::Task)),
            _ => ("panic a session", task.map(Fault::Session)),
        };
        // The root takes the daemon with it, perhaps before that has replied.
        let hit = |fault| self.send(&fault).is_ok_and(|reply| reply == "true" || fault == Fault::Root);
        if fault.is_some_and(hit) {
            self.tally.add(kind);
        }
    }

    fn send(&self, fault: &Fault) -> std::io::Result<String> {
        let mut socket =
            UnixStream::connect(coli_os::socket::path_for(&self.hosted.world.state_dir(), "faults.sock"))?;
        socket.set_read_timeout(Some(Duration::from_secs(30)))?;
        socket.write_all(&serde_json::to_vec(fault)?)?;
        socket.shutdown(Shutdown::Write)?;
        let mut reply = String::new();
        socket.read_to_string(&mut reply).map(|_| reply)
    }

    fn state(&self) -> Option<State> {
        let mut socket = self.hosted.world.socket().ok()?;
        socket.send(&json!({"type": "subscribe"})).ok()?;
        let Response::Snapshot(snapshot) = socket.receive().ok()? else { return None };
        Some(snapshot.state)
    }

    fn stall_or_wake(&mut self, choice: usize) {
        let place = choice % self.followers.len();
        let (pid, is_stalled) = &mut self.followers[place];
        *is_stalled ^= true;
        signal(*pid, if *is_stalled { Signal::STOP } else { Signal::CONT });
        if *is_stalled {
            self.tally.add("stall a client");
        }
    }

    fn wake_followers(&mut self) {
        for (pid, is_stalled) in &mut self.followers {
            signal(*pid, Signal::CONT);
            *is_stalled = false;
        }
    }

    /// Mostly a write, since polls would otherwise meet nearly every failure.
    fn fail_a_call(&self, kind: &'static str, service: &Server, choice: usize) {
        let failures = [
            Reply::text(502, "Bad Gateway").into(),
            Failure::Disconnect,
            Failure::LoseReply,
            Failure::LoseReply,
        ];
        let (tally, takes_reads) = (self.tally.clone(), (choice >> 8).is_multiple_of(3));
        let next = Match::when(move |request| {
            (takes_reads || request.is_write()).then(|| tally.add(kind)).is_some()
        });
        service.fail(next, 1, failures[choice % failures.len()].clone());
    }
}

fn pick<T>(items: &[T], choice: usize) -> Option<&T> {
    items.get(choice.checked_rem(items.len())?)
}
