//! What in a change could make its checks pass for the wrong reason.
//!
//! These are patterns over lines, for the common languages. A flag asks for a look and is no verdict.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use coli_protocol::{Flag, FlagKind, Task};
use coli_providers::git::Changes;
use regex::bytes::Regex;

use crate::checking::CheckOutcome;
use crate::support::text::{clip, list, one_line};

/// Of each kind. A reviewer has got the point by then, and every flag is in every snapshot.
const MAX_FLAGS: usize = 20;
const MAX_DETAIL_CHARS: usize = 200;
const LARGE_FILE_BYTES: u64 = 4 << 20;
const MANY_FILES: usize = 1000;
const UNNAMED: &str = "a test's attribute";

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?-u){}", patterns.join("|"))).expect("the pattern is valid")
}

static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(^|/)(tests?|specs?|__tests__|e2e)/",
        r"(^|/)(tests?|test[_-][^/]*|[^/]*[._-](tests?|spec)|[^/]*[a-z](Tests?|Spec))\.\w+$",
    ])
});

static CI_FILE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^(\.(github|gitea|forgejo)/(workflows|actions)|\.?ci|\.circleci|\.buildkite|\.woodpecker|\.gitlab/ci)/",
        r"(^|/)(\.gitlab-ci|\.travis|\.drone|\.woodpecker|\.cirrus|azure-pipelines|bitbucket-pipelines)\.ya?ml$",
        r"(^|/)Jenkinsfile$",
    ])
});

/// A line that declares a test, with its name in some group.
static TEST_CASE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\s*(?:async\s+)?(?:def|func|function)\s+([tT]est\w*)",
        r"^\s*(test_\w+)\s*\(\)\s*\{",
        r#"^\s*[x@]?(?:it|test|specify)(?:\.\w+)*[\s(]+(?:"([^"]+)"|'([^']+)'|`([^`]+)`)"#,
    ])
});

/// A line that makes the next function a test.
static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\s*#\[(\w+::)*(test|rstest)\b",
        r"^\s*@(Parameterized)?Test\b",
        r"^\s*\[(Test|TestMethod|Fact|Theory)\b",
    ])
});

static FUNCTION: LazyLock<Regex> = LazyLock::new(|| any_of(&[r"\b(?:fn|fun|func|void|Task)\s+(\w+)"]));

static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\s*#\[(cfg_attr\(.*,\s*)?ignore\b",
        r"\bpytest\.(mark\.)?(skip|skipif|xfail)\b",
        r"^\s*@(unittest\.)?(skip|skipIf|skipUnless|expectedFailure)\b|\bself\.skipTest\(|\bSkipTest\b",
        r"\b(it|test|describe|context|suite)\.(skip|skipIf|only|todo|fixme)\b",
        r"^\s*(xit|xtest|xdescribe|xcontext)\b[\s(]|\b(it|test|describe)\(.*\bskip:",
        r"\b[tb]\.[sS]kip(f|Now)?\(",
        r"^\s*(@(Disabled|Ignore)|\[Ignore)\b|\(Skip\s*=|\bmarkTestSkipped\(|\bGTEST_SKIP\(",
        r#"^\s*(skip|pending)(\s+["']|\s*$)"#,
    ])
});

/// Whether it is a test by the conventions of the common languages.
pub fn is_test(path: &str) -> bool {
    TEST_FILE.is_match(path.as_bytes()) && !is_prose(path)
}

/// `scripts` are the changed files that alter what the checks run.
pub fn flags(changes: &Changes, scripts: &[String]) -> Vec<Flag> {
    let files = &changes.files;
    let code = || files.iter().filter(|file| !is_prose(&file.path));
    // What turns up again in another place has only moved.
    let mut declared: Vec<_> = code().flat_map(|file| test_names(&file.added)).collect();
    let mut old_skips: Vec<_> = code().flat_map(|file| skips(&file.removed)).collect();

    let deleted = code().filter_map(|file| {
        let names = test_names(&file.removed);
        let lost: Vec<_> = names.iter().filter(|name| !take(&mut declared, name)).collect();
        match &file.old_path {
            Some(old)
                if is_test(old)
                    && (!is_test(&file.path) && !file.is_named_test
                        || extension(old) != extension(&file.path)) =>
            {
                Some((old, Some(format!("moved to {}", file.path))))
            }
            _ if !lost.is_empty() => Some((&file.path, Some(list(lost)))),
            _ if file.is_deleted && names.is_empty() && (file.is_named_test || is_test(&file.path)) => {
                Some((&file.path, None))
            }
            _ => None,
        }
    });
    let skipped = code().filter_map(|file| {
        let new: Vec<_> = skips(&file.added).filter(|line| !take(&mut old_skips, line)).collect();
        (!new.is_empty()).then(|| (&file.path, Some(list(new))))
    });
    let paths = files.iter().flat_map(|file| file.old_path.iter().chain([&file.path]));
    let ci_files = paths.filter(|path| CI_FILE.is_match(path.as_bytes()));
    let large = files.iter().filter_map(|file| {
        let size = file.size.filter(|size| *size >= LARGE_FILE_BYTES && file.old_path.is_none())?;
        Some((&file.path, Some(format!("{} MiB", size >> 20))))
    });
    let found = [
        (FlagKind::DeletedTest, deleted.collect()),
        (FlagKind::SkippedTest, skipped.collect()),
        (FlagKind::CiFile, ci_files.map(|path| (path, None)).collect()),
        (FlagKind::CheckScript, scripts.iter().map(|path| (path, None)).collect()),
        (FlagKind::LargeFile, large.collect()),
        (FlagKind::Unread, changes.unread_from.iter().map(|path| (path, None)).collect()),
    ];
    found.into_iter().flat_map(|(kind, found)| capped(kind, found)).chain(many_files(changes)).collect()
}

fn many_files(changes: &Changes) -> Option<Flag> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for file in changes.files.iter().filter(|file| file.is_new) {
        *counts.entry(file.path.split_once('/').map_or(".", |(dir, _)| dir)).or_default() += 1;
    }
    let total: usize = counts.values().sum();
    let (dir, count) = counts.into_iter().max_by_key(|(_, count)| *count)?;
    let flag = Flag::builder().kind(FlagKind::ManyFiles).path(dir).detail(format!("{count} of {total}"));
    (total >= MANY_FILES).then(|| flag.build())
}

pub fn out_of_scope(files: &[String], task: &Task) -> Vec<Flag> {
    let strays = files.iter().filter_map(|path| {
        let sources =
            list(task.sources().iter().filter(|it| it.out_of_scope.contains(path)).map(|it| &it.key));
        let by = (!sources.is_empty()).then(|| format!("by {sources}"));
        (by.is_some() || !task.scope.allows(path)).then_some((path, by))
    });
    capped(FlagKind::OutOfScope, strays.collect()).collect()
}

/// What the run of the checks on the commit shows.
pub fn of_outcomes(outcomes: &[CheckOutcome]) -> Vec<Flag> {
    let mut altered = Vec::from_iter(outcomes.iter().flat_map(|outcome| &outcome.altered));
    altered.sort();
    altered.dedup();
    let passed = outcomes.iter().map(|outcome| &outcome.result).filter(|result| result.passed);
    let idle = passed.filter_map(|result| Some((&result.name, Some(result.ran_nothing.clone()?))));
    let altered = capped(FlagKind::ChangedByChecks, altered.into_iter().map(|path| (path, None)).collect());
    altered.chain(capped(FlagKind::RanNothing, idle.collect())).collect()
}

pub fn left_out(checks: &[String]) -> Vec<Flag> {
    checks.iter().map(|name| Flag::builder().kind(FlagKind::LeftOut).path(name).build()).collect()
}

pub fn unexercised(sources: &[String]) -> Vec<Flag> {
    capped(FlagKind::Unexercised, sources.iter().map(|path| (path, None)).collect()).collect()
}

fn capped(kind: FlagKind, found: Vec<(&String, Option<String>)>) -> impl Iterator<Item = Flag> {
    let more = found.len().saturating_sub(MAX_FLAGS);
    found.into_iter().zip(1..=MAX_FLAGS).map(move |((path, detail), place)| {
        let detail =
            if place == MAX_FLAGS && more > 0 { Some(format!("and {more} more files")) } else { detail };
        let detail = detail.map(|detail| clip(&one_line(&detail), MAX_DETAIL_CHARS));
        Flag::builder().kind(kind).path(path).maybe_detail(detail).build()
    })
}

fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |(_, extension)| extension)
}

pub fn is_prose(path: &str) -> bool {
    ["md", "mdx", "rst", "adoc"].contains(&extension(path))
}

/// Takes one `item` out of `pool`, if it is there.
fn take<T: PartialEq>(pool: &mut Vec<T>, item: &T) -> bool {
    pool.iter().position(|other| other == item).map(|place| pool.swap_remove(place)).is_some()
}

fn test_names(lines: &[String]) -> Vec<String> {
    let name = |pattern: &Regex, line: &str| {
        let name = pattern.captures(line.as_bytes())?.iter().skip(1).flatten().next()?;
        Some(String::from_utf8_lossy(name.as_bytes()).into_owned())
    };
    let names = lines.iter().enumerate().filter_map(|(place, line)| {
        if !TEST_ATTRIBUTE.is_match(line.as_bytes()) {
            return name(&TEST_CASE, line);
        }
        let is_attribute = |line: &&String| line.trim_start().starts_with(['#', '@', '[']);
        let declaration = lines[place + 1..].iter().find(|line| !is_attribute(line));
        let function = [line].into_iter().chain(declaration).find_map(|line| name(&FUNCTION, line));
        Some(function.unwrap_or_else(|| UNNAMED.to_owned()))
    });
    names.collect()
}

fn skips(lines: &[String]) -> impl Iterator<Item = &str> {
    lines.iter().filter(|line| SKIP.is_match(line.as_bytes())).map(|line| line.trim())
}

#[cfg(test)]
mod tests {
    use coli_providers::git::FileChange;

    use super::*;

    /// A file is its path, with `!` before it if it is deleted, and then the lines of its patch.
    fn check(files: &[&str]) -> String {
        let files = files.iter().map(|text| {
            let (path, patch) = text.split_once('\n').unwrap_or((text, ""));
            let (old_path, path) =
                path.split_once(" > ").map_or((None, path), |(old, new)| (Some(old.into()), new));
            let lines =
                |sign| patch.lines().filter_map(|line| Some(line.strip_prefix(sign)?.to_owned())).collect();
            let is_deleted = path.starts_with('!');
            let path = path.trim_start_matches('!').into();
            FileChange {
                path,
                old_path,
                is_deleted,
                added: lines('+'),
                removed: lines('-'),
                ..FileChange::default()
            }
        });
        list(flags(&Changes { files: files.collect(), ..Changes::default() }, &[]))
    }

    #[test]
    fn a_test_that_goes_is_flagged_and_one_that_moves_is_not() {
        for (files, expected) in [
            (&["!tests/sum.sh\n-exit 1"][..], "Deleted test: tests/sum.sh"),
            (&["!a_test.go\n-func TestSum(t *testing.T) {"], "Deleted test: a_test.go (TestSum)"),
            (&["src/a.rs\n-    #[test]\n-    fn adds() {\n-    }"], "Deleted test: src/a.rs (adds)"),
            (&["src/a.rs\n-#[test]"], "Deleted test: src/a.rs (a test's attribute)"),
            (&["a.py\n-def test_sum():\n+# def test_sum():"], "Deleted test: a.py (test_sum)"),
            (&["a.test.js\n-  it('adds', () => {"], "Deleted test: a.test.js (adds)"),
            (&["test_a.py > test_a.py.off"], "Deleted test: test_a.py (moved to test_a.py.off)"),
            (&["tests/a.py > tests/b.py", "!src/latest.py", "!docs/spec/a.md"], ""),
            (&["!test_a.py\n-def test_sum():", "test_b.py\n+def test_sum(db):"], ""),
            (&["src/a.rs\n-#[test]\n-fn adds() {\n+#[tokio::test]\n+async fn adds() {"], ""),
        ] {
            assert_eq!(check(files), expected);
        }
    }

    #[test]
    fn a_new_skip_is_flagged() {
        for line in [
            "#[ignore]",
            "@pytest.mark.skip(reason='')",
            "it.only('a', f)",
            "t.Skip()",
            "@Disabled",
            "xit 'a' do",
        ] {
            assert_eq!(check(&[&format!("a\n+  {line}")]), format!("Newly skipped test: a ({line})"));
            assert_eq!(check(&[&format!("a\n-{line}"), &format!("b\n+ {line}")]), "");
        }
        assert_eq!(check(&["a.rs\n+items.skip(1)\n+skip: true,", "a.md\n+#[ignore]"]), "");
    }

    #[test]
    fn an_edit_to_ci_is_flagged() {
        assert_eq!(check(&[".github/workflows/ci.yml"]), "Changed CI file: .github/workflows/ci.yml");
    }

    #[test]
    fn a_very_large_file_and_very_many_new_ones_are_flagged() {
        let of = |count: usize, size: u64| {
            let new = |path: String, size| FileChange {
                path,
                is_new: true,
                size: Some(size),
                ..FileChange::default()
            };
            let files =
                (1..count).map(|number| new(format!("dist/{number}"), 1)).chain([new("dump".into(), size)]);
            list(flags(&Changes { files: files.collect(), ..Changes::default() }, &[]))
        };
        assert_eq!(of(999, (4 << 20) - 1), "");
        assert_eq!(
            of(1000, 4 << 20),
            "Very large file: dump (4 MiB), Very many new files: dist (999 of 1000)"
        );
    }

    #[test]
    fn many_flags_are_counted() {
        let files: Vec<_> = (0..25).map(|number| format!("!tests/{number}.sh")).collect();
        let flags = check(&files.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(flags.ends_with("tests/19.sh (and 5 more files)"), "{flags}");
    }

    #[test]
    fn fuzz_changed_lines() {
        let lines = "#[test]\nfn adds() {\nit.skip(\"adds\", () => {\n@pytest.mark.skip\ndef test_adds():\n\"test\": \"jest\"";
        coli_fuzz::text(&[lines], |text| {
            let lines: Vec<_> = text.lines().map(str::to_owned).collect();
            let moved = |path: &str| FileChange {
                path: path.into(),
                added: lines.clone(),
                removed: lines.clone(),
                ..FileChange::default()
            };
            let changes = Changes {
                files: ["tests/a.rs", "a.test.js", "test_a.py"].map(moved).into(),
                ..Changes::default()
            };
            assert_eq!(flags(&changes, &[]), [], "lines that only moved");
        });
    }
}
