//! What the engine found out about a commit, beyond the results of its checks.

use std::fmt;

use crate::CheckResult;

/// It is about the task's `checked_commit`, and no other.
#[apply(record)]
#[derive(Default)]
#[serde(default)]
pub struct Evidence {
    /// Changes that could make the checks pass for the wrong reason.
    pub flags: Vec<Flag>,
    /// How the checks that failed do on the base. Absent if none failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<BaseRun>,
    /// Absent if the repository has no checks.
    pub trial: Option<Trial>,
    /// Absent if the repository has no checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breakage: Option<Breakage>,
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
        let red = self.base.iter().filter(|base| base.is_to_blame);
        red.map(ToString::to_string)
            .chain(self.flags.iter().map(ToString::to_string))
            .chain(trial.map(|trial| trial.outcome.to_string()))
            .chain(unmet.map(|criterion| format!("A model finds this unmet: {}", criterion.text)))
            .collect()
    }
}

/// Something in a change that a reviewer should look at. It stops nothing.
#[apply(record)]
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
#[apply(choice)]
#[derive(strum::Display)]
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
    /// With the changed source files broken, no check that runs code failed.
    #[strum(to_string = "Loaded by no check")]
    Unexercised,
    /// A check passed, and its output says that it ran nothing. The flag's path is the check's name.
    #[strum(to_string = "Check that ran nothing")]
    RanNothing,
    /// A file that the change adds or grows has 4 MiB or more.
    #[strum(to_string = "Very large file")]
    LargeFile,
    /// The change adds 1,000 files or more. The flag's path is the directory that has most of them.
    #[strum(to_string = "Very many new files")]
    ManyFiles,
    /// The project has this check, and the operator chose to go on without it. The flag's path is the check's name.
    #[strum(to_string = "Check that was left out")]
    LeftOut,
    /// A kind from a newer version.
    #[serde(other)]
    #[strum(to_string = "Flagged")]
    Unknown,
}

/// The checks that failed on a task's commit, as they ran on its base.
#[apply(record)]
pub struct BaseRun {
    /// The commit that the task's work starts from.
    pub commit: String,
    /// Their results there.
    pub checks: Vec<CheckResult>,
    /// The tests that fail on the task's commit, and not there. Up to 100.
    pub newly_failing: Vec<String>,
    /// Whether each of them fails there too, and no test fails newly. The draft then opens.
    #[builder(default)]
    pub is_to_blame: bool,
    /// What the agent says of those failures, which is a claim and no proof.
    pub explanation: Option<String>,
}

impl fmt::Display for BaseRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |passed: bool| {
            let checks = self.checks.iter().filter(|check| check.passed == passed);
            Vec::from_iter(checks.map(|check| check.name.as_str())).join(", ")
        };
        match names(true) {
            _ if self.is_to_blame => write!(f, "Failing, and on the base too: {}.", names(false)),
            _ if !self.newly_failing.is_empty() => {
                write!(f, "Failing, and not on the base: {}.", self.newly_failing.join(", "))
            }
            passing if passing.is_empty() => {
                write!(f, "On the base these fail in another way: {}.", names(false))
            }
            passing => write!(f, "Failing, and not on the base: {passing}."),
        }
    }
}

/// A run of the checks on the commit with its changed source files broken.
#[apply(record)]
pub struct Breakage {
    /// What it shows about the change.
    pub outcome: BreakageOutcome,
    /// The files that were broken, all at once. Up to 100 are named.
    pub files: Vec<String>,
    /// The names of the checks that then failed.
    pub noticed_by: Vec<String>,
    /// Why it is inconclusive.
    pub problem: Option<String>,
}

impl fmt::Display for Breakage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.outcome)?;
        if !self.noticed_by.is_empty() {
            write!(f, " Noticed by: {}.", self.noticed_by.join(", "))?;
        }
        self.problem.iter().try_for_each(|problem| write!(f, " {problem}"))
    }
}

/// What a [`Breakage`] shows.
#[apply(choice)]
#[derive(strum::Display)]
pub enum BreakageOutcome {
    /// A check that runs code failed, so it loads at least one of the files.
    #[strum(to_string = "The checks load the change: with its source files broken, they fail.")]
    Noticed,
    /// No check failed, or only those that read code and run none.
    #[strum(to_string = "With the changed source files broken, no check that runs code fails.")]
    Unnoticed,
    /// There was nothing to break.
    #[strum(to_string = "No source file was added or changed, so none was broken.")]
    NoSourceChanged,
    /// It was skipped.
    #[strum(to_string = "The checks take over ten minutes, so they were not run with the change broken.")]
    TooSlow,
    /// The run could not be made or finished. An outcome from a newer version reads as this too.
    #[serde(other)]
    #[strum(to_string = "It is not known whether the checks load the change.")]
    Inconclusive,
}

/// A run of the checks on the base plus only the changed tests.
#[apply(record)]
pub struct Trial {
    /// What it shows about the changed tests.
    pub outcome: TrialOutcome,
    /// The commit that the tests were put on.
    pub base: String,
    /// The changed files that are tests, by `testPaths` or else by convention.
    pub tests: Vec<String>,
    /// The results of that run.
    pub checks: Vec<CheckResult>,
    /// Why it is inconclusive.
    pub problem: Option<String>,
}

/// What a [`Trial`] shows.
#[apply(choice)]
#[derive(strum::Display)]
pub enum TrialOutcome {
    /// A check failed there that passes on the bare base.
    #[strum(to_string = "With only the changed tests on the base, the checks fail without the change.")]
    FailsWithoutChange,
    /// The changed tests say nothing about the change.
    #[strum(to_string = "The changed tests also pass on the base, without the change.")]
    PassesWithoutChange,
    /// There was nothing to try.
    #[strum(to_string = "No test was added or changed, so none was tried on the base.")]
    NoTestsChanged,
    /// The base with the changed tests is the commit itself.
    #[strum(to_string = "Only tests were changed, so none was tried on the base.")]
    OnlyTestsChanged,
    /// It was skipped.
    #[strum(to_string = "The checks take over ten minutes, so the changed tests were not tried on the base.")]
    TooSlow,
    /// The run could not be made or finished. An outcome from a newer version reads as this too.
    #[serde(other)]
    #[strum(to_string = "It is not known whether the changed tests fail without the change.")]
    Inconclusive,
}

/// A model's opinion of the diff, which is a claim and no proof.
#[apply(record)]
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
#[apply(record)]
pub struct Criterion {
    /// The criterion's words.
    pub text: String,
    /// Whether the model finds that the change meets it.
    pub met: bool,
    /// Why the model thinks so.
    pub reason: String,
}
