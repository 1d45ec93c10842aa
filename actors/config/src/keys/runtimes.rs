//! `runtimes`: how each agent's program is started.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::services::MASK;
use crate::form::names::VariableName;
use crate::form::numbers::Count;
use crate::form::text::{Filled, Text};
use crate::form::{As, Form, Result};

/// How to start one runtime's program.
#[derive(Clone, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema, derive_more::Debug)]
// As it is shown, which is with no variable's value.
#[debug("{}", json!(self))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RuntimeConfig {
    /// A name on `PATH`, or a path. Default: the runtime's own.
    #[serde(with = "As::<Option<Filled>>", skip_serializing_if = "Option::is_none")]
    #[schemars(extend("allOf" = [{"not": {"pattern": r"^\s*(\$|~[^/])[^/]*/"}}]))]
    pub command: Option<String>,
    /// They go before coli's own.
    #[serde(with = "As::<Vec<Word>>")]
    pub args: Vec<String>,
    /// Variables for it. Their values are never shown.
    #[serde(with = "As::<BTreeMap<VariableName, Masked>>")]
    pub env: BTreeMap<String, String>,
    /// How many tasks use it at once. Default: no limit.
    #[serde(with = "As::<Option<Count<1>>>", skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<u32>,
}

/// An argument or a variable's value. A whole number needs no quotes; `1.10` does, to stay as it is.
#[derive(Deserialize, JsonSchema)]
#[schemars(untagged)]
enum Word {
    Other(As<Text>),
    Flag(bool),
    Integer(i128),
}

impl Form for Word {
    type Written = Self;
    type Value = String;

    fn read(written: Self) -> Result<String> {
        Ok(match written {
            Self::Other(As(text)) => text,
            Self::Flag(flag) => flag.to_string(),
            Self::Integer(number) => number.to_string(),
        })
    }
}

/// A word that may be a secret.
struct Masked;

impl Form for Masked {
    type Written = Word;
    type Value = String;

    fn read(word: Word) -> Result<String> {
        Word::read(word)
    }

    fn show(_: &String) -> Value {
        MASK.into()
    }
}
