//! Naming branches and directories.

use coli_protocol::IssueKey;

/// How much of a title goes into a branch's name.
const TITLE_BYTES: usize = 48;
/// A ref is a file, whose name must leave room for a suffix and for `.lock`.
const NAME_BYTES: usize = 200;

/// A valid branch name for an issue, such as `loc-1-add-a-verbose-flag`.
pub fn branch_name(key: &IssueKey, title: &str) -> String {
    let mut name = key.as_str().to_ascii_lowercase();
    if !is_branch_name(&name) {
        name = name.replace('.', "-");
    }
    let limit = name.len() + 1 + TITLE_BYTES;
    let title = title.replace(['\'', '’'], "").to_ascii_lowercase();
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    for word in words.map(|word| &word[..word.len().min(TITLE_BYTES)]) {
        if name.len() + 1 + word.len() > limit {
            break;
        }
        name.extend(["-", word]);
    }
    name
}

pub(super) fn is_branch_name(name: &str) -> bool {
    name.len() <= NAME_BYTES
        && name != "@"
        && !name.starts_with("refs/")
        && !name.contains(char::is_control)
        && git2::Branch::name_is_valid(name).unwrap_or(false)
}

/// `name`, then `name-2`, `name-3` and so on.
pub(super) fn numbered(name: &str, number: usize) -> String {
    if number < 2 { name.to_owned() } else { format!("{name}-{number}") }
}

/// The nearest name to `wanted` that can exist beside `taken`.
pub(super) fn free_branch_name(wanted: &str, taken: &[&str]) -> String {
    // Beside a branch `fix`, no suffix makes room for `fix/x`.
    let is_walled_in = taken.iter().any(|other| is_inside(wanted, other));
    let stem = if is_walled_in { wanted.replace('/', "-") } else { wanted.to_owned() };
    let mut names = (1..).map(|number| numbered(&stem, number));
    names.find(|name| !taken.iter().any(|other| clash(name, other))).unwrap_or_default()
}

/// Refs are files, and some file systems ignore letter case.
pub(super) fn clash(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other) || is_inside(one, other) || is_inside(other, one)
}

fn is_inside(name: &str, parent: &str) -> bool {
    name.split_at_checked(parent.len())
        .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(parent) && rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_becomes_a_valid_bounded_name() {
        let long_word = format!("loc-1-{}", "x".repeat(TITLE_BYTES));
        for (key, title, expected) in [
            ("LOC-1", "Add a --verbose flag", "loc-1-add-a-verbose-flag"),
            ("LOC-1", "Don't `rm -rf` ../x.lock; $(id)\r\n", "loc-1-dont-rm-rf-x-lock-id"),
            ("LOC-1", "日本語", "loc-1"),
            ("LOC-1", "", "loc-1"),
            ("my_app.js-7", "Fix", "my_app.js-7-fix"),
            ("a..b-7", "Fix", "a--b-7-fix"),
            ("LOC-1", &"x".repeat(500), &long_word),
            ("LOC-1", &"abcdefghij ".repeat(50), "loc-1-abcdefghij-abcdefghij-abcdefghij-abcdefghij"),
        ] {
            let name = branch_name(&key.parse().unwrap(), title);
            assert_eq!(name, expected);
            assert!(is_branch_name(&name), "{name}");
        }
    }

    #[test]
    fn what_git_would_misread_is_no_branch_name() {
        for name in ["", "-f", "HEAD", "@", "a b", "a..b", "a.lock", "a/", "@{-1}", "a\0", "refs/heads/a"] {
            assert!(!is_branch_name(name), "{name:?}");
        }
    }

    #[test]
    fn a_taken_name_gets_a_suffix() {
        for (wanted, taken, expected) in [
            ("a", &["ab", "b/a"][..], "a"),
            ("a", &["a", "a-2"], "a-3"),
            ("a", &["A"], "a-2"),
            ("a", &["a/b"], "a-2"),
            ("a/b", &["a/b"], "a/b-2"),
            ("a/b", &["a"], "a-b"),
            ("a/b", &["a", "a-b"], "a-b-2"),
        ] {
            assert_eq!(free_branch_name(wanted, taken), expected);
        }
    }

    #[test]
    fn fuzz_titles() {
        coli_fuzz::text(&["Add a --verbose flag to src/main.rs"], |title| {
            assert!(is_branch_name(&branch_name(&"LOC-1".parse().unwrap(), title)));
        });
    }
}
