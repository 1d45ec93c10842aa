//! `experimental` and `experiments`: features that work, and are not settled.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::Config;
use crate::form::text::Filled;
use crate::form::{As, Form, Result};
use crate::reading::nearest;

/// Channels between agents, leases, and coordinator sessions.
pub const COORDINATION: &str = "coordination";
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

#[derive(Deserialize, JsonSchema)]
#[serde(expecting = r#"a list of names or a map, such as ["coordination"]"#)]
#[schemars(untagged)]
pub enum Experiments {
    List(As<Vec<Filled>>),
    Map(BTreeMap<String, bool>),
}

impl Form for Experiments {
    type Written = Self;
    type Value = BTreeSet<String>;

    fn read(written: Self) -> Result<Self::Value> {
        Ok(match written {
            Self::List(As(names)) => names.into_iter().collect(),
            Self::Map(switches) => {
                switches.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect()
            }
        })
    }
}
