//! Every channel as a row, and the leases under them.

use coli_client::present::{Text, Tone, channel};
use coli_protocol::ChannelName;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::cx::Cx;
use crate::text::Row;
use crate::toned;
use crate::widgets::{Column, List};

const COLUMNS: &[Column] = &[
    Column::new("CHANNEL", 24),
    Column::new("POSTS", 5),
    Column::new("AT", 11).from(80),
    Column::filling("LATEST"),
];

pub fn draw(list: &mut List<ChannelName>, area: Rect, buffer: &mut Buffer, cx: &Cx<'_>) {
    let none = "No channels. A family or a project gets one with its first agent.";
    list.draw_table_or(area, buffer, cx, COLUMNS, none, |name| {
        let channel = cx.state.channel(name)?;
        let latest = channel.posts.last().map(|post| format!("{}: {}", post.from, post.text));
        Some([
            Tone::Strong.of(name),
            Tone::Plain.of(channel.last_number()),
            Tone::Quiet.of(cx.time(channel.last_active_at(), "%m-%d %H:%M")),
            Tone::Plain.of(latest.unwrap_or_default()),
        ])
    });
}

pub fn leases(cx: &Cx<'_>) -> Vec<Row> {
    let rows = cx.state.leases().iter().map(|lease| {
        let [task, verb, resource, repo] = channel::lease(lease);
        toned::row(Text::joined([task, verb, resource, "in".into(), repo], " ").indented(1))
    });
    rows.collect()
}
