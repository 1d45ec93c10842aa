//! A channel's actor. It only appends posts and keeps receipts, so it has no duties.

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use coli_protocol::{
    Change, Channel, ChannelChange, ChannelName, Cursor, Error, ErrorCode, MAX_POST_CHARS, MessageId,
    OperationId, Post, Sender, State, Timestamp,
};
use coli_providers::ProviderError;

use crate::entity::{Decision, Input, Kind, Rules};
use crate::world::World;
use crate::world::mail::channel::{Mark, News, Say};

/// For each agent in each channel. Two lines at each decision stay far below it.
const POSTS_PER_MINUTE: usize = 10;

#[derive(Debug, Clone, PartialEq)]
pub struct Record(Channel);

/// The channels that no task or plan is in, and that have been silent for `retention`.
pub fn expired(state: &State, retention: Duration, now: Timestamp) -> Vec<(ChannelName, News)> {
    let in_use: HashSet<_> = state.memberships().collect();
    let is_over = |it: &&Channel| {
        !retention.is_zero() && !in_use.contains(&it.name) && now.since(it.last_active_at()) >= retention
    };
    state
        .channels()
        .filter(is_over)
        .map(|it| (it.name.clone(), News::Expired { last_number: it.last_number() }))
        .collect()
}

impl Kind for Record {
    type Key = ChannelName;
    type Notes = ();
    type Duty = Infallible;
    type Progress = ();

    const RULES: Rules<Self> = |name, before, input, cx| decide(name, before, input, cx.now);

    fn restore(state: &State, (): ()) -> Option<Self> {
        state.channels().next().cloned().map(Self)
    }

    fn notes(&self) -> &() {
        &()
    }

    fn duties(&self) -> Vec<Infallible> {
        Vec::new()
    }

    async fn perform(&self, duty: &Infallible, _: &Arc<World>) -> Result<(), ProviderError> {
        match *duty {}
    }
}

pub fn decide(
    name: &ChannelName,
    before: Option<&Record>,
    input: Input<Record>,
    now: Timestamp,
) -> Result<Decision<Record>, Error> {
    let addressed = |change| Change::Channel { key: name.clone(), change };
    let mut channel = before
        .map_or_else(|| Channel::builder().name(name.clone()).created_at(now).build(), |it| it.0.clone());
    let changes = match input {
        Input::Order { id, order } => Vec::from_iter(new_post(&channel, &id, order, now)?),
        Input::News(News::Delivered { reader, mark }) => receipts(&channel, &reader, &mark),
        Input::News(News::Expired { last_number })
            if before.is_some() && last_number == channel.last_number() =>
        {
            return Ok(Decision { record: None, changes: vec![addressed(ChannelChange::Removed)] });
        }
        _ => return Ok(Decision { record: before.cloned(), changes: Vec::new() }),
    };
    let created = before.is_none().then(|| ChannelChange::Created { channel: Box::new(channel.clone()) });
    changes.iter().for_each(|change| channel.apply(change));
    Ok(Decision {
        record: Some(Record(channel)),
        changes: created.into_iter().chain(changes).map(addressed).collect(),
    })
}

fn new_post(
    channel: &Channel,
    id: &OperationId,
    Say { from, text }: Say,
    now: Timestamp,
) -> Result<Option<ChannelChange>, Error> {
    let id = MessageId::new(id.as_str());
    let text = text.trim().replace("\r\n", "\n");
    if channel.posts.iter().any(|post| post.id == id) {
        return Ok(None);
    }
    match text.chars().count() {
        0 => return Err(Error::bad_request("The post is empty.")),
        1..=MAX_POST_CHARS => {}
        length => {
            return Err(Error::bad_request(format!(
                "The post has {length} characters, and the limit is {MAX_POST_CHARS}."
            )));
        }
    }
    let recent =
        channel.posts.iter().filter(|post| post.from == from && now.since(post.at) < Duration::from_mins(1));
    if from.is_agent() && recent.count() >= POSTS_PER_MINUTE {
        let words = format!(
            "That was not posted: the limit is {POSTS_PER_MINUTE} posts a minute. Carry on with your work."
        );
        return Err(Error::new(ErrorCode::Refused, words));
    }
    let post = Post::builder().id(id).number(channel.last_number() + 1).from(from).text(text).at(now);
    Ok(Some(ChannelChange::Post { post: post.build() }))
}

fn receipts(channel: &Channel, reader: &Sender, mark: &Mark) -> Vec<ChannelChange> {
    let is_new_to_reader =
        |post: &&Post| (mark.first..=mark.last).contains(&post.number) && !post.delivered_to.contains(reader);
    let delivered =
        channel.posts.iter().filter(|post| !post.from.is_agent()).filter(is_new_to_reader).map(|post| {
            let mut post = post.clone();
            post.delivered_to.push(reader.clone());
            ChannelChange::Post { post }
        });
    let number = mark.last.min(channel.last_number());
    let has_moved = mark.moves_cursor && channel.cursor_of(reader) < Some(number);
    delivered.chain(has_moved.then(|| ChannelChange::Cursor(Cursor::new(reader.clone(), number)))).collect()
}
