//! Channels and leases.

use coli_protocol::{ChannelName, Lease, Post};

use super::layout::{comma_list, entry};
use super::{Clock, Text, Tone};

/// The experiment's name in a [`ConfigReport`](coli_protocol::ConfigReport).
pub const EXPERIMENT: &str = "coordination";

pub fn no_posts(channel: &ChannelName) -> String {
    format!("Nothing has been posted in {channel}.")
}

pub fn post(post: &Post, clock: Clock<'_>) -> Text {
    // An agent's post has no receipts.
    let from = match comma_list(&post.delivered_to) {
        _ if post.from.is_agent() => Tone::Strong.of(&post.from),
        readers if readers.is_empty() => Tone::Attention.of(&post.from).aside("no agent has had it yet"),
        readers => Tone::Attention.of(&post.from).aside(format!("delivered to {readers}")),
    };
    entry([Tone::Quiet.of(clock.date_and_time(post.at)), from], &post.text)
}

/// Its holder, `holds` or `waits for`, its resource and its repository.
pub fn lease(lease: &Lease) -> [Text; 4] {
    [
        Tone::Strong.of(&lease.by),
        if lease.is_held() { "holds".into() } else { Tone::Quiet.of("waits for") },
        lease.resource.as_str().into(),
        Tone::Plain.of(lease.repo_path.file_name().unwrap_or_default().display()),
    ]
}
