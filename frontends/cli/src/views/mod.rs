//! Records as a person reads them. These are pure: commands do the printing.

pub mod activity;
pub mod channel;
pub mod evidence;
pub mod health;
pub mod integration;
pub mod plan;
pub mod proposal;
pub mod pull_request;
pub mod question;
pub mod review;
pub mod routing;
pub mod task;
pub mod tracker;
pub mod units;

use std::fmt::Display;

use coli_protocol::Exchange;

use crate::terminal::{Text, fields, style};

/// A record's first line.
pub fn headline(key: &impl Display, title: &str) -> Text {
    Text::styled(style::STRONG, format!("{key}  {title}")).on_one_line()
}

/// A title with its content under it, or nothing if there is no content.
pub fn section(title: &str, content: Text) -> Text {
    if content.is_empty() {
        return content;
    }
    Text::styled(style::STRONG, title).newline().then(content.indented(2))
}

/// Named values, set in from a headline.
pub fn details<const N: usize>(values: [(&str, Text); N]) -> Text {
    fields(values.map(|(name, value)| (Text::styled(style::QUIET, name), value))).indented(2)
}

/// Commands to type, each with what it does.
pub fn next_steps<'a>(steps: impl IntoIterator<Item = (String, &'a str)>) -> Text {
    let step =
        |(command, effect)| (Text::styled(style::COMMAND, command), Text::styled(style::QUIET, effect));
    fields(steps.into_iter().map(step)).indented(2)
}

pub fn comma_list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A unified diff, in git's colours.
pub fn diff(diff: &str) -> Text {
    let mut in_header = false;
    Text::lines(diff.lines().map(|line| {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
        let style = match line.chars().next() {
            _ if in_header => style::STRONG,
            Some('@') => style::COMMAND,
            Some('+') => style::GOOD,
            Some('-') => style::BAD,
            _ => style::PLAIN,
        };
        Text::styled(style, line)
    }))
}

/// The latest exchanges with an agent.
pub fn conversation(chat: &[Exchange]) -> Text {
    let lines = chat.iter().flat_map(|it| [("you", it.said.clone()), ("agent", it.reply.clone())]);
    section("Conversation", fields(lines.map(|(who, words)| (Text::styled(style::QUIET, who), words.into()))))
}
