//! Which results are facts about a tree, and when a stored one stands for a run.

use std::sync::LazyLock;

use coli_protocol::CheckResult;
use coli_runtimes::runner::Check;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use crate::support::digest::Digest;

/// What a shell exits with when it cannot run a command at all.
const COULD_NOT_RUN: [i32; 2] = [126, 127];

/// What a shell exits with when its command got `SIGKILL`, as from a kernel that is out of memory.
const KILLED: i32 = 128 + 9;

/// The last words of programs that start another, when that is not installed.
static NOT_INSTALLED: LazyLock<Regex> = LazyLock::new(|| {
    let lines = [
        r"python[\d.]*: No module named \w+$",
        r"\] Error 12[67]$",
        r"^error: (Failed to spawn|no such command|'cargo-\w+' is not installed)",
        r"^Command not found: ",
    ];
    Regex::new(&format!("(?m-u){}", lines.join("|"))).expect("the pattern is valid")
});

/// What results are stored under, beside their commands.
#[derive(Debug, Clone, derive_more::Display)]
#[display("{tree} {}", setup.0)]
pub struct Key {
    pub tree: String,
    pub setup: Digest,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckOutcome {
    pub result: CheckResult,
    /// The tracked files that were no longer as in the commit, once its run had ended.
    pub altered: Vec<String>,
}

/// Whether a program that it needs is missing, so that it says nothing of the code.
pub fn cannot_start(result: &CheckResult) -> bool {
    let last_lines = result.output.trim_end().lines().rev().take(8);
    !result.passed
        && result.failed_tests.is_empty()
        && (result.exit_code.is_some_and(|code| COULD_NOT_RUN.contains(&code))
            || last_lines.into_iter().any(|line| NOT_INSTALLED.is_match(line.as_bytes())))
}

/// Whether it ended by itself, and was neither killed nor out of time.
pub fn has_exited(result: &CheckResult) -> bool {
    result.exit_code.is_some_and(|code| code != KILLED)
}

pub fn ran_to_its_end(result: &CheckResult) -> bool {
    has_exited(result) && !cannot_start(result)
}

/// One that was killed or could not start tells of the machine, and not of the tree.
pub fn is_fact(result: &CheckResult) -> bool {
    result.timed_out || ran_to_its_end(result)
}

/// The last of `known` that a run of `check` would repeat, under the check's present name.
pub(super) fn of(check: &Check, known: &[CheckOutcome]) -> Option<CheckOutcome> {
    let holds = |result: &CheckResult| match result.timed_out {
        true => result.duration_ms >= check.timeout_ms,
        false => result.duration_ms <= check.timeout_ms,
    };
    let mut outcome =
        known.iter().rfind(|it| it.result.command == check.command && holds(&it.result))?.clone();
    outcome.result.name.clone_from(&check.name);
    Some(outcome)
}

pub(super) fn of_all(checks: &[Check], known: &[CheckOutcome]) -> Option<Vec<CheckOutcome>> {
    checks.iter().map(|check| of(check, known)).collect()
}

#[cfg(test)]
mod tests {
    use coli_protocol::Timestamp;

    use super::*;

    fn failure(code: Option<i32>, output: &str) -> CheckResult {
        CheckResult::builder()
            .name("old")
            .command("c")
            .passed(false)
            .maybe_exit_code(code)
            .output(output)
            .build()
    }

    #[test]
    fn only_what_tells_of_the_tree_is_stored() {
        for (code, output, expected) in [
            (Some(1), "1 failed", true),
            (Some(1), "ModuleNotFoundError: No module named 'calc'", true),
            (Some(127), "sh: jest: not found", false),
            (Some(1), "/usr/bin/python3: No module named pytest\n", false),
            (Some(2), "make: *** [Makefile:2: test] Error 127", false),
            (Some(137), "Killed", false),
            (None, "", false),
        ] {
            assert_eq!(is_fact(&failure(code, output)), expected, "{output}");
        }
    }

    #[tokio::test]
    async fn a_failure_from_long_before_a_task_does_not_count_for_it() {
        let dir = tempfile::tempdir().unwrap();
        let store = crate::store::Store::open(&dir.path().join("store")).await.unwrap();
        let key = Key { tree: "tree".into(), setup: Digest::default() };
        let pass = CheckResult::builder().name("lint").command("lint").passed(true).build();
        let outcomes =
            [pass, failure(Some(1), "")].map(|result| CheckOutcome { result, altered: Vec::new() });
        store.save_outcomes(&key, outcomes.to_vec(), Timestamp(1)).await.unwrap();
        let after_minutes = async |minutes: u64| {
            store.outcomes(&key, Timestamp(minutes * 60_000), Default::default()).await.unwrap()
        };
        assert_eq!(after_minutes(59).await.len(), 2);
        assert_eq!(after_minutes(61).await, outcomes[..1]);
    }

    #[test]
    fn a_result_stands_only_under_a_limit_that_would_give_it_again() {
        let stands = |timed_out, timeout_ms| {
            let mut result = failure(None, "");
            result.timed_out = timed_out;
            result.duration_ms = 100;
            let check = Check { name: "new".into(), command: "c".into(), timeout_ms };
            of(&check, &[CheckOutcome { result, altered: Vec::new() }]).map(|it| it.result.name)
        };
        assert_eq!([stands(false, 200), stands(true, 100)], [Some("new".into()), Some("new".into())]);
        assert_eq!([stands(false, 50), stands(true, 200)], [None, None]);
    }
}
