//! git's diff, as files of numbered lines. This module is internal to coli.

use crate::Finding;

#[derive(Debug, Default, PartialEq)]
pub struct File {
    pub path: String,
    pub renamed_from: Option<String>,
    pub lines: Vec<Line>,
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub kind: Kind,
    /// In the old file for a removed line, and else in the new one.
    pub number: u64,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Kept,
    Added,
    Removed,
    /// git's own words, such as a hunk's heading.
    Note,
}

impl Kind {
    pub fn sign(self) -> char {
        match self {
            Self::Added => '+',
            Self::Removed => '-',
            Self::Kept | Self::Note => ' ',
        }
    }
}

pub fn files(diff: &str) -> Vec<File> {
    let mut files: Vec<File> = Vec::new();
    // The next line's number in the old and the new file, once a hunk has begun.
    let mut next = None;
    for line in diff.lines() {
        let header = line.strip_prefix("diff --git ");
        if header.is_some() || files.is_empty() {
            let path = header.map(|both| both.rsplit_once(" b/").map_or(both, |(_, new)| new));
            files.push(File { path: path.unwrap_or_default().to_owned(), ..File::default() });
            next = None;
        }
        let (None, Some(file)) = (header, files.last_mut()) else { continue };
        let (kind, number) = match (line.chars().next(), &mut next) {
            (Some('+'), Some((_, new))) => (Kind::Added, advance(new)),
            (Some('-'), Some((old, _))) => (Kind::Removed, advance(old)),
            (Some(' ') | None, Some((old, new))) => {
                advance(old);
                (Kind::Kept, advance(new))
            }
            _ if line.starts_with("--- ") || line.starts_with("+++ ") => {
                file.path = path(&line[4..]).unwrap_or(std::mem::take(&mut file.path));
                continue;
            }
            _ if line.starts_with("index ") => continue,
            _ => {
                next = hunk_start(line).or(next);
                if let Some(old) = line.strip_prefix("rename from ") {
                    file.renamed_from = Some(unquoted(old));
                }
                (Kind::Note, 0)
            }
        };
        file.added += usize::from(kind == Kind::Added);
        file.removed += usize::from(kind == Kind::Removed);
        let text = if kind == Kind::Note { line } else { line.get(1..).unwrap_or_default() };
        file.lines.push(Line { kind, number, text: text.to_owned() });
    }
    files
}

/// The place in `files` of the file that a finding names, be it by its name before a rename.
fn file_of(files: &[File], finding: &Finding) -> Option<usize> {
    let name = finding.file.as_deref()?;
    let bare = ["./", "a/", "b/"].iter().find_map(|prefix| name.strip_prefix(prefix));
    [Some(name), bare].into_iter().flatten().find_map(|name| {
        let renamed = || files.iter().position(|file| file.renamed_from.as_deref() == Some(name));
        files.iter().position(|file| file.path == name).or_else(renamed)
    })
}

/// The places of a finding's file and of its line in that, if a hunk shows the line.
pub fn anchor_of(files: &[File], finding: &Finding) -> Option<(usize, usize)> {
    let (file, number) = (file_of(files, finding)?, u64::from(finding.line?));
    let is_it = |line: &Line| line.number == number && matches!(line.kind, Kind::Kept | Kind::Added);
    Some((file, files[file].lines.iter().position(is_it)?))
}

fn advance(number: &mut u64) -> u64 {
    std::mem::replace(number, number.saturating_add(1))
}

fn hunk_start(line: &str) -> Option<(u64, u64)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let first = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    first(old).zip(first(new))
}

/// The path in a `---` or `+++` line. git quotes an unusual one, with its bytes in octal.
fn path(named: &str) -> Option<String> {
    let plain = unquoted(named.trim_end_matches('\t'));
    plain.strip_prefix("a/").or(plain.strip_prefix("b/")).map(String::from)
}

fn unquoted(named: &str) -> String {
    named.strip_prefix('"').and_then(|it| it.strip_suffix('"')).map_or_else(|| named.to_owned(), unescape)
}

fn unescape(quoted: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), quoted.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), 4)
            }
            [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_diffs() {
        let diff = "diff --git a/a.rs b/a.rs\n--- a/a.rs\n+++ b/a.rs\n@@ -1,3 +1,3 @@\n #[test]\n-fn old() {\n+fn new() {\n\
                     diff --git \"a/\\303\\251\" \"b/\\303\\251\"\n--- \"a/\\303\\251\"\n+++ /dev/null\n@@ -7 +0,0 @@\n-gone\n";
        coli_fuzz::text(&[diff], |diff| {
            let mut lines = diff.lines();
            // Each line that is shown is the diff's own, in order.
            for line in files(diff).iter().flat_map(|file| &file.lines) {
                assert!(lines.any(|original| original.ends_with(&line.text)));
            }
        });
    }
}
