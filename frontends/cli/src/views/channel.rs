//! Tables of channels and of leases.

use coli_client::present::layout::{self, comma_list};
use coli_client::present::{Text, Tone, channel, units};
use coli_protocol::{Channel, Lease, Timestamp};

pub fn table(all: &[Channel], now: Timestamp) -> Text {
    let rows = all.iter().map(|channel| {
        [
            Tone::Strong.of(&channel.name),
            channel.last_number().to_string().into(),
            channel.posts.last().map(|post| units::age(post.at, now)).into(),
            comma_list(channel.cursors.iter().map(|cursor| &cursor.reader)).into(),
        ]
    });
    layout::table(["CHANNEL", "POSTS", "SILENT FOR", "READERS"], rows)
}

pub fn leases(all: &[Lease], now: Timestamp) -> Text {
    let rows = all.iter().map(|lease| {
        let [task, verb, resource, repo] = channel::lease(lease);
        [task, verb, resource, repo, units::age(lease.since, now).into()]
    });
    layout::table(["TASK", "", "RESOURCE", "REPO", "FOR"], rows)
}
