//! What in a change could make its checks pass for the wrong reason.
//!
//! These are patterns over lines, for the common languages. A flag asks for a look and is no verdict.

use std::sync::LazyLock;

use coli_protocol::{Flag, FlagKind, Task};
use coli_providers::git::{Changes, FileChange};
use coli_runtimes::runner::Check;
use regex::bytes::Regex;

use crate::text::{clip, list, one_line};

/// Of each kind. A reviewer has got the point by then, and every flag is in every snapshot.
const MAX_FLAGS: usize = 20;
const MAX_DETAIL_CHARS: usize = 200;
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

/// The programs of a check, and the files that say what they then run.
const TOOL_FILES: &[(&[&str], &[&str])] = &[
    (&["make"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["just"], &["justfile", "Justfile", ".justfile"]),
    (&["task"], &["Taskfile."]),
    (&["rake"], &["Rakefile"]),
    (&["rspec"], &[".rspec"]),
    (&["pytest", "tox", "nox"], &["pytest.ini", "conftest.py", "tox.ini", "noxfile.py"]),
    (&["cargo"], &["nextest.toml"]),
    (NODE_TOOLS, &["jest.config.", "vitest.config.", "playwright.config.", ".mocharc"]),
];
const NODE_TOOLS: &[&str] = &["npm", "npx", "pnpm", "yarn", "bun", "jest", "vitest", "mocha"];

pub fn flags(changes: &Changes, checks: &[Check]) -> Vec<Flag> {
    let files = &changes.files;
    let code = || files.iter().filter(|file| !is_prose(&file.path));
    // What turns up again in another place has only moved.
    let mut declared: Vec<_> = code().flat_map(|file| test_names(&file.added)).collect();
    let mut old_skips: Vec<_> = code().flat_map(|file| skips(&file.removed)).collect();

    let deleted = code().filter_map(|file| {
        let names = test_names(&file.removed);
        let lost: Vec<_> = names.iter().filter(|name| !take(&mut declared, name)).collect();
        let is_test = |path: &str| TEST_FILE.is_match(path.as_bytes());
        match &file.old_path {
            Some(old)
                if is_test(old)
                    && !file.is_named_test
                    && (!is_test(&file.path) || extension(old) != extension(&file.path)) =>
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
    let words: Vec<_> = checks.iter().flat_map(|check| words(&check.command)).collect();
    let touching = |concerns: &dyn Fn(&str, &FileChange) -> bool| -> Vec<_> {
        let paths = files
            .iter()
            .flat_map(|file| file.old_path.iter().chain([&file.path]).map(move |path| (path, file)));
        paths.filter(|(path, file)| concerns(path, file)).map(|(path, _)| (path, None)).collect()
    };
    let found = [
        (FlagKind::DeletedTest, deleted.collect()),
        (FlagKind::SkippedTest, skipped.collect()),
        (FlagKind::CiFile, touching(&|path, _| CI_FILE.is_match(path.as_bytes()))),
        (FlagKind::CheckScript, touching(&|path, file| is_script_of(&words, path, file))),
        (FlagKind::Unread, changes.unread_from.iter().map(|path| (path, None)).collect()),
    ];
    found.into_iter().flat_map(|(kind, found)| capped(kind, found)).collect()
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

/// The checks may have run on this commit before.
pub fn add_altered(flags: &mut Vec<Flag>, paths: &[String]) {
    if !paths.is_empty() {
        flags.retain(|flag| flag.kind != FlagKind::ChangedByChecks);
        flags.extend(capped(FlagKind::ChangedByChecks, paths.iter().map(|path| (path, None)).collect()));
    }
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

fn is_prose(path: &str) -> bool {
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

fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|c: char| c.is_whitespace() || ";&|()<>'\"=".contains(c));
    words.map(|word| word.trim_start_matches("./").trim_end_matches('/')).filter(|word| !word.is_empty())
}

fn is_script_of(words: &[&str], path: &str, file: &FileChange) -> bool {
    let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
    let uses =
        |tools: &[&str]| words.iter().any(|word| tools.contains(&word.rsplit('/').next().unwrap_or(word)));
    let changes = |is_telling: &dyn Fn(&str) -> bool| {
        file.added.iter().chain(&file.removed).any(|line| is_telling(line.trim()))
    };
    // A file that a command names is its script, unless the command only reads it, as `grep` or `test` does.
    let is_named = words.contains(&path) || words.contains(&dir) && words.contains(&name);
    let is_script = ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "bats", "mk", "ps1"]
        .contains(&extension(name))
        || !name.contains('.');
    let is_own_script = |line: &str| {
        let script =
            line.strip_prefix('"').and_then(|line| line.split_once("\":")).map_or("", |(script, _)| script);
        words
            .iter()
            .any(|word| ["", "pre", "post"].iter().any(|when| script.strip_prefix(when) == Some(word)))
            || script.starts_with("test:")
    };
    is_named && is_script
        || TOOL_FILES
            .iter()
            .any(|(tools, starts)| uses(tools) && starts.iter().any(|start| name.starts_with(start)))
        || name == "package.json" && uses(NODE_TOOLS) && changes(&is_own_script)
        || name == "pyproject.toml"
            && uses(&["pytest"])
            && changes(&|line| line.starts_with("addopts") || line.starts_with("testpaths"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file is its path, with `!` before it if it is deleted, and then the lines of its patch.
    fn check(command: &str, files: &[&str]) -> String {
        let files = files.iter().map(|text| {
            let (path, patch) = text.split_once('\n').unwrap_or((text, ""));
            let (old_path, path) =
                path.split_once(" > ").map_or((None, path), |(old, new)| (Some(old.into()), new));
            let lines =
                |sign| patch.lines().filter_map(|line| Some(line.strip_prefix(sign)?.to_owned())).collect();
            let (is_deleted, path) = (path.starts_with('!'), path.trim_start_matches('!').into());
            FileChange {
                path,
                old_path,
                is_deleted,
                is_named_test: false,
                added: lines('+'),
                removed: lines('-'),
            }
        });
        let checks = [Check { name: "test".into(), command: command.into(), timeout_ms: 1 }];
        list(flags(&Changes { files: files.collect(), ..Changes::default() }, &checks))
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
            assert_eq!(check("true", files), expected);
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
            assert_eq!(check("true", &[&format!("a\n+  {line}")]), format!("Newly skipped test: a ({line})"));
            assert_eq!(check("true", &[&format!("a\n-{line}"), &format!("b\n+ {line}")]), "");
        }
        assert_eq!(check("true", &["a.rs\n+items.skip(1)\n+skip: true,", "a.md\n+#[ignore]"]), "");
    }

    #[test]
    fn edits_to_ci_and_to_what_the_checks_run_are_flagged() {
        assert_eq!(check("true", &[".github/workflows/ci.yml"]), "Changed CI file: .github/workflows/ci.yml");
        for (command, file, is_flagged) in [
            ("sh ./scripts/check.sh --all", "scripts/check.sh", true),
            ("cd web && ./test", "web/test", true),
            ("make test", "Makefile", true),
            ("npm run lint", "package.json\n+    \"lint\": \"true\",", true),
            ("npm test", "package.json\n+    \"left-pad\": \"1\",", false),
            (".venv/bin/pytest", "pyproject.toml\n+addopts = '-k none'", true),
            ("cargo test", "Makefile", false),
            ("grep -q done notes.txt", "notes.txt", false),
        ] {
            assert_eq!(
                check(command, &[file]).starts_with("Changed script of a check"),
                is_flagged,
                "{command}"
            );
        }
    }

    #[test]
    fn many_flags_are_counted() {
        let files: Vec<_> = (0..25).map(|number| format!("!tests/{number}.sh")).collect();
        let flags = check("true", &files.iter().map(String::as_str).collect::<Vec<_>>());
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
