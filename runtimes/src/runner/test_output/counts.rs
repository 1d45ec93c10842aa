//! Whether any test ran, by the totals that test runners print.

use std::sync::LazyLock;

use super::names::clip;
use super::rules::Rules;

#[derive(Clone, Copy)]
enum Says {
    Ran,
    Nothing,
    /// The groups are the number of tests and the number of those that were skipped.
    Totals,
    /// A count of files, which pass with every test in them skipped.
    Files,
    /// Something passed, which under node may be a suite of skipped tests.
    Passed,
    NodeNonePassed,
    /// unittest gives its total on one line and its skips on the next.
    UnittestTotal,
    UnittestSkipped,
    GoSkipped,
    GoPackagePassed,
    /// make had nothing to do for a target that may be only a step on the way to the tests.
    MakeIdle,
    MakeDirectory,
}

#[rustfmt::skip]
static RULES: LazyLock<Rules<Says>> = LazyLock::new(|| Rules::new(&[
    (Says::Files, r"\s*Test (?:Files|Suites)\b"),
    (Says::Ran, r"(?:.*[ =])?[1-9]\d*(?:% tests| tests?)? (?:x?passed|x?failed|passing|failing|pass|fail|measured)\b"),
    // pytest
    (Says::Nothing, r"(?:=+ )?(?:no tests ran|(?:\d+ (?:skipped|deselected|warnings?),? ?)+) in [\d.]+ ?s"),
    // unittest
    (Says::Nothing, r"Ran 0 tests in "),
    (Says::UnittestTotal, r"Ran (\d+) tests? in "),
    (Says::UnittestSkipped, r"OK \(skipped=(\d+)\)$"),
    // cargo test and nextest
    (Says::Nothing, r"running 0 tests$|test result: ok\. 0 passed; 0 failed|\s*Summary \[.*\] 0 tests run"),
    (Says::Ran, r"test .* \.\.\. (?:ok|FAILED)$"),
    // go test
    (Says::Nothing, r"(?:\?|ok)\s+\S+\s.*\[no (?:test files|tests to run)\]|no packages to test$"),
    (Says::GoSkipped, r"--- SKIP: "),
    (Says::GoPackagePassed, r"ok\s+\S+\s+(?:[\d.]+s|\(cached\))"),
    (Says::Ran, r"\s*--- (?:PASS|FAIL): "),
    // jest, vitest, mocha and bun
    (Says::Nothing, r"(?:Error: )?No test(?:s| files) found|\s*0 (?:passing \(|pass$)"),
    (Says::Nothing, r"Tests: +(?:\d+ (?:skipped|todo), )*\d+ total$"),
    (Says::Nothing, r"\s*Tests +(?:no tests|(?:\d+ (?:skipped|todo)[ |]+)+\(\d+\))$"),
    // node --test and other TAP
    (Says::Ran, r"(?:#|ℹ) (?i:pass|fail):? +[1-9]"),
    (Says::NodeNonePassed, r"(?:#|ℹ) pass +0$"),
    (Says::Nothing, r"1\.\.0(?: |$)|ok \d+ .*# (?i:skip)"),
    (Says::Passed, r"(?:not )?ok \d|\s*(?:✓|✔|PASS:?|PASSED:?) "),
    // rspec and minitest
    (Says::Totals, r"(\d+) examples?, \d+ failures?(?:, (\d+) pending)?"),
    (Says::Totals, r"(\d+) (?:runs|tests), \d+ assertions, .* (\d+) skips"),
    // phpunit
    (Says::Nothing, r"No tests executed!"),
    (Says::Totals, r"OK \((\d+) tests?, "),
    (Says::Totals, r"Tests: (\d+), Assertions: (?:.*Skipped: (\d+))?"),
    // Maven, Gradle and ctest
    (Says::Totals, r"(?:\[\w+\] )?Tests run: (\d+), Failures: (?:.*Skipped: (\d+))?"),
    (Says::Nothing, r"(?:\[\w+\] )?(?:No tests to run\.|Tests are skipped\.|No tests were found)"),
    (Says::Nothing, r"> Task \S*:test (?:NO-SOURCE|SKIPPED)$"),
    (Says::Ran, r"> Task \S*(?::test\w*Test|:test|Test)(?: UP-TO-DATE| FROM-CACHE| FAILED)?$"),
    // make
    (Says::Nothing, r"g?make: (?:Nothing to be done for [`'](?:tests?|check)'|[`'](?:tests?|check)' is up to date)"),
    (Says::MakeIdle, r"g?make(?:\[\d+\])?: (?:Nothing to be done for |.* is up to date)"),
    (Says::MakeDirectory, r"g?make(?:\[\d+\])?: (?:Entering|Leaving) directory|> "),
]));

#[derive(Default)]
pub struct Counts {
    ran: bool,
    nothing: Option<String>,
    /// Stands for `ran` unless node's totals take it back.
    passed: bool,
    /// Stands for `ran` unless as many were skipped.
    unittest_total: Option<String>,
    go_skipped: bool,
    /// Counts only while make has started nothing that printed.
    make_idle: Option<String>,
    has_other_output: bool,
}

impl Counts {
    pub fn read(&mut self, line: &[u8]) {
        if self.ran {
            return;
        }
        let Some(found) = RULES.find(line) else {
            self.has_other_output = true;
            return;
        };
        self.has_other_output |= !matches!(found.meaning, Says::MakeIdle | Says::MakeDirectory);
        match found.meaning {
            Says::Nothing => self.note_nothing(line),
            Says::Totals if found.first == "0" || found.first == found.second => self.note_nothing(line),
            Says::Ran | Says::Totals => self.ran = true,
            Says::Passed => self.passed = true,
            Says::NodeNonePassed => {
                self.passed = false;
                self.note_nothing(line);
            }
            Says::UnittestTotal => self.ran = self.unittest_total.replace(found.first).is_some(),
            Says::UnittestSkipped => {
                self.ran = self.unittest_total.take().is_some_and(|total| total != found.first);
                self.note_nothing(line);
            }
            Says::GoSkipped => {
                self.go_skipped = true;
                self.note_nothing(line);
            }
            Says::GoPackagePassed => self.ran = !std::mem::take(&mut self.go_skipped),
            Says::MakeIdle => self.make_idle = Some(quote(line)),
            Says::Files | Says::MakeDirectory => {}
        }
    }

    /// The line which says that nothing ran.
    pub fn finish(self) -> Option<String> {
        if self.ran || self.passed || self.unittest_total.is_some() {
            return None;
        }
        if self.has_other_output { self.nothing } else { self.make_idle }
    }

    fn note_nothing(&mut self, line: &[u8]) {
        self.nothing.get_or_insert_with(|| quote(line));
    }
}

fn quote(line: &[u8]) -> String {
    let plain = String::from_utf8_lossy(line).replace(char::is_control, " ");
    clip(plain.trim_matches([' ', '=']))
}
