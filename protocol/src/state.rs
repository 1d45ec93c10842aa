//! Everything that the engine publishes, and the one function that changes it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::{
    ApplyError, Change, Channel, ChannelChange, ChannelName, Health, HealthChange, IssueKey, LandingQueue,
    Lease, LeasesChange, Plan, PlanChange, PlanId, Proposal, ProposalChange, ProposalId, QueueChange,
    QueueId, Review, ReviewChange, ReviewKey, Schedule, Session, SessionChange, SessionId, Spend, Task,
    TaskChange, Todo, TodoChange, Version,
};

/// The [`State`] as it stood at one version.
#[apply(small_record)]
#[derive(Default)]
pub struct Snapshot {
    /// That of the last delta that it includes.
    pub version: Version,
    /// Every entity, as of that version.
    pub state: State,
}

/// Every entity that the engine publishes. A clone shares each task until one of the two changes it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct State {
    #[serde(with = "as_list")]
    #[cfg_attr(test, schemars(with = "Vec<Task>"))]
    tasks: BTreeMap<IssueKey, Arc<Task>>,
    #[serde(with = "as_list")]
    #[cfg_attr(test, schemars(with = "Vec<Session>"))]
    sessions: BTreeMap<SessionId, Box<Session>>,
    #[serde(with = "as_list")]
    #[cfg_attr(test, schemars(with = "Vec<Proposal>"))]
    proposals: BTreeMap<ProposalId, Box<Proposal>>,
    #[serde(with = "as_list")]
    #[cfg_attr(test, schemars(with = "Vec<Review>"))]
    reviews: BTreeMap<ReviewKey, Arc<Review>>,
    #[serde(with = "as_list")]
    #[cfg_attr(test, schemars(with = "Vec<Plan>"))]
    plans: BTreeMap<PlanId, Arc<Plan>>,
    #[serde(with = "as_list")]
    #[cfg_attr(test, schemars(with = "Vec<Channel>"))]
    channels: BTreeMap<ChannelName, Arc<Channel>>,
    #[serde(with = "as_list", skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(test, schemars(with = "Vec<LandingQueue>"))]
    queues: BTreeMap<QueueId, Box<LandingQueue>>,
    leases: Vec<Lease>,
    todo: Option<Box<Todo>>,
    schedule: Schedule,
    health: Vec<Health>,
}

impl State {
    /// Every task, in the order of their keys.
    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().map(Arc::as_ref)
    }

    /// Like [`tasks`](Self::tasks), for keeping them at no cost.
    pub fn shared_tasks(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.tasks.values()
    }

    /// The task of this issue, if it has one.
    pub fn task(&self, key: &IssueKey) -> Option<&Task> {
        self.tasks.get(key).map(Arc::as_ref)
    }

    /// The sessions that are running now, in the order of their ids.
    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.sessions.values().map(Box::as_ref)
    }

    /// `None` once it has ended.
    pub fn session(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.get(id).map(Box::as_ref)
    }

    /// Every proposal, in the order of their ids.
    pub fn proposals(&self) -> impl Iterator<Item = &Proposal> {
        self.proposals.values().map(Box::as_ref)
    }

    /// The proposal with this id, if there is one.
    pub fn proposal(&self, id: &ProposalId) -> Option<&Proposal> {
        self.proposals.get(id).map(Box::as_ref)
    }

    /// Every review, in the order of their keys.
    pub fn reviews(&self) -> impl Iterator<Item = &Review> {
        self.reviews.values().map(Arc::as_ref)
    }

    /// The review of this pull request or task, if there is one.
    pub fn review(&self, key: &ReviewKey) -> Option<&Review> {
        self.reviews.get(key).map(Arc::as_ref)
    }

    /// Every plan, in the order of their ids.
    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.plans.values().map(Arc::as_ref)
    }

    /// By its id alone: a project's name finds nothing here.
    pub fn plan(&self, id: &PlanId) -> Option<&Plan> {
        self.plans.get(id).map(Arc::as_ref)
    }

    /// Every channel that exists, in the order of their names.
    pub fn channels(&self) -> impl Iterator<Item = &Channel> {
        self.channels.values().map(Arc::as_ref)
    }

    /// `None` until it has had a post or a reader.
    pub fn channel(&self, name: &ChannelName) -> Option<&Channel> {
        self.channels.get(name).map(Arc::as_ref)
    }

    /// Every landing queue that has a task.
    pub fn queues(&self) -> impl Iterator<Item = &LandingQueue> {
        self.queues.values().map(Box::as_ref)
    }

    /// `None` once its last task has left it.
    pub fn queue(&self, id: &QueueId) -> Option<&LandingQueue> {
        self.queues.get(id).map(Box::as_ref)
    }

    /// Those that are held and those that wait, in the order in which they were claimed.
    pub fn leases(&self) -> &[Lease] {
        &self.leases
    }

    /// Absent until it is first gathered.
    pub fn todo(&self) -> Option<&Todo> {
        self.todo.as_deref()
    }

    /// The ledger's entries that are no task's.
    pub fn spend_outside_tasks(&self) -> impl Iterator<Item = &Spend> {
        let ledgers = self.proposals().map(|it| &it.spend).chain(self.reviews().map(|it| &it.spend));
        ledgers.chain(self.plans().map(|it| &it.spend)).chain(self.todo().map(|it| &it.spend)).flatten()
    }

    /// Who may run an agent now.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// The pollers that are failing.
    pub fn health(&self) -> &[Health] {
        &self.health
    }

    /// Makes one change. Actors, the registry and every mirror all come through here.
    pub fn apply(&mut self, change: &Change) -> Result<(), ApplyError> {
        match change {
            Change::Task { key, change } => match change {
                TaskChange::Created { task } => insert(&mut self.tasks, key, Arc::new(Task::clone(task)))?,
                TaskChange::Removed => drop(self.tasks.remove(key).ok_or_else(|| missing(key))?),
                _ => Arc::make_mut(self.tasks.get_mut(key).ok_or_else(|| missing(key))?).apply(change),
            },
            Change::Session { key, change } => match change {
                SessionChange::Created { session } => insert(&mut self.sessions, key, session.clone())?,
                SessionChange::Removed => drop(self.sessions.remove(key).ok_or_else(|| missing(key))?),
                _ => self.sessions.get_mut(key).ok_or_else(|| missing(key))?.apply(change),
            },
            Change::Proposal { key, change } => match change {
                ProposalChange::Saved { proposal } => {
                    drop(self.proposals.insert(key.clone(), proposal.clone()))
                }
                ProposalChange::Removed => drop(self.proposals.remove(key).ok_or_else(|| missing(key))?),
                ProposalChange::Unknown => {}
            },
            Change::Review { key, change } => match change {
                ReviewChange::Saved { review, .. } => {
                    drop(self.reviews.insert(key.clone(), Arc::new(Review::clone(review))))
                }
                ReviewChange::Removed => drop(self.reviews.remove(key).ok_or_else(|| missing(key))?),
                ReviewChange::Unknown => {}
            },
            Change::Plan { key, change } => match change {
                PlanChange::Saved { plan, .. } => {
                    drop(self.plans.insert(key.clone(), Arc::new(Plan::clone(plan))))
                }
                PlanChange::Removed => drop(self.plans.remove(key).ok_or_else(|| missing(key))?),
                PlanChange::Unknown => {}
            },
            Change::Channel { key, change } => match change {
                ChannelChange::Created { channel } => {
                    insert(&mut self.channels, key, Arc::new(Channel::clone(channel)))?
                }
                ChannelChange::Removed => drop(self.channels.remove(key).ok_or_else(|| missing(key))?),
                _ => Arc::make_mut(self.channels.get_mut(key).ok_or_else(|| missing(key))?).apply(change),
            },
            Change::Queue { key, change } => match change {
                QueueChange::Saved { queue } => drop(self.queues.insert(key.clone(), queue.clone())),
                QueueChange::Removed => drop(self.queues.remove(key).ok_or_else(|| missing(key))?),
                QueueChange::Unknown => {}
            },
            Change::Leases { change: LeasesChange::Saved { leases } } => self.leases.clone_from(leases),
            Change::Todo { change: TodoChange::Saved { todo } } => self.todo = Some(todo.clone()),
            Change::Schedule { change } => self.schedule.apply(change),
            Change::Health { key, change } => self.apply_health(key, change),
            Change::Todo { change: TodoChange::Unknown }
            | Change::Leases { change: LeasesChange::Unknown }
            | Change::Unknown => {}
        }
        Ok(())
    }

    fn apply_health(&mut self, poller: &str, change: &HealthChange) {
        if *change != HealthChange::Unknown {
            self.health.retain(|health| health.poller != poller);
        }
        if let HealthChange::Failing(trouble) = change {
            self.health.push(Health::new(poller, trouble.clone()));
            self.health.sort_by(|a, b| a.poller.cmp(&b.poller));
        }
    }
}

fn insert<K: Ord + Clone + Display, V>(
    map: &mut BTreeMap<K, V>,
    key: &K,
    value: V,
) -> Result<(), ApplyError> {
    if map.contains_key(key) {
        return Err(ApplyError::Exists(key.to_string()));
    }
    map.insert(key.clone(), value);
    Ok(())
}

fn missing(key: &impl Display) -> ApplyError {
    ApplyError::Missing(key.to_string())
}

/// In JSON, a map of records is an array: each record holds its own key.
mod as_list {
    use std::collections::BTreeMap;
    use std::ops::Deref;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::{
        Channel, ChannelName, IssueKey, LandingQueue, Plan, PlanId, Proposal, ProposalId, QueueId, Review,
        ReviewKey, Session, SessionId, Task,
    };

    pub trait Keyed {
        type Key: Ord;
        fn key(&self) -> Self::Key;
    }

    macro_rules! keyed {
        ($($record:ident.$field:ident: $key:ty),+) => {$(
            impl Keyed for $record {
                type Key = $key;
                fn key(&self) -> $key {
                    self.$field.clone()
                }
            }
        )+};
    }

    keyed!(Task.key: IssueKey, Proposal.id: ProposalId, Review.key: ReviewKey, Plan.id: PlanId, Session.id: SessionId);
    keyed!(Channel.name: ChannelName, LandingQueue.id: QueueId);

    pub fn serialize<K, V: Serialize, S: Serializer>(map: &BTreeMap<K, V>, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(map.values())
    }

    pub fn deserialize<'de, K, V, D>(from: D) -> Result<BTreeMap<K, V>, D::Error>
    where
        K: Ord,
        V: Deref<Target: Keyed<Key = K>> + Deserialize<'de>,
        D: Deserializer<'de>,
    {
        Ok(Vec::<V>::deserialize(from)?.into_iter().map(|record| (record.key(), record)).collect())
    }
}
