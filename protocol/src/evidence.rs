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

/// Something in a change that a reviewer should look at. It stops nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, Builder)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[builder(on(String, into))]
#[non_exhaustive]
pub struct Flag {
    /// What raised it.
    pub kind: FlagKind,
    /// The file, from the repository's root.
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

/// What raised a [`Flag`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FlagKind {
    /// A test, or a file of tests, is gone.
    #[strum(to_string = "Deleted test")]
    DeletedTest,
    /// A new line skips a test, such as `#[ignore]` or `it.only`.
    #[strum(to_string = "Newly skipped test")]
    SkippedTest,
    /// A file of the CI's own configuration has changed.
    #[strum(to_string = "Changed CI file")]
    CiFile,
    /// A script that a check runs has changed, or a file that its tool reads.
    #[strum(to_string = "Changed script of a check")]
    CheckScript,
    /// The task's write scope does not hold the file.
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
    /// What it shows about the changed tests.
    pub outcome: TrialOutcome,
    /// The commit that the tests were put on.
    pub base: String,
    /// The changed files that `testPaths` names.
    #[builder(default)]
    pub tests: Vec<String>,
    /// The results of that run.
    #[builder(default)]
    pub checks: Vec<CheckResult>,
    /// Why it is inconclusive.
    pub problem: Option<String>,
}

/// What a [`Trial`] shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Encode, Decode, strum::Display)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TrialOutcome {
    /// A check failed there. The bare base is not run, so one that failed already counts too.
    #[strum(to_string = "With only the changed tests on the base, the checks fail without the change.")]
    FailsWithoutChange,
    /// The changed tests say nothing about the change.
    #[strum(to_string = "The changed tests also pass on the base, without the change.")]
    PassesWithoutChange,
    /// There was nothing to try.
    #[strum(to_string = "No test was added or changed, so none was tried on the base.")]
    NoTestsChanged,
    /// The run could not be made or finished. An outcome from a newer version reads as this too.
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
    /// Its opinion of each acceptance criterion.
    pub criteria: Vec<Criterion>,
}

impl Judgement {
    /// The criteria that the model finds unmet.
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
    /// The criterion's words.
    pub text: String,
    /// Whether the model finds that the change meets it.
    pub met: bool,
    /// Why the model thinks so.
    pub reason: String,
}
