//! Copying files exactly, on one host or from one to another.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Git;
use crate::Result;
use crate::host::{Action, Entry, EntryKind};

/// A file goes from one host to another in parts of this size.
const PART_BYTES: u64 = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Copy,
    /// The originals are about to be removed, so a copy need take no room.
    Rescue,
}

impl Git {
    /// Those of these paths from `dir` at which there is something.
    pub(super) async fn entries(&self, dir: &Path, names: Vec<PathBuf>) -> Result<Vec<(PathBuf, Entry)>> {
        let found = self.inspect(&Vec::from_iter(names.iter().map(|name| dir.join(name)))).await?;
        Ok(names.into_iter().zip(found).filter_map(|(name, entry)| Some((name, entry?))).collect())
    }

    /// Copies entries of `from` to `to` on the host of `other`. A directory is copied without what it holds.
    pub(super) async fn carry(
        &self,
        from: &Path,
        entries: &[(PathBuf, Entry)],
        other: &Git,
        to: &Path,
        purpose: Purpose,
    ) -> Result<()> {
        let is_near = Arc::ptr_eq(&self.host, &other.host);
        let mut edits = Vec::new();
        for (name, entry) in entries {
            let (original, copy) = (from.join(name), to.join(name));
            match &entry.kind {
                EntryKind::File { mode } if !is_near => self.stream(&original, other, &copy, *mode).await?,
                EntryKind::File { .. } if purpose == Purpose::Rescue => {
                    edits.push(Action::RescueFrom(original).at(copy));
                }
                EntryKind::File { .. } => edits.push(Action::CopyFrom(original).at(copy)),
                EntryKind::Dir { .. } => edits.push(Action::make_dir().at(copy)),
                EntryKind::Link(target) => edits.push(Action::LinkTo(target.clone()).at(copy)),
                EntryKind::Special => {}
            }
        }
        other.edit(edits).await
    }

    /// The copy gets its name only once it is whole.
    async fn stream(&self, original: &Path, other: &Git, copy: &Path, mode: u32) -> Result<()> {
        let partial = copy.with_file_name(format!(".coli-{}", uuid::Uuid::new_v4()));
        let mut edits = vec![Action::Put { content: Vec::new(), mode: mode | 0o200 }.at(&partial)];
        let mut offset = 0;
        loop {
            let part = self.read_part(original, offset, PART_BYTES).await?;
            let is_last = (part.len() as u64) < PART_BYTES;
            offset += PART_BYTES;
            edits.push(Action::Append(part).at(&partial));
            if is_last {
                edits.push(Action::MoveFrom(partial).at(copy));
                return other.edit(edits).await;
            }
            other.edit(std::mem::take(&mut edits)).await?;
        }
    }
}
