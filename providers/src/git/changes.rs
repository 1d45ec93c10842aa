//! A branch's change, file by file and line by line.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::Git;
use crate::Result;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    pub files: Vec<FileChange>,
    /// The file from which on the lines were not read, in a change that is too large.
    pub unread_from: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// Where it was, if it has moved.
    pub old_path: Option<String>,
    pub is_deleted: bool,
    pub is_new: bool,
    /// In bytes. Absent unless the commit has a regular file there.
    pub size: Option<u64>,
    /// Whether one of the repository's `testPaths` names it.
    pub is_named_test: bool,
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

impl Git {
    /// What the commits since `start_point` change. `test_paths` are paths and globs.
    pub async fn changes(&self, dir: &Path, start_point: &str, test_paths: &[String]) -> Result<Changes> {
        let base = self.branch_point(dir, start_point).await?;
        let diff = |flags: &[&str]| {
            let diff = self.command(dir, "diff-tree").settings(&["core.quotePath=false"]);
            diff.arg("-r").args(flags).args([&base, "HEAD", "--"]).slow()
        };
        let mut tests = HashSet::new();
        if !test_paths.is_empty() {
            // As a plain pathspec `*.spec.ts` reaches every depth, and as a glob `**/a` reaches the root.
            let patterns = test_paths.iter().flat_map(|it| [format!(":(top){it}"), format!(":(glob){it}")]);
            tests.extend(diff(&["--name-only", "-z"]).args(patterns).run().await?.names());
        }
        let listing = diff(&["--raw", "--no-abbrev", "-z", "--find-renames"]);
        let patch = diff(&["--unified=3", "--patch", "--find-renames", "--no-ext-diff", "--no-textconv"]);
        let (listing, patch) = tokio::try_join!(listing.run(), patch.run_for_excerpt())?;
        let (text, mut files) = (patch.text(), Vec::new());
        let (mut lines, last_read) = lines_by_file(&text);
        let mut records = listing.names();
        let mut blobs = Vec::new();
        while let Some(facts) = records.next() {
            let [_, mode, _, blob, status] = Vec::from_iter(facts.split(' '))[..] else { break };
            let old_path = status.starts_with('R').then(|| records.next()).flatten();
            let Some(path) = records.next() else { break };
            let (added, removed) = lines.remove(&path).unwrap_or_default();
            if mode.starts_with("100") {
                blobs.push((files.len(), format!("{blob}\n")));
            }
            files.push(FileChange {
                is_deleted: status == "D",
                is_new: status == "A",
                is_named_test: tests.contains(&path),
                size: None,
                path,
                old_path,
                added,
                removed,
            });
        }
        let sizes = self.command(dir, "cat-file").arg("--batch-check=%(objectsize)");
        let sizes = sizes.stdin(String::from_iter(blobs.iter().map(|(_, blob)| blob.as_str()))).run().await?;
        for ((place, _), size) in blobs.iter().zip(sizes.text().lines()) {
            files[*place].size = size.parse().ok();
        }
        let unread_from = if patch.is_cut() { last_read } else { None };
        Ok(Changes { files, unread_from })
    }
}

type Lines = (Vec<String>, Vec<String>);

/// Each file's added and removed lines, and the last file in the patch. The annotations above a line
/// that is removed count as changed with it.
fn lines_by_file(patch: &str) -> (HashMap<String, Lines>, Option<String>) {
    let (mut files, mut file, mut is_in_header) = (HashMap::<String, Lines>::new(), None, false);
    let (mut annotations, is_annotation) =
        (Vec::new(), |text: &str| text.trim_start().starts_with(['#', '@', '[']));
    for line in patch.lines() {
        is_in_header = line.starts_with("diff ") || is_in_header && !line.starts_with("@@");
        if is_in_header {
            file = line.strip_prefix("--- ").or(line.strip_prefix("+++ ")).and_then(path_in_header).or(file);
        } else if let Some((file, (sign, text))) = file.as_ref().zip(line.split_at_checked(1)) {
            let (added, removed) = files.entry(file.clone()).or_default();
            match sign {
                "+" => added.push(text.to_owned()),
                "-" if is_annotation(text) => removed.push(text.to_owned()),
                "-" => {
                    added.extend(annotations.iter().cloned());
                    removed.extend(annotations.drain(..).chain([text.to_owned()]));
                }
                " " if is_annotation(text) => {
                    annotations.push(text.to_owned());
                    continue;
                }
                _ => {}
            }
            annotations.clear();
        }
    }
    (files, file)
}

/// `None` for `/dev/null`. git quotes an odd name much as JSON would.
fn path_in_header(name: &str) -> Option<String> {
    let name = name.trim_end_matches('\t');
    let name = serde_json::from_str::<String>(name).unwrap_or_else(|_| name.to_owned());
    name.strip_prefix("a/").or(name.strip_prefix("b/")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_patches() {
        let patch = "diff --git a/a.rs b/a.rs\n--- a/a.rs\n+++ b/a.rs\n@@ -1,2 +1,2 @@\n #[test]\n-fn old() {\n+fn new() {\n";
        coli_fuzz::text(&[patch], |patch| {
            for text in
                lines_by_file(patch).0.values().flat_map(|(added, removed)| added.iter().chain(removed))
            {
                assert!(patch.lines().any(|line| line.get(1..) == Some(text)));
            }
        });
    }
}
