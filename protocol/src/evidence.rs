//! What the engine found out about a commit, beyond the results of its checks.

use std::fmt;

use bincode::{Decode, Encode};
use bon::Builder;
use serde::{Deserialize, Serialize};

use crate::CheckResult;

/// It is about the task's `checked_commit`, and no other.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[serde(default)]
#[non_exhaustive]
pub struct Evidence {
    /// Changes that could make the checks pass for the wrong reason.
    #[builder(default)]
    pub flags: Vec<Flag>,
    /// Absent unless the repository has `testPaths`.
    pub trial: Option<Trial>,
    /// Absent unless `verify` is on.
    pub judgement: Option<Judgement>,
    /// Why there is no judgement, though `verify` is on.
    pub unjudged: Option<String>,
}

impl Evidence {
    /// What a reviewer should look at first, a sentence each.
    pub fn concerns(&self) -> Vec<String> {
        let trial = self.trial.iter().filter(|trial| trial.outcome == TrialOutcome::PassesWithoutChange);
        let unmet = self.judgement.iter().flat_map(Judgement::unmet);
        (self.flags.iter().map(ToString::to_string))
            .chain(trial.map(|trial| trial.outcome.to_string()))
            .chain(unmet.map(|criterion| format!("A model finds this unmet: {}", criterion.text)))
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Flag {
    pub kind: FlagKind,
    pub path: String,
    /// The tests' names, or the line that skips one.
    pub detail: Option<String>,
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.path)?;
        self.detail.iter().try_for_each(|detail| write!(f, " ({detail})"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FlagKind {
    #[strum(to_string = "Deleted test")]
    DeletedTest,
    #[strum(to_string = "Newly skipped test")]
    SkippedTest,
    #[strum(to_string = "Changed CI file")]
    CiFile,
    #[strum(to_string = "Changed script of a check")]
    CheckScript,
    #[strum(to_string = "Changed outside its scope")]
    OutOfScope,
    /// So the checks did not run on the commit alone.
    #[strum(to_string = "Changed while the checks ran, and not committed")]
    ChangedByChecks,
    /// The change is so large that its lines were not read from this file on.
    #[strum(to_string = "Too large to read from here on")]
    Unread,
    /// A kind from a newer version.
    #[serde(other)]
    #[strum(to_string = "Flagged")]
    Unknown,
}

/// A run of the checks on the base plus only the changed tests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Trial {
    pub outcome: TrialOutcome,
    /// The commit that the tests were put on.
    pub base: String,
    #[builder(default)]
    pub tests: Vec<String>,
    #[builder(default)]
    pub checks: Vec<CheckResult>,
    /// Why it is inconclusive.
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TrialOutcome {
    #[strum(to_string = "With only the changed tests on the base, the checks fail without the change.")]
    FailsWithoutChange,
    #[strum(to_string = "The changed tests also pass on the base, without the change.")]
    PassesWithoutChange,
    #[strum(to_string = "No test was added or changed, so none was tried on the base.")]
    NoTestsChanged,
    #[serde(other)]
    #[strum(to_string = "It is not known whether the changed tests fail without the change.")]
    Inconclusive,
}

/// A model's opinion of the diff, which is a claim and no proof.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Judgement {
    /// `runtime/model`, or the runtime alone if it chose the model.
    pub model: String,
    pub criteria: Vec<Criterion>,
}

impl Judgement {
    pub fn unmet(&self) -> impl Iterator<Item = &Criterion> {
        self.criteria.iter().filter(|criterion| !criterion.met)
    }
}

/// One of triage's acceptance criteria, as judged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Criterion {
    pub text: String,
    pub met: bool,
    pub reason: String,
}
