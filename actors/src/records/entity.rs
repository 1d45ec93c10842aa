//! The units in which state is owned and stored.

use coli_protocol::{
    ApplyError, Change, ChannelChange, ChannelName, HealthChange, IssueKey, LeasesChange, Owner, PlanChange,
    PlanId, ProposalChange, ProposalId, QueueChange, QueueId, ReviewChange, ReviewKey, SessionChange,
    SessionId, State, TaskChange, TodoChange,
};
use derive_more::{Display, From, TryInto};

/// Something with one owner, one revision and one row in the store. It displays as its key there.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Display, From, TryInto)]
pub enum Entity {
    #[display("task/{_0}")]
    Task(IssueKey),
    #[display("session/{_0}")]
    Session(SessionId),
    #[display("proposal/{_0}")]
    Proposal(ProposalId),
    #[display("review/{_0}")]
    Review(ReviewKey),
    #[display("plan/{_0}")]
    Plan(PlanId),
    #[display("channel/{}", _0.as_str())]
    Channel(ChannelName),
    #[display("queue/{_0}")]
    Queue(QueueId),
    #[display("leases")]
    Leases(AllLeases),
    #[display("todo")]
    Todo(TodoList),
    #[display("schedule")]
    Schedule,
    #[display("health/{_0}")]
    Health(String),
}

/// The key of the one entity that has every lease.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct AllLeases;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TodoList;

/// Counts an entity's publications. One that does not exist is at the default.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Revision(pub u64);

impl Entity {
    pub fn of(change: &Change) -> Option<Self> {
        match change {
            Change::Task { key, .. } => Some(Self::Task(key.clone())),
            Change::Session { key, .. } => Some(Self::Session(key.clone())),
            Change::Proposal { key, .. } => Some(Self::Proposal(key.clone())),
            Change::Review { key, .. } => Some(Self::Review(key.clone())),
            Change::Plan { key, .. } => Some(Self::Plan(key.clone())),
            Change::Channel { key, .. } => Some(Self::Channel(key.clone())),
            Change::Queue { key, .. } => Some(Self::Queue(key.clone())),
            Change::Leases { .. } => Some(AllLeases.into()),
            Change::Todo { .. } => Some(TodoList.into()),
            Change::Schedule { .. } => Some(Self::Schedule),
            Change::Health { key, .. } => Some(Self::Health(key.clone())),
            _ => None,
        }
    }

    pub fn owning(owner: &Owner) -> Option<Self> {
        match owner.clone() {
            Owner::Task(key) => Some(Self::Task(key)),
            Owner::Proposal(id) => Some(Self::Proposal(id)),
            Owner::Review(key) => Some(Self::Review(key)),
            Owner::Plan(id) => Some(Self::Plan(id)),
            _ => None,
        }
    }

    /// The entity that has this key in the store.
    pub fn keyed(key: &str) -> Option<Self> {
        match key.split_once('/') {
            Some(("task", key)) => key.parse().ok().map(Self::Task),
            Some(("session", id)) => Some(Self::Session(SessionId::new(id))),
            Some(("proposal", id)) => Some(Self::Proposal(ProposalId::new(id))),
            Some(("plan", id)) => Some(Self::Plan(PlanId::new(id))),
            Some(("channel", name)) => Some(Self::Channel(ChannelName::new(name))),
            Some(("queue", id)) => Some(Self::Queue(QueueId::new(id))),
            Some(("health", poller)) => Some(Self::Health(poller.to_owned())),
            Some(("review", key)) => key.parse().ok().map(Self::Review),
            _ => [Self::Schedule, TodoList.into(), AllLeases.into()]
                .into_iter()
                .find(|entity| entity.to_string() == key),
        }
    }

    /// The changes that make this entity from nothing, as it stands in `state`. This is the form in
    /// which it is stored, so that loading goes through the same `apply` as everything else.
    pub fn record(&self, state: &State) -> Vec<Change> {
        match self {
            Self::Task(key) => Vec::from_iter(state.task(key).map(|task| Change::Task {
                key: task.key.clone(),
                change: TaskChange::Created { task: Box::new(task.clone()) },
            })),
            Self::Session(id) => Vec::from_iter(state.session(id).map(|session| Change::Session {
                key: id.clone(),
                change: SessionChange::Created { session: Box::new(session.clone()) },
            })),
            Self::Proposal(id) => Vec::from_iter(state.proposal(id).map(|proposal| Change::Proposal {
                key: id.clone(),
                change: ProposalChange::Saved { proposal: Box::new(proposal.clone()) },
            })),
            Self::Review(key) => Vec::from_iter(state.review(key).map(|review| Change::Review {
                key: key.clone(),
                change: ReviewChange::Saved { review: Box::new(review.clone()), is_turn_over: false },
            })),
            Self::Plan(id) => Vec::from_iter(state.plan(id).map(|plan| Change::Plan {
                key: id.clone(),
                change: PlanChange::Saved { plan: Box::new(plan.clone()), notice: None },
            })),
            Self::Channel(name) => Vec::from_iter(state.channel(name).map(|channel| Change::Channel {
                key: name.clone(),
                change: ChannelChange::Created { channel: Box::new(channel.clone()) },
            })),
            Self::Queue(id) => Vec::from_iter(state.queue(id).map(|queue| Change::Queue {
                key: id.clone(),
                change: QueueChange::Saved { queue: Box::new(queue.clone()) },
            })),
            Self::Leases(_) if state.leases().is_empty() => Vec::new(),
            Self::Leases(_) => {
                vec![Change::Leases { change: LeasesChange::Saved { leases: state.leases().to_vec() } }]
            }
            Self::Todo(_) => Vec::from_iter(
                state
                    .todo()
                    .map(|todo| Change::Todo { change: TodoChange::Saved { todo: Box::new(todo.clone()) } }),
            ),
            Self::Schedule => {
                state.schedule().as_changes().into_iter().map(|change| Change::Schedule { change }).collect()
            }
            Self::Health(poller) => {
                Vec::from_iter(state.health().iter().find(|health| health.poller == *poller).map(|health| {
                    let change = HealthChange::Failing(health.trouble.clone());
                    Change::Health { key: poller.clone(), change }
                }))
            }
        }
    }

    /// A state that holds only this entity.
    pub fn isolate(&self, state: &State) -> Result<State, ApplyError> {
        let mut alone = State::default();
        self.record(state).iter().try_for_each(|change| alone.apply(change))?;
        Ok(alone)
    }
}
