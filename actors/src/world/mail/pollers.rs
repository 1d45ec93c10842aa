//! The pollers, and how one is made to look now.

use coli_protocol::Error;

use crate::support::address::{Address, Reply};
use crate::world::World;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    Tracker,
    Forge,
    /// Requests for a review, news of what has been reviewed, and edits to the designs of plans.
    Reviews,
    /// Commits to the tasks' branches, in their worktrees or at home.
    Branches,
    /// Conflicts between the tasks. It looks after every checkpoint too.
    Radar,
    /// The clock, by which finished tasks expire, the todo list is renewed and a repository that has moved is found.
    Retention,
}

impl Source {
    pub fn address(self, world: &World) -> Address<Message> {
        world.addresses.of(self.into())
    }

    /// Polls now, and returns once the news has been applied.
    pub async fn refresh(self, world: &World) -> Result<(), Error> {
        self.address(world).call(Message::Refresh).await?
    }

    /// Has it poll soon, without waiting for that.
    pub async fn nudge(self, world: &World) {
        if self.address(world).send(Message::Poll).await.is_err() {
            tracing::debug!("a poller was nudged during a shutdown");
        }
    }
}

pub enum Message {
    Poll,
    Refresh(Reply<Result<(), Error>>),
}
