//! Looking for copied files and secrets in the commits that a push would publish.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Git;
use crate::Result;
use crate::host::OUTPUT_LIMIT;
use crate::secrets::Secrets;

/// How many of the copied files are read for secrets, and up to what size.
const COPIED_FILES_READ: usize = 200;
const COPIED_FILE_BYTES: u64 = 256 << 10;
/// A shorter file could have the same content as a copied one by chance.
const TELLING_BYTES: usize = 16;
/// Objects are read this many bytes at a time, and a larger one is not read.
const BATCH_BYTES: usize = OUTPUT_LIMIT as usize - (1 << 20);
/// The most that `cat-file` writes around an object.
const FRAME_BYTES: usize = 100;

/// A file's content, or a commit's message.
struct Object {
    id: String,
    size: usize,
    place: String,
}

impl Git {
    /// Says what must not be pushed, in words for the agent that do not give it away. `known` are
    /// commits whose history the forge has already.
    pub async fn leak(&self, dir: &Path, known: &[String], secrets: &Secrets) -> Result<Option<String>> {
        let copied = self.copied_files(dir).await?;
        let found = match self.added_copy(dir, known, &copied).await? {
            Some(file) => {
                Some(format!("adds {}, which was copied from the operator's checkout", file.display()))
            }
            None => self.added_secret(dir, known, &copied, secrets).await?,
        };
        Ok(found.map(|found| {
            format!(
                "A commit {found}. That must never be pushed, and deleting it in a later commit is not enough: \
                 rewrite the commits that are not pushed yet, so that none of them holds it."
            )
        }))
    }

    async fn added_copy(&self, dir: &Path, known: &[String], copied: &[PathBuf]) -> Result<Option<PathBuf>> {
        if copied.is_empty() {
            return Ok(None);
        }
        let commits =
            self.command(dir, "rev-list").args(["HEAD", "--not"]).args(known).arg("--").run().await?;
        let flags =
            ["--stdin", "-r", "-c", "--root", "--no-commit-id", "--name-only", "-z", "--diff-filter=d"];
        let changed = self.command(dir, "diff-tree").args(flags).stdin(commits.bytes()).run().await?;
        let changed: HashSet<_> = changed.records().collect();
        Ok(copied.iter().find(|file| changed.contains(file.as_os_str())).cloned())
    }

    /// `secrets`, and those in the files that were copied to the worktree.
    pub async fn secrets_at(&self, dir: &Path, secrets: &Secrets) -> Result<Secrets> {
        Ok(with_those_of(&self.read_copies(dir, &self.copied_files(dir).await?).await?, secrets))
    }

    /// `secrets`, and those in the files that a worktree of `repo` gets. For one that is out of reach.
    pub async fn secrets_to_copy(&self, repo: &Path, copy: &[String], secrets: &Secrets) -> Result<Secrets> {
        let files = Vec::from_iter(
            self.files_to_copy(repo, copy, &mut Vec::new()).await?.into_iter().map(PathBuf::from),
        );
        Ok(with_those_of(&self.read_each(&[repo], &files).await, secrets))
    }

    /// With their originals, since an agent can move or overwrite a copy.
    async fn read_copies<'a>(
        &self,
        dir: &Path,
        copied: &'a [PathBuf],
    ) -> Result<Vec<(&'a PathBuf, Vec<u8>)>> {
        if copied.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.read_each(&[dir, &self.source_of_copies(dir).await?], copied).await)
    }

    async fn read_each<'a>(&self, roots: &[&Path], copied: &'a [PathBuf]) -> Vec<(&'a PathBuf, Vec<u8>)> {
        let mut copies = Vec::new();
        for file in copied.iter().take(COPIED_FILES_READ) {
            for root in roots {
                match self.host.read(&root.join(file), COPIED_FILE_BYTES).await {
                    Ok(content) => copies.extend(content.map(|content| (file, content))),
                    Err(error) => tracing::debug!(%error, "a copied file is guarded by its name alone"),
                }
            }
        }
        copies.dedup();
        copies
    }

    async fn added_secret(
        &self,
        dir: &Path,
        known: &[String],
        copied: &[PathBuf],
        secrets: &Secrets,
    ) -> Result<Option<String>> {
        let copies = self.read_copies(dir, copied).await?;
        let secrets = with_those_of(&copies, secrets);
        let mut objects = self.new_objects(dir, known).await?.into_iter().peekable();
        while objects.peek().is_some() {
            let mut room = BATCH_BYTES + FRAME_BYTES;
            let batch: Vec<_> = std::iter::from_fn(|| {
                objects
                    .next_if(|it| room.checked_sub(it.size + FRAME_BYTES).map(|left| room = left).is_some())
            })
            .collect();
            let ids: String = batch.iter().map(|object| format!("{}\n", object.id)).collect();
            let contents = self.command(dir, "cat-file").arg("--batch=").stdin(ids).slow().run().await?;
            let mut rest = contents.bytes();
            for Object { size, place, .. } in batch {
                // Each has an empty line for a header, and a newline after it.
                let content = rest.get(1..=size).unwrap_or_default();
                rest = rest.get(size + 2..).unwrap_or_default();
                for sighting in secrets.sightings(&String::from_utf8_lossy(content)) {
                    if !self.is_published(dir, known, sighting.value.expose()).await? {
                        return Ok(Some(format!("has {} in {place}", sighting.name)));
                    }
                }
                if let Some((file, _)) =
                    copies.iter().find(|(_, copy)| size >= TELLING_BYTES && copy == content)
                {
                    return Ok(Some(format!(
                        "has the whole of the copied file {} in {place}",
                        file.display()
                    )));
                }
            }
        }
        Ok(None)
    }

    async fn new_objects(&self, dir: &Path, known: &[String]) -> Result<Vec<Object>> {
        let listing =
            self.command(dir, "rev-list").args(["--objects", "HEAD", "--not"]).args(known).arg("--");
        let listing = listing.slow().run().await?;
        let sizes = self
            .command(dir, "cat-file")
            .arg("--batch-check=%(objecttype) %(objectsize) %(objectname) %(rest)");
        let sizes = sizes.stdin(listing.bytes()).slow().run().await?.text();
        let objects = sizes.lines().filter_map(|line| {
            let [kind, size, id, path] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
            let place = match kind {
                "blob" => path.to_owned(),
                "commit" => format!("the message of {id:.10}"),
                _ => return None,
            };
            Some(Object {
                id: id.to_owned(),
                size: size.parse().ok().filter(|size| *size <= BATCH_BYTES)?,
                place,
            })
        });
        Ok(objects.collect())
    }

    /// A value that the project has already, as in an example file, is no secret.
    async fn is_published(&self, dir: &Path, known: &[String], value: &str) -> Result<bool> {
        let line = value.lines().max_by_key(|line| line.len()).unwrap_or_default();
        let search = self.command(dir, "grep").args(["--quiet", "--fixed-strings", "-f", "-"]).args(known);
        Ok(!known.is_empty() && search.arg("--").stdin(line).slow().ask().await?.is_some())
    }
}

fn with_those_of(copies: &[(&PathBuf, Vec<u8>)], secrets: &Secrets) -> Secrets {
    let mut secrets = secrets.clone();
    copies.iter().for_each(|(_, content)| secrets.consider_file(&String::from_utf8_lossy(content)));
    secrets
}
