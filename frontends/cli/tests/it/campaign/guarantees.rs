//! What has to be true after any run. Each check goes by a record that coli does not keep itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use coli_doubles::github::PullState;
use coli_protocol::{MessageState, Mirror, MirrorError, ProposalState, Sender, Snapshot, State, Status};

use super::operator::Account;
use super::{Run, agent, ledger, snapshot};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guarantee {
    CommandsTakeEffectOnce,
    MirrorsEqualTheStore,
    NothingOutwardHappensTwice,
    OneWriterInAWorktree,
    TheLedgerIsWhatWasReported,
    NoProcessIsLeft,
    NoLockIsLeft,
    EveryTaskSettles,
}

impl Guarantee {
    pub const ALL: [Self; 8] = [
        Self::CommandsTakeEffectOnce,
        Self::MirrorsEqualTheStore,
        Self::NothingOutwardHappensTwice,
        Self::OneWriterInAWorktree,
        Self::TheLedgerIsWhatWasReported,
        Self::NoProcessIsLeft,
        Self::NoLockIsLeft,
        Self::EveryTaskSettles,
    ];
}

#[derive(Debug, PartialEq, Eq)]
pub struct Violation(pub Guarantee, pub String);

impl Run {
    /// A fresh daemon reads the store, so nothing here comes from the memory of one that took part.
    pub fn check(&self) -> Vec<Violation> {
        let (world, processes) = (&self.hosted.world, self.processes_left());
        let stored = snapshot(world);
        let findings = |guarantee| match guarantee {
            Guarantee::CommandsTakeEffectOnce => self
                .accounts
                .iter()
                .flat_map(|account| {
                    [self.commands(account, &stored.state), self.posts(account, &stored.state)].concat()
                })
                .collect(),
            Guarantee::MirrorsEqualTheStore => self.mirrors(&stored),
            Guarantee::NothingOutwardHappensTwice => self
                .accounts
                .iter()
                .flat_map(|account| [self.outward(account, &stored.state), self.errands(account)].concat())
                .collect(),
            Guarantee::OneWriterInAWorktree => self.writers.clashes(),
            Guarantee::TheLedgerIsWhatWasReported => self.ledger(&stored.state),
            Guarantee::NoProcessIsLeft => processes.clone(),
            Guarantee::NoLockIsLeft => self.locks_left(),
            Guarantee::EveryTaskSettles => self.unsettled(&stored.state),
        };
        let violations =
            Guarantee::ALL.map(|it| findings(it).into_iter().map(move |finding| Violation(it, finding)));
        crate::world::signal(world.daemon_pid(), rustix::process::Signal::TERM);
        violations.into_iter().flatten().collect()
    }

    fn commands(&self, account: &Account, state: &State) -> Vec<String> {
        let Some(task) = account.key.as_ref().and_then(|key| state.task(key)) else {
            return vec![format!("{} has no task", account.title)];
        };
        let (log, requests) =
            (self.hosted.world.ok(&["logs", task.key.as_str()]), self.hosted.model.requests());
        let mut findings = Vec::from_iter(account.answers.iter().filter_map(|answer| {
            once(format!("the answer {answer}"), log.matches(&format!("Answer: {answer}")).count())
        }));
        let stored = Vec::from_iter(task.messages.iter().map(|message| message.text.to_string()));
        if stored != account.messages {
            findings
                .push(format!("{} has the messages {stored:?}, and not {:?}", task.key, account.messages));
        }
        // An agent that dies before its receipt is sent the message again.
        let deaths =
            log.matches("Its session died").count() + task.spend.iter().filter(|it| it.incomplete).count();
        for message in &task.messages {
            let readings =
                requests.iter().map(|it| it.messages.concat().matches(&*message.text).count()).max();
            let allowed = match message.state {
                MessageState::Delivered => 1..2 + deaths,
                // Only a window leaves one so, and never types it again.
                MessageState::Unverified => 0..2,
                _ => 0..0,
            };
            if !allowed.contains(&readings.unwrap_or(0)) {
                findings.push(format!("the model read {message:?} {readings:?} times"));
            }
        }
        findings.extend(account.proposal.iter().filter_map(|sentence| {
            once(
                format!("the proposal {sentence}"),
                state.proposals().filter(|it| it.sentence == *sentence).count(),
            )
        }));
        findings
    }

    /// An agent that dies before its conversation has kept the call makes it again.
    fn posts(&self, account: &Account, state: &State) -> Vec<String> {
        let (Some(key), posts) = (&account.key, || state.channels().flat_map(|it| &it.posts)) else {
            return Vec::new();
        };
        let requests = self.hosted.model.requests();
        let asked = requests
            .iter()
            .filter(|it| agent::is_asked_to_post(it) && it.mentions(&format!("resolving {key} ")))
            .count();
        let made = posts().filter(|post| post.from == Sender::Task(key.clone())).count();
        let own = once(
            format!("the post {}", account.post),
            posts().filter(|post| post.text == account.post).count(),
        );
        own.into_iter()
            .chain((made > asked).then(|| format!("{key} has {made} posts for {asked} calls")))
            .collect()
    }

    fn errands(&self, account: &Account) -> Vec<String> {
        let (linear, remote) = (&self.hosted.services.linear, &self.hosted.services.remote);
        let review = account
            .reviewed
            .map(|number| (format!("the review of #{number}"), remote.pull(number).record().submitted.len()));
        let planned =
            account.planned.iter().flat_map(|goal| agent::PLANNED.map(|part| format!("{goal} {part}"))).map(
                |title| {
                    (
                        format!("the planned issue {title}"),
                        linear.issues().iter().filter(|issue| issue.title == title).count(),
                    )
                },
            );
        planned.chain(review).filter_map(|(what, count)| once(what, count)).collect()
    }

    fn mirrors(&self, stored: &Snapshot) -> Vec<String> {
        let finding = |mirror: &Result<Mirror, MirrorError>| match mirror {
            Ok(mirror) if mirror.snapshot() == stored => None,
            Ok(mirror) => {
                Some(format!("a mirror at {} differs from the store at {}", mirror.version(), stored.version))
            }
            Err(error) => Some(error.to_string()),
        };
        self.mirrors.iter().filter_map(finding).collect()
    }

    fn outward(&self, account: &Account, state: &State) -> Vec<String> {
        let Some(task) = account.key.as_ref().and_then(|key| state.task(key)) else { return Vec::new() };
        let (linear, remote, key) = (&self.hosted.services.linear, &self.hosted.services.remote, &task.key);
        let (issue, file) = (linear.issue(key.as_str()), format!("{key}.txt"));
        let pulls = Vec::from_iter(
            remote
                .pulls()
                .into_iter()
                .filter(|pull| pull.branch.contains(&format!("/{}-", key.as_str().to_lowercase()))),
        );
        let counts = [
            ("issue", linear.issues().iter().filter(|issue| issue.title == account.title).count()),
            ("comment", issue.comments.iter().filter(|comment| comment.contains(&account.comment)).count()),
            ("link", issue.attachments.len()),
            ("pull request", pulls.len()),
            ("merge", pulls.iter().filter(|pull| pull.state == PullState::Merged).count()),
            ("commit on main", remote.git(&["log", "--format=%H", "main", "--", &file]).lines().count()),
        ];
        counts.into_iter().filter_map(|(what, count)| once(format!("the {what} of {key}"), count)).collect()
    }

    /// An entry that is marked as incomplete may lack the last turns, which its runner did not live to hear of.
    fn ledger(&self, state: &State) -> Vec<String> {
        let entries = Vec::from_iter(ledger(state).filter(|entry| entry.runtime == "claude"));
        let reported = agent::reported(&self.hosted.world);
        let (booked, billed) =
            (ledger(state).map(|it| it.tokens.input).sum::<u64>(), self.hosted.model.billed().input);
        let mut findings = Vec::from_iter(
            (booked > billed).then(|| format!("{billed} tokens were billed, and {booked} booked")),
        );
        for entry in &entries {
            let own = reported.iter().find(|(session, ..)| *session == entry.session);
            let said = own.map_or(&[[0; 3]][..], |(_, sums)| sums);
            let booked = [entry.tokens.input, entry.tokens.output, entry.cost_micro_usd.unwrap_or(0)];
            if said.last() != Some(&booked) && !(entry.incomplete && said.contains(&booked)) {
                findings.push(format!("{said:?} was reported, and the ledger has {entry:?}"));
            }
        }
        findings.extend(reported.iter().filter_map(|(session, ..)| {
            once(
                format!("the entry of {session}"),
                entries.iter().filter(|it| it.session == *session).count(),
            )
        }));
        findings
    }

    fn processes_left(&self) -> Vec<String> {
        let (world, deadline) = (&self.hosted.world, Instant::now() + Duration::from_secs(10));
        while !world.processes().is_empty() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(50));
        }
        world.processes().iter().map(|process| format!("{process:?}")).collect()
    }

    /// git's locks, and the directories of runners, here and on the host. coli's other locks end with their processes.
    fn locks_left(&self) -> Vec<String> {
        let world = &self.hosted.world;
        let is_within = |file: &Path, dir: &str| file.iter().any(|name| name == dir);
        let is_lock = |file: &PathBuf| {
            is_within(file, ".git")
                && (file.extension().is_some_and(|it| it == "lock") || file.ends_with("locked"))
        };
        // The operator's repository, the replicas and the host's depots are all below the root.
        let locks = files_under(&world.root).into_iter().filter(is_lock);
        let dirs = [world.state_dir().join("runners"), agent::host_root(world)].map(|dir| files_under(&dir));
        // `empty` is where an agent with no repository runs.
        let dirs =
            dirs.into_iter().flatten().filter(|file| is_within(file, "runners") && !is_within(file, "empty"));
        locks.chain(dirs).map(|it| it.display().to_string()).collect()
    }

    fn unsettled(&self, state: &State) -> Vec<String> {
        let is_closed = |key: &str| self.hosted.services.linear.issue(key).state == "Done";
        let tasks = state.tasks().filter(|task| task.status != Status::Done || !is_closed(task.key.as_str()));
        let proposals = state.proposals().filter(|proposal| proposal.state == ProposalState::Writing);
        (self.accounts.iter().filter_map(|account| account.complaint.clone()))
            .chain(tasks.map(|task| format!("{} is {}", task.key, task.status)))
            .chain(proposals.map(|proposal| format!("{} is still being written", proposal.id)))
            .chain(state.sessions().map(|session| format!("{session:?} is left")))
            .chain(state.queues().map(|queue| format!("{queue:?} is left")))
            .chain(state.leases().iter().map(|lease| format!("{lease:?} is left")))
            .chain(state.schedule().slots.iter().map(|grant| format!("{grant:?} is left")))
            .collect()
    }
}

fn once(what: String, count: usize) -> Option<String> {
    (count != 1).then(|| format!("{what} is there {count} times"))
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.exists().then(|| path.to_owned())),
    }
}
