//! The rules, driven as their actor would drive them, with no I/O.

mod cases;
mod graphs;
mod landing;
mod maintenance;
mod mending;
mod prompts;
mod proof;
mod properties;
mod unattended;

use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{
    CheckResult, Ci, CiCause, CiFailure, CiState, ConversationId, DispatchOptions, Error, Issue, IssueKey,
    IssueLink, IssueState, OperationId, PullRequest, PullRequestState, QueueId, Schedule, State, Task,
    Timestamp,
};
use coli_providers::ProviderError;
use coli_providers::forge::{Feedback, JobLog, Pushed, Remark};
use coli_providers::git::{Committed, Cut, WorkSoFar, Worktree};
use coli_providers::tracker::TrackerCapabilities;
use coli_runtimes::runner::{Check, Numbered};
use coli_runtimes::{Claude, Codex, Ending, Event};
use serde_json::Value;

use super::decide;
use crate::checking::{CheckOutcome, Examined};
use crate::entity::{Context, Kind};
use crate::kinds::task::duty::Duty;
use crate::kinds::task::progress::{Preparation, Progress, Survey, Sync};
use crate::kinds::task::state::{Action, Errand, Footing, Leftover, Proof, Round, Step};
use crate::kinds::task::{Record, briefing, draft};
use crate::scheduler::{day, limits};
use crate::session::SessionSpec;
use crate::settings::recipe::Recipe;
use crate::settings::routing::{Router, Want, must_wait};
use crate::settings::{Agents, RepoChoice, Settings};
use crate::support::prompts::BriefingError;
use crate::world::mail::queue::{Bulletin, Standing};
use crate::world::mail::task::{News, Order};

type Input = crate::entity::Input<Record>;

/// One task, and a mirror that is fed its deltas.
struct Sim {
    settings: Settings,
    agents: Agents,
    issue: Issue,
    record: Option<Record>,
    mirror: State,
    now: Timestamp,
    schedule: Schedule,
    orders: u64,
    recipe: Recipe,
    /// What a commit's survey finds.
    proof: Proof,
    /// What the one check gives in each round. It passes in the others.
    failures: Vec<(Round, CheckResult)>,
}

fn key(number: u32) -> IssueKey {
    format!("LOC-{number}").parse().unwrap()
}

fn link(number: u32, state: IssueState) -> IssueLink {
    IssueLink::new(key(number), format!("Issue {number}"), state)
}

fn repo(name: &str) -> RepoChoice {
    RepoChoice { name: name.into(), path: format!("/src/{name}").into(), pinned: false, package: None }
}

fn pull_request(state: PullRequestState) -> Box<PullRequest> {
    let pr = PullRequest::builder().number(7).state(state).title("Add the flag").body("It prints more.");
    Box::new(pr.branch("loc-1").base("main").head("c0ffee").url("https://example.com/7").build())
}

fn ci(state: CiState, causes: &[CiCause]) -> Ci {
    let failures = causes.iter().map(|cause| CiFailure::builder().name("lint").cause(*cause).build());
    Ci::builder().state(state).failures(failures.collect()).build()
}

fn failure(exit_code: i32, output: &str) -> CheckResult {
    CheckResult::builder()
        .name("test")
        .command("cargo test")
        .passed(false)
        .exit_code(exit_code)
        .output(output)
        .build()
}

fn examined(examined: Examined) -> Progress {
    Progress::Examined { examined: Box::new(examined), suspects: Vec::new() }
}

fn checked(result: CheckResult) -> Progress {
    examined(Examined::Checked(vec![CheckOutcome { result, altered: Vec::new() }]))
}

fn ready(force: bool) -> Order {
    Order::Ready { force, unoffered: None, promoted: Vec::new() }
}

fn held() -> Standing {
    Standing::Held { words: "Checking.".into(), head: "c0ffee".into(), hosts_checks: true, is_merging: false }
}

fn concluded(output: Value) -> Ending {
    Ending::Finished { last_words: "Done.".into(), output: Some(output) }
}

impl Sim {
    fn new() -> Self {
        let mut settings = Settings { agent: "claude".into(), ..Settings::default() };
        settings.auto_rebase = true;
        settings.budget.task_usd = None;
        settings.budget.task_tokens = None;
        settings.context_bands.clear();
        settings.retention = Duration::ZERO;
        Self {
            settings,
            agents: Agents::new(Vec::new(), vec![Arc::new(Claude), Arc::new(Codex)]),
            issue: Issue::builder().key(key(1)).title("Add a --verbose flag").build(),
            record: None,
            mirror: State::default(),
            now: Timestamp::default(),
            schedule: Schedule::default(),
            orders: 0,
            recipe: Recipe {
                checks: vec![Check { name: "test".into(), command: "cargo test".into(), timeout_ms: 1 }],
                ..Recipe::default()
            },
            proof: Proof::default(),
            failures: Vec::new(),
        }
    }

    fn record(&self) -> &Record {
        self.record.as_ref().unwrap()
    }

    fn task(&self) -> &Task {
        &self.record().task
    }

    fn duties(&self) -> Vec<Duty> {
        self.record.iter().flat_map(|record| record.duties()).collect()
    }

    /// Every decision goes through the mirror and through JSON, as it would through the store.
    fn take(&mut self, input: Input) -> Result<(), Error> {
        self.now = self.now + Duration::from_millis(1);
        let tracker = TrackerCapabilities::builder().workflow_states(true).sub_issues(true).build();
        let cx = Context {
            settings: &self.settings,
            agents: &self.agents,
            tracker,
            schedule: &self.schedule,
            now: self.now,
        };
        let decision = decide(&self.issue.key, self.record.as_ref(), input, &cx)?;
        for change in decision.changes {
            self.mirror.apply(&change).unwrap();
        }
        let before = std::mem::replace(&mut self.record, decision.record);
        assert_eq!(self.mirror.task(&self.issue.key), self.record.as_ref().map(|record| &record.task));
        if let Some(Record { task, state }) = &self.record {
            // A later input may leave something to clear away, so this is looked at after each one.
            if task.session.is_some() && before.is_some_and(|before| before.task.session != task.session) {
                assert!(state.agenda.leftovers.is_empty(), "a session started beside leftovers: {state:#?}");
            }
            let stored = serde_json::to_string(state).unwrap();
            assert_eq!(*state, serde_json::from_str(&stored).unwrap());
        }
        Ok(())
    }

    fn order(&mut self, order: Order) -> Result<OperationId, Error> {
        self.orders += 1;
        let id = OperationId::new(format!("order-{}", self.orders));
        self.take(Input::Order { id: id.clone(), order }).map(|()| id)
    }

    fn dispatching(&self, triage: bool, manual: bool) -> Order {
        let options = DispatchOptions::builder().triage(triage).manual(manual).build();
        Order::Dispatch { issue: Box::new(self.issue.clone()), repo: Some(repo("app")), options }
    }

    /// As the scheduler would, with no other task in the way.
    fn admit(&mut self) -> bool {
        let Some(Record { task, .. }) = &self.record else { return false };
        let Some(claim) = task.slot.as_ref().filter(|claim| !claim.held) else { return false };
        let router = Router {
            settings: &self.settings,
            agents: &self.agents,
            schedule: &self.schedule,
            now: self.now,
        };
        let route = claim.demand.as_ref().map(|demand| router.route(&Want::of(task, demand)));
        if route.as_ref().is_some_and(must_wait)
            || route.is_some() && day::holds_back(task.day_budget_waived_until, &self.schedule)
        {
            return false;
        }
        let runtime = route.and_then(|route| router.counted(&route.chosen()?.runtime));
        self.take(Input::News(News::Admitted { ticket: claim.ticket, runtime })).unwrap();
        true
    }

    /// As the session's actor would, which tells the scheduler first.
    fn emit(&mut self, event: Event) {
        if let Some(run) = self.record.as_ref().and_then(|record| record.state.run.as_ref()) {
            let events = vec![Numbered { number: run.applied + 1, at: self.now, event }];
            let session = self.session_spec().map(|it| it.session);
            let finding = session.ok().and_then(|session| limits::finding(&session, &events[0]));
            if let Some(finding) = finding.filter(|it| limits::is_news(it, &self.schedule)) {
                self.schedule.apply(&finding);
            }
            self.take(Input::Events { session: run.id.clone(), events }).unwrap();
        }
    }

    fn end(&mut self, ending: Ending) {
        self.emit(Event::Conversation { id: ConversationId::new("talk") });
        self.emit(Event::Ended { ending });
    }

    fn report(&mut self, duty: Duty, result: Result<Progress, ProviderError>) {
        assert!(self.duties().contains(&duty), "{duty:?} is not due");
        self.take(Input::Progress { duty, result }).unwrap();
    }

    fn alarm(&self) -> Option<Timestamp> {
        self.record.as_ref()?.alarm(&self.settings)
    }

    /// Lets the time pass until the alarm, if one is set.
    fn ring(&mut self) {
        if let Some(at) = self.alarm() {
            self.now = self.now.max(at);
            self.take(Input::Alarm(at)).unwrap();
        }
    }

    fn session_spec(&self) -> Result<SessionSpec, BriefingError> {
        briefing::session_spec(self.record(), &self.task().messages, &self.settings, &self.agents)
    }

    /// What a duty gives when all goes well.
    fn success(&self, duty: &Duty) -> Progress {
        match duty {
            Duty::Clear(Leftover::Rewind { .. }) => match self.record().workspace() {
                Some((worktree, _)) => Progress::Rewound { worktree, before: 2 },
                None => Progress::Done,
            },
            Duty::MakeScratchDir => Progress::ScratchDir("/state/empty".into()),
            Duty::Clear(_)
            | Duty::Checkpoint(_)
            | Duty::PrepareBase(_)
            | Duty::Scout(_)
            | Duty::Watch(_)
            | Duty::WatchTerminal(_)
            | Duty::WatchVisitor(_)
            | Duty::LeaveHost => Progress::Done,
            Duty::Seed => Progress::Seeded(None),
            Duty::Claim => Progress::Claimed(None),
            Duty::Examine(_) => {
                let Step::Examining { round, .. } = *self.record().state.step() else { panic!() };
                let passed =
                    CheckResult::builder().name("test").command("cargo test").passed(true).exit_code(0);
                checked(
                    self.failures.iter().find(|it| it.0 == round).map_or(passed.build(), |it| it.1.clone()),
                )
            }
            Duty::Prepare => Progress::Prepared(Box::new(Preparation {
                issue: None,
                pr: self.task().open_pr().cloned(),
                footing: self
                    .task()
                    .stacked_on
                    .as_ref()
                    .map(|_| Footing { supports: self.task().supports.clone(), base_ref: None }),
                fork_point: self.task().stacked_on.as_ref().map(|_| "f0c".into()),
                has_uncommitted_work: false,
                worktree: Worktree { path: "/src/app-worktrees/LOC-1".into(), branch: "loc-1".into() },
                base: "main".into(),
                start_point: self
                    .task()
                    .supports
                    .last()
                    .map_or("refs/heads/main".into(), |it| it.head.clone()),
                recipe: self.recipe.clone(),
                base_to_prepare: Some("ba5e".into()),
                saved: None,
                port: 10_000,
                cut: Cut::default(),
                is_hook_due: false,
                lacks_pushed: false,
                warnings: Vec::new(),
            })),
            Duty::Commit => Progress::Committed {
                committed: Committed::Changes { head: "c0ffee".into() },
                subtasks: None,
                survey: Box::new(Survey {
                    proof: Proof {
                        patch: self.settings.verify.then(|| "+verbose: bool".into()),
                        ..self.proof.clone()
                    },
                    recipe: self.recipe.clone(),
                    ..Survey::default()
                }),
            },
            Duty::Sync => {
                let new = self.task().open_pr().into_iter().flat_map(|pr| &pr.feedback);
                let comments = new.map(|id| Remark {
                    id: id.clone(),
                    author: "reviewer".into(),
                    body: "Why not a constant?".into(),
                    is_untrusted: false,
                });
                let thread = Feedback {
                    thread: Some("t".into()),
                    path: Some("args.rs".into()),
                    line: Some(7),
                    comments: comments.collect(),
                };
                let state = &self.record().state;
                Progress::Synced(Box::new(Sync {
                    rebased_on: state.workspace.wants_rebase.then(|| "beef".into()),
                    feedback: Vec::from_iter((state.work.errand == Errand::Review).then_some(thread)),
                    failed_jobs: vec![JobLog {
                        name: "lint".into(),
                        url: None,
                        text: "unused import".into(),
                    }],
                    ..Sync::default()
                }))
            }
            Duty::Combine => Progress::Combined(coli_providers::git::Combined::Whole),
            Duty::Bundle => Progress::Bundled(WorkSoFar {
                head: "c0ffee".into(),
                commits: "c0ffee Parse the flag".into(),
                committed: "M\targs.rs".into(),
                uncommitted: "?? log.rs".into(),
            }),
            Duty::Push { .. } => Progress::Pushed(Pushed::Done),
            Duty::Publish { head } => {
                let draft = draft::compose(self.record(), head, &self.settings.secrets).unwrap();
                let pr =
                    self.task().open_pr().cloned().map_or(pull_request(PullRequestState::Draft), Box::new);
                Progress::Published { pr, written: (draft.title, draft.body), is_still_promoted: false }
            }
            Duty::Outward(id) => match self.record().state.agenda.intent(id).unwrap() {
                Action::FileSplit { .. } => Progress::SplitFiled(vec![link(3, IssueState::Unstarted)]),
                Action::MarkReady(_) => Progress::PullRequest(pull_request(PullRequestState::Ready)),
                Action::MarkDraft(_) => Progress::PullRequest(pull_request(PullRequestState::Draft)),
                Action::Discard { .. } => Progress::PullRequest(pull_request(PullRequestState::Closed)),
                _ => Progress::Done,
            },
            Duty::WatchChecklist => Progress::Checklist(Vec::new()),
        }
    }

    /// Grants the slot and does the duties, until only a session, a timer or the operator is awaited.
    fn proceed(&mut self) {
        for _ in 0..1000 {
            match self.immediate_duty() {
                Some(duty) => self.report(duty.clone(), Ok(self.success(&duty))),
                None if self.schedule.pause.is_none()
                    && !self.schedule.is_past_curfew(self.now)
                    && self.admit() => {}
                None => return,
            }
        }
        panic!("it goes round in circles: {:#?}", self.record);
    }

    /// Does the duties that come before one which `is_awaited` picks.
    fn proceed_until(&mut self, is_awaited: impl Fn(&Duty) -> bool) {
        while let Some(duty) = self.immediate_duty().filter(|duty| !is_awaited(duty)) {
            self.report(duty.clone(), Ok(self.success(&duty)));
        }
    }

    fn immediate_duty(&self) -> Option<Duty> {
        self.duties().into_iter().find(|duty| !matches!(duty, Duty::WatchChecklist | Duty::WatchTerminal(_)))
    }

    /// A task whose first session is running.
    fn started(mut self, triage: bool) -> Self {
        self.order(self.dispatching(triage, false)).unwrap();
        self.proceed();
        self
    }

    /// The forge's poller finds the pull request changed.
    fn forge_says(&mut self, change: impl FnOnce(&mut PullRequest)) {
        let Some(was) =
            self.record.as_ref().and_then(|record| record.task.pr.clone()).filter(|pr| pr.state.is_open())
        else {
            return;
        };
        let mut now = was.clone();
        change(&mut now);
        self.take(Input::News(News::PullRequest { was, now })).unwrap();
    }

    fn queue_says(&mut self, standing: Standing) {
        let bulletin =
            Bulletin { queue: QueueId::new("q"), order: OperationId::new("land"), standing, delay: None };
        self.take(Input::News(News::Landing(Box::new(bulletin)))).unwrap();
    }

    fn finish_session(&mut self, ending: Ending) {
        self.end(ending);
        self.proceed();
    }
}
