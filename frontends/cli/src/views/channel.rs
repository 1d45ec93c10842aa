//! Channels and leases.

use coli_client::channels;
use coli_protocol::{Channel, Lease, Post, Timestamp};

use super::{comma_list, units};
use crate::terminal::{self, Text, style};

pub fn table(all: &[Channel], now: Timestamp) -> Text {
    let rows = all.iter().map(|channel| {
        [
            Text::styled(style::STRONG, &channel.name),
            channel.last_number().to_string().into(),
            channel.posts.last().map(|post| units::age(post.at, now)).into(),
            comma_list(channel.cursors.iter().map(|cursor| &cursor.reader)).into(),
        ]
    });
    terminal::table(["CHANNEL", "POSTS", "SILENT FOR", "READERS"], rows)
}

/// The text is indented, so that none of it can pass for another post's first line.
pub fn post(post: &Post) -> Text {
    let from = Text::styled(if post.from.is_agent() { style::STRONG } else { style::ATTENTION }, &post.from);
    let receipts = channels::receipts(post).map(|words| Text::styled(style::QUIET, format!("({words})")));
    let head =
        Text::joined([Text::styled(style::QUIET, units::date_and_time(post.at)), from, receipts.into()], " ");
    Text::lines([head, Text::from(post.text.as_str()).indented(2)])
}

pub fn leases(all: &[Lease], now: Timestamp) -> Text {
    let rows = all.iter().map(|lease| {
        [
            Text::styled(style::STRONG, &lease.by),
            channels::standing(lease).into(),
            lease.resource.as_str().into(),
            channels::repo(lease).into(),
            units::age(lease.since, now).into(),
        ]
    });
    terminal::table(["TASK", "", "RESOURCE", "REPO", "FOR"], rows)
}
