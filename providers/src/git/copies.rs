//! The copies that a worktree has of the operator's ignored files. One that has been edited is never overwritten.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::checkout::name_files;
use super::{FILE_LIMIT, Git, Notice, Replica};
use crate::host::{Entry, Stamp};
use crate::{ProviderError, Result};

/// In an admin directory.
const STAMPS_FILE: &str = "coli-copy-stamps";

/// How a copy and its original stood when coli last saw to them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Stamps {
    original: Stamp,
    /// Absent if it had been edited.
    copy: Option<Stamp>,
}

#[derive(Debug, PartialEq, Eq)]
enum Due {
    Nothing,
    Copy,
    /// Somebody may have edited the copy, and the original has changed too.
    Compare,
}

fn due(original: Stamp, copy: Option<Stamp>, last: Option<Stamps>) -> Due {
    match (copy, last) {
        (None, _) => Due::Copy,
        (Some(_), Some(last)) if last.original == original => Due::Nothing,
        (Some(_), Some(last)) if last.copy == copy => Due::Copy,
        (Some(_), _) => Due::Compare,
    }
}

impl Replica {
    pub(super) async fn refresh_copies(&self, dir: &Path, files: &[PathBuf]) -> Result<()> {
        let (git, lender) = (&self.there, self.lender());
        let under = |root: &Path, files: &[PathBuf]| Vec::from_iter(files.iter().map(|file| root.join(file)));
        let originals = git.inspect_targets(&under(lender, files)).await?;
        let copies = git.inspect(&under(dir, files)).await?;
        let (record, before) = git.copy_stamps(dir).await?;

        let (mut stamps, mut stale, mut edited) = (before.clone(), Vec::new(), Vec::new());
        for ((file, original), copy) in files.iter().zip(originals).zip(copies) {
            let Some(Entry { stamp: original, .. }) = original else { continue };
            let (name, copy) = (file.to_string_lossy().into_owned(), copy.map(|copy| copy.stamp));
            let copy = match due(original, copy, before.get(&name).copied()) {
                Due::Nothing => continue,
                Due::Copy => {
                    stale.push(file.clone());
                    None
                }
                Due::Compare if git.is_same(&lender.join(file), &dir.join(file)).await? => copy,
                Due::Compare => {
                    edited.push(name.clone());
                    None
                }
            };
            stamps.insert(name, Stamps { original, copy });
        }
        let copied = git.host.copy(lender, dir, &stale).await;
        copied.map_err(|cause| ProviderError::file("copy the ignored files to", dir, &cause))?;
        for (file, copy) in git.entries(dir, stale).await? {
            stamps.entry(file.to_string_lossy().into_owned()).and_modify(|it| it.copy = Some(copy.stamp));
        }
        if !edited.is_empty() {
            let words = format!(
                "Not copied again, since the worktree's own has been edited: {}. Delete one there to get yours.",
                name_files(&edited)
            );
            self.keeper.witness.hear(Notice { words, kept_in: None }).await?;
        }
        if stamps == before { Ok(()) } else { git.save(&record, &stamps).await }
    }
}

impl Git {
    /// Those of `files` that are copies which nobody has edited, of files that `original` still has.
    pub(super) async fn unedited_copies(
        &self,
        dir: &Path,
        original: &Path,
        files: &[(PathBuf, Entry)],
    ) -> Result<HashSet<PathBuf>> {
        let copied = HashSet::<PathBuf>::from_iter(self.copied_files(dir).await?);
        let copies = BTreeMap::from_iter(files.iter().filter(|(path, _)| copied.contains(path)).cloned());
        let (stamps, mut unedited) = (self.copy_stamps(dir).await?.1, HashSet::new());
        for (file, _) in self.entries(original, copies.keys().cloned().collect()).await? {
            let stamp = stamps.get(&*file.to_string_lossy()).and_then(|stamps| stamps.copy);
            if stamp == copies.get(&file).map(|copy| copy.stamp)
                || self.is_same(&original.join(&file), &dir.join(&file)).await?
            {
                unedited.insert(file);
            }
        }
        Ok(unedited)
    }

    async fn copy_stamps(&self, dir: &Path) -> Result<(PathBuf, BTreeMap<String, Stamps>)> {
        let record = self.git_dir(dir).await?.join(STAMPS_FILE);
        let stamps = self.load(&record).await?;
        Ok((record, stamps.unwrap_or_default()))
    }

    /// Two files that are too large to read count as different.
    async fn is_same(&self, one: &Path, other: &Path) -> Result<bool> {
        match &self.inspect_targets(&[one.to_owned(), other.to_owned()]).await?[..] {
            [Some(a), Some(b)] if a.is_dir() || b.is_dir() => Ok(a == b),
            [Some(a), Some(b)] if a.stamp.size == b.stamp.size && a.stamp.size <= FILE_LIMIT => {
                Ok(self.read(one).await? == self.read(other).await?)
            }
            _ => Ok(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_copy_that_is_as_coli_left_it_is_overwritten() {
        let [old, new] = [1, 2].map(|changed_at| Stamp { size: 1, changed_at });
        let last = Some(Stamps { original: old, copy: Some(old) });
        for (original, copy, last, expected) in [
            (old, None, last, Due::Copy),
            (old, Some(new), last, Due::Nothing),
            (new, Some(old), last, Due::Copy),
            (new, Some(new), last, Due::Compare),
            (old, Some(old), None, Due::Compare),
        ] {
            assert_eq!(due(original, copy, last), expected, "{original:?} {copy:?}");
        }
    }
}
