//! What an installed agent says about itself.

use std::io;

use bon::Builder;

/// What [`Runtime::probe`](crate::Runtime::probe) found.
#[derive(Debug, Clone, PartialEq, Eq, Builder)]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Probe {
    /// As its program reports it.
    pub version: String,
    /// How it is logged in, if it says.
    pub login: Login,
    /// The variables that are set, and that would bill an API account and not a subscription.
    #[builder(default)]
    pub billing_keys: Vec<String>,
}

/// How an agent is logged in. Whether its provider accepts that is not tested.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Login {
    /// In words, such as `subscription max`.
    With(String),
    /// It is not logged in.
    None,
    /// It does not say until it is given work.
    Unknown,
}

/// Why there is no [`Probe`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ProbeError {
    /// Its program is missing, or cannot be run.
    #[error("could not start `{command}`: {error}")]
    CannotStart { command: String, error: io::Error },
    /// Its program ran, and did not answer as expected.
    #[error("`{command}` did not answer as a current version does: {detail}")]
    NoAnswer { command: String, detail: String },
    /// The runtime has no program, as with one that runs in the engine's process.
    #[error("it has no program to ask")]
    NoProgram,
    /// Something other than its program is missing or wrong.
    #[error("{0}")]
    Unusable(String),
}
