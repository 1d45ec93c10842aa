//! Whose fault a failed check is: the base's, the task's, or that of a file which git ignores.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use coli_protocol::{BaseRun, CheckResult};

use super::is_fact;

const MAX_TESTS: usize = 100;
const MAX_SUSPECTS: usize = 10;

/// Compares the checks that `failed` with what the checks gave on the base. One that was killed there, or could not
/// start, shows nothing of the base.
pub fn compare(failed: &[&CheckResult], commit: &str, on_base: &[CheckResult]) -> BaseRun {
    let facts = on_base.iter().filter(|base| is_fact(base));
    let pairs = failed.iter().map(|own| (*own, facts.clone().find(|base| base.command == own.command)));
    let mut run = BaseRun::builder().commit(commit).is_to_blame(true).build();
    for (own, base) in pairs {
        let known = HashSet::<&String>::from_iter(base.iter().flat_map(|base| &base.failed_tests));
        let new = Vec::from_iter(own.failed_tests.iter().filter(|test| !known.contains(test)).cloned());
        if !new.is_empty() || base.is_none_or(|base| !fails_alike(own, base)) {
            run.is_to_blame = false;
        }
        run.newly_failing.extend(new);
        run.checks.extend(base.cloned());
    }
    run.newly_failing.truncate(MAX_TESTS);
    run
}

/// A run that names no test, where the base's does, has broken before it got to them.
fn fails_alike(own: &CheckResult, base: &CheckResult) -> bool {
    !base.passed
        && is_fact(own)
        && own.timed_out == base.timed_out
        && own.failed_tests.is_empty() == base.failed_tests.is_empty()
}

/// Those of the agent's `ignored` files that a failure's output mentions, by name or by a directory that the commit
/// lacks. `is_committed` says whether the commit has a directory.
pub fn suspects(ignored: &[PathBuf], output: &str, is_committed: impl Fn(&Path) -> bool) -> Vec<String> {
    let words = HashSet::<&str>::from_iter(output.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)));
    let is_word = |name: Option<&std::ffi::OsStr>| {
        name.and_then(|name| name.to_str()).is_some_and(|name| words.contains(name))
    };
    let is_mentioned = |file: &&PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut dirs = file.ancestors().skip(1);
        output.contains(&*name)
            || is_word(file.file_stem())
            || dirs.any(|dir| is_word(dir.file_name()) && !is_committed(dir))
    };
    ignored
        .iter()
        .filter(is_mentioned)
        .take(MAX_SUSPECTS)
        .map(|file| file.to_string_lossy().into_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result(code: i32, tests: &[&str]) -> CheckResult {
        let result = CheckResult::builder().name("test").command("t").passed(code == 0).exit_code(code);
        result.failed_tests(tests.iter().map(ToString::to_string).collect()).build()
    }

    #[test]
    fn the_base_is_to_blame_only_for_what_fails_there_too() {
        for (own, base, expected) in [
            (result(1, &[]), result(1, &[]), "Failing, and on the base too: test."),
            (result(1, &["a"]), result(1, &["a", "b"]), "Failing, and on the base too: test."),
            (result(1, &["a", "c"]), result(1, &["a", "b"]), "Failing, and not on the base: c."),
            (result(1, &[]), result(0, &[]), "Failing, and not on the base: test."),
            (result(1, &[]), result(1, &["a"]), "On the base these fail in another way: test."),
            (result(137, &[]), result(1, &[]), "On the base these fail in another way: test."),
        ] {
            assert_eq!(compare(&[&own], "c", &[base]).to_string(), expected);
        }
        assert!(!compare(&[&result(1, &[])], "c", &[]).is_to_blame);
    }

    #[test]
    fn a_check_that_was_killed_or_could_not_start_shows_nothing_of_the_base() {
        for (own, base) in [(137, 137), (1, 137), (1, 127)] {
            let run = compare(&[&result(own, &[])], "c", &[result(base, &[])]);
            assert!(!run.is_to_blame && run.checks.is_empty(), "{own} and {base}");
        }
    }

    #[test]
    fn an_ignored_file_is_suspected_if_the_output_points_to_it() {
        let ignored = ["tools/build/steps.py", "src/.env.test", "src/state.log"].map(PathBuf::from);
        let check = |output| suspects(&ignored, output, |dir| dir == Path::new("src"));
        assert_eq!(check("src/app.py: No module named 'tools'"), ["tools/build/steps.py"]);
        assert_eq!(check("cannot open .env.test"), ["src/.env.test"]);
        assert_eq!(check("src/app.py: 1 != 2"), [""; 0]);
    }
}
