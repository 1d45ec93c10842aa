//! What a check's output says of its tests, read as it comes and in bounded memory.

mod counts;
mod failures;
mod lines;
mod names;
mod rules;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::LazyLock;

use self::counts::Counts;
use self::failures::Failures;
use self::lines::Lines;
use self::names::Names;
use self::rules::Rules;

/// pnpm and turbo put the package and the script before each line of a workspace's tests.
static LABEL: LazyLock<Rules<()>> =
    LazyLock::new(|| Rules::new(&[((), r"([@a-z0-9_./-]+)[ :]test(?::[\w-]+)?: (.*)")]));

#[derive(Debug)]
pub struct Summary {
    /// Sorted, and the same for the same failures in any checkout.
    pub failed_tests: Vec<String>,
    /// The line which says that no test ran, unless another shows that one did.
    pub ran_nothing: Option<String>,
}

pub struct TestOutput {
    lines: Lines,
    failures: Failures,
    counts: Counts,
}

impl TestOutput {
    /// `dirs` are the paths by which the check may know its working directory.
    pub fn new(dirs: &[&Path]) -> Self {
        Self { lines: Lines::default(), failures: Failures::new(Names::new(dirs)), counts: Counts::default() }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.lines.push(chunk, |line| {
            let labelled = LABEL.find(line);
            let package = labelled.as_ref().map_or("", |found| &found.first);
            let line = labelled.as_ref().map_or(line, |found| found.second.as_bytes());
            self.failures.read(package, line);
            self.counts.read(line);
        });
    }

    pub fn finish(mut self, passed: bool) -> Summary {
        self.push(b"\n");
        let failed_tests = if passed { Vec::new() } else { self.failures.finish() };
        Summary { failed_tests, ran_nothing: self.counts.finish() }
    }
}
