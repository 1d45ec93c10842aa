//! `todo`: the list of what needs the operator next.

use std::time::Duration;

use super::error::Result;
use super::keys;
use super::node::Node;
use super::read::{DAY, MINUTE, prose};

/// How the list of what needs the operator is gathered and ranked.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TodoConfig {
    /// Without it, nothing is gathered or ranked.
    pub enabled: bool,
    /// Replaces what the ranking's agent is told about how to weigh things.
    pub prompt: Option<String>,
    /// How often the list is renewed unasked. Zero is never.
    pub refresh: Duration,
    /// A pull request that is untouched for this long stops its review's clock. Zero is never.
    pub stale: Duration,
}

impl Default for TodoConfig {
    fn default() -> Self {
        Self { enabled: true, prompt: None, refresh: Duration::ZERO, stale: 14 * DAY }
    }
}

pub(super) fn read(node: &Node) -> Result<TodoConfig> {
    if let Some(enabled) = node.value.as_bool() {
        return Ok(TodoConfig { enabled, ..TodoConfig::default() });
    }
    let (fields, default) = (node.fields(keys::TODO)?, TodoConfig::default());
    Ok(TodoConfig {
        enabled: fields.read("enabled", Node::flag)?.unwrap_or(default.enabled),
        prompt: fields.read("prompt", prose)?.filter(|prompt| !prompt.is_empty()),
        refresh: fields.read("refreshMinutes", |node| node.duration(MINUTE))?.unwrap_or(default.refresh),
        stale: fields.read("staleDays", |node| node.duration(DAY))?.unwrap_or(default.stale),
    })
}
