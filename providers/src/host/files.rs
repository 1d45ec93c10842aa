//! Reading and writing local files in places where an agent may have left anything. All of it blocks.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use walkdir::WalkDir;

pub(super) fn read(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    if !if_present(fs::metadata(path))?.is_some_and(|found| found.is_file()) {
        return Ok(None);
    }
    // It may have become a FIFO since, and opening one of those waits for a writer.
    let opened = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
    let Some(file) = if_present(opened.map_err(io::Error::from))? else { return Ok(None) };
    let mut content = Vec::new();
    File::from(file).take(limit.saturating_add(1)).read_to_end(&mut content)?;
    if content.len() as u64 > limit {
        let message = format!("{} is larger than {limit} bytes", path.display());
        return Err(io::Error::new(ErrorKind::FileTooLarge, message));
    }
    Ok(Some(content))
}

/// Writes a file in one step, so that a crash leaves the old content or the new.
pub(super) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let path = if_present(fs::canonicalize(path))?.unwrap_or_else(|| path.to_owned());
    let old = if_present(fs::metadata(&path))?;
    let Some(dir) = path.parent().filter(|_| old.as_ref().is_none_or(|old| old.is_file())) else {
        return Err(io::Error::new(ErrorKind::InvalidInput, format!("{} is not a file", path.display())));
    };
    fs::create_dir_all(dir)?;
    let permissions = old.map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(dir)?;
    file.write_all(content)?;
    file.persist(&path)?;
    Ok(())
}

/// A link to a plain file becomes a copy of that file, so that no edit reaches the original.
pub(super) fn copy(from: &Path, to: &Path, name: &Path) -> io::Result<()> {
    let (original, copy) = (from.join(name), to.join(name));
    let Some(found) = if_present(fs::metadata(&original))? else { return Ok(()) };
    let present = if_present(fs::symlink_metadata(&copy))?;
    if let Some(present) = &present
        && (!present.is_file() || present.modified()? >= found.modified()?)
    {
        return Ok(());
    }
    let dir = copy.parent().unwrap_or(to);
    fs::create_dir_all(dir)?;
    if present.is_none() && original.is_symlink() {
        let (written, target) = (fs::read_link(&original)?, fs::canonicalize(&original)?);
        if written.is_relative() && target.starts_with(from) && (found.is_dir() || is_program(&found)) {
            return symlink(written, copy);
        }
        if found.is_dir() {
            return symlink(target, copy);
        }
    }
    if found.is_file() {
        let file = tempfile::NamedTempFile::new_in(dir)?;
        fs::copy(&original, file.path())?;
        file.persist(copy)?;
    }
    Ok(())
}

/// A program finds its own files from where its link leads, as those in `node_modules/.bin` do.
fn is_program(file: &fs::Metadata) -> bool {
    file.mode() & 0o100 != 0
}

pub(super) fn size(dir: &Path) -> io::Result<u64> {
    const BLOCK_BYTES: u64 = 512;
    let sizes = WalkDir::new(dir).into_iter().map(|entry| {
        let found = if_present(entry.and_then(|entry| entry.metadata()).map_err(io::Error::from))?;
        Ok(found.map_or(0, |found| found.blocks() * BLOCK_BYTES))
    });
    sizes.sum()
}

pub(super) fn free_space(path: &Path) -> io::Result<u64> {
    let disk = rustix::fs::statvfs(path.ancestors().find(|dir| dir.exists()).unwrap_or(path))?;
    Ok(disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// Turns "there is no such file" into `None`.
pub(super) fn if_present<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}
