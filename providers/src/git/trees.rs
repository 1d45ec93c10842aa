//! Reading files as a commit has them, whatever is checked out.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::Git;
use crate::Result;
use crate::manifest::{self, Directory};

/// A manifest or a script is far smaller. A larger file reads as [`TOO_LARGE`].
const TEXT_LIMIT: u64 = 1 << 20;

/// No format takes this for a file that says nothing.
pub const TOO_LARGE: &str = "\0";

struct TreeEntry {
    path: String,
    object: String,
    /// Absent for a directory or a submodule.
    size: Option<u64>,
}

impl Git {
    pub async fn tree_of(&self, repo: &Path, commit: &str) -> Result<String> {
        let tree = self.command(repo, "rev-parse").args(["--verify", "--end-of-options"]);
        Ok(tree.arg(format!("{commit}^{{tree}}")).run().await?.text())
    }

    /// `dir` and each directory above it, with the texts of their manifests and of the files called `also`.
    pub async fn directories(
        &self,
        repo: &Path,
        commit: &str,
        dir: &str,
        also: &str,
    ) -> Result<Vec<Directory>> {
        let paths =
            Vec::from_iter(Path::new(dir).ancestors().map(|path| path.to_string_lossy().into_owned()));
        let entries = self.entries_at(repo, commit, paths.iter().map(|path| format!("./{path}/"))).await?;
        let is_read = |entry: &&TreeEntry| {
            let name = split(&entry.path).1;
            name == also || manifest::is_read(name)
        };
        let mut texts = self.texts_of(repo, entries.iter().filter(is_read)).await?;
        let mut dirs = Vec::new();
        for path in paths {
            let mut dir = Directory { path, names: [].into(), texts: [].into() };
            for entry in entries.iter().filter(|entry| split(&entry.path).0 == dir.path) {
                let name = split(&entry.path).1;
                dir.names.insert(format!("{name}{}", if entry.size.is_none() { "/" } else { "" }));
                dir.texts.extend(texts.remove(&entry.path).map(|text| (name.to_owned(), text)));
            }
            dirs.push(dir);
        }
        Ok(dirs)
    }

    /// Every directory of a commit, by its path.
    pub async fn dirs_at(&self, repo: &Path, commit: &str) -> Result<HashSet<String>> {
        let listing = self
            .command(repo, "ls-tree")
            .args(["-r", "-d", "-z", "--name-only", commit])
            .run_for_excerpt()
            .await?;
        Ok(listing.names().collect())
    }

    /// Those of `paths` that are files.
    pub async fn texts_at(
        &self,
        repo: &Path,
        commit: &str,
        paths: &[String],
    ) -> Result<BTreeMap<String, String>> {
        let is_inside = |path: &&String| !path.is_empty() && !path.starts_with('/') && !path.contains("..");
        let inside = Vec::from_iter(paths.iter().filter(is_inside).cloned());
        if inside.is_empty() {
            return Ok(BTreeMap::new());
        }
        let entries = self.entries_at(repo, commit, inside.iter().cloned()).await?;
        self.texts_of(repo, entries.iter().filter(|entry| inside.contains(&entry.path))).await
    }

    async fn entries_at(
        &self,
        repo: &Path,
        commit: &str,
        paths: impl Iterator<Item = String>,
    ) -> Result<Vec<TreeEntry>> {
        let listing = self.command(repo, "ls-tree").env("GIT_LITERAL_PATHSPECS", "1");
        let listing = listing.args(["-z", "-l", "-t", commit, "--"]).args(paths).run().await?;
        let entries = listing.records().filter_map(|record| {
            let (facts, path) = record.to_str()?.split_once('\t')?;
            let mut facts = facts.split_whitespace().skip(2);
            let object = facts.next()?.to_owned();
            Some(TreeEntry { path: path.to_owned(), object, size: facts.next()?.parse().ok() })
        });
        Ok(entries.collect())
    }

    async fn texts_of(
        &self,
        repo: &Path,
        entries: impl Iterator<Item = &TreeEntry>,
    ) -> Result<BTreeMap<String, String>> {
        let files = entries.filter_map(|entry| Some((entry, entry.size?)));
        let (small, large): (Vec<_>, Vec<_>) = files.partition(|(_, size)| *size <= TEXT_LIMIT);
        let mut texts =
            BTreeMap::from_iter(large.iter().map(|(entry, _)| (entry.path.clone(), TOO_LARGE.to_owned())));
        if small.is_empty() {
            return Ok(texts);
        }
        let objects = String::from_iter(small.iter().map(|(entry, _)| format!("{}\n", entry.object)));
        let batch = self.command(repo, "cat-file").arg("--batch=").stdin(objects).run().await?;
        let mut rest = batch.bytes();
        for (entry, size) in small {
            // Each content stands between an empty heading's line break and one of its own.
            let end = size as usize + 1;
            texts.insert(
                entry.path.clone(),
                String::from_utf8_lossy(rest.get(1..end).unwrap_or_default()).into_owned(),
            );
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        Ok(texts)
    }
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}
