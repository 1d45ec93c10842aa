//! `budget`: how much may be spent before the operator is asked.

use super::error::Result;
use super::keys;
use super::node::Node;

/// `None` is no limit, which a file spells as 0.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct BudgetConfig {
    /// For one task, in US dollars.
    pub task_usd: Option<f64>,
    /// Cache reads are not counted.
    pub task_tokens: Option<u64>,
    /// For all tasks together, from one local midnight to the next.
    pub day_usd: Option<f64>,
}

impl Default for BudgetConfig {
    fn default() -> Self {
        Self { task_usd: Some(25.0), task_tokens: Some(3_000_000), day_usd: None }
    }
}

pub(super) fn read(node: &Node) -> Result<BudgetConfig> {
    let (fields, default) = (node.fields(keys::BUDGET)?, BudgetConfig::default());
    let dollars = |name, default| Ok(fields.read(name, Node::amount)?.or(default).filter(|usd| *usd > 0.0));
    let tokens = fields.read("taskTokens", |node| node.count(0))?.map(u64::from);
    Ok(BudgetConfig {
        task_usd: dollars("taskUsd", default.task_usd)?,
        task_tokens: tokens.or(default.task_tokens).filter(|tokens| *tokens > 0),
        day_usd: dollars("dayUsd", default.day_usd)?,
    })
}
