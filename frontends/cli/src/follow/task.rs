//! One task's news, with each line of its log exactly once.

use coli_client::Client;
use coli_protocol::{IssueKey, LoggedActivity, Task, Version, command};
use derive_more::{Deref, DerefMut};

use super::{News, Watch};
use crate::failure::{Failure, Result};

#[derive(Deref, DerefMut)]
pub struct TaskWatch {
    #[deref]
    #[deref_mut]
    watch: Watch,
    key: IssueKey,
    /// The log has been given out up to here.
    told: Option<Version>,
    /// Some of the log has not come as deltas, and has to be asked for.
    is_behind: bool,
}

impl TaskWatch {
    /// The task need not exist yet.
    pub async fn from_now(client: Client, key: &IssueKey) -> Result<Self> {
        let watch = Watch::start(client).await?;
        Ok(Self { told: Some(watch.version()), watch, key: key.clone(), is_behind: false })
    }

    pub async fn from_the_start(client: Client, key: &IssueKey) -> Result<Self> {
        Ok(Self { told: None, is_behind: true, ..Self::from_now(client, key).await? })
    }

    pub fn task(&self) -> Result<&Task> {
        let key = &self.key;
        let forgotten = || {
            Failure::new(format!("The task {key} has been forgotten. `coli dispatch {key}` starts another."))
        };
        self.watch.state().task(key).ok_or_else(forgotten)
    }

    pub async fn news(&mut self) -> Result<Vec<News>> {
        let mut all = Vec::new();
        loop {
            if std::mem::take(&mut self.is_behind) {
                for entry in log_after(&mut self.watch.client, &self.key, self.told).await? {
                    self.told = Some(entry.version);
                    all.push(News::Logged(self.key.clone(), entry));
                }
            }
            for news in self.watch.news()? {
                match &news {
                    _ if news.key().is_some_and(|key| *key != self.key) => continue,
                    News::Logged(_, entry) if self.is_behind || Some(entry.version) <= self.told => continue,
                    News::Logged(_, entry) => self.told = Some(entry.version),
                    News::Skipped => self.is_behind = true,
                    _ => {}
                }
                all.push(news);
            }
            if !self.is_behind {
                return Ok(all);
            }
        }
    }
}

/// Every page of a task's log.
pub async fn log_after(
    client: &mut Client,
    key: &IssueKey,
    after: Option<Version>,
) -> Result<Vec<LoggedActivity>> {
    let mut log: Vec<LoggedActivity> = Vec::new();
    loop {
        let after = log.last().map(|entry| entry.version).or(after);
        let page = client.request(command::Logs::new(key.clone()).after(after)).await?;
        log.extend(page.activity);
        if !page.more {
            return Ok(log);
        }
    }
}
