//! `experimental` and `experiments`: features that work, and are not settled.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Config;
use super::error::Result;
use super::node::{Node, nearest};

/// Channels between agents, leases, and coordinator sessions.
pub(crate) const COORDINATION: &str = "coordination";
const EXPERIMENTS: [&str; 1] = [COORDINATION];

impl Config {
    /// The experiments for which both switches are on.
    pub fn running_experiments(&self) -> impl Iterator<Item = &'static str> {
        EXPERIMENTS.into_iter().filter(|name| self.experimental && self.experiments.contains(*name))
    }

    /// For each experiment that is named and does not run, the reason. These are no errors, since a config has
    /// to outlive the experiments that it names.
    pub fn idle_experiments(&self) -> Vec<String> {
        let reason = |name: &String| match EXPERIMENTS.contains(&name.as_str()) {
            false => Some(format!(
                "{name:?} is not an experiment. The nearest is {:?}.",
                nearest(name, EXPERIMENTS)
            )),
            true => {
                (!self.experimental).then(|| format!("{name:?} is off, because `experimental` is not true."))
            }
        };
        self.experiments.iter().filter_map(reason).collect()
    }
}

pub(super) fn read(node: &Node) -> Result<BTreeSet<String>> {
    match node.value {
        Value::Array(_) => Ok(node.list(Node::filled)?.into_iter().collect()),
        Value::Object(_) => {
            let switches = node.map(|_, switch| switch.flag())?;
            Ok(switches.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect())
        }
        _ => Err(node.expected(r#"a list of names or a map, such as ["coordination"]"#)),
    }
}
