//! What a member has yet to read.
//!
//! Reading changes nothing. The posts go out with a [`Mark`], and only the runner's receipt for that moves the
//! cursor, so whatever dies in between, none is skipped.

use coli_protocol::{Channel, ChannelName, Post, Sender, State};
use coli_runtimes::Input;
use coli_runtimes::runner::Job;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::attributed;
use super::seat::{Role, Seat};
use crate::support::prompts::{self, BriefingError, Template};
use crate::world::mail::channel::Mark;

/// What a new reader gets of the past.
const BACKFILL: usize = 10;
const POSTS_PER_READ: usize = 50;

pub struct Reading {
    pub posts: Vec<Post>,
    /// Unread posts that the channel no longer keeps.
    lost: u64,
    /// Unread posts that follow these.
    more: usize,
    pub mark: Mark,
}

impl Reading {
    pub fn of(state: &State, name: &ChannelName, reader: &Sender) -> Self {
        Self::up_to(u64::MAX, false, state, name, reader)
    }

    /// A conversation that `is_new` knows nothing of what its member's earlier ones have read.
    pub(super) fn up_to(
        through: u64,
        is_new: bool,
        state: &State,
        name: &ChannelName,
        reader: &Sender,
    ) -> Self {
        let channel = state.channel(name);
        let cursor = channel.and_then(|it| it.cursor_of(reader));
        let through = through.min(channel.map_or(0, Channel::last_number));
        let others = channel.into_iter().flat_map(|it| &it.posts).filter(|it| it.from != *reader);
        let mut posts = Vec::from_iter(others.filter(|it| it.number <= through));
        let too_old = posts.iter().nth_back(BACKFILL).map_or(0, |post| post.number);
        posts.retain(|post| {
            (is_new && post.number > too_old)
                || (post.number > cursor.unwrap_or(too_old) && !post.delivered_to.contains(reader))
        });
        let rest = posts.split_off(posts.len().min(POSTS_PER_READ));

        let oldest = channel.and_then(|it| it.posts.first()).map_or(1, |post| post.number);
        let last = rest.first().map_or(through, |next| next.number - 1);
        let first = posts.first().map_or(last + 1, |post| post.number);
        Self {
            lost: cursor.map_or(0, |cursor| oldest.saturating_sub(cursor + 1)),
            more: rest.len(),
            posts: posts.into_iter().cloned().collect(),
            mark: Mark { channel: name.clone(), first, last, moves_cursor: true },
        }
    }

    pub fn text(&self) -> String {
        let name = &self.mark.channel;
        let heading =
            if self.posts.is_empty() { format!("Nothing new in {name}.") } else { format!("New in {name}:") };
        let lost = (self.lost > 0).then(|| format!("{} earlier posts are no longer kept.", self.lost));
        let posts = self.posts.iter().map(|post| attributed(&post.from, &post.text));
        let more = (self.more > 0).then(|| format!("{} more follow. Read again.", self.more));
        Vec::from_iter([heading].into_iter().chain(lost).chain(posts).chain(more)).join("\n\n")
    }
}

fn unread<'a>(channel: &'a Channel, reader: &'a Sender) -> impl Iterator<Item = &'a Post> {
    let cursor = channel.cursor_of(reader).unwrap_or_default();
    channel.posts.iter().filter(move |post| {
        post.number > cursor && post.from != *reader && !post.delivered_to.contains(reader)
    })
}

/// The last post of each of a session's channels when it began. Its prompt has those up to there, and the later
/// ones are pushed or read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening(Vec<(ChannelName, u64)>);

impl Opening {
    pub fn of(seat: &Seat, state: &State) -> Self {
        let last = |name| state.channel(name).map_or(0, Channel::last_number);
        Self(seat.channels.iter().map(|(_, name)| (name.clone(), last(name))).collect())
    }

    /// Adds the seat's tools, the words on how to use them, and its unread tail.
    pub fn equip(
        &self,
        mut job: Job,
        seat: &Seat,
        has_tools: bool,
        state: &State,
    ) -> Result<Job, BriefingError> {
        let Job::Agent { brief, carries, .. } = &mut job else { return Ok(job) };
        let is_new = brief.resume.is_none();
        let tails = Vec::from_iter(
            self.0.iter().map(|(name, last)| Reading::up_to(*last, is_new, state, name, &seat.who)),
        );
        let values = json!({
            "explains": has_tools && is_new,
            "who": seat.who,
            "channels": Vec::from_iter(seat.channels.iter().map(|(scope, name)| json!({"scope": scope, "name": name}))),
            "is_worker": matches!(seat.role, Role::Worker { .. }),
            "is_planner": seat.who == Sender::Plan,
            "tails": Vec::from_iter(tails.iter().filter(|tail| !tail.posts.is_empty()).map(Reading::text)),
        });
        brief.prompt += &prompts::render(Template::Coordination, &values)?;
        if has_tools {
            brief.tools.extend(seat.tools());
        }
        carries.extend(tails.iter().map(|tail| tail.mark.id()));
        Ok(job)
    }
}

/// What a running session is told unasked. No agent's post is, so none can set off a reply to a reply.
pub fn pushes(opening: &Opening, reader: &Sender, state: &State) -> Vec<Input> {
    let mut notices = Vec::new();
    for (name, last) in &opening.0 {
        let posts = state.channel(name).into_iter().flat_map(|channel| unread(channel, reader));
        notices.extend(posts.filter(|post| post.number > *last && !post.from.is_agent()).map(|post| {
            let mark =
                Mark { channel: name.clone(), first: post.number, last: post.number, moves_cursor: false };
            Input::Notice {
                id: mark.id(),
                text: format!("New in {name}:\n\n{}", attributed(&post.from, &post.text)),
            }
        }));
    }
    notices
}
