//! The tests that a test runner's output names as failed.

use std::mem::take;
use std::sync::LazyLock;

use super::names::{MAX_NAMES, Names};
use super::rules::{Found, Rules};

/// How many suites around a test are kept.
const MAX_NESTING: usize = 16;

#[derive(Clone, Copy)]
enum LineKind {
    /// The groups are the whole name.
    Failed,
    /// The name belongs to the file or binary that `Scope` last gave.
    FailedInScope,
    Scope,
    /// A heading, after which lines mean something that they do not mean elsewhere.
    Opens(Section),
    /// A name, if it stands in this section.
    FailedIn(Section),
    GoTest,
    GoPackage,
    /// `FAIL` and a name, which under jest is only the file of the names that follow.
    FailedFile,
    JestTest,
    PassedFile,
    /// The groups are the indentation and the name.
    Suite,
    FailedInSuite,
    TapLocation,
    SpecLocation,
    Other,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Section {
    #[default]
    None,
    Pytest,
    Cargo,
    Nextest,
    Mocha,
    Minitest,
    Phpunit,
    /// bun lists its failures again, without their files.
    BunRecap,
}

#[rustfmt::skip]
static RULES: LazyLock<Rules<LineKind>> = LazyLock::new(|| Rules::new(&[
    // pytest
    (LineKind::Failed, r"(?:FAILED|ERROR|SUBFAIL\w*.*?) ([^\s:]+::[^\s\[]+(?:\[.*?\])?|\S+\.py)(?: - .*)?$"),
    (LineKind::Failed, r"([^\s:]+\.py::.+) (?:FAILED|ERROR)(?: +\[ *\d+%\])?$"),
    (LineKind::Failed, r"ImportError while loading conftest '(.*)'"),
    (LineKind::Opens(Section::Pytest), r"=+ short test summary info"),
    (LineKind::FailedIn(Section::Pytest), r"ERROR (\S+)(?: - .*)?$"),
    // unittest
    (LineKind::Failed, r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([\w.]+ \([\w.]+\).*)"),
    // cargo test
    (LineKind::Scope, r" +Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]{16}\)$"),
    (LineKind::Scope, r" +(Doc-tests) (\S+)$"),
    (LineKind::FailedInScope, r"test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. FAILED"),
    (LineKind::FailedInScope, r" +(process didn't exit successfully): .*\(signal: "),
    (LineKind::Opens(Section::Cargo), r"failures:$"),
    (LineKind::Failed, r"error: (could not compile `[^`]+`|failed to run custom build command)"),
    // nextest, whose summary leaves out a test that passed on a later try
    (LineKind::Failed, r" *(?:FAIL|FAIL \+ LEAK|LEAK-FAIL|SIG[A-Z]+|ABORT|TIMEOUT) \[[ >\d.]+s\] (?:\([^)]*\) )?(.+)"),
    (LineKind::Opens(Section::Nextest), r" +Summary \["),
    (LineKind::FailedIn(Section::Nextest), r" *TRY \d+ (?:FAIL|TMT|ABRT|SEGV|SIG[A-Z]+) \[[ >\d.]+s\] (?:\([^)]*\) )?(.+)"),
    (LineKind::Opens(Section::None), r" +Starting \d+ tests? across|=+ .* in [\d.]+s"),
    // go test
    (LineKind::GoTest, r"\s*--- FAIL: (\S+)"),
    (LineKind::Failed, r"FAIL\s+(\S+ \[(?:build|setup) failed\])"),
    (LineKind::GoPackage, r"FAIL\t(\S+)"),
    // jest and vitest
    (LineKind::FailedFile, r" ?FAIL +(.+?)(?: \[ .* \])?$"),
    (LineKind::PassedFile, r" ?PASS +\S"),
    (LineKind::Other, r"  ● Console$"),
    (LineKind::JestTest, r"  ● (.+)"),
    (LineKind::Failed, r"(?:⎯)+ (Unhandled Errors|Startup Error) "),
    // mocha
    (LineKind::Opens(Section::Mocha), r"  \d+ failing$"),
    (LineKind::Failed, r" ?(Exception during run: .*)"),
    // node --test and other TAP
    (LineKind::Suite, r"( *)(?:# Subtest:|▶) (.+)"),
    (LineKind::Other, r" *not ok .*# (?i:todo|skip)"),
    (LineKind::FailedInSuite, r"( *)not ok\b(?: \d+)?(?: -)? *(.*?)(?: # .*)?$"),
    (LineKind::FailedInSuite, r"( *)✖ (.+) \([\d.]+ms\)$"),
    (LineKind::TapLocation, r" +location: '(.+):\d+:\d+'$"),
    (LineKind::SpecLocation, r"test at (.+):\d+:\d+$"),
    // bun
    (LineKind::Scope, r"(?:::group::)?(\S+[._](?:test|spec)\.[cm]?[jt]sx?):$"),
    (LineKind::FailedInScope, r"(?:\(fail\)|✗) (.+)"),
    (LineKind::FailedInScope, r"# (Unhandled error between tests)"),
    (LineKind::Opens(Section::BunRecap), r"\d+ tests? failed:$"),
    // rspec
    (LineKind::Failed, r"rspec '?(\S+?)(?::\d+|\[[\d:]+\])'? # (.*)"),
    (LineKind::Failed, r"(An error occurred (?:while loading \S+|in an? .* hook))\."),
    // minitest
    (LineKind::Opens(Section::Minitest), r" *(?:\d+\) )?(?:Failure|Error):$"),
    // phpunit
    (LineKind::Opens(Section::Phpunit), r"There (?:was|were) \d+ (?:error|failure)s?:$"),
    (LineKind::Opens(Section::None), r"There (?:was|were) \d+ .*:$|\d+ tests? triggered "),
    (LineKind::FailedIn(Section::Phpunit), r#"\d+\) ([\w\\]+::\w+)(?: with data set (?:#\d+ ?)?("[^"]*"|\(.*\))?)?"#),
    (LineKind::Failed, r"(?:PHP )?((?:Parse|Fatal) error): .* in (\S+?)(?: on line |:)\d+$"),
    // Maven
    (LineKind::Other, r"(?:\[ERROR\] )?Tests run: "),
    (LineKind::Failed, r"(?:\[ERROR\] )?(\S.*?)(?: --)? +Time elapsed: .*<<< (?:FAILURE|ERROR)!"),
    (LineKind::Failed, r"\[ERROR\] (\S+\.(?:java|kt|scala)):\[\d+,\d+\]"),
    // Gradle
    (LineKind::Failed, r"> Task (\S+) FAILED$"),
    (LineKind::Failed, r"(\S.* > .+) FAILED$"),
    // A script of the project's own
    (LineKind::Failed, r"(?:FAILED:?|FAIL:) +([^(\s].*?)(?:(?: -|:) .*)?$"),
]));

static MINITEST_NAME: LazyLock<Rules<()>> =
    LazyLock::new(|| Rules::new(&[((), r"(.+#test_.*?)(?: \[.*\])?:$")]));
static MOCHA_ENTRY: LazyLock<Rules<()>> = LazyLock::new(|| Rules::new(&[((), r"  \d+\) (.+)")]));

#[derive(Default)]
pub struct Failures {
    names: Names,
    /// The workspace package that the last line came from, if it said.
    package: String,
    section: Section,
    scope: String,
    /// Go names the package after its tests.
    go_tests: Vec<String>,
    jest_file: Option<String>,
    is_jest_file_explained: bool,
    /// mocha spreads a name over lines, one for each suite.
    mocha_title: Vec<String>,
    suites: Vec<(usize, String)>,
    /// node names the file after the test.
    node_tests: Vec<String>,
    node_file: Option<String>,
}

impl Failures {
    pub fn new(names: Names) -> Self {
        Self { names, ..Self::default() }
    }

    pub fn read(&mut self, package: &str, line: &[u8]) {
        package.clone_into(&mut self.package);
        if !self.read_in_section(line)
            && let Some(found) = RULES.find(line)
        {
            self.follow(found);
        }
    }

    pub fn finish(mut self) -> Vec<String> {
        self.close_file();
        for test in self.go_tests.iter().chain(&self.node_tests) {
            self.names.add(&[test]);
        }
        self.names.into_sorted()
    }

    /// Takes a line that has no mark of its own, and tells whether it did.
    fn read_in_section(&mut self, line: &[u8]) -> bool {
        let text = || String::from_utf8_lossy(line).trim().to_owned();
        match self.section {
            Section::Cargo if line.starts_with(b"    ") => self.add(&self.scope.clone(), &text()),
            Section::Cargo => {
                self.section = Section::None;
                return false;
            }
            Section::Minitest => {
                self.section = Section::None;
                let Some(found) = MINITEST_NAME.find(line) else { return false };
                self.add("", &found.first);
            }
            Section::Mocha if !self.mocha_title.is_empty() => self.extend_mocha_title(&text()),
            Section::Mocha => {
                let Some(found) = MOCHA_ENTRY.find(line) else { return false };
                self.extend_mocha_title(&found.first);
            }
            Section::None | Section::Pytest | Section::Nextest | Section::Phpunit | Section::BunRecap => {
                return false;
            }
        }
        true
    }

    fn follow(&mut self, found: Found<LineKind>) {
        let Found { meaning, first, second } = found;
        match meaning {
            LineKind::Failed => self.add(&first, &second),
            LineKind::FailedIn(section) if section == self.section => self.add(&first, &second),
            LineKind::FailedInScope if self.section != Section::BunRecap => {
                self.add(&self.scope.clone(), &first)
            }
            LineKind::Scope => {
                self.section = Section::None;
                self.scope = format!("{second} {first}");
            }
            LineKind::Opens(section) => self.section = section,
            LineKind::GoTest if self.go_tests.len() < MAX_NAMES => self.go_tests.push(first),
            LineKind::GoPackage if self.go_tests.is_empty() => self.add(&first, ""),
            LineKind::GoPackage => take(&mut self.go_tests).iter().for_each(|test| self.add(&first, test)),
            LineKind::FailedFile => {
                self.close_file();
                self.jest_file = Some(first);
            }
            LineKind::JestTest => {
                if let Some(file) = self.jest_file.clone() {
                    self.is_jest_file_explained = true;
                    self.add(&file, &first);
                }
            }
            LineKind::PassedFile => self.close_file(),
            LineKind::Suite => {
                self.leave_suites(first.len());
                if self.suites.len() < MAX_NESTING {
                    self.suites.push((first.len(), second));
                }
            }
            LineKind::FailedInSuite => self.add_node_test(first.len(), &second),
            LineKind::TapLocation => {
                if let Some(test) = self.node_tests.pop() {
                    self.add(&first, &test);
                }
            }
            LineKind::SpecLocation => self.node_file = Some(first),
            LineKind::FailedIn(_) | LineKind::FailedInScope | LineKind::GoTest | LineKind::Other => {}
        }
    }

    fn add(&mut self, scope: &str, name: &str) {
        self.names.add(&[&self.package, scope, name]);
    }

    /// A failed file is a name only if no test of its own is, or its failing to load would not be new.
    fn close_file(&mut self) {
        let is_explained = take(&mut self.is_jest_file_explained);
        if let Some(file) = self.jest_file.take()
            && !is_explained
        {
            // The lines of packages are mixed, so the present package may not be this file's.
            self.names.add(&[&file]);
        }
    }

    fn extend_mocha_title(&mut self, part: &str) {
        self.mocha_title.push(part.trim_end_matches(':').to_owned());
        if part.ends_with(':') || self.mocha_title.len() == MAX_NESTING {
            let title = take(&mut self.mocha_title).join(" > ");
            self.add("", &title);
        }
    }

    fn leave_suites(&mut self, indentation: usize) {
        self.suites.retain(|(depth, _)| *depth < indentation);
    }

    fn add_node_test(&mut self, indentation: usize, name: &str) {
        // The spec reporter's closing list has a test's file, where its first mention had its suites.
        if let Some(file) = self.node_file.take() {
            let in_suite = format!(" > {name}");
            let place = self.node_tests.iter().position(|test| test == name || test.ends_with(&in_suite));
            let test = place.map_or_else(|| name.to_owned(), |place| self.node_tests.remove(place));
            return self.add(&file, &test);
        }
        self.leave_suites(indentation);
        let parts: Vec<_> = self.suites.iter().map(|(_, suite)| suite.as_str()).chain([name]).collect();
        self.node_tests.push(parts.join(" > "));
        if self.node_tests.len() > MAX_NAMES {
            let oldest = self.node_tests.remove(0);
            self.names.add(&[&oldest]);
        }
    }
}
