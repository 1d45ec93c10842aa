//! A sample of every variant of the enums that cross a connection.

use coli_protocol::*;

use crate::records::*;

/// Lines that clients have sent and stores have kept. They stay as they are, and a new command needs none.
pub const COMMANDS: &str = include_str!("commands.jsonl");
/// JSON tells outcomes apart by their fields, so the empty ones are here too.
pub const OUTCOMES: &str = include_str!("outcomes.jsonl");

pub fn commands() -> Vec<Command> {
    COMMANDS.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn outcomes() -> Vec<Outcome> {
    OUTCOMES.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn task_changes() -> Vec<TaskChange> {
    let others = vec![
        TaskChange::Created { task: full_task().into() },
        TaskChange::Activity(activity()),
        TaskChange::Removed,
        TaskChange::Unknown,
    ];
    let (bare, mut full) = (bare_task(), full_task());
    full.supports = vec![Support::new(key("LOC-4"), "c0ffee")];
    full.reverts = Some(key("LOC-5"));
    full.landing = Some(Landing::new(QueueId::new("q"), LandingStage::Checking, TEXT, None).into());
    [others, TaskChange::between(&bare, &full), TaskChange::between(&full, &bare)].concat()
}

pub fn owners() -> Vec<Owner> {
    vec![
        Owner::Review(review().key),
        Owner::Todo,
        Owner::Plan(plan().id),
        Owner::Task(key("LOC-1")),
        Owner::Proposal(ProposalId::new("d1")),
    ]
}

pub fn session_changes() -> Vec<SessionChange> {
    let mut changes = vec![
        SessionChange::Created { session: session().into() },
        SessionChange::Activity(activity()),
        SessionChange::Tokens { tokens: tokens() },
        SessionChange::Cost { cost_micro_usd: 7 },
        SessionChange::Context { context: ContextFill::new(1, 2).unwrap() },
        SessionChange::Outage { outage: Some(TEXT.into()) },
        SessionChange::Removed,
        SessionChange::Unknown,
    ];
    changes.extend(owners().into_iter().map(|owner| {
        let mut session = session();
        session.owner = owner;
        session.kind = SessionKind::DraftIssue;
        SessionChange::Created { session: session.into() }
    }));
    changes
}

pub fn proposed() -> Vec<Proposed> {
    let project =
        Proposed::Project { name: "Launch".into(), description: TEXT.into(), milestones: vec![milestone()] };
    vec![Proposed::Issue(new_issue()), project]
}

pub fn proposal_states() -> Vec<ProposalState> {
    let mut states = vec![
        ProposalState::Writing,
        ProposalState::Failed { error: TEXT.into() },
        ProposalState::Filed { name: "LOC-1".into() },
        ProposalState::Discarded,
    ];
    states.extend(proposed().into_iter().map(|content| ProposalState::Written { content }));
    states
}

pub fn proposal_changes() -> Vec<ProposalChange> {
    let saved = |state| ProposalChange::Saved { proposal: proposal(state).into() };
    proposal_states()
        .into_iter()
        .map(saved)
        .chain([ProposalChange::Removed, ProposalChange::Unknown])
        .collect()
}

pub fn schedule_changes() -> Vec<ScheduleChange> {
    vec![
        ScheduleChange::Pause { pause: Some(Pause::Requested) },
        ScheduleChange::Pause { pause: None },
        ScheduleChange::Granted(Grant::new(key("LOC-1"), 2)),
        ScheduleChange::Released(Grant::new(key("LOC-1"), 2)),
        ScheduleChange::Granted(Grant::new(key("LOC-2"), 1).on(Some("codex".into()))),
        ScheduleChange::Curfew { curfew: Some(AT) },
        ScheduleChange::DaySpent { until: Some(AT) },
        ScheduleChange::Limited(limit()),
        ScheduleChange::Lifted(limit()),
        ScheduleChange::Quota(quota()),
        ScheduleChange::Unknown,
    ]
}

pub fn health_changes() -> Vec<HealthChange> {
    vec![
        HealthChange::Failing(trouble()),
        HealthChange::Failing(Trouble::builder().cause(Outage::LoggedOut).problem(TEXT).since(AT).build()),
        HealthChange::Failing(Trouble::builder().problem(TEXT).since(AT).build()),
        HealthChange::Recovered,
        HealthChange::Unknown,
    ]
}

pub fn changes() -> Vec<Change> {
    let mut changes = vec![Change::Unknown];
    let of_reviews = [
        ReviewChange::Saved { review: review().into(), is_turn_over: true },
        ReviewChange::Removed,
        ReviewChange::Unknown,
    ];
    changes.extend(of_reviews.map(|change| Change::Review { key: review().key, change }));
    changes.extend(
        [TodoChange::Saved { todo: todo().into() }, TodoChange::Unknown]
            .map(|change| Change::Todo { change }),
    );
    let of_plans = [
        PlanChange::Saved { plan: plan().into(), notice: Some(TEXT.into()) },
        PlanChange::Removed,
        PlanChange::Unknown,
    ];
    changes.extend(of_plans.map(|change| Change::Plan { key: plan().id, change }));
    let of_channels = [
        ChannelChange::Created { channel: channel().into() },
        ChannelChange::Post { post: channel().posts.remove(0) },
        ChannelChange::Cursor(Cursor::new(Sender::Plan, 1)),
        ChannelChange::Removed,
        ChannelChange::Unknown,
    ];
    changes.extend(of_channels.map(|change| Change::Channel { key: channel().name, change }));
    changes.extend(
        [LeasesChange::Saved { leases: vec![lease()] }, LeasesChange::Unknown]
            .map(|change| Change::Leases { change }),
    );
    let queue =
        LandingQueue::builder().id(QueueId::new("q")).repo("app").base("main").keys(vec![key("LOC-1")]);
    let of_queues =
        [QueueChange::Saved { queue: queue.build().into() }, QueueChange::Removed, QueueChange::Unknown];
    changes.extend(of_queues.map(|change| Change::Queue { key: QueueId::new("q"), change }));
    changes.extend(task_changes().into_iter().map(task_change));
    changes.extend(session_changes().into_iter().map(session_change));
    changes.extend(proposal_changes().into_iter().map(proposal_change));
    changes.extend(schedule_changes().into_iter().map(|change| Change::Schedule { change }));
    changes.extend(health_changes().into_iter().map(health_change));
    changes
}

pub fn responses() -> Vec<Response> {
    let reply = |result| Response::Reply(Reply::new(RequestId::from(7), result));
    let mut responses = vec![
        Response::Snapshot(Box::default()),
        Response::Snapshot(Snapshot::new(Version(41), state()).into()),
        reply(Err(Error::wrong_state(TEXT))),
        Response::Unknown,
    ];
    responses.extend(outcomes().into_iter().map(Ok).map(reply));
    responses
        .extend(changes().into_iter().map(|change| Response::Delta(Delta::new(Version(42), change).into())));
    responses
}
