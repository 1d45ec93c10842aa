//! Turns a subscription's updates into news.

use coli_client::{Client, Event};
use coli_protocol::{
    Change, Delta, Health, IssueKey, LoggedActivity, Mirror, SessionChange, State, Task, TaskChange, Update,
    Version,
};

use crate::failure::{Context, Result};

/// Something that a person who watches would want to hear of.
#[derive(Debug)]
pub enum News {
    Logged(IssueKey, LoggedActivity),
    /// A task, at the moment that it was created, or its status or its maintenance changed.
    Status(Box<Task>),
    Failing(Health),
    /// A snapshot came in place of some deltas.
    Skipped,
    Lost,
    Reconnected,
}

impl News {
    pub fn key(&self) -> Option<&IssueKey> {
        match self {
            Self::Logged(key, _) => Some(key),
            Self::Status(task) => Some(&task.key),
            Self::Failing(_) | Self::Skipped | Self::Lost | Self::Reconnected => None,
        }
    }
}

/// A subscribed client.
pub struct Watch {
    pub client: Client,
    /// The client's own runs ahead during a request, and may have lost the session that a line is from.
    mirror: Mirror,
    unread: Vec<News>,
}

impl Watch {
    pub async fn start(mut client: Client) -> Result<Self> {
        client.subscribe(None).await?;
        let mut watch = Self { client, mirror: Mirror::default(), unread: Vec::new() };
        watch.news()?;
        Ok(watch)
    }

    /// As of the last [`news`](Self::news) or [`changed`](Self::changed).
    pub fn state(&self) -> &State {
        self.mirror.state()
    }

    pub fn version(&self) -> Version {
        self.mirror.version()
    }

    /// What has happened since the last call, as far as it has arrived.
    pub fn news(&mut self) -> Result<Vec<News>> {
        while let Some(event) = self.client.try_next() {
            self.take(event)?;
        }
        Ok(std::mem::take(&mut self.unread))
    }

    /// Waits for one more update. Cancel safe.
    pub async fn changed(&mut self) -> Result {
        let event = self.client.next().await?;
        self.take(event)
    }

    /// Takes updates for as long as `holds`, and keeps their news. Cancel safe.
    pub async fn wait_while(&mut self, holds: impl Fn(&State) -> bool) -> Result {
        while holds(self.state()) {
            self.changed().await?;
        }
        Ok(())
    }

    fn take(&mut self, event: Event) -> Result {
        let news = match event {
            Event::Update(Update::Snapshot(snapshot)) => {
                self.mirror = Mirror::from(*snapshot);
                Some(News::Skipped)
            }
            Event::Update(Update::Delta(delta)) => {
                self.mirror.apply(&delta).context("Cannot follow the daemon")?;
                news_in(&delta, self.state())
            }
            Event::Lost => Some(News::Lost),
            Event::Reconnected => Some(News::Reconnected),
            Event::Reply(..) => None,
        };
        self.unread.extend(news);
        Ok(())
    }
}

fn news_in(delta: &Delta, state: &State) -> Option<News> {
    let (key, line) = match &delta.change {
        Change::Task {
            key,
            change: TaskChange::Created { .. } | TaskChange::Status { .. } | TaskChange::Maintenance { .. },
        } => {
            return Some(News::Status(Box::new(state.task(key)?.clone())));
        }
        Change::Task { key, change: TaskChange::Activity(line) } => (key, line),
        Change::Session { key, change: SessionChange::Activity(line) } => {
            (state.session(key)?.owner.task()?, line)
        }
        Change::Health { key, .. } => {
            return state.health().iter().find(|health| health.poller == *key).cloned().map(News::Failing);
        }
        _ => return None,
    };
    Some(News::Logged(key.clone(), LoggedActivity::new(delta.version, line.clone())))
}
