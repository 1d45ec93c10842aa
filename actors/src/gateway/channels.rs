//! Commands on channels and leases.

use coli_protocol::{Channel, ChannelName, Command, Error, IssueKey, OperationId, Outcome, Sender};

use super::Gateway;
use crate::coordination::{channel, require_on};

impl Gateway {
    pub(super) async fn route_channel(&self, id: &OperationId, command: Command) -> Result<Outcome, Error> {
        let registry = &self.world.registry;
        let name = match command {
            Command::ListChannels => {
                return Ok(Outcome::Channels {
                    channels: registry.read(|view| view.state().channels().cloned().collect()).await?,
                });
            }
            Command::ListLeases => {
                return Ok(Outcome::Leases {
                    leases: registry.read(|view| view.state().leases().to_vec()).await?,
                });
            }
            Command::GetChannel { channel } => self.channel_named(&channel).await?,
            Command::PostToChannel { channel, text } => {
                require_on(&self.settings())?;
                let name = self.channel_named(&channel).await?;
                channel::post(&self.world, &name, id, Sender::Operator, text).await?;
                name
            }
            command => return Box::pin(self.route_plan(id, command)).await,
        };
        let channel = registry.read(|view| {
            view.state().channel(&name).cloned().unwrap_or_else(|| Channel::builder().name(name).build())
        });
        Ok(Outcome::Channel { channel: Box::new(channel.await?) })
    }

    /// The channel that a family or a project has or would have. A project also goes by its own name.
    async fn channel_named(&self, typed: &ChannelName) -> Result<ChannelName, Error> {
        let spellings = [ChannelName::new(typed.as_str()), ChannelName::of_project(typed.as_str())];
        let is_meant = move |name: &ChannelName| spellings.iter().any(|it| it.resembles(name));
        let is_it = is_meant.clone();
        let known = self.world.registry.read(move |view| {
            view.state().channels().map(|it| it.name.clone()).chain(view.state().memberships()).find(is_it)
        });
        if let Some(name) = known.await? {
            return Ok(name);
        }

        let (tracker, typed) = (&self.world.tracker, ChannelName::new(typed.as_str()));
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
