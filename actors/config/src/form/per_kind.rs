//! A setting that can differ by the kind of session.

use std::collections::BTreeMap;

use coli_protocol::SessionKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::names::Among;
use super::{As, Form, Plain, Result, without_nulls};

const GENERAL: &str = "general";

/// A setting that can differ by the kind of session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PerKind<T> {
    /// For every kind of session, as far as `kinds` does not say otherwise.
    pub general: Option<T>,
    /// By the kind's name, such as `triage` or `work`. An empty value switches the setting off for
    /// that kind, which then does not inherit the general one.
    #[serde(flatten)]
    pub kinds: BTreeMap<String, T>,
}

impl<T> PerKind<T> {
    /// The general value, and each kind's.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.general.iter().chain(self.kinds.values())
    }

    /// What is set for this kind alone.
    pub fn only(&self, kind: SessionKind) -> Option<&T> {
        self.kinds.get(<&str>::from(kind))
    }

    /// What is set for this kind, or else in general.
    pub fn get(&self, kind: SessionKind) -> Option<&T> {
        self.only(kind).or(self.general.as_ref())
    }
}

impl<T> From<T> for PerKind<T> {
    fn from(general: T) -> Self {
        Self { general: Some(general), kinds: BTreeMap::new() }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind;

impl Among for Kind {
    const KEYS: &[&str] = &[
        GENERAL,
        "triage",
        "work",
        "maintenance",
        "verify",
        "coordinator",
        "review",
        "plan",
        "draft-issue",
        "draft-project",
        "todo",
    ];
}

/// One value for every kind, or a map by kind.
#[derive(Deserialize, JsonSchema)]
#[serde(bound = "")]
#[schemars(untagged, bound = "", rename = "ByKind")]
pub enum ByKind<F: Form> {
    Other(As<F>),
    Map(As<BTreeMap<Kind, Plain<Option<As<F>>>>>),
}

impl<F: Form<Value: Default + PartialEq>> Form for ByKind<F> {
    type Written = Self;
    type Value = PerKind<F::Value>;

    fn read(written: Self) -> Result<Self::Value> {
        let mut kinds = match written {
            Self::Other(As(general)) => BTreeMap::from([(GENERAL.to_owned(), general)]),
            Self::Map(As(kinds)) => kinds.into_iter().filter_map(|(kind, it)| Some((kind, it?.0))).collect(),
        };
        let general = kinds.remove(GENERAL).filter(|general| *general != F::Value::default());
        Ok(PerKind { general, kinds })
    }

    fn show(setting: &Self::Value) -> Value {
        if setting.kinds.is_empty() { json!(setting.general) } else { without_nulls(json!(setting)) }
    }
}
