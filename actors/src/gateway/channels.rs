//! Commands on channels and leases.

use async_trait::async_trait;
use coli_protocol::command::handler::ChannelHandler;
use coli_protocol::command::{GetChannel, ListChannels, ListLeases, PostToChannel};
use coli_protocol::{Channel, ChannelName, Error, IssueKey, OperationId, Sender, reply};

use super::{Gateway, Result};
use crate::session::coordination::require_on;
use crate::world::mail::channel::Say;

#[async_trait]
impl ChannelHandler for Gateway {
    async fn list_channels(&self, _: &OperationId, _: ListChannels) -> Result<reply::Channels> {
        let channels = self.world.registry.read(|view| view.state().channels().cloned().collect());
        Ok(reply::Channels::new(channels.await?))
    }

    async fn get_channel(&self, _: &OperationId, command: GetChannel) -> Result<reply::Channel> {
        self.channel(self.channel_named(&command.channel).await?).await
    }

    async fn post_to_channel(&self, id: &OperationId, command: PostToChannel) -> Result<reply::Channel> {
        require_on(&self.settings())?;
        let name = self.channel_named(&command.channel).await?;
        self.world.order(&name, id, Say { from: Sender::Operator, text: command.text }).await?;
        self.channel(name).await
    }

    async fn list_leases(&self, _: &OperationId, _: ListLeases) -> Result<reply::Leases> {
        Ok(reply::Leases::new(self.world.registry.read(|view| view.state().leases().to_vec()).await?))
    }
}

impl Gateway {
    async fn channel(&self, name: ChannelName) -> Result<reply::Channel> {
        let channel = self.world.registry.read(|view| {
            view.state().channel(&name).cloned().unwrap_or_else(|| Channel::builder().name(name).build())
        });
        Ok(reply::Channel::new(channel.await?))
    }

    /// The channel that a family or a project has or would have. A project also goes by its own name.
    async fn channel_named(&self, typed: &ChannelName) -> Result<ChannelName> {
        let spellings = [ChannelName::new(typed.as_str()), ChannelName::of_project(typed.as_str())];
        let is_meant = move |name: &ChannelName| spellings.iter().any(|it| it.resembles(name));
        let is_it = is_meant.clone();
        let known = self.world.registry.read(move |view| {
            view.state().channels().map(|it| it.name.clone()).chain(view.state().memberships()).find(is_it)
        });
        if let Some(name) = known.await? {
            return Ok(name);
        }

        let tracker = &self.world.tracker;
        let typed = ChannelName::new(typed.as_str());
        let keys = Vec::from_iter(typed.as_str().parse::<IssueKey>());
        let issue = if keys.is_empty() { None } else { tracker.issues(&keys).await?.pop() };
        let why = match issue {
            Some(issue) if !issue.sub_issues.is_empty() => return Ok(ChannelName::of_family(&issue.key)),
            Some(issue) => match issue.parent {
                Some(parent) => format!("Its family's is {}.", ChannelName::of_family(&parent.key)),
                None => "That issue has no parent and no sub-issues.".to_owned(),
            },
            None => {
                let projects =
                    if tracker.capabilities().projects { tracker.projects().await? } else { Vec::new() };
                match projects.iter().map(|it| ChannelName::of_project(&it.name)).find(is_meant) {
                    Some(name) => return Ok(name),
                    None => {
                        "Give a parent issue's key or a project's name. `coli chan list` shows those in use."
                            .to_owned()
                    }
                }
            }
        };
        Err(Error::not_found(format!("No channel {typed}. {why}")))
    }
}
