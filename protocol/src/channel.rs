//! A channel: what the agents of one family or one project, and the operator, tell each other.

use bincode::{Decode, Encode};

use crate::task_change::upsert;
use crate::{IssueKey, MessageId, Plan, Sender, State, Task, Timestamp};

/// The most characters in one [`Post`].
pub const MAX_POST_CHARS: usize = 1000;
/// How many posts a [`Channel`] keeps.
const KEPT_POSTS: usize = 500;

/// A parent's key, such as `LOC-1`, or `proj-` and a project's name. It is shown with a `#` before it.
#[apply(scalar)]
#[derive(derive_more::Display)]
#[display("{}", format!("#{_0}"))]
pub struct ChannelName(String);

impl ChannelName {
    /// With or without its `#`.
    pub fn new(name: &str) -> Self {
        Self(name.trim().trim_start_matches('#').to_owned())
    }

    /// The channel of a parent issue and its sub-issues.
    pub fn of_family(parent: &IssueKey) -> Self {
        Self(parent.to_string())
    }

    /// `proj-` and the words of the project's name, in lower case and joined by `-`.
    pub fn of_project(name: &str) -> Self {
        // These two tell `C++` and `C#` from `C`.
        let is_gap =
            |c: char| c.is_whitespace() || c.is_control() || (c.is_ascii_punctuation() && !"+#".contains(c));
        let words = name.split(is_gap);
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        Self(format!("proj-{}", words.join("-").to_lowercase()))
    }

    /// Without its `#`.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the two differ only in letter case.
    pub fn resembles(&self, other: &Self) -> bool {
        self.0.to_lowercase() == other.0.to_lowercase()
    }
}

/// It comes to exist with its first post or its first reader.
#[apply(record)]
pub struct Channel {
    /// Tells which family or project it is for.
    pub name: ChannelName,
    /// The latest 500, oldest first.
    pub posts: Vec<Post>,
    /// One for each member that has read it.
    pub cursors: Vec<Cursor>,
    /// When it got its first post or its first reader.
    #[builder(default)]
    pub created_at: Timestamp,
}

impl Channel {
    /// The number of its latest post, or 0.
    pub fn last_number(&self) -> u64 {
        self.posts.last().map_or(0, |post| post.number)
    }

    /// The time of its latest post, or else of its creation.
    pub fn last_active_at(&self) -> Timestamp {
        self.posts.last().map_or(self.created_at, |post| post.at)
    }

    /// The number of the post that `reader` has read up to. `None` if it has never read.
    pub fn cursor_of(&self, reader: &Sender) -> Option<u64> {
        self.cursors.iter().find(|cursor| cursor.reader == *reader).map(|cursor| cursor.number)
    }

    /// The part of [`State::apply`] that changes a channel which exists.
    pub fn apply(&mut self, change: &ChannelChange) {
        match change {
            ChannelChange::Post { post } => {
                upsert(&mut self.posts, post, |old| old.number == post.number);
                self.posts.drain(..self.posts.len().saturating_sub(KEPT_POSTS));
            }
            ChannelChange::Cursor(cursor) => {
                upsert(&mut self.cursors, cursor, |old| old.reader == cursor.reader)
            }
            ChannelChange::Created { .. } | ChannelChange::Removed | ChannelChange::Unknown => {}
        }
    }
}

/// One message in a [`Channel`]. Its text may come from an agent, so treat it as untrusted.
#[apply(record)]
pub struct Post {
    /// Names it in the receipts of the agents that are given it.
    pub id: MessageId,
    /// Counts from 1 in its channel.
    pub number: u64,
    /// Who wrote it.
    pub from: Sender,
    /// Up to [`MAX_POST_CHARS`] characters.
    pub text: String,
    /// When it was posted.
    pub at: Timestamp,
    /// For a post of the operator's or of coli's: the members whose agents have had it.
    pub delivered_to: Vec<Sender>,
}

/// How far one member has read.
#[apply(small_record)]
pub struct Cursor {
    /// The member.
    pub reader: Sender,
    /// That of the post that it has read up to.
    pub number: u64,
}

/// A change to a [`Channel`].
#[apply(tagged)]
#[derive(Encode, Decode)]
#[allow(missing_docs)]
pub enum ChannelChange {
    /// Adds the channel, which must not exist yet.
    Created { channel: Box<Channel> },
    /// Adds the post, or replaces the one with its number.
    Post { post: Post },
    /// Adds the cursor, or replaces the one of its reader.
    Cursor(Cursor),
    /// Drops the channel with its posts.
    Removed,
    /// A change from a newer version.
    #[serde(other)]
    Unknown,
}

impl Task {
    /// The channels that its agents can be in: its own if it has sub-issues, its parent's, and its project's.
    pub fn channels(&self) -> impl Iterator<Item = ChannelName> {
        let families = (!self.sub_issues.is_empty()).then_some(&self.key).into_iter().chain(&self.parent);
        families.map(ChannelName::of_family).chain(self.project.as_deref().map(ChannelName::of_project))
    }
}

impl Plan {
    /// Its project's, once it has one.
    pub fn channel(&self) -> Option<ChannelName> {
        self.project.as_ref().map(|_| ChannelName::of_project(&self.title))
    }
}

impl State {
    /// The channel of each task and plan that is in one, whether or not it exists yet.
    pub fn memberships(&self) -> impl Iterator<Item = ChannelName> {
        self.tasks().flat_map(Task::channels).chain(self.plans().filter_map(Plan::channel))
    }
}
